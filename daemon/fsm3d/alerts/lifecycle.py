"""The alert state machine of one asset.

Its inputs are verdicts in stream time, monotonic ticks and operators' actions. It does no I/O and reads
no clock to decide, so a replay gives the same alerts and a step of the wall clock changes nothing.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from fsm3.errors import UserError
from fsm3cal.evidence.types import Severity
from fsm3cal.verdict import ABNORMAL, HEALTHY, UNFAMILIAR, State, Verdict
from fsm3d import clock
from fsm3d.alerts.debounce import Debouncer, FaultDebouncer, Finding, rank
from fsm3d.alerts.tally import reaches
from fsm3d.config.settings import AssetSettings
from fsm3d.history.cases import Case, Observation, RegimeKey
from fsm3d.messages import Alert, Cause, EventName, MonitorCause

UNFAMILIAR_AFTER_S = 60
UNFAMILIAR_CLEAR_S = 3600
STATE_SETTLES_S = 2
ESCALATING_GROWTH = 1.5
NAMING_S = 60
"""For this long after the bank changes, a name for an unknown fault is taken to be the one just taught."""
ANOTHER_FAULT = "this looks like a different fault"
NEVER_ENROLLED = (
    "the machine runs as it never did when enrolled, and shows no sign of damage: if its speed or load "
    "has changed and you know it to be well, run `fsm3d enroll --healthy`; if neither has, inspect it"
)
LONG_STOP = "the machine has looked stopped for longer than max_off_s: check that the sensor is still on it"


@dataclass(frozen=True)
class Transition:
    event: EventName | None
    """None where the case must be stored but there is nothing to announce."""
    case: Case
    by: str | None = None
    note: str | None = None
    needs_signal: bool = False
    """Whether the signal of this moment is worth keeping."""


class AlertLifecycle:
    def __init__(self, settings: AssetSettings, cases: Iterable[Case] = (), off_s: float = 0.0) -> None:
        self.cases = {case.alert.cause: case for case in cases}
        self._settings = settings
        times = settings.raise_after_s, settings.clear_after_s
        places = self.cases["machine"].places if "machine" in self.cases else ()
        self._machine = FaultDebouncer(*times, self._belief("machine"), places)
        self._debouncers: dict[Cause, Debouncer] = {
            "machine": self._machine,
            "level": Debouncer(*times, self._belief("level")),
            "sensor": Debouncer(*times, self._belief("sensor")),
            "unfamiliar_regime": Debouncer(
                UNFAMILIAR_AFTER_S, UNFAMILIAR_CLEAR_S, self._belief("unfamiliar_regime")
            ),
            "long_stop": Debouncer(settings.max_off_s, settings.raise_after_s, self._belief("long_stop")),
        }
        self._settled = Verdict("no_data", reason="waiting for the first second of signal")
        self._unsettled_s = 0.0
        self._silent_s = 0.0
        self._heard = False
        self._off_s = off_s
        self._naming_left_s = 0.0

    @property
    def condition(self) -> Verdict:
        """The debounced state, with its label or reason."""
        belief = self._machine.belief
        if belief and self._settled.state in (HEALTHY, UNFAMILIAR):
            return Verdict(belief.state, belief.label)
        return self._settled

    def observe(
        self,
        verdict: Verdict,
        seconds: float,
        severity: Severity = "warning",
        level_alarm: tuple[Severity, str] | None = None,
        excesses: Mapping[Cause, float] | None = None,
    ) -> list[Transition]:
        """Take in the verdict on the next `seconds` of signal."""
        self._heard = True
        self._settle(verdict, seconds)
        self._machine.observe(verdict, severity, seconds)
        if verdict.state == "sensor_fault":
            self._debouncers["sensor"].bad(Finding("warning", "sensor_fault", reason=verdict.reason), seconds)
        else:
            self._debouncers["sensor"].good(seconds)
            self._watch_stop(verdict, seconds)
            if verdict.state != "off":
                self._naming_left_s -= seconds
                self._watch_running(verdict, seconds, level_alarm)
        changes = self._follow_debouncers()
        for cause, excess in (excesses or {}).items():
            changes += self._follow_growth(cause, excess)
        return changes

    def tick(self, elapsed_s: float, silence: Verdict) -> list[Transition]:
        """Let monotonic time pass: shelves run out, and a lack of verdicts becomes `silence`."""
        self._silent_s = 0.0 if self._heard else self._silent_s + elapsed_s
        self._heard = False
        if self._silent_s >= self._settings.no_data_after_s:
            self._settled = silence
            # An open alert keeps its first reason, or a source that fails in turns would flood the broker.
            known = self._belief("sensor")
            reason = known.reason if known and known.state == silence.state else silence.reason
            self._debouncers["sensor"].insist(Finding("warning", silence.state, reason=reason))
        shelved = [case for case in self.cases.values() if case.alert.shelved_until]
        return [
            change for case in shelved for change in self._age(case, elapsed_s)
        ] + self._follow_debouncers()

    def report(self, cause: MonitorCause, severity: Severity, trouble: str | None) -> list[Transition]:
        """Raise, update or, with no `trouble`, clear an alert about the monitor itself."""
        state = self.cases[cause].alert.state if cause in self.cases else self.condition.state
        return self._follow(cause, Finding(severity, state, reason=trouble) if trouble else None)

    def relocate(self, places: Iterable[RegimeKey]) -> list[Transition]:
        """Say anew where the open machine alert had shown, after the bank or the model changed."""
        self._naming_left_s = NAMING_S
        if self._machine.belief:
            self._machine.places = frozenset(places)
        return self._follow_debouncers()

    def diagnosed(self, likely_cause: str) -> list[Transition]:
        """Announce a likely cause that is new to an open alert."""
        changes = []
        for case in list(self.cases.values()):
            if case.alert.kind in ("machine", "level") and likely_cause not in case.likely_causes:
                if case.likely_causes and _is_answered(case):
                    changes += self._escalate(case, ANOTHER_FAULT)
                else:
                    changes.append(Transition("updated", case, note="a likely cause now stands out"))
        return changes

    def refresh(self, causes: Iterable[Cause]) -> list[Transition]:
        """Have these alerts, if they are open, stored with new evidence and no event."""
        return [Transition(None, self.cases[cause]) for cause in causes if cause in self.cases]

    def remember(self, change: Transition, seen: Observation) -> Case:
        """The changed case with this as its latest evidence, if it is open and about the vibration."""
        case = change.case
        if not (seen.levels and seen.evidence and (latest := self.cases.get(case.alert.cause))):
            return case
        likely = {seen.evidence.cause.name} if seen.evidence.cause else set()
        self.cases[case.alert.cause] = latest = latest.model_copy(
            update={
                "latest": seen._replace(levels=None),
                "levels_when_raised": seen.levels if change.event == "raised" else latest.levels_when_raised,
                "likely_causes": latest.likely_causes | likely,
            }
        )
        return latest

    def name(self, alert_id: str, label: str, by: str) -> list[Transition]:
        """Give the open machine alert the name just taught, which a stopped machine cannot show."""
        case, belief = self.cases.get("machine"), self._machine.belief
        if not (case and belief) or case.alert.id != alert_id or belief.label == label:
            return []
        self._machine.reset()  # What it saw under the old name must not rename the alert back.
        self._machine.insist(belief._replace(state="fault", label=label))
        self._machine.places = case.places
        named = case.model_copy(update={"labels": case.labels | {label}})
        return [Transition("updated", self._amend(named, state="fault", label=label), by, "it was named")]

    def regime_enrolled(self) -> list[Transition]:
        self._debouncers["unfamiliar_regime"].reset()
        return self._follow_debouncers()

    def acknowledge(self, alert_id: str, by: str, note: str) -> list[Transition]:
        """A further acknowledgement is an event too, since it carries its own name and note."""
        case = self._open_case(alert_id)
        return [Transition("acknowledged", self._amend(case, acknowledged=True), by, note)]

    def shelve(self, alert_id: str, seconds: float, by: str, note: str) -> list[Transition]:
        case = self._open_case(alert_id).model_copy(update={"shelf_left_s": seconds})
        return [
            Transition(
                "shelved", self._amend(case, shelved_until=clock.now() + timedelta(0, seconds)), by, note
            )
        ]

    def clear(self, alert_id: str, by: str, note: str) -> list[Transition]:
        cause = self._open_case(alert_id).alert.cause
        if cause in self._debouncers:
            self._debouncers[cause].reset()
        if cause == "long_stop":
            self._off_s = 0.0
        return [Transition("cleared", self._close(cause), by, note)]

    def _settle(self, verdict: Verdict, seconds: float) -> None:
        """Abnormal windows are the machine alert's to report, so here they count as running."""
        state: State = HEALTHY if verdict.state in ABNORMAL else verdict.state
        self._unsettled_s = 0.0 if state == self._settled.state else self._unsettled_s + seconds
        fresh = self._settled.state in ("no_data", "untrained") and state != self._settled.state
        other_cause = state == self._settled.state and _why(verdict) != _why(self._settled)
        if (
            fresh
            or other_cause
            or reaches(self._unsettled_s, min(STATE_SETTLES_S, self._settings.raise_after_s))
        ):
            self._settled, self._unsettled_s = Verdict(state, reason=verdict.reason, cause=verdict.cause), 0.0

    def _watch_stop(self, verdict: Verdict, seconds: float) -> None:
        if verdict.state == "off":
            self._off_s += seconds
            if self._off_s > self._settings.max_off_s:
                self._debouncers["long_stop"].insist(Finding("advisory", "off", reason=LONG_STOP))
        else:
            self._debouncers["long_stop"].good(seconds)
            if self._settled.state != "off":  # One knock on a fallen sensor is not a start.
                self._off_s = 0.0

    def _watch_running(self, verdict: Verdict, seconds: float, alarm: tuple[Severity, str] | None) -> None:
        level, unfamiliar = self._debouncers["level"], self._debouncers["unfamiliar_regime"]
        if alarm:
            state = level.belief.state if level.belief else self.condition.state
            level.bad(Finding(alarm[0], state, reason=alarm[1]), seconds)
        else:
            level.good(seconds)
        if verdict.state == UNFAMILIAR:
            unfamiliar.bad(Finding("advisory", UNFAMILIAR, reason=NEVER_ENROLLED), seconds)
        else:
            unfamiliar.good(seconds)

    def _follow_debouncers(self) -> list[Transition]:
        return [
            change
            for cause, watch in self._debouncers.items()
            for change in self._follow(cause, watch.belief)
        ]

    def _follow(self, cause: Cause, belief: Finding | None) -> list[Transition]:
        """Bring one cause's alert into line with what is believed."""
        case = self.cases.get(cause)
        if belief is None:
            return [Transition("cleared", self._close(cause))] if case else []
        places = self._machine.places if cause == "machine" else frozenset()
        if case is None:
            kind = cause if cause in ("machine", "level", "sensor") else "monitor"
            alert = Alert.model_validate({"kind": kind, "cause": cause, **belief._asdict()})
            self.cases[cause] = Case(alert=alert, places=places, labels=frozenset([belief.label]))
            return [Transition("raised", self.cases[cause], needs_signal=True)]
        if belief == self._belief(cause) and places == case.places:
            return []
        just_named = self._naming_left_s > 0 and case.alert.label is None
        is_another = belief.label not in case.labels | {case.alert.label} and not just_named
        case = case.model_copy(update={"places": places, "labels": case.labels | {belief.label}})
        if rank(belief.severity) > rank(case.alert.severity):
            return self._escalate(case.model_copy(update={"announced_excess": None}), **belief._asdict())
        if is_another and _is_answered(case):
            return self._escalate(case, ANOTHER_FAULT, **belief._asdict())
        event: EventName | None = None if belief == self._belief(cause) else "updated"
        # A change with no event is the fault showing in a new regime.
        return [Transition(event, self._amend(case, **belief._asdict()), needs_signal=event is None)]

    def _follow_growth(self, cause: Cause, excess: float) -> list[Transition]:
        """The mark only ever rises, so a level that wanders cannot escalate twice."""
        case = self.cases.get(cause)
        if not case or (case.announced_excess and excess < ESCALATING_GROWTH * case.announced_excess):
            return []
        self.cases[cause] = marked = case.model_copy(update={"announced_excess": max(excess, 1)})
        if case.announced_excess is None:
            return [Transition(None, marked)]
        return self._escalate(marked, f"the level has grown {excess / case.announced_excess:.1f} times")

    def _escalate(self, case: Case, note: str | None = None, **fields: Any) -> list[Transition]:
        worse = self._amend(case, **fields, acknowledged=False, shelved_until=None)
        return [Transition("escalated", worse, note=note, needs_signal=True)]

    def _age(self, case: Case, elapsed_s: float) -> list[Transition]:
        case = self._amend(case.model_copy(update={"shelf_left_s": case.shelf_left_s - elapsed_s}))
        if case.shelf_left_s > 0:
            return []
        return [Transition("updated", self._amend(case, shelved_until=None), note="the shelf ran out")]

    def _amend(self, case: Case, **fields: Any) -> Case:
        alert = case.alert.model_copy(update=fields)
        self.cases[alert.cause] = case.model_copy(update={"alert": alert})
        return self.cases[alert.cause]

    def _close(self, cause: Cause) -> Case:
        """A cleared alert keeps its label, and gives the state that the asset is now in."""
        case = self.cases.pop(cause)
        return case.model_copy(
            update={"alert": case.alert.model_copy(update={"state": self.condition.state})}
        )

    def _belief(self, cause: Cause) -> Finding | None:
        if case := self.cases.get(cause):
            return Finding(case.alert.severity, case.alert.state, case.alert.label, case.alert.reason)
        return None

    def _open_case(self, alert_id: str) -> Case:
        for case in self.cases.values():
            if case.alert.id == alert_id:
                return case
        raise UserError(f"alert {alert_id!r} is not open: `fsm3d alerts list` shows those that are")


def _why(verdict: Verdict) -> str | None:
    """A reason that has a code has figures too, which change from second to second."""
    return verdict.cause or verdict.reason


def _is_answered(case: Case) -> bool:
    return case.alert.acknowledged or case.alert.shelved_until is not None
