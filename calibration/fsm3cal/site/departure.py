"""How a window departs from healthy running in its own condition. Faults are named by this."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsm3.features import layout
from fsm3cal.signal.recording import Floats
from fsm3cal.site import speed
from fsm3cal.site.baseline import Baseline, Place
from fsm3cal.site.span import Span
from fsm3cal.site.view import Lens, View, power, ramp

TONE_SALIENCE = (1.5, 3.0)
"""Where a line starts to count as a tone, and where it counts in full."""
SURELY_MOVED = 0.25
LINE_NOISE = 0.25
"""The usual variance of a tone's level."""


class Departure(NamedTuple):
    """Each part is (..., channels, size)."""

    fixed: Floats
    learnt: Floats
    """The halves of the embedding. What they describe stays at its frequency when the speed changes."""
    orders: Floats
    """The levels of the tones, which move with the speed."""

    def take(self, index: NDArray[np.intp]) -> Departure:
        return Departure(*(part[index] for part in self))

    def powers(self) -> Floats:
        """(..., parts)"""
        return np.stack([power(part) for part in self], axis=-1)


class Metric:
    """Centres and scales departures for one site, so that healthy noise has a power of 1 in each part."""

    def __init__(self, baseline: Baseline, lens: Lens) -> None:
        means, windows = baseline.means, baseline.windows
        freedom = sum(each.independent - 1 for each in windows)
        if freedom >= 1:
            own = [_raw(each, baseline, Place.at(index, each.windows)) for index, each in enumerate(windows)]
            seen = [
                each.powers().mean(axis=0) * view.independent for each, view in zip(own, windows, strict=True)
            ]
            noise = np.sum(seen, axis=0) / freedom
        else:
            # Single seconds show no variation, so that of plain noise stands in. Training about triples it.
            tones = LINE_NOISE * (power(ramp(means.salience, *TONE_SALIENCE)).mean() + speed.CHANCE_POWER)
            bands = means.profile.shape[1] * layout.BANDS * lens.floor_variance(1) * 1.3
            noise = np.array([bands, 3 * bands, tones])
        self._scales = (np.maximum(noise, 1e-6) ** -0.5).astype(np.float32)
        halves = np.array_split(means.embedding, 2, axis=-1)
        self._whitenings = [_Whitening(half, own) for half, own in zip(halves, noise, strict=False)]

    def depart(self, view: View, baseline: Baseline, place: Place) -> Departure:
        """From `baseline`, which may be an older one than the metric's, or another machine's."""
        fixed, learnt, orders = _raw(view, baseline, place)
        parts = self._whitenings[0](fixed), self._whitenings[1](learnt), orders
        return Departure(*(part * scale for part, scale in zip(parts, self._scales, strict=True)))

    def matched_filters(self, fixed: Floats) -> Floats:
        """Filters that give, from an embedding's raw first half, its departure's product with `fixed`."""
        return self._whitenings[0](fixed) * self._scales[0]


class _Whitening:
    """Shrinks the directions in which healthy conditions differ, as a fault varies in them too."""

    def __init__(self, means: Floats, noise: float) -> None:
        flat = means.reshape(len(means), -1)
        span = Span(flat)
        usual = flat.var(axis=0).mean() + noise / flat.shape[1] + 1e-12
        self._directions = span.directions.T
        self._removed = (span.directions * (1 - (1 + span.variances / usual) ** -0.5)[:, None]).astype(
            np.float32
        )

    def __call__(self, apart: Floats) -> Floats:
        return apart - (apart.reshape(len(apart), -1) @ self._directions @ self._removed).reshape(apart.shape)


def _raw(view: View, baseline: Baseline, place: Place) -> Departure:
    known = baseline.means.take(place.condition)
    levels, salience = known.levels, known.salience
    if place.novelty.any():
        change = speed.change(view.tones, known.tones)
        shift = np.where(change.moved > SURELY_MOVED, change.shift, 0)
        levels, salience = speed.move(levels, shift), speed.move(salience, shift)
    weights = ramp(np.maximum(view.salience, salience), *TONE_SALIENCE)
    fixed, learnt = np.array_split(view.embedding - known.embedding, 2, axis=-1)
    return Departure(fixed, learnt, (view.levels - levels) * weights)
