"""Faults too faint to be abnormal, found because it is known what to look for.

The healthy limits must allow for a departure in any direction. Along one enrolled fault's own, in
the condition where it was enrolled, healthy windows vary far less.
"""

import numpy as np

from fsm3cal.signal.recording import Floats
from fsm3cal.site.baseline import Baseline, Place
from fsm3cal.site.departure import Metric
from fsm3cal.site.prototypes import Prototypes
from fsm3cal.site.view import Lens, View, power

SIGMAS = 5.0
"""How far healthy must lie from the midpoint between it and the fault."""
LEAST_POWER = 0.75
"""In windows' worth of noise. Less could be the difference between two healthy recordings."""


class FaintFaults:
    def __init__(self, prototypes: Prototypes, baseline: Baseline, metric: Metric, lens: Lens) -> None:
        self._prototypes = prototypes
        fixed = prototypes.departures.fixed
        self._filters = metric.matched_filters(fixed).reshape(len(fixed), -1).T
        self._centres = self._along(baseline.means)
        self._lengths = np.sqrt(power(fixed)) + 1e-6

        scatter = np.concatenate(
            [(seen := self._along(each)) - seen.mean(axis=0) for each in baseline.windows]
        )
        sigma = np.maximum(1.3 * scatter.std(axis=0), self._lengths / np.sqrt(fixed.shape[1] * lens.freedom))
        # A window and a prototype share the error of the healthy mean from which both are measured.
        shared = np.array([[1 / each.independent] for each in baseline.windows], np.float32)
        signal = power(fixed) - shared - prototypes.errors
        own = prototypes.conditions == np.arange(len(shared))[:, None]
        distinct = own & (signal > LEAST_POWER) & (signal / 2 > SIGMAS * sigma)
        self._midpoints = np.where(distinct, shared + signal / 2, np.inf).astype(np.float32)

    def look(self, view: View, place: Place) -> tuple[Floats, Floats]:
        """Each window's lean towards each label, and its greatest share of the way to a midpoint."""
        along = self._along(view) - self._centres[place.condition]
        distance = (along / self._midpoints[place.condition]).max(axis=1) * (place.novelty == 0)
        return self._prototypes.best_of_each_label(along / self._lengths), distance

    def _along(self, view: View) -> Floats:
        fixed = view.embedding[..., : view.embedding.shape[-1] // 2]
        return fixed.reshape(view.windows, -1) @ self._filters
