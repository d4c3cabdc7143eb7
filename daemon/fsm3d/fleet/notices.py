"""What people are told, in plain text."""

from collections.abc import Sequence
from datetime import datetime
from typing import Final, NamedTuple

from fsm3cal.evidence.types import Severity
from fsm3d import clock
from fsm3d.fleet.reports import SEVERITIES, AlertReport, EventReport, StateReport

CLEARED: Final = len(SEVERITIES)
"""The step after the gravest severity."""


class Notice(NamedTuple):
    subject: str
    """The same for all the notices of one alert."""
    step: int
    """The severity's rank, or `CLEARED`. A recipient hears of a subject only when this rises."""
    title: str
    body: str


def step_of(severity: Severity) -> int:
    return SEVERITIES.index(severity)


def of_alert(asset: str, alert: AlertReport, message: StateReport | EventReport, url: str | None) -> Notice:
    title = f"{alert.severity.capitalize()} on {asset}: {alert.headline}"
    evidence = message.evidence if isinstance(message, EventReport) else None
    lines = [_raised(alert), f"The signal {evidence.hint.text}." if evidence and evidence.hint else None]
    return Notice(f"{asset}/{alert.id}", step_of(alert.severity), title, _body(lines, message, url))


def of_clearing(asset: str, event: EventReport) -> Notice:
    # The event's state is what the asset has become, and no longer what was wrong.
    title = f"Cleared on {asset}: {event.label or event.reason or 'abnormal running'}"
    lines = [
        _raised(event),
        f"Cleared {_moment(event.time)}{f' by {event.by}' if event.by else ''}.",
        event.note,
    ]
    return Notice(f"{asset}/{event.id}", CLEARED, title, _body(lines, event, event.url))


def of_silence(subject: str, title: str, detail: str, *, over: bool) -> Notice:
    return Notice(
        subject, CLEARED if over else step_of("warning"), title, f"{_moment(clock.now())}: {detail}"
    )


def _raised(alert: AlertReport) -> str:
    return f"Raised {_moment(alert.raised_at)}, as {alert.kind} alert {alert.id}."


def _body(lines: Sequence[str | None], message: StateReport | EventReport, url: str | None) -> str:
    simulated = "The signal is simulated." if message.simulated else None
    tags = [f"{name}: {value}" for name, value in message.tags.items()]
    return "\n".join(filter(None, [*lines, simulated, *tags, url]))


def _moment(when: datetime) -> str:
    return f"{when.astimezone():%F %T %Z}"
