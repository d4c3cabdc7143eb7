"""What follows a verdict: levels, trends, and the evidence that keeps an open alert current.

Only sums over a window's indicators are done on the inference loop. Whatever needs a spectrum is done by the
background worker. It starts on a fault's first seconds, so the cause is ready when the alert is raised.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from fsm3cal.diagnosis.profile import Profile
from fsm3cal.evidence.analyst import Analyst
from fsm3cal.evidence.causes import WINDOWS_AVERAGED, Diagnosis
from fsm3cal.evidence.growth import LevelTrend
from fsm3cal.evidence.machine import Machine
from fsm3cal.evidence.summary import summarise
from fsm3cal.evidence.types import Excess, Levels
from fsm3cal.signal.recording import Floats
from fsm3cal.verdict import ABNORMAL, UNFAMILIAR, Verdict
from fsm3d import clock
from fsm3d.alerts.lifecycle import AlertLifecycle, Transition
from fsm3d.history.cases import Observation
from fsm3d.messages import Alert, Cause
from fsm3d.node import NodeState
from fsm3d.pipeline.background import BackgroundWorker
from fsm3d.pipeline.readings import Interval, ReadingTaker
from fsm3d.pipeline.windows import Window

REFRESH_S = 60
FIRST_DIAGNOSIS_WINDOWS = 3
DIAGNOSIS_EVERY_WINDOWS = 10
CAUSE_OUTLASTS_DIAGNOSES = 30
"""A bearing's lines come and go as its damage spreads, so a cause is not withdrawn at once."""


class Analysts:
    """One for each regime of a profile, so that a window is compared with its own like."""

    def __init__(self, machine: Machine, profile: Profile) -> None:
        regimes = [None, *(regime.id for regime in (profile.site.regimes if profile.site else ()))]
        self._by_regime = {
            each: Analyst(machine, profile.healthy_indicators(each), profile.rate_hz) for each in regimes
        }

    def of(self, verdict: Verdict) -> Analyst:
        """That of the window's regime or, if it is unfamiliar, of the nearest."""
        return self._by_regime.get(verdict.regime, self._by_regime[None])


class Analysed(NamedTuple):
    levels: Levels
    changes: list[Transition]


class _Measured(NamedTuple):
    window: Window
    verdict: Verdict
    indicators: Floats
    analyst: Analyst
    levels: Levels


