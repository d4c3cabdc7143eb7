"""Speeds and loads in the words that people read."""

from collections.abc import Iterable

from fsm3cal.signal.operating_point import OperatingPoint


def describe_points(points: Iterable[OperatingPoint]) -> str | None:
    """Such as "1,780 rpm, load 40 to 55". None if nothing was told."""
    points = list(points)
    speed, load = _span(each.speed_rpm for each in points), _span(each.load for each in points)
    return ", ".join(filter(None, [speed and f"{speed} rpm", load and f"load {load}"])) or None


def _span(values: Iterable[float | None]) -> str | None:
    """To three figures, which is as well as either is known."""
    if told := [float(f"{each:.3g}") for each in values if each is not None]:
        return " to ".join(dict.fromkeys(f"{each:,.12g}" for each in (min(told), max(told))))
    return None
