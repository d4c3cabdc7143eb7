"""Teaching an asset: from given signal, from the live stream, or from an alert's capture.

With `cautious`, a doubtful enrolment is not stored. Its summary says why, for the caller to ask the user.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from fsm3.errors import UserError
from fsm3cal.bank.labels import check_note, resolve_label
from fsm3cal.enrolment.summary import Summary
from fsm3cal.signal.stored import Signal, longest_enrolment_s
from fsm3cal.verdict import ABNORMAL, HEALTHY
from fsm3d.messages import SurveyStatus
from fsm3d.operations.alerts import AlertOperations
from fsm3d.operations.group import Group
from fsm3d.operations.live import LiveOperations, capture

if TYPE_CHECKING:
    from fsm3cal.enrolment.checks import Candidate
    from fsm3d.pipeline.survey_job import SurveyJob


class EnrolmentOperations(Group):
    def from_signals(
        self, asset: str | None, label: str, signals: list[Signal], origin: str, cautious: bool = False
    ) -> Summary:
        """Each of `signals` becomes one enrolment."""
        name = self._name(asset)
        return self._store(name, self._examine(name, label, signals), origin, cautious)

    def from_live(self, asset: str | None, label: str, seconds: float, cautious: bool = False) -> Summary:
        resolve_label(label)
        signal = capture(LiveOperations(self._context).listen(asset), seconds)
        return self.from_signals(asset, label, [signal], "live", cautious)

    def from_alert(self, alert_id: str, label: str, by: str, cautious: bool = False) -> Summary:
        """Name an alert by its abnormal windows. As `healthy` it was a false alarm, and is cleared."""
        alert = self._node.alert_log.alert(alert_id)
        name = self._name(alert.asset)
        signal = self._node.captures.signal(alert_id, only_abnormal=True)
        signal = signal.first(longest_enrolment_s(signal.rate_hz, signal.channels))
        candidate = self._examine(name, label, [signal], self._node.captures.baseline(alert_id))
        if candidate.label == HEALTHY:
            candidate = candidate.doubting(self._silenced_by(name, candidate, alert_id))
        summary = self._store(name, candidate, f"alert {alert_id}, by {by}", cautious)
        still_open = self._node.alert_log.alert(alert_id).cleared_at is None
        if summary.stored and candidate.label == HEALTHY and still_open:
            AlertOperations(self._context).clear(alert_id, by, "a false alarm, now enrolled as healthy")
        return summary

    def start_survey(self, asset: str | None, seconds: float) -> SurveyStatus:
        """Learn healthy running over a long time, as a job of the daemon."""
        return self._survey(asset).start(seconds)

    def cancel_survey(self, asset: str | None) -> None:
        self._survey(asset).cancel()

    def _survey(self, asset: str | None) -> SurveyJob:
        if monitor := self._monitor(self._name(asset)):
            return monitor.survey
        raise UserError("a long enrolment is a job of the daemon, which is not running: start `fsm3d run`")

    def _examine(
        self, name: str, label: str, signals: list[Signal], baseline: int | None = None
    ) -> Candidate:
        monitor = self._monitor(name)
        if monitor and signals[0].wiring and (fault := monitor.feed.health().fault):
            raise UserError(f"nothing was enrolled, because the signal cannot be trusted: {fault}")
        return self._node.examine(name, label, signals, baseline)

    def _store(self, name: str, candidate: Candidate, origin: str, cautious: bool) -> Summary:
        if cautious and candidate.summary.doubts:
            return candidate.summary
        summary = self._node.asset(name).store(candidate, check_note(origin))
        self._bank_changed(name)
        return summary

    def _silenced_by(self, name: str, candidate: Candidate, own_alert: str) -> list[str]:
        from fsm3cal.diagnosis.assess import assess_recording

        profile = candidate.if_stored()
        silenced = []
        for alert_id in self._node.captures.alert_ids(name):
            signal = self._node.captures.signal(alert_id, only_abnormal=True)
            if alert_id == own_alert or profile.mismatch(signal.channels, signal.wiring):
                continue
            abnormal = [
                verdict.state in ABNORMAL
                for piece in signal.arrays()
                for *_, (verdicts, _) in assess_recording(profile, [piece], signal.rate_hz, signal.point)
                for verdict in verdicts
            ]
            if sum(abnormal) < len(abnormal) / 2:
                alert = self._node.alert_log.alert(alert_id)
                silenced.append(
                    f"this would have silenced alert {alert_id} ({alert.headline}, {alert.raised_at:%F})"
                )
        return silenced