class _DrivingLevel:
    """The level behind one kind of alert."""

    def __init__(self, raise_after_s: float) -> None:
        self.trend = LevelTrend()
        # A step moves this median just as it moves the alert's severity, and so is one event and not two.
        self.recent: deque[Excess] = deque(maxlen=min(max(2 * math.ceil(raise_after_s) - 1, 5), 59))

    @property
    def excess(self) -> Excess | None:
        ordered = sorted(self.recent.copy(), key=lambda each: each.times)
        return ordered[(len(ordered) - 1) // 2] if ordered else None


class Analysis:
    """Of one asset."""

    def __init__(self, node: NodeState, name: str, worker: BackgroundWorker) -> None:
        settings = node.settings.assets[name]
        self._name = name
        self._machine = settings.machine
        self._trends = node.trends
        self._alerts = node.alert_managers[name]
        self._worker = worker
        self._readings = ReadingTaker(node.trends.readings, name, settings.machine, worker)
        self._driving: dict[Cause, _DrivingLevel] = {
            "machine": _DrivingLevel(settings.raise_after_s),
            "level": _DrivingLevel(settings.raise_after_s),
        }
        self._refresh = Interval(REFRESH_S)
        self._suspects: deque[_Measured] = deque(maxlen=WINDOWS_AVERAGED)
        self._suspect_count = 0
        self._diagnosis: Diagnosis | None = None
        self._silent_diagnoses = 0

    def observe(self, window: Window, verdict: Verdict, indicators: Floats, analysts: Analysts) -> Analysed:
        """Take in a trusted window. indicators: (channels, K)."""
        analyst = analysts.of(verdict)
        now = _Measured(window, verdict, indicators, analyst, analyst.levels(indicators))
        abnormal, alarm = verdict.state in ABNORMAL, analyst.level_alarm(now.levels)
        severity = analyst.severity(indicators) if abnormal else "warning"
        self._trends.add(self._name, verdict, now.levels, window.seconds)
        excesses: dict[Cause, float] = {}
        if verdict.state != "off":
            self._readings.add(window, verdict)
            excesses = self._follow_levels(now, {"machine": abnormal, "level": bool(alarm)})
            self._follow_suspects(now, is_suspect=abnormal or bool(alarm))
        is_due = bool(excesses) and self._refresh.has_passed(window.seconds)

        def step(lifecycle: AlertLifecycle) -> list[Transition]:
            changes = lifecycle.observe(verdict, window.seconds, severity, alarm, excesses=excesses)
            return changes + (lifecycle.refresh(excesses) if is_due else [])

        return Analysed(now.levels, self._alerts.apply(step, lambda alert: self._observation(alert, now)))

    def _follow_levels(self, now: _Measured, showing: dict[Cause, bool]) -> dict[Cause, float]:
        """The driving level of each kind of alert whose trouble shows in this window."""
        found: dict[Cause, Excess | None] = {
            "machine": None
            if now.verdict.state == UNFAMILIAR
            else now.analyst.excess_over_healthy(now.indicators),
            "level": now.analyst.excess_over_limit(now.indicators),
        }
        excesses = {}
        for cause, driving in self._driving.items():
            if not (excess := found[cause]):
                continue
            driving.trend.add(excess.times, now.window.seconds)
            if showing[cause]:
                driving.recent.append(excess)
                excesses[cause] = (driving.excess or excess).times
            elif not self._alerts.case(cause):
                driving.recent.clear()
        return excesses

    def _follow_suspects(self, now: _Measured, *, is_suspect: bool) -> None:
        last = self._suspects[-1] if self._suspects else now
        is_over = not is_suspect and not any(map(self._alerts.case, self._driving))
        if is_over or last.window.samples.shape != now.window.samples.shape:
            self._suspects.clear()
            self._suspect_count, self._diagnosis = 0, None
        if is_suspect:
            self._suspects.append(now)
            self._suspect_count += 1
            if self._suspect_count % DIAGNOSIS_EVERY_WINDOWS == FIRST_DIAGNOSIS_WINDOWS:
                self._worker.add(self._diagnose)

    def _diagnose(self) -> None:
        if not (suspects := self._suspects.copy()):
            return
        last = suspects[-1]
        windows = np.stack([each.window.samples for each in suspects])
        found = last.analyst.diagnose(
            windows, last.window.rate_hz, last.indicators, last.verdict.speed_rpm, last.verdict.familiar
        )
        self._silent_diagnoses = 0 if found else self._silent_diagnoses + 1
        if not self._suspects:  # The trouble passed meanwhile.
            return
        if found or self._silent_diagnoses >= CAUSE_OUTLASTS_DIAGNOSES:
            self._diagnosis = found
        if found:
            self._alerts.apply(
                lambda lifecycle: lifecycle.diagnosed(found.cause.name),
                lambda alert: self._observation(alert, (self._suspects.copy() or suspects)[-1]),
            )

    def _observation(self, alert: Alert, now: _Measured) -> Observation:
        case, driving = self._alerts.case(alert.cause), self._driving.get(alert.cause)
        if not (case and driving):
            return Observation(now.verdict, now.analyst.explain(now.indicators, None))
        evidence, diagnosis = now.analyst.explain(now.indicators, driving.excess), self._diagnosis
        then = case.levels_when_raised.channels if case.levels_when_raised else []
        evidence = evidence.model_copy(
            update={
                **(diagnosis._asdict() if diagnosis else {}),
                "growth": driving.trend.growth(),
                "time": clock.now(),
                "when_raised": then[evidence.channel] if evidence.channel < len(then) else None,
            }
        )
        summary = summarise(evidence, self._machine, alert.label, len(now.indicators))
        return Observation(now.verdict, evidence.model_copy(update={"summary": summary}), now.levels)
