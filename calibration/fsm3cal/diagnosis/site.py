"""From features to verdicts at one site: the operating point, then the detector, then the classifier."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fsm3.engine import Engine
from fsm3cal.diagnosis import speed
from fsm3cal.diagnosis.arrays import Indices
from fsm3cal.diagnosis.classifier import Classifier
from fsm3cal.diagnosis.conditions import Support
from fsm3cal.diagnosis.detector import Detection
from fsm3cal.diagnosis.locator import CHANGING, Location
from fsm3cal.diagnosis.memory import Memory
from fsm3cal.diagnosis.prototypes import Prototypes
from fsm3cal.diagnosis.reference import Reference
from fsm3cal.diagnosis.residual import Residual, ResidualMetric
from fsm3cal.diagnosis.spectrum import LogSpectrum
from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.recording import Floats
from fsm3cal.verdict import HEALTHY, UNFAMILIAR, State, Verdict

MAX_NAMED_AT_ONCE = 32


class Passage(NamedTuple):
    """Consecutive windows of a running machine."""

    features: Floats
    """(windows, channels, F). They need hold only the spectral features."""
    points: Sequence[OperatingPoint]
    whole: Callable[[Indices], Floats]
    """Gives every feature of the chosen windows."""

    @classmethod
    def of(cls, features: Floats, point: OperatingPoint) -> "Passage":
        """From windows whose detail is at hand."""
        return cls(features, [point] * len(features), features.__getitem__)


@dataclass(frozen=True)
class Regime:
    """One speed and told load, with every load that the signal alone would have to tell apart."""

    id: str
    point: OperatingPoint
    enrolments: list[int]


class Site:
    """Immutable once built. `baseline` is today's, and must have healthy supports."""

    def __init__(self, engine: Engine, supports: Sequence[Support], baseline: int, rate_hz: float) -> None:
        self._parameters = parameters = engine.parameters
        healthy = defaultdict(list)
        for each in supports:
            if each.label == HEALTHY:
                healthy[each.baseline].append(each)
        references = {number: Reference(engine, own, rate_hz) for number, own in healthy.items()}
        self.today = today = references[baseline]

        members: dict[str, set[int]] = defaultdict(set)
        for condition in today.conditions:
            members[condition.regime] |= set(condition.enrolments)
        self.regimes = [
            Regime(each.name, each.point, sorted(members[each.name]))
            for each in today.conditions
            if each.name in members
        ]

        self.classifier: Classifier | None = None
        if faults := [each for each in supports if each.label != HEALTHY]:
            self._metric = ResidualMetric(engine, today)
            prototypes = Prototypes(faults, references, today, self._metric, parameters.settings)
            self.classifier = Classifier(prototypes, parameters)

    def judge(self, passage: Passage, memory: Memory) -> list[Verdict]:
        spectrum = LogSpectrum.of(passage.features)
        location = self.locate(spectrum, passage.points, memory)
        detection = self.today.detector.detect(spectrum, location, memory.drift)
        suspects = self._suspects(spectrum, location, detection)
        ranks, odds = self._name(passage, spectrum, location, suspects, memory)
        states, confidences, distances = self._decide(detection, odds)
        regimes = [self.today.conditions[each].regime for each in location.nearest]
        speeds = [None if math.isnan(each) else round(each, 1) for each in location.speed_rpm.tolist()]
        return [
            Verdict(
                state,
                label=rank[0] if state == "fault" else None,
                nearest=rank[0] if rank else None,
                runner_up=rank[1] if rank[1:] else None,
                confidence=confidences[row],
                distance=distances[row],
                regime=regimes[row],
                familiar=bool(location.familiar[row]) and state != UNFAMILIAR,
                speed_rpm=point.speed_rpm or speeds[row],
                load=point.load,
            )
            for row, (state, rank, point) in enumerate(zip(states, ranks, passage.points, strict=True))
        ]

    def locate(self, spectrum: LogSpectrum, points: Sequence[OperatingPoint], memory: Memory) -> Location:
        location = self.today.locator.locate(spectrum, points)
        # Tones that flicker are no change of speed while they are, on the whole, the enrolled ones.
        elsewhere = ~location.familiar | location.lost
        location.gaps[:, CHANGING] = speed.is_changing(spectrum, elsewhere, memory, self._parameters.settings)
        return location

    def residuals(self, passage: Passage, location: Location, rows: Indices, memory: Memory) -> Residual:
        """Of the windows `rows`, each averaged with those just before it that are like it."""
        features = passage.whole(rows)
        earlier = memory.suspects[-1][None] if memory.suspects else features[:1]
        spectrum = LogSpectrum.of(np.concatenate([earlier, features]))
        follows = self.today.sorter.alike(spectrum.take(slice(1, None)), spectrum.take(slice(-1)))
        follows[1:] &= np.diff(rows) == 1
        means, kept = np.empty_like(features), self._parameters.settings.memory_windows
        for index, window in enumerate(features):
            memory.suspects = [*memory.suspects, window][-kept:] if follows[index] else [window]
            means[index] = sum(memory.suspects) / len(memory.suspects)
        return self._metric.residual(means, location.take(rows).blend(self.today.means))

    def _suspects(self, spectrum: LogSpectrum, location: Location, detection: Detection) -> Indices:
        """The windows that may be an enrolled fault."""
        suspect = (detection.distance > 1) | (location.familiar & ~detection.as_enrolled)
        # At a new speed or load healthy is strange too, so less than damage must repeat an enrolled fault.
        elsewhere = np.flatnonzero(~suspect & ~location.familiar)
        if self.classifier and len(elsewhere):
            suspect[elsewhere] = self.classifier.prototypes.repeated_by(spectrum.take(elsewhere))
        return np.flatnonzero(suspect)

    def _decide(self, detection: Detection, odds: Floats) -> tuple[list[State], list[float], list[float]]:
        """Each window's state, the confidence in it, and its distance from healthy."""
        distance = detection.distance
        named, abnormal = odds > self._parameters.weights.least_odds, distance > 1
        states = np.select([named, abnormal, detection.healthy], ["fault", "unknown", HEALTHY], UNFAMILIAR)
        sureness = expit(self._parameters.limits.steepness * abs(np.log(distance + 1e-6)))
        confidences = np.select([named, abnormal], [expit(odds), sureness * expit(-odds)], sureness)
        # A fault that was found by its name is owed no allowance for load or drift.
        distances = np.where(named & ~abnormal, np.maximum(detection.from_healthy, 1), distance)
        return states.tolist(), confidences.tolist(), distances.tolist()

    def _name(
        self, passage: Passage, spectrum: LogSpectrum, location: Location, suspects: Indices, memory: Memory
    ) -> tuple[list[list[str]], Floats]:
        """Each window's two likeliest faults, and the log odds of the first. Only `suspects` have any."""
        odds = np.full(spectrum.windows, -np.inf, np.float32)
        if not self.classifier:
            return [[]] * spectrum.windows, odds
        ranks = self.classifier.leanings(spectrum.floor - self.today.floors[location.nearest])
        last = -1
        for start in range(0, len(suspects), MAX_NAMED_AT_ONCE):
            rows = suspects[start : start + MAX_NAMED_AT_ONCE]
            if rows[0] != last + 1:
                memory.suspects = []
            residuals = self.residuals(passage, location, rows, memory)
            ranks[rows], odds[rows] = self.classifier.classify(residuals, location.take(rows))
            last = rows[-1]
        if last != spectrum.windows - 1:
            memory.suspects = []
        labels = self.classifier.prototypes.labels
        return [[labels[each] for each in row] for row in ranks[:, :2].tolist()], odds
