"""The scoring protocol: what is enrolled in each trial, what is then judged, and what each column counts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.training.rigs import RigRecordings
from fsm3cal.verdict import ABNORMAL, HEALTHY, Verdict

FAULT_S = 2
HOMES = 4
"""The most conditions in which the faults are enrolled, one after another."""


class Probe(NamedTuple):
    """One take to judge, and the columns in which its verdicts count."""

    label: str
    point: OperatingPoint
    columns: tuple[str, ...]


class Trial(NamedTuple):
    healthy: Sequence[OperatingPoint]
    faults: Sequence[str]
    """Each is enrolled from its first seconds at `home`."""
    home: OperatingPoint
    probes: Sequence[Probe]

    @property
    def enrolled(self) -> list[tuple[str, OperatingPoint]]:
        return [(HEALTHY, point) for point in self.healthy] + [(label, self.home) for label in self.faults]


class Outcome(NamedTuple):
    verdict: Verdict
    label: str
    """What the signal really shows."""
    right_kind: bool
    """The verdict names a fault of that kind."""

    @property
    def alarm(self) -> bool:
        return self.verdict.state in ABNORMAL


class ScoreColumn(NamedTuple):
    meaning: str
    counts: Callable[[Outcome], bool]


def _right(outcome: Outcome) -> bool:
    return (outcome.verdict.label or outcome.verdict.state) == outcome.label


def _wrong_name(outcome: Outcome) -> bool:
    return bool(outcome.verdict.label) and not outcome.right_kind


def _alarm(outcome: Outcome) -> bool:
    return outcome.alarm


def _no_alarm(outcome: Outcome) -> bool:
    return not outcome.alarm


COLUMNS = {
    "same": ScoreColumn("right state and label, where the faults were enrolled", _right),
    "guess": ScoreColumn(
        "an alarm with the right `nearest`, at other speeds and loads",
        lambda each: each.alarm and each.verdict.nearest == each.label,
    ),
    "named": ScoreColumn("`fault` with the right label, at other speeds and loads", _right),
    "misnamed": ScoreColumn("`fault` with a label of the wrong kind", _wrong_name),
    "stranger": ScoreColumn(
        "a kind never enrolled is `unknown`", lambda each: each.verdict.state == "unknown"
    ),
    "again": ScoreColumn(
        "another part with an enrolled kind of damage gets that name", lambda each: each.right_kind
    ),
    "again_wrong": ScoreColumn("it gets a wrong name", _wrong_name),
    "false": ScoreColumn("healthy is not called `healthy`", lambda each: not _right(each)),
    "missed": ScoreColumn("a fault gives no alarm, with only healthy enrolled", _no_alarm),
    "false_new": ScoreColumn("an alarm on healthy, between the enrolled speeds or loads", _alarm),
    "missed_new": ScoreColumn("no alarm on a fault there", _no_alarm),
    "false_one": ScoreColumn("an alarm on healthy elsewhere, with one condition enrolled", _alarm),
    "green": ScoreColumn("a fault is called `healthy` there", lambda each: each.verdict.state == HEALTHY),
    "missed_one": ScoreColumn("no alarm on a fault in that one condition", _no_alarm),
    "same_one": ScoreColumn("the right label there, with that one fault enrolled", _right),
    "misnamed_one": ScoreColumn("healthy or another kind takes that one fault's name, anywhere", _wrong_name),
    "named_lone": ScoreColumn(
        "the right label, with all healthy running and only that fault enrolled", _right
    ),
    "misnamed_lone": ScoreColumn("another kind takes that fault's name", _wrong_name),
}


def trials_of(rig: RigRecordings) -> Iterator[Trial]:
    """A trial is left with the recordings that the rig has, so one with few conditions fills few columns."""
    if not rig.points:
        return
    for trial in (*naming_trials(rig), *detection_trials(rig, rig.points[len(rig.points) // 2 :][:1])):
        faults = [label for label in trial.faults if (label, trial.home) in rig.takes]
        absent = set(trial.faults) - set(faults)
        probes = [each for each in trial.probes if each[:2] in rig.takes and each.label not in absent]
        if probes and (faults or not trial.faults):
            yield trial._replace(faults=faults, probes=probes)


def naming_trials(rig: RigRecordings) -> Iterator[Trial]:
    points, labels = rig.points, list(rig.kinds)
    homes = [points[index] for index in np.unique(np.linspace(0, len(points) - 1, HOMES).round().astype(int))]
    parts = defaultdict(list)
    for label, kind in rig.kinds.items():
        parts[kind].append(label)
    for home in homes:
        away = [point for point in points if point != home]
        probes = _probes([HEALTHY, *labels], [home], "same", "misnamed") + _probes(
            [HEALTHY], away, "misnamed"
        )
        yield Trial(points, labels, home, probes + _probes(labels, away, "guess", "named", "misnamed"))
        for turn in range(max(map(len, parts.values()), default=0)):
            first = [own[turn % len(own)] for own in parts.values()]
            others = [label for label in labels if label not in first]
            yield Trial(points, first, home, _probes(others, points, "again", "again_wrong"))
    for turn, kind in enumerate(sorted(parts)):
        if others := [label for label in labels if label not in parts[kind]]:
            yield Trial(points, others, homes[turn % len(homes)], _probes(parts[kind], points, "stranger"))
    for turn, label in enumerate(labels):
        home, others = (
            homes[turn % len(homes)],
            [each for each in labels if each not in parts[rig.kinds[label]]],
        )
        wrong = _probes([HEALTHY], points, "misnamed_one") + _probes(others, [home], "misnamed_one")
        yield Trial([home], [label], home, _probes([label], [home], "same_one") + wrong)
        yield Trial(
            points,
            [label],
            home,
            _probes([label], homes, "named_lone") + _probes(others, homes, "misnamed_lone"),
        )


def detection_trials(rig: RigRecordings, lone_points: Iterable[OperatingPoint]) -> Iterator[Trial]:
    points, faults = rig.points, list(rig.kinds)

    def trial(known: list[OperatingPoint], judged: list[OperatingPoint], healthy: str, faulty: str) -> Trial:
        return Trial(
            known, [], known[0], _probes([HEALTHY], judged, healthy) + _probes(faults, judged, faulty)
        )

    yield trial(points, points, "false", "missed")
    speeds = sorted({point.speed_rpm or 0 for point in points})
    every_other = points[::2]
    if speeds[-1] > 1.05 * speeds[0]:
        every_other = [point for point in points if (point.speed_rpm or 0) in speeds[::2]]
    yield trial(every_other, [each for each in points if each not in every_other], "false_new", "missed_new")
    for home in lone_points:
        lone = trial([home], [point for point in points if point != home], "false_one", "green")
        yield lone._replace(probes=[*lone.probes, *_probes(faults, [home], "missed_one")])


def _probes(labels: Iterable[str], points: Sequence[OperatingPoint], *columns: str) -> list[Probe]:
    return [Probe(label, point, columns) for label in labels for point in points]
