"""The two spectra that analysts read: of the acceleration, and of its envelope."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from fsm3cal.signal.recording import Floats

ENVELOPE_BAND_HZ: Final = (2000.0, 5000.0)
"""Where impacts in a bearing ring, above most of what shafts and gears give off."""

TINY_G: Final = 1e-9
"""Far below any sensor's noise; it keeps ratios and logarithms of silence finite."""

_NEIGHBOURHOOD_HZ: Final = 100.0


@dataclass(frozen=True)
class Spectrum:
    """`amplitude` is (..., bins): a sine's peak value in g, from 0 Hz in steps of `bin_hz`."""

    amplitude: Floats
    bin_hz: float

    def at(self, frequency_hz: ArrayLike) -> NDArray[np.float64]:
        """The amplitude of a single spectrum at any frequencies, and 0 past its end."""
        bins = np.arange(len(self.amplitude))
        return np.interp(np.divide(frequency_hz, self.bin_hz), bins, self.amplitude, right=0)

    def prominence(self) -> "Spectrum":
        """A single spectrum over its own local median, so that lines stand out and humps do not."""
        width = min(round(_NEIGHBOURHOOD_HZ / self.bin_hz), len(self.amplitude))
        medians = np.median(sliding_window_view(self.amplitude, width)[:: width // 2], axis=1)
        centres = (1 + np.arange(len(medians))) * (width // 2)
        floor = np.interp(np.arange(len(self.amplitude)), centres, medians)
        return Spectrum((self.amplitude / np.maximum(floor, TINY_G)).astype(np.float32), self.bin_hz)


def spectrum(signal: Floats, rate_hz: float, oversample: int = 1) -> Spectrum:
    """signal: (..., samples). Oversampling finds the true top of a line that falls between two bins."""
    samples = signal.shape[-1]
    hann = np.hanning(samples + 1)[:-1].astype(np.float32)
    centred = signal - signal.mean(axis=-1, keepdims=True)
    length = fft.next_fast_len(samples * oversample, real=True)
    return Spectrum(np.abs(fft.rfft(centred * hann, length)) * (4 / samples), rate_hz / length)


def envelope_band_hz(rate_hz: float) -> tuple[float, float]:
    """The usual band, moved down as far as a low rate demands."""
    low, high = ENVELOPE_BAND_HZ
    scale = min(1.0, 0.45 * rate_hz / high)
    return low * scale, high * scale


def envelope(signal: Floats, rate_hz: float) -> tuple[Floats, float]:
    """signal: (..., samples). The amplitude of what lies in the envelope band, and its own, lower rate."""
    samples = signal.shape[-1]
    low, high = (round(edge * samples / rate_hz) for edge in envelope_band_hz(rate_hz))
    band = fft.rfft(signal - signal.mean(axis=-1, keepdims=True))[..., low:high]
    # The band alone, shifted to 0 Hz, has the same magnitude as its analytic signal in far fewer samples.
    length = fft.next_fast_len(2 * (high - low))
    return np.abs(fft.ifft(band, length)) * (2 * length / samples), rate_hz * length / samples
