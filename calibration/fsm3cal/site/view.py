"""Features as the site's tests see them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from fsm3.features import layout
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.windows import window_length

BROAD_BANDS = 16
FLOOR = slice(0, layout.BANDS)
BROAD = slice(FLOOR.stop, FLOOR.stop + BROAD_BANDS)
IMPACTS = slice(BROAD.stop, BROAD.stop + 1)
"""The parts of a profile: the floor, the log power of a few broad bands, and log kurtosis."""

SHAPE_BANDS = 5
TREND_BANDS = 99
"""A shape is the floor's detail between these two widths."""
DYNAMIC_RANGE = 8.0
"""How far under the mean power the floor is followed."""
TONE_WANDER = 0.035
"""The share of its frequency by which a tone may stray and still be the same tone."""
HANN_BINS = 1.65
"""Under a Hann window, so many bins are worth one independent log power."""


class View(NamedTuple):
    """Each part is (windows, channels, size), or (channels, size) for one window or a mean."""

    profile: Floats
    levels: Floats
    salience: Floats
    tones: Floats
    """The signature of a speed: how far each line's tone stands out, and 0 where it has none."""
    embedding: Floats

    def take(self, index: Any) -> View:
        return View(*(part[index] for part in self))

    def mean(self) -> View:
        return View(*(part.mean(axis=0) for part in self))

    @property
    def windows(self) -> int:
        return len(self.profile)

    @property
    def independent(self) -> float:
        """How many independent windows these are worth, as an enrolment's windows overlap."""
        return (self.windows + 1) / 2


def join(views: Sequence[View]) -> View:
    return View(*map(np.concatenate, zip(*views, strict=True)))


def stack(views: Sequence[View]) -> View:
    return View(*map(np.stack, zip(*views, strict=True)))


class Lens:
    """What the rate decides: which lines exist, and how much of the features chance alone moves."""

    def __init__(self, rate_hz: float) -> None:
        self.bins = int(layout.USABLE_SHARE * window_length(rate_hz))
        self.freedom = min(layout.BANDS, self.bins / HANN_BINS)
        """How many independent numbers one channel's floor holds."""
        centres = layout.LOWEST_LINE_HZ * 2 ** (np.arange(layout.LINES) / layout.LINES_PER_OCTAVE)
        centres = centres[centres < layout.USABLE_SHARE * rate_hz - 1]
        self.lines = len(centres)
        strayed = centres + np.linspace(-1, 1, 9)[:, None] * np.maximum(TONE_WANDER * centres, 1)
        self.neighbours = np.minimum(np.searchsorted(centres, strayed), self.lines - 1)
        """(9, lines): the lines from which a tone may stray to each."""
        bins = np.maximum(centres * np.log(2) / layout.LINES_PER_OCTAVE, 1).astype(np.float32)
        # The log of mean noise power lies Euler's constant above its mean log, and a wide line wavers less.
        self._threshold = np.float32(np.euler_gamma) + bins**-0.25
        # A low tone spreads over many lines, and must not outweigh the rest for that.
        self._weights = ((centres / 100) ** 0.25).astype(np.float32)
        # Broad bands have no edges, so that a loud tone that wanders never steps into a quiet one.
        broad = np.linspace(0, layout.BANDS - 1, BROAD_BANDS)
        skirts = np.cosh((np.arange(layout.BANDS)[:, None] - broad) / broad[1] * 2.2) ** -2
        self.to_broad = (skirts / skirts.sum(axis=0)).astype(np.float32)

    def floor_variance(self, bands: int) -> float:
        """Of the mean floor of so many neighbouring bands, for Gaussian noise under a Hann window."""
        return float(np.pi**2 / 6 / (max(bands * self.bins / layout.BANDS, 0.5) / HANN_BINS + 0.7))

    def view(self, features: Floats) -> View:
        floor = features[..., layout.FLOOR]
        power_of_bands = np.exp(floor + features[..., layout.TONAL])
        broad = np.log(power_of_bands @ self.to_broad)
        # Far under a clean signal's tones, the floor is only their leakage, and moves with them.
        floor = np.maximum(floor, np.log(power_of_bands.mean(axis=-1, keepdims=True)) - DYNAMIC_RANGE)
        salience = features[..., layout.SALIENCE][..., : self.lines]
        return View(
            profile=np.concatenate([floor, broad, features[..., layout.IMPACTS]], axis=-1),
            levels=features[..., layout.LEVELS][..., : self.lines],
            salience=salience,
            tones=np.maximum(salience - self._threshold, 0) * self._weights,
            embedding=features[..., layout.EMBEDDING],
        )


lens_for = lru_cache(maxsize=64)(Lens)


def ramp(value: Floats, start: float, end: float) -> Floats:
    """0 at `start`, 1 at `end`, and level beyond them."""
    return np.minimum(np.maximum((value - start) / (end - start), 0), 1)


def dot(a: Floats, b: Floats) -> Floats:
    """The sum of products over the last two dimensions, which are channels and size."""
    return np.einsum("...cs,...cs->...", a, b)


def power(x: Floats) -> Floats:
    return dot(x, x)


def shape(floor: Floats, smoothing: int = SHAPE_BANDS) -> Floats:
    """The floor without most of its trend: the machine's resonances, whatever the gain and the tilt."""
    return uniform_filter1d(floor, smoothing) - 0.9 * uniform_filter1d(floor, TREND_BANDS)


def loudness(profile: Floats) -> Floats:
    """The log of each channel's mean power: (..., channels)."""
    return np.log(np.exp(profile[..., BROAD]).mean(axis=-1))
