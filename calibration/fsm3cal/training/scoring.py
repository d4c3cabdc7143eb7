"""Runs the protocol through `Asset`, as a user's program would, and counts its columns."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from fsm3.errors import UserError
from fsm3cal.asset import Asset
from fsm3cal.signal.operating_point import NOT_TOLD, OperatingPoint
from fsm3cal.signal.recording import Floats
from fsm3cal.training import trials
from fsm3cal.training.rigs import Life, RigRecordings, on_another_day
from fsm3cal.training.trials import FAULT_S, Outcome, Trial, trials_of
from fsm3cal.verdict import ABNORMAL, HEALTHY, UNFAMILIAR, Verdict

MEANINGS = {name: column.meaning for name, column in trials.COLUMNS.items()} | {
    "dead": "white noise, at 15 and 40% of the healthy level, is `healthy` or `unfamiliar`",
    "refused": "an enrolment is refused",
}
NOISE_LEVELS = (0.15, 0.4)
ALERT_WINDOWS, ALERT_SPAN = 5, 20
"""By default, the daemon raises an alert at so many abnormal windows among so many."""


@dataclass
class Scores:
    shares: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """By column, that of each take's verdicts which it counts."""
    confidences: list[tuple[float, bool]] = field(default_factory=list)
    """Of each verdict that names a fault, and whether the kind was right."""

    def percentages(self) -> dict[str, float | None]:
        """None where no recording bears on a column."""
        return {
            name: 100 * float(np.mean(own)) if (own := self.shares.get(name)) else None for name in MEANINGS
        }


class LifeScores(NamedTuple):
    alert: int | None
    """The second at which one would be raised."""
    early: float | None
    late: float
    """The percentages of alarms while the machine is sound, and once it is damaged."""


@dataclass(frozen=True)
class Scorer:
    model: Path | None = None
    device: str = "cpu"
    told: bool = True
    """Whether the speed and the load are passed on."""

    def score_rig(
        self, rig: RigRecordings, progress: Callable[[int, int], None] = lambda done, total: None
    ) -> Scores:
        scores, every = Scores(), list(trials_of(rig))
        for done, trial in enumerate(every, 1):
            with self._asset() as asset:
                self._enrol(asset, rig, trial, scores)
                self._judge(asset, rig, trial, scores)
            progress(done, len(every))
        return scores

    def score_life(self, life: Life) -> list[LifeScores]:
        """As it was recorded, and as on another day."""
        samples, rate_hz = life.recording.samples, life.recording.rate_hz
        samples, scores = samples[: int(life.recording.seconds) * int(rate_hz)], []
        with self._asset() as asset:
            for second in life.enrolled:
                asset.enroll(HEALTHY, life.second(second), rate_hz, *self._told(life.point))
            for run in (samples, on_another_day(samples, repr(life.damaged))):
                verdicts = asset.diagnose(run, rate_hz, *self._told(life.point))
                alarms = np.array([each.state in ABNORMAL for each in verdicts])
                alarms[: life.enrolled.stop] = False
                alerts = np.flatnonzero(np.convolve(alarms, np.ones(ALERT_SPAN)) >= ALERT_WINDOWS)
                early = 100 * float(alarms[life.sound].mean()) if life.sound else None
                late = 100 * float(alarms[life.damaged].mean())
                scores.append(LifeScores(int(alerts[0]) if len(alerts) else None, early, late))
        return scores

    def _enrol(self, asset: Asset, rig: RigRecordings, trial: Trial, scores: Scores) -> None:
        for label, point in trial.enrolled:
            samples = rig.takes[label, point].enrolled[
                : None if label == HEALTHY else round(FAULT_S * rig.rate_hz)
            ]
            try:
                asset.enroll(label, samples, rig.rate_hz, *self._told(point))
                scores.shares["refused"].append(0)
            except UserError:
                scores.shares["refused"].append(1)

    def _judge(self, asset: Asset, rig: RigRecordings, trial: Trial, scores: Scores) -> None:
        def diagnose(samples: Floats, point: OperatingPoint) -> list[Verdict]:
            return asset.diagnose(samples, rig.rate_hz, *self._told(point))

        for label, point, columns in trial.probes:
            samples, kind = rig.takes[label, point].judged, rig.kinds.get(label)
            outcomes = [
                Outcome(each, label, each.label is not None and rig.kinds[each.label] == kind)
                for each in diagnose(samples, point)
            ]
            for name in columns:
                scores.shares[name].append(
                    float(np.mean([trials.COLUMNS[name].counts(each) for each in outcomes]))
                )
            scores.confidences += [(v.confidence or 0.0, right) for v, _, right in outcomes if v.label]
            for level in NOISE_LEVELS if "false" in columns else ():
                noise = np.random.default_rng(0).standard_normal(samples.shape, np.float32)
                states = [each.state for each in diagnose(noise * level * samples.std(axis=0), point)]
                scores.shares["dead"].append(float(np.isin(states, [HEALTHY, UNFAMILIAR]).mean()))

    def _told(self, point: OperatingPoint) -> OperatingPoint:
        return point if self.told else NOT_TOLD

    @contextmanager
    def _asset(self) -> Iterator[Asset]:
        with TemporaryDirectory() as folder:
            asset = Asset(folder, self.model, self.device)
            asset.bank.database.query("PRAGMA synchronous = OFF")  # A scratch bank need outlive no power cut.
            yield asset
