"""Limits that need no enrolment: the zones of ISO 20816-3, and those that the user sets."""

from bisect import bisect_right
from typing import Final

from fsm3.features.columns import VELOCITY_TOP_HZ
from fsm3cal.evidence.machine import IsoClass, Limit, Machine
from fsm3cal.evidence.types import Levels, Quantity, Severity, Zone

ZONES: Final[tuple[Zone, ...]] = ("A", "B", "C", "D")
ZONE_STARTS_MM_S: Final[dict[IsoClass, tuple[float, float, float]]] = {
    "group1_rigid": (2.3, 4.5, 7.1),
    "group1_flexible": (3.5, 7.1, 11.0),
    "group2_rigid": (1.4, 2.8, 4.5),
    "group2_flexible": (2.3, 4.5, 7.1),
}
"""Where zones B, C and D begin."""

_LIMITED: Final[tuple[tuple[Quantity, str, str], ...]] = (
    ("velocity_mm_s", "velocity", "mm/s"),
    ("rms_g", "RMS acceleration", "g"),
    ("peak_g", "peak acceleration", "g"),
)


def covers_velocity(rate_hz: float) -> bool:
    return rate_hz > 2 * VELOCITY_TOP_HZ


def zone(iso_class: IsoClass | None, velocity_mm_s: float | None) -> Zone | None:
    if iso_class is None or velocity_mm_s is None:
        return None
    return ZONES[bisect_right(ZONE_STARTS_MM_S[iso_class], velocity_mm_s)]


def unwatched(machine: Machine, rate_hz: float) -> str | None:
    """Say so if the user counts on a velocity alarm that this rate cannot give."""
    if covers_velocity(rate_hz) or not (machine.iso_class or machine.limits.velocity_mm_s != Limit()):
        return None
    return (
        f"at {rate_hz:g} Hz velocity cannot be measured up to {VELOCITY_TOP_HZ:g} Hz, so there is no ISO "
        f"zone and no velocity alert: sample faster than {2 * VELOCITY_TOP_HZ:g} Hz"
    )


def lowest_limits(machine: Machine) -> dict[Quantity, float]:
    """The level from which each limited quantity alarms."""
    found = {}
    for field, _, _ in _LIMITED:
        limit = getattr(machine.limits, field)
        zone_c = machine.iso_class and field == "velocity_mm_s" and ZONE_STARTS_MM_S[machine.iso_class][1]
        if starts := [start for start in (limit.warning, limit.critical, zone_c) if start]:
            found[field] = min(starts)
    return found


def breach(machine: Machine, levels: Levels) -> tuple[Severity, str] | None:
    """The gravest limit that `levels` reach, with the reason in words."""
    grades: tuple[tuple[Severity, Zone], ...] = (("critical", "D"), ("warning", "C"))
    for severity, alarming_zone in grades:
        if levels.zone == alarming_zone:
            return severity, f"velocity {levels.velocity_mm_s:.3g} mm/s is in ISO 20816-3 zone {levels.zone}"
        for field, name, unit in _LIMITED:
            limit = getattr(getattr(machine.limits, field), severity)
            level = getattr(levels, field)
            if limit is not None and level is not None and level >= limit:
                return severity, f"{name} {level:.3g} {unit} has reached the limit of {limit:g} {unit}"
    return None
