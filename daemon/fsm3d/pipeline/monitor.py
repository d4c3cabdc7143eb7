"""One asset under watch: its windows in, its verdicts out to alerts, trends and captures."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fsm3.errors import UserError
from fsm3cal.diagnosis.assess import Assessment, Batch
from fsm3cal.evidence.types import Levels, Severity
from fsm3cal.signal.recording import Floats
from fsm3cal.storage.database import StorageError
from fsm3cal.verdict import HEALTHY, Verdict
from fsm3d.history.cases import Observation
from fsm3d.messages import Counters, MonitorCause
from fsm3d.node import NodeState
from fsm3d.pipeline.analysis import Analysis
from fsm3d.pipeline.background import BackgroundWorker
from fsm3d.pipeline.captures import CaptureWriter
from fsm3d.pipeline.drift import save_drift
from fsm3d.pipeline.feed import Feed, Inbox
from fsm3d.pipeline.fitting import Fit, fit
from fsm3d.pipeline.input_watch import InputWatch
from fsm3d.pipeline.inputs import Inputs
from fsm3d.pipeline.pretrigger import PreTriggerBuffer, Reel
from fsm3d.pipeline.survey_job import SurveyJob
from fsm3d.pipeline.windows import Window

log = logging.getLogger(__name__)

OVERLOAD_CLEARS_S = 60
OVERLOAD = "this box cannot keep up, and skips some signal: watch fewer channels, or lower the rate"
QUIET_WHILE_RUNNING = "the machine is running but the sensor is quiet: check that it is still mounted"
TIME_TO_ENROL_S = 60
UNTRAINED = "nothing healthy is enrolled, so no fault can be seen: run `fsm3d enroll --healthy`"
NO_WINDOW = "no second of signal arrives unbroken: check the source's rate and cable"


class Latest(NamedTuple):
    window: Window
    verdict: Verdict
    levels: Levels | None
    at: float
    """Monotonic seconds."""


class Work(NamedTuple):
    """Windows on their way through the network, with the fit that they left under."""

    monitor: "Monitor"
    fit: Fit
    windows: Sequence[Window]

    @property
    def batch(self) -> Batch:
        arrays = [window.samples if window.tracked is None else window.tracked for window in self.windows]
        windows = np.stack(arrays) if arrays[1:] else arrays[0][None]
        points = [window.point for window in self.windows]
        return Batch(self.fit.profile, windows, self.fit.rate_hz, points, self.fit.memory)


class Monitor:
    def __init__(self, node: NodeState, name: str, feed: Feed, worker: BackgroundWorker) -> None:
        self.name = name
        self.feed = feed
        self.settings = node.settings.assets[name]
        self.alerts = node.alert_managers[name]
        self.survey = SurveyJob(node, name, worker, self.refit)
        self.latest: Latest | None = None
        self.fit: Fit | None = None
        self.inputs = Inputs(self.settings)
        self.failure: str | None = None
        self._node = node
        self._worker = worker
        self._inbox = Inbox(self.inputs)
        self._input_watch = InputWatch(self.settings, self.alerts.snapshot()[1])
        self._pretrigger = PreTriggerBuffer(self.settings.raise_after_s, self._keep)
        self._captures = CaptureWriter(node.captures, worker)
        self._analysis = Analysis(node, name, worker)
        self._fitting = threading.Lock()
        self._trained_at = time.monotonic()
        self._judged = 0
        self._dropped = 0
        self._calm_s = float(OVERLOAD_CLEARS_S)
        self._reported: dict[MonitorCause, str | None] = {}
        feed.inboxes.append(self._inbox)

    @property
    def counters(self) -> Counters:
        return Counters(
            windows=self._judged,
            dropped_windows=self._inbox.dropped,
            queued_windows=len(self._inbox),
            lost_samples=self.feed.health().lost_samples,
        )

    def refit(self, expected_rate_hz: float | None = None) -> None:
        """Catch up with the bank and the source's rate, if either changed. Never on the inference loop."""
        with self._fitting:
            before = self.fit
            rate_hz = self._inbox.rate_hz or (before.rate_hz if before else expected_rate_hz)
            if rate_hz is None or (before and before.rate_hz == rate_hz and self._is_current(before)):
                return
            self.save_drift()
            self.fit = after = fit(self._node, self.name, rate_hz)
            self.inputs.expect_speeds(each.speed_rpm for each in after.profile.healthy())
            known = {each.id for each in (before or after).profile.healthy()}
            if any(each.id not in known for each in after.profile.healthy()):
                self.alerts.apply(lambda machine: machine.regime_enrolled())
            self.report("bank", *(after.trouble or ("advisory", None)))

    def take(self) -> Work | None:
        """The windows that are ready for the network."""
        current, rate_hz = self.fit, self._inbox.rate_hz
        if rate_hz is None:
            return None
        if current is None or current.rate_hz != rate_hz:
            self._worker.add(self.refit)
            return None
        windows = self._inbox.take()
        wiring = windows[0].wiring
        if reason := self.feed.health().fault or current.profile.mismatch(len(wiring), wiring):
            for window in windows:
                self._distrust(window, Verdict("sensor_fault", reason=reason))
            return None
        return Work(self, current, windows)

    def accept(self, work: Work, assessment: Assessment) -> None:
        for window, judged, features, indicators in zip(
            work.windows, assessment.verdicts, *assessment.embedded, strict=True
        ):
            verdict = _with_running_signal(judged, window.running)
            verdict = self.survey.excuse(verdict, window.point, features, work.fit.profile)
            if verdict.state == "sensor_fault":
                self._distrust(window, verdict)
            else:
                self._observe(window, verdict, work.fit, indicators)
                for name, advisory in self._input_watch.observe(window, verdict).items():
                    self.report(name, "advisory", advisory)
                self.survey.add(window, verdict, features, indicators, work.fit.profile)
        self.failure = None

    def tick(self, elapsed_s: float) -> None:
        health = self.feed.health()
        reason = health.fault or self.failure or self._inbox.problem or health.problem or NO_WINDOW
        silence = Verdict("sensor_fault" if health.fault else "no_data", reason=reason)
        self.alerts.apply(lambda machine: machine.tick(elapsed_s, silence))
        self._calm_s = self._calm_s + elapsed_s if self._inbox.dropped == self._dropped else 0.0
        self._dropped = self._inbox.dropped
        self.report("overload", "warning", OVERLOAD if self._calm_s < OVERLOAD_CLEARS_S else None)

    def report_neglect(self, orphaned_state: str | None) -> None:
        """Someone who is just enrolling an asset needs no advisory. One who renamed it does, at once."""
        self.report("orphaned_state", "advisory", orphaned_state)
        if self.fit and (self.fit.profile.site or self.fit.revision is None):
            self._trained_at = time.monotonic()
            self.report("untrained", "advisory", None)
        elif self.fit and (orphaned_state or time.monotonic() - self._trained_at > TIME_TO_ENROL_S):
            self.report("untrained", "advisory", UNTRAINED)

    def report(self, cause: MonitorCause, severity: Severity, trouble: str | None) -> None:
        """Only news reaches the alert manager, so what an operator clears stays cleared until it changes."""
        if self._reported.get(cause, "") != trouble:
            self._reported[cause] = trouble
            self.alerts.apply(lambda machine: machine.report(cause, severity, trouble))

    def stop(self) -> None:
        self._pretrigger.flush()
        self._worker.add(self.survey.save)
        self._worker.add(self.save_drift)

    def save_drift(self) -> None:
        if self.fit:
            save_drift(self._node.settings.asset_folder(self.name), self.fit.profile, self.fit.memory)

    def _observe(self, window: Window, verdict: Verdict, fitted: Fit, indicators: Floats) -> None:
        levels, changes = self._analysis.observe(window, verdict, indicators, fitted.analysts)
        self._note(window, verdict, levels)
        for change in changes:
            if change.case.alert.kind == "machine" and change.needs_signal:
                self._pretrigger.capture(change.case.alert.id)
        if fitted.unwired and verdict.state == HEALTHY:
            self._worker.add(self._note_wiring)

    def _note_wiring(self) -> None:
        """The source is seen to match what was enrolled from files, so from now on a change can be told."""
        assert self.fit
        assert self.latest
        if enrolments := self.fit.unwired:
            with suppress(StorageError):
                self._node.asset(self.name).bank.set_wiring(enrolments, self.latest.window.wiring)
            self.refit()

    def _distrust(self, window: Window, verdict: Verdict) -> None:
        self._note(window, verdict, None)
        self.survey.interrupt()
        self.alerts.apply(
            lambda machine: machine.observe(verdict, window.seconds), lambda _: Observation(verdict, None)
        )

    def _note(self, window: Window, verdict: Verdict, levels: Levels | None) -> None:
        self._judged += 1
        self._pretrigger.add(window, verdict)
        self.latest = Latest(window, verdict, levels, time.monotonic())

    def _keep(self, alert_id: str, reel: Reel) -> None:
        assert self.fit
        speed_rpm = (self.latest and self.latest.verdict.speed_rpm) or self.settings.machine.speed_rpm
        self._captures.keep(alert_id, reel, self.fit.profile.baseline, speed_rpm)

    def _is_current(self, fitted: Fit) -> bool:
        try:
            return self._node.asset(self.name).bank.revision == fitted.revision
        except UserError:
            return fitted.revision is None


def _with_running_signal(verdict: Verdict, running: bool | None) -> Verdict:
    if running is False and verdict.state != "sensor_fault":
        return Verdict("off", speed_rpm=verdict.speed_rpm, load=verdict.load)
    if running and verdict.state == "off":
        return replace(verdict, state="sensor_fault", reason=QUIET_WHILE_RUNNING)
    return verdict
