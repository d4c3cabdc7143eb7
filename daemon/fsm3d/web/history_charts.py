"""Trends with their alerts, and the map of a bank."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Final

import numpy as np

from fsm3.features.layout import EMBEDDING
from fsm3cal.evidence.frequencies import forcing_frequencies
from fsm3cal.evidence.machine import Machine
from fsm3cal.plots.feature_map import project, thin
from fsm3cal.verdict import HEALTHY
from fsm3d.history.readings import Reading
from fsm3d.history.trends import GAP_S, TrendPoint
from fsm3d.messages import Alert
from fsm3d.web.charts import Chart, Mark, Series, Tone, rounded

if TYPE_CHECKING:
    from fsm3cal.diagnosis.profile import Profile

_TRENDS: Final[dict[str, tuple[str, list[tuple[str, str, Tone]]]]] = {
    "rms": ("g", [("rms_max_g", "highest", "faint"), ("rms_g", "mean", "signal")]),
    "velocity": ("mm/s", [("velocity_mm_s", "mean", "signal")]),
    "peak": ("g", [("peak_g", "highest", "signal")]),
    "envelope_level": ("g", [("envelope_g", "mean", "signal")]),
    "speed": ("rpm", [("speed_rpm", "mean", "signal")]),
    "load": ("", [("load", "mean", "signal")]),
    "kurtosis": ("", [("kurtosis", "mean", "signal")]),
    "distance": ("", [("distance", "mean", "signal")]),
}
"""Each chart's unit, and its lines as (field, label, tone)."""


def trend_charts(points: Sequence[TrendPoint], alerts: Sequence[Alert], until: float) -> dict[str, Chart]:
    """The time axis runs to `until`, so that silence shows as an empty stretch."""
    if not points:
        return {}
    points = sorted(points, key=lambda point: point.time)
    rows = list(_placed(points, until))
    times: list[float | None] = [round(time, 1) for time, _ in rows]
    x_range = points[0].time - 1, max(until, rows[-1][0])
    marks = [mark for alert in alerts if (mark := _mark(alert)) and x_range[0] <= mark.x <= x_range[1]]
    charts = {}
    for name, (unit, lines) in _TRENDS.items():
        series = [
            Series(label, rounded([getattr(point, field, np.nan) for _, point in rows]), tone)
            for field, label, tone in lines
        ]
        if any(value is not None for value in series[0].y):
            limit = 1 if name == "distance" else None
            charts[name] = Chart("trend", "", unit, times, series, marks, x_range, limit)
    return charts


def line_charts(readings: Sequence[Reading], machine: Machine, like: Chart) -> dict[str, Chart]:
    """The forcing frequencies over time, with the time axis and the marks of another trend."""
    times = np.array([each.time for each in readings])
    steps = np.diff(times)
    # Older readings are an hour apart, so only a step far longer than those around it is an outage.
    around = np.maximum(np.append(steps[1:], 0), np.append(0, steps[:-1])[: len(steps)])
    breaks = 1 + np.flatnonzero(steps > np.maximum(3 * around, 180))
    x = np.insert(times, breaks, times[breaks - 1] + 1).round(1).tolist()
    charts: dict[str, Chart] = {}
    for each in forcing_frequencies(machine):
        heights = np.array([reading.lines.get(each.name, np.nan) for reading in readings])
        if np.isfinite(heights).any():
            name = "defects" if each.is_defect else "shafts" if each.kind in ("1×", "2×") else "meshes"
            empty = replace(like, x=x, series=[], y_unit="mm/s" if name == "shafts" else "g")
            line = Series(each.name, rounded(np.insert(heights, breaks, np.nan)))
            charts.setdefault(name, empty).series.append(line)
    return charts


def _mark(alert: Alert) -> Mark | None:
    """Trouble with the monitor itself explains nothing in a trend, but a new speed or load does."""
    raised = alert.raised_at.timestamp()
    if alert.cause == "unfamiliar_regime":
        return Mark(raised, "unfamiliar", "unfamiliar")
    if alert.kind == "monitor":
        return None
    return Mark(
        raised, alert.label or (alert.state if alert.kind == "machine" else alert.kind), alert.severity
    )


def _placed(points: Sequence[TrendPoint], until: float) -> Iterator[tuple[float, TrendPoint | None]]:
    """Each point at the middle of the time that it sums up, and a break where nobody watched."""
    ends = [*(point.time for point in points[1:]), max(until, points[-1].time)]
    for point, end in zip(points, ends, strict=True):
        watched_s = point.running_s + point.off_s
        yield point.time + min(watched_s, end - point.time) / 2, point
        if end - point.time > 1.5 * watched_s + GAP_S:
            yield point.time + watched_s, None


def bank_map(profile: Profile) -> Chart | None:
    labelled = [(each.label, row) for each in profile.own for row in profile.supports[each].features]
    shown = [labelled[index] for index in thin([label for label, _ in labelled])]
    if len(shown) < 2:
        return None
    labels = [label for label, _ in shown]
    points = project(np.stack([row[:, EMBEDDING].ravel() for _, row in shown]), labels)
    order = points[:, 0].argsort()
    series = [
        Series(
            label,
            rounded(np.where(np.array(labels) == label, points[:, 1], np.nan)[order]),
            "faint" if label == HEALTHY else "signal",
        )
        for label in dict.fromkeys(labels)
    ]
    return Chart("map", "", "", rounded(points[order, 0]), series)
