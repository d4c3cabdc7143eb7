"""What each plot shows, as plain data that static/charts.js draws on the page and in reports."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Tone: TypeAlias = Literal["signal", "baseline", "faint", "advisory", "unfamiliar", "warning", "critical"]


@dataclass(frozen=True)
class Series:
    label: str
    y: list[float | None]
    tone: Tone = "signal"


@dataclass(frozen=True)
class Mark:
    """A vertical line or, with no label, a tick."""

    x: float
    label: str = ""
    tone: Tone = "faint"


@dataclass(frozen=True)
class Rows:
    """A waterfall's spectra."""

    times: list[float]
    shades: str
    """Base64 of a byte for each x of each row: 0 for nothing, then steps of dB from `least` to `most`."""
    least: float
    most: float


@dataclass(frozen=True)
class Chart:
    kind: Literal["line", "log", "trend", "map", "waterfall"]
    x_unit: str
    y_unit: str
    x: list[float | None]
    series: list[Series]
    marks: list[Mark] = field(default_factory=list)
    x_range: tuple[float, float] | None = None
    limit: float | None = None
    """A level to draw across the plot."""
    rows: Rows | None = None

    def to_json(self) -> dict[str, object]:
        """`dataclasses.asdict` would copy each number on its own."""
        lists = {"series": list(map(vars, self.series)), "marks": list(map(vars, self.marks))}
        return vars(self) | lists | {"rows": self.rows and vars(self.rows)}


def rounded(values: ArrayLike, digits: int = 3) -> list[float | None]:
    """Short numbers for JSON, with null for NaN."""
    numbers = np.asarray(values, dtype=np.float64)
    return [
        float(f"{number:.{digits}g}") if finite else None
        for number, finite in zip(numbers.tolist(), np.isfinite(numbers).tolist(), strict=True)
    ]
