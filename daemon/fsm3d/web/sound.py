"""Kept signal as something that a browser plays."""

import io
from typing import Final

import numpy as np
import soundfile

from fsm3cal.evidence.spectra import TINY_G
from fsm3cal.signal.resampling import resample
from fsm3cal.signal.stored import Signal

_RATE_HZ: Final = 48_000
_PEAK: Final = 0.9


def audible(signal: Signal, channel: int) -> io.BytesIO:
    """A WAV file at full volume, since samples in g would clip or be too faint to hear."""
    samples = np.nan_to_num(signal.arrays()[0][:, channel], posinf=0, neginf=0)
    sound = resample(samples - samples.mean(), signal.rate_hz, _RATE_HZ)
    file = io.BytesIO()
    soundfile.write(file, _PEAK * sound / max(np.abs(sound).max(), TINY_G), _RATE_HZ, "PCM_16", format="WAV")
    file.seek(0)
    return file
