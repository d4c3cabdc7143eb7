"""Teaching an asset: from given signal, from the live stream, or from an alert's capture.

With `cautious`, a doubtful enrolment is not stored. Its summary says why, for the caller to ask the user.
"""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from fsm3.errors import UserError
from fsm3cal.bank.labels import check_note, resolve_label
from fsm3cal.enrolment.doubt import Doubt
from fsm3cal.enrolment.summary import Summary
from fsm3cal.signal.stored import Signal, longest_enrolment_s
from fsm3cal.verdict import HEALTHY
from fsm3d.messages import SurveyStatus
from fsm3d.operations.alerts import AlertOperations
from fsm3d.operations.group import Group
from fsm3d.operations.live import LiveOperations, capture

if TYPE_CHECKING:
    from fsm3cal.enrolment.checks import Candidate
    from fsm3cal.enrolment.parts import Part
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

    def from_alert(
        self, alert_id: str, label: str, by: str, cautious: bool = False, part: int | None = None
    ) -> Summary:
        """Name an alert by its abnormal windows. As `healthy` it was a false alarm, and is cleared.

        Of several different signals in it, one is taken: `part`, counted from 1, or else the mildest for
        a false alarm and the latest for a fault. A false alarm then stays open, for the rest of it.
        """
        alert = self._node.alert_log.alert(alert_id)
        name, is_false = self._name(alert.asset), resolve_label(label) == HEALTHY
        parts = self._parts(name, alert_id, is_false)
        if part is not None and not 1 <= part <= len(parts):
            raise UserError(f"alert {alert_id} has no part {part}: its last is {len(parts)}")
        likeliest = min(parts, key=lambda each: each.change if is_false else -each.end_s)
        taken = parts[part - 1] if part else likeliest
        signal = taken.signal.first(longest_enrolment_s(taken.signal.rate_hz, taken.signal.channels))
        candidate = self._examine(name, label, [signal], alert_id)
        if parts[1:] and not part:
            listed = self._list_parts(alert_id, parts, taken)
            candidate = candidate.doubting(
                [Doubt("mixed_false_alarm" if is_false else "mixed_fault", listed)]
            )
        summary = self._store(name, candidate, f"alert {alert_id}, by {by}", cautious)
        still_open = self._node.alert_log.alert(alert_id).cleared_at is None
        if summary.stored and is_false and still_open and not parts[1:]:
            AlertOperations(self._context).clear(alert_id, by, "a false alarm, now enrolled as healthy")
        if summary.stored and not is_false and taken is likeliest:
            self._node.alert_managers[name].apply(lambda each: each.name(alert_id, summary.label, by))
            self._node.alert_log.name_cleared(alert_id, summary.label)
        return summary

    def start_survey(self, asset: str | None, seconds: float, cautious: bool = True) -> SurveyStatus:
        """Learn healthy running over a long time, as a job of the daemon."""
        return self._survey(asset).start(seconds, confirmed=not cautious)

    def cancel_survey(self, asset: str | None) -> None:
        self._survey(asset).cancel()

    def _survey(self, asset: str | None) -> SurveyJob:
        if monitor := self._monitor(self._name(asset)):
            return monitor.survey
        raise UserError("a long enrolment is a job of the daemon, which is not running: start `fsm3d run`")

    def _examine(
        self, name: str, label: str, signals: list[Signal], from_alert: str | None = None
    ) -> Candidate:
        monitor = self._monitor(name)
        if monitor and signals[0].wiring and (fault := monitor.feed.health().fault):
            raise UserError(f"nothing was enrolled, because the signal cannot be trusted: {fault}")
        return self._node.examine(name, label, signals, from_alert)

    def _store(self, name: str, candidate: Candidate, origin: str, cautious: bool) -> Summary:
        if cautious and candidate.summary.doubts:
            return candidate.summary
        summary = self._node.asset(name).store(candidate, check_note(origin))
        self._bank_changed(name)
        return summary

    def _parts(self, name: str, alert_id: str, is_false: bool) -> list[Part]:
        from fsm3cal.enrolment.parts import parts_of

        asset, captures = self._node.asset(name), self._node.captures
        signal, baseline = captures.signal(alert_id, only_abnormal=True), captures.baseline(alert_id)
        if is_false and baseline != asset.bank.baseline:
            raise UserError(
                f"nothing was enrolled: alert {alert_id} is from before a rebaseline, so its signal says "
                "nothing of healthy running now. If it is still open, clear it"
            )
        return parts_of(asset.profile_of(baseline, signal.rate_hz), signal)

    def _list_parts(self, alert_id: str, parts: list[Part], taken: Part) -> str:
        listed = []
        for number, part in enumerate(parts, 1):
            start = self._time_of(alert_id, part.start_s)
            when = f" from {time.strftime('%F %T', time.localtime(start))}" if start else ""
            listed.append(
                f"part {number}{' (taken)' if part is taken else ''} is {part.signal.seconds:.0f} s{when}, "
                f"at {part.rms_g:.2g} g RMS"
            )
        return "; ".join(listed)

    def _time_of(self, alert_id: str, abnormal_s: float) -> float | None:
        """When the window began that follows so many seconds of the alert's abnormal signal."""
        captures = self._node.captures
        whole, abnormal = (captures.signal(alert_id, only_abnormal=only) for only in (False, True))
        *_, last = before = abnormal.first(abnormal_s + 0.5).pieces
        row = whole.pieces.index(abnormal.pieces[len(before) - 1])
        kept_s = replace(whole, pieces=(*whole.pieces[:row], last)).seconds
        for stretch in captures.stretches(alert_id):
            if kept_s < stretch.seconds:
                return stretch.time and stretch.time + kept_s - 0.5
            kept_s -= stretch.seconds
        return None
