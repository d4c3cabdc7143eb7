"""Each enrolled fault, averaged over each condition in which it was enrolled."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsm3cal.signal.recording import Floats
from fsm3cal.site.baseline import Baseline
from fsm3cal.site.departure import Departure, Metric
from fsm3cal.site.view import View, join, stack

MAX_OF_A_FAULT = 10
UNFAMILIAR = -1
ANOTHER_BASELINE = -2


class Example(NamedTuple):
    label: str
    baseline: Baseline
    """What healthy was at its time, or on its machine."""
    view: View


class Prototypes:
    """The arrays have a row for each prototype. Those of one label are together, from its `starts` on."""

    def __init__(self, examples: Sequence[Example], today: Baseline, metric: Metric) -> None:
        """`examples` come oldest first. Where a fault has too many conditions, the newest are kept."""
        groups: dict[str, dict[tuple[Baseline, int, bool], list[View]]] = defaultdict(dict)
        for label, baseline, view in reversed(examples):
            place = baseline.locate(view)
            key = baseline, int(np.bincount(place.by_tones).argmax()), bool(place.unmoved.mean() > 0.5)
            groups[label].setdefault(key, []).append(view)
        self.labels = sorted(groups)
        kept = [list(groups[label].items())[:MAX_OF_A_FAULT] for label in self.labels]
        self.starts = np.cumsum([0, *map(len, kept[:-1])])

        means, departures, profiles, conditions, errors = [], [], [], [], []
        for (baseline, condition, unmoved), views in (each for own in kept for each in own):
            view = join(views)
            place = baseline.locate(view)
            means.append(view.mean())
            departures.append([part.mean(axis=0) for part in metric.depart(view, baseline, place)])
            profiles.append((view.profile - baseline.means.profile[place.condition]).mean(axis=0))
            conditions.append(
                ANOTHER_BASELINE if baseline is not today else condition if unmoved else UNFAMILIAR
            )
            errors.append(1 / view.independent)
        self.means = stack(means)
        self.departures = Departure(*map(np.stack, zip(*departures, strict=True)))
        self.profiles: Floats = np.stack(profiles)
        """Less the healthy profile."""
        self.conditions: NDArray[np.intp] = np.array(conditions)
        self.errors = np.array(errors, np.float32)
        """The variance of each mean, in windows' worth of noise."""

    def best_of_each_label(self, scores: Floats) -> Floats:
        """(windows, prototypes) -> (windows, labels)"""
        return np.maximum.reduceat(scores, self.starts, axis=1)
