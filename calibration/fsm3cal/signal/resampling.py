"""Bring windows to another rate."""

import numpy as np
import scipy.fft

from fsm3cal.signal.recording import Floats


def resample(windows: Floats, from_hz: float, to_hz: float) -> Floats:
    """(..., samples) to (..., samples × to_hz / from_hz), keeping the band that both rates hold.

    This cuts the spectrum rather than filtering. A filter rolls off over the top tenth of the band, where
    a resampled window would then differ from one recorded at that rate; and it rings on gravity's offset.
    """
    before = windows.shape[-1]
    after = round(before * to_hz / from_hz)
    if after == before:
        return windows
    shared_bins = (min(before, after) + 1) // 2
    spectrum = scipy.fft.rfft(windows, norm="forward")[..., :shared_bins]
    return scipy.fft.irfft(spectrum, after, norm="forward").astype(np.float32, copy=False)
