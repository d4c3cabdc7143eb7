"""A window's spectral features, in the form in which they are compared with healthy running."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fsm3.features import layout
from fsm3cal.diagnosis.arrays import smooth
from fsm3cal.signal.recording import Floats

_IDENTITY = np.eye(layout.BANDS, dtype=np.float32)
_SMOOTHED = smooth(_IDENTITY, 5)[:, ::2]
_TO_SHAPE = _SMOOTHED - smooth(_IDENTITY, 65)[:, ::2]
_TO_BROAD = smooth(_IDENTITY, 16)[:, ::4]
_TO_FLOORS = np.concatenate([_TO_SHAPE, _TO_BROAD, _SMOOTHED], axis=1)
# These bands have no edges, so that a loud tone that wanders never steps into a quiet one.
_CENTRES = np.linspace(0, layout.BANDS - 1, 32)
_TO_POWER = (np.cosh((np.arange(layout.BANDS)[:, None] - _CENTRES) / 3.7) ** -2).astype(np.float32)

SHAPE = slice(0, _TO_SHAPE.shape[1])
"""The floor without its trend: the machine's resonances, whatever the gain and the tilt."""
BROAD = slice(SHAPE.stop, SHAPE.stop + _TO_BROAD.shape[1])
"""The floor in broad bands."""
FLOOR = slice(BROAD.stop, BROAD.stop + _SMOOTHED.shape[1])
POWER = slice(FLOOR.stop, FLOOR.stop + len(_CENTRES))
"""The log power of broad bands, tones and all."""

_CENTRES_HZ = layout.LOWEST_LINE_HZ * 2 ** (np.arange(layout.LINES) / layout.LINES_PER_OCTAVE)
LINE_WEIGHTS = ((_CENTRES_HZ / 100) ** 0.25).astype(np.float32)
"""A low tone spreads over many lines, and must not outweigh the rest for that."""


class LogSpectrum(NamedTuple):
    """Each part is (windows, channels, size), and in logarithms, so that a mean of spectra is one too."""

    bands: Floats
    """`SHAPE`, `BROAD`, `FLOOR` and `POWER`."""
    levels: Floats
    salience: Floats

    @classmethod
    def of(cls, features: Floats) -> LogSpectrum:
        floor = features[..., layout.FLOOR]
        power = np.log(np.exp(floor + features[..., layout.TONAL]) @ _TO_POWER)
        bands = np.concatenate([floor @ _TO_FLOORS, power], axis=-1)
        return cls(bands, features[..., layout.LEVELS], features[..., layout.SALIENCE])

    @classmethod
    def join(cls, spectra: Sequence[LogSpectrum]) -> LogSpectrum:
        return cls(*map(np.concatenate, zip(*spectra, strict=True)))

    def take(self, index: Any) -> LogSpectrum:
        return LogSpectrum(*(part[index] for part in self))

    def mean(self) -> LogSpectrum:
        return LogSpectrum(*(part.mean(axis=0, keepdims=True) for part in self))

    @property
    def windows(self) -> int:
        return len(self.bands)

    @property
    def floor(self) -> Floats:
        return self.bands[..., FLOOR]

    @property
    def tones(self) -> Floats:
        """The signature of a speed: how far each line's tone stands out, and 0 where it has none."""
        return np.maximum(self.salience, 0) * LINE_WEIGHTS
