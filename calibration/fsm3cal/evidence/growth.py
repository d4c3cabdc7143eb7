"""How fast a level is rising, where its trend supports saying so. `benchmarks/growth.py` scores the range."""

import math
from collections import deque
from statistics import fmean, median
from typing import Final

import numpy as np
from numpy.typing import NDArray

from fsm3cal.evidence.types import Growth

_POINTS: Final = 32
_LEAST_POINTS: Final = 16
_MERGED: Final = 3
_SCALES: Final = 12
"""With windows of one second, the longest scale spans two months."""

_LEAST_AGREEMENT: Final = 0.6
"""Kendall's tau: the share of pairs of points that rise, less the share that fall."""
_LEAST_RISE: Final = math.log(1.15)
_BRIEF_S: Final = 1200
_LEAST_BRIEF_RISE: Final = math.log(1.5)
"""Within minutes, a healthy machine's level wanders with its load."""
_LEAST_SHARE: Final = 1 / 3
"""Of the whole slope, in each half of the points."""
_RANGE: Final = 5.0
"""Damage grows by fits and starts, so the range is far wider than the scatter about the fitted line."""


class LevelTrend:
    """The recent past of one level at every scale of time, in bounded memory. Time is running time."""

    def __init__(self) -> None:
        self._now_s = 0.0
        self._scales: list[deque[tuple[float, float]]] = [deque(maxlen=_POINTS) for _ in range(_SCALES)]
        self._count = 0

    def add(self, level: float, seconds: float) -> None:
        """Each scale's points are the medians of three points of the scale below."""
        self._now_s += seconds
        self._count += 1
        point = self._now_s, math.log(max(level, 1e-9))
        for scale, points in enumerate(self._scales):
            points.append(point)
            if self._count % _MERGED ** (scale + 1):
                break
            times, levels = zip(*(points[-back - 1] for back in range(_MERGED)), strict=True)
            point = fmean(times), median(levels)

    def growth(self) -> Growth | None:
        """By the shortest scale that shows a steady rise, unless a shorter one shows a steady fall."""
        for points in self._scales:
            if len(points) < _LEAST_POINTS:
                break
            times, levels = np.array(points).T
            slope, agreement = _trend(times, levels)
            span_s = times[-1] - times[0]
            least_rise = _LEAST_BRIEF_RISE if span_s < _BRIEF_S else _LEAST_RISE
            if abs(agreement) < _LEAST_AGREEMENT or abs(slope) * span_s < least_rise:
                continue
            if slope < 0:
                break
            # A step is no rate, and neither is a rise that has ended.
            halves = zip(np.array_split(times, 2), np.array_split(levels, 2), strict=True)
            if min(_trend(*half)[0] for half in halves) >= _LEAST_SHARE * slope:
                doubling_h = math.log(2) / slope / 3600
                hours = (float(f"{doubling_h * factor:.2g}") for factor in (1, 1 / _RANGE, _RANGE))
                return Growth(**dict(zip(Growth.model_fields, hours, strict=True)))
        return None


def _trend(times: NDArray[np.float64], levels: NDArray[np.float64]) -> tuple[float, float]:
    """The Theil-Sen slope and Kendall's tau, which no few stray points can move."""
    earlier, later = np.triu_indices(len(times), 1)
    slopes = (levels[later] - levels[earlier]) / (times[later] - times[earlier])
    return float(np.median(slopes)), float(np.sign(slopes).mean())
