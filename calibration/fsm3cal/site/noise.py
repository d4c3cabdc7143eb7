"""How much healthy windows differ from each other, and so how far one may lie from its condition."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import polygamma

from fsm3.features import layout
from fsm3cal.signal.recording import Floats
from fsm3cal.site.view import BROAD, FLOOR, IMPACTS, SHAPE_BANDS, Lens, View, shape

# Each limit has a part for chance, and a part for the drift that seconds of enrolment cannot show.
SHAPE_FACTOR = 1.3
SHAPE_SIGMAS = 5.0
SHAPE_DRIFT = 0.06
BROAD_SIGMAS = 5.0
BROAD_DRIFT = 0.42
IMPACT_SIGMAS = 8.0
IMPACT_DRIFT = 0.7
MOVEMENT_ERROR = 0.7
"""How wrong an estimate between two conditions may be, for each unit that it lies from the nearer."""
PRIOR_WINDOWS = 3
"""How many independent windows a prior is worth."""
QUIETER = 1.5
"""Faults mostly add power, so a band may fall this many times as far as it may rise."""


class Noise(NamedTuple):
    """Variances of one window's profile."""

    shape: Floats
    """(channels,), the mean over the bands."""
    broad: Floats
    """(channels, broad bands)"""
    impacts: Floats
    """(channels, 1)"""
    freedom: float
    """How many independent numbers a shape holds."""

    @classmethod
    def white(cls, lens: Lens, channels: int) -> Noise:
        """That of Gaussian noise under a Hann window, which no real machine is steadier than."""
        width = lens.bins / layout.BANDS
        broad_bins = width / (lens.to_broad**2).sum(axis=0)
        # The variances of a log mean of exponential bins, and of a Gaussian sample's log kurtosis.
        ones = np.ones((channels, 1), np.float32)
        return cls(
            shape=ones[:, 0] * lens.floor_variance(SHAPE_BANDS),
            broad=ones * polygamma(1, broad_bins / 1.94).astype(np.float32),
            impacts=ones * (24 / 9 * layout.USABLE_SHARE / lens.bins),
            freedom=min(1.5 * layout.BANDS / SHAPE_BANDS, lens.freedom),
        )

    @classmethod
    def pooled(cls, views: Sequence[View], prior: Noise) -> Noise:
        """The variation within each of `views`, drawn towards `prior` as far as they are short."""
        apart = np.concatenate([view.profile - view.profile.mean(axis=0) for view in views])
        freedom = sum(view.independent - 1 for view in views)
        worth = sum(view.independent for view in views)

        def blend(seen: Floats, expected: Floats) -> Floats:
            return ((worth * seen + PRIOR_WINDOWS * expected) / (freedom + PRIOR_WINDOWS)).astype(np.float32)

        squares = (apart**2).mean(axis=0)
        return cls(
            blend((shape(apart[..., FLOOR]) ** 2).mean(axis=(0, 2)), prior.shape),
            blend(squares[:, BROAD], prior.broad),
            blend(squares[:, IMPACTS], prior.impacts),
            prior.freedom,
        )

    def at_least(self, other: Noise) -> Noise:
        shape, broad, impacts = (np.maximum(a, b) for a, b in zip(self[:3], other[:3], strict=True))
        return Noise(shape, broad, impacts, self.freedom)

    def distance(
        self, apart: Floats, errors: Floats, drift: float = 1.0, movement: Floats | None = None
    ) -> Floats:
        """How far each of (windows, channels, profile) is from none at all; 1 is the limit.

        `errors` (windows,) is the variance of each, in windows' worth of noise. `movement` is the
        part of the departure that a change of load explained, and was taken off. `drift` scales the
        allowance for drift.
        """
        errors = errors[:, None, None]
        factor = SHAPE_FACTOR + SHAPE_SIGMAS * (2 / self.freedom) ** 0.5
        shape_limit = factor * errors[:, 0] * self.shape + (drift * SHAPE_DRIFT) ** 2
        broad_limit = BROAD_SIGMAS**2 * errors * self.broad + (drift * BROAD_DRIFT) ** 2
        impact_limit = IMPACT_SIGMAS**2 * errors * self.impacts + IMPACT_DRIFT**2
        if movement is not None:
            shape_limit = shape_limit + MOVEMENT_ERROR**2 * (shape(movement[..., FLOOR]) ** 2).mean(axis=-1)
            broad_limit = broad_limit + MOVEMENT_ERROR**2 * (movement[..., BROAD] ** 2).max(-1, keepdims=True)
        broad = apart[..., BROAD]
        tests = [
            (shape(apart[..., FLOOR]) ** 2).mean(axis=-1) / shape_limit,
            (np.maximum(broad, -broad / QUIETER) ** 2 / broad_limit).max(axis=-1),
            (np.maximum(apart[..., IMPACTS], 0) ** 2 / impact_limit)[..., 0],
        ]
        return np.sqrt(np.concatenate(tests, axis=1).max(axis=1))
