"""From a window's features to a verdict: first whether it is abnormal, then which fault it is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from fsm3cal.signal.recording import Floats
from fsm3cal.site.baseline import Baseline, Place
from fsm3cal.site.departure import Metric
from fsm3cal.site.faint import FaintFaults
from fsm3cal.site.naming import Namer
from fsm3cal.site.prototypes import Example, Prototypes
from fsm3cal.site.review import Review, review
from fsm3cal.site.view import View, lens_for
from fsm3cal.verdict import HEALTHY, Verdict

STEEPNESS = 20.0
"""The odds that a window is abnormal rise with this power of its distance."""
UNFAMILIAR_STEEPNESS = 6.0
FURTHEST = 1e6


@dataclass(frozen=True)
class Support:
    enrolment: int
    label: str
    baseline: int
    features: Floats
    """(windows, channels, F)"""


@dataclass(frozen=True)
class Regime:
    """One speed, at all the loads that leave it unchanged."""

    id: str
    """Made from its oldest enrolment's number, so it outlasts refits, restarts and models."""
    enrolments: list[int]


class Site:
    """Immutable once built. `baseline` is today's, and must have healthy supports."""

    def __init__(self, supports: Sequence[Support], baseline: int, rate_hz: float) -> None:
        self._lens = lens = lens_for(rate_hz)
        healthy = defaultdict(list)
        for each in supports:
            if each.label == HEALTHY:
                healthy[each.baseline].append((each.enrolment, lens.view(each.features)))
        baselines = {number: Baseline(views, lens) for number, views in healthy.items()}
        self._today = today = baselines[baseline]

        members: dict[str, set[int]] = defaultdict(set)
        for condition in today.conditions:
            members[condition.regime] |= set(condition.enrolments)
        self.regimes = [Regime(name, sorted(enrolments)) for name, enrolments in members.items()]

        faults = sorted((each for each in supports if each.label != HEALTHY), key=lambda each: each.enrolment)
        self._labels: list[str] = []
        if faults:
            examples = [Example(s.label, baselines[s.baseline], lens.view(s.features)) for s in faults]
            metric = Metric(today, lens)
            prototypes = Prototypes(examples, today, metric)
            self._labels = prototypes.labels
            self._namer = Namer(prototypes, today, metric)
            self._faint = FaintFaults(prototypes, today, metric, lens)

    def judge(self, features: Floats) -> list[Verdict]:
        """One verdict for each of (windows, channels, F). Each window stands alone."""
        view = self._lens.view(features)
        place = self._today.locate(view)
        # Whatever cannot be measured is not healthy.
        distance = np.fmin(self._today.distance(view, place), FURTHEST)
        if not self._labels:
            return self._detect(place, distance, [[]] * view.windows)
        leaning, faint = self._faint.look(view, place)
        verdicts = self._detect(place, distance, self._rank(leaning))
        suspect = np.flatnonzero((distance > 1) | (faint > 1))
        if len(suspect):
            distance = np.fmax(distance, faint)
            named = self._name(view.take(suspect), place.take(suspect), distance[suspect])
            for index, verdict in zip(suspect, named, strict=True):
                # A faint fault is reported by its name or not at all.
                if verdict.label or verdicts[index].state != HEALTHY:
                    verdicts[index] = verdict
        return verdicts

    def review(self, label: str, features: Floats) -> Review:
        return review(label, self.judge(features))

    def _detect(self, place: Place, distance: Floats, ranks: Sequence[Sequence[str]]) -> list[Verdict]:
        """Verdicts of `healthy` or `unknown`."""
        abnormal = distance > 1
        steepness = STEEPNESS + (UNFAMILIAR_STEEPNESS - STEEPNESS) * place.novelty
        confidence = expit(steepness * abs(np.log(distance + 1e-6)))
        # A fault can drown the healthy tones. The speed is then taken as known unless they are seen to move.
        familiar = (place.novelty < 0.5) | (abnormal & place.unmoved)
        columns = abnormal, confidence, distance, place.by_tones, familiar
        return [
            Verdict(
                "unknown" if far else HEALTHY,
                nearest=rank[0] if rank else None,
                runner_up=rank[1] if rank[1:] else None,
                confidence=sure,
                distance=how_far,
                regime=self._today.conditions[condition].regime,
                familiar=known,
            )
            for rank, far, sure, how_far, condition, known in zip(
                ranks, *(c.tolist() for c in columns), strict=True
            )
        ]

    def _name(self, view: View, place: Place, distance: Floats) -> list[Verdict]:
        names = self._namer.name(view, place)
        chances = np.where(names.sure, names.enrolled * names.share, 1 - names.enrolled)
        verdicts = self._detect(place, distance, self._rank(names.likeness))
        return [
            replace(
                verdict,
                state="fault" if sure else "unknown",
                label=verdict.nearest if sure else None,
                confidence=(verdict.confidence or 0.0) * chance,
            )
            for verdict, sure, chance in zip(verdicts, names.sure, chances.tolist(), strict=True)
        ]

    def _rank(self, scores: Floats) -> list[list[str]]:
        return [[self._labels[index] for index in row] for row in (-scores).argsort(axis=1)[:, :2].tolist()]
