"""Joins an asset's state machine to the history: every change is stored before anyone hears of it."""

import logging
import threading
from collections.abc import Callable

from fsm3cal.verdict import Verdict
from fsm3d import clock
from fsm3d.alerts.lifecycle import AlertLifecycle, Transition
from fsm3d.config.settings import AssetSettings
from fsm3d.history.alerts import AlertLog
from fsm3d.history.cases import Case, Observation
from fsm3d.messages import Alert, AlertEvent, Cause

log = logging.getLogger(__name__)


class AlertManager:
    def __init__(
        self,
        node: str,
        asset: str,
        settings: AssetSettings,
        alert_log: AlertLog,
        off_s: float,
        simulated: bool,
    ) -> None:
        self.on_event: Callable[[AlertEvent], None] = lambda event: None
        self.page_link: str | None = None
        self._node = node
        self._tags = settings.tags
        self._asset = asset
        self._simulated = simulated
        self._log = alert_log
        self._lock = threading.RLock()
        self._machine = AlertLifecycle(settings, map(_resumed, alert_log.open_cases(asset)), off_s)

    def snapshot(self) -> tuple[Verdict, list[Alert]]:
        """The debounced condition and the open alerts."""
        with self._lock:
            return self._machine.condition, [case.alert for case in self._machine.cases.values()]

    def case(self, cause: Cause) -> Case | None:
        return self._machine.cases.get(cause)

    def apply(
        self,
        step: Callable[[AlertLifecycle], list[Transition]],
        witness: Callable[[Alert], Observation] | None = None,
    ) -> list[Transition]:
        """Step the state machine. Without a `witness`, events repeat the alert's last evidence."""
        with self._lock:
            changes = step(self._machine)
            for change in changes:
                seen = witness(change.case.alert) if witness else None
                case = self._machine.remember(change, seen) if seen else change.case
                fields = self._event_fields(change, seen) if change.event else None
                if event := self._log.record(self._asset, case, fields):
                    log.warning("%s", event.describe())
                    self.on_event(event)
        return changes

    def _event_fields(self, change: Transition, observation: Observation | None) -> dict[str, object]:
        alert = change.case.alert
        seen = observation or self._log.latest(alert.id)
        return {
            "event": change.event,
            "time": alert.raised_at if change.event == "raised" else clock.now(),
            "clock_synced": clock.is_synced(),
            "node": self._node,
            "simulated": self._simulated,
            "tags": self._tags,
            "url": self.page_link and f"{self.page_link}/alerts/{alert.id}",
            "by": change.by,
            "note": change.note,
            "verdict": seen and seen.verdict,
            "evidence": seen and seen.evidence,
        }


def _resumed(case: Case) -> Case:
    """Time passed while nothing ticked. The clock may shorten a shelf for that, but never lengthen it."""
    if until := case.alert.shelved_until:
        left_s = min(case.shelf_left_s, (until - clock.now()).total_seconds())
        return case.model_copy(update={"shelf_left_s": left_s})
    return case
