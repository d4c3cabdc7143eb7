"""How states, alerts and their events are worded, coloured and ranked."""

from typing import Final, get_args

from fsm3cal.enrolment.summary import Summary
from fsm3cal.evidence.types import Severity
from fsm3d.messages import Alert, AlertEvent
from fsm3d.operations.live import AssetStatus

STATES: Final = {
    "fault": ("Fault", "warning"),
    "unknown": ("Abnormal, like no enrolled fault", "warning"),
    "sensor_fault": ("Sensor fault", "warning"),
    "no_data": ("No data", "warning"),
    "unfamiliar": ("Unfamiliar speed or load", "unfamiliar"),
    "untrained": ("Not trained yet", ""),
    "healthy": ("Healthy", ""),
    "off": ("Stopped", ""),
}
"""Worst first: each state's words, and the tone that it has even with no alert open."""

_TONES: Final = ("", "advisory", "unfamiliar", *get_args(Severity)[1:])
"""Mildest first. An unfamiliar machine is an advisory, in a colour of its own."""

_ALERTS: Final = {"level": "Level too high", "monitor": "The monitor needs attention"}
_CLEARED_BECAUSE: Final = {
    "machine": "the machine was judged healthy again",
    "level": "the level fell back within its limits",
    "sensor": "good signal came back",
    "unfamiliar_regime": "the machine went back to an enrolled speed and load, or this one was enrolled",
    "long_stop": "the machine ran again",
    "storage": "the storage worked again",
    "overload": "the box kept up again",
}


def headline(subject: Alert | AssetStatus) -> str:
    if isinstance(subject, Alert) and subject.cause == "unfamiliar_regime":
        return STATES["unfamiliar"][0]
    if isinstance(subject, Alert) and subject.kind in _ALERTS:
        return _ALERTS[subject.kind]
    return f"Fault: {subject.label}" if subject.label else STATES[subject.state][0]


def is_normal(asset: AssetStatus) -> bool:
    return not STATES[asset.state][1]


def tone(asset: AssetStatus) -> str:
    return max([STATES[asset.state][1], *(alert.severity for alert in asset.alerts)], key=_TONES.index)


def worst_first(assets: list[AssetStatus]) -> list[AssetStatus]:
    """Assets that are equally bad keep the configuration's order."""
    return sorted(assets, key=lambda asset: (-_TONES.index(tone(asset)), list(STATES).index(asset.state)))


def event_detail(event: AlertEvent) -> str:
    """What an event says besides its name, its operator and its note."""
    if event.event == "shelved" and event.shelved_until:
        return f"for {duration((event.shelved_until - event.time).total_seconds())}"
    if event.by:
        return ""
    if event.event == "cleared":
        return f"by itself, because {_CLEARED_BECAUSE.get(event.cause, 'the trouble ended')}"
    if event.evidence and event.evidence.summary:
        return f"{event.evidence.summary}; {event.severity}"
    return f"{headline(event)}, {event.severity}"


def enrolment_outcome(summary: Summary) -> str:
    doubts = [f"Take care: {doubt}." for doubt in summary.doubts]
    if summary.stored:
        return "\n".join([summary.describe(), *doubts])
    return "\n".join([*doubts, f"Nothing is stored yet. Store it as {summary.label} all the same?"])


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
