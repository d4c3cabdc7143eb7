"""A year of levels for each asset, thinned with age."""

import threading
import time
from collections import defaultdict
from statistics import fmean

from fsm3cal.evidence.types import Levels
from fsm3cal.storage.database import Database
from fsm3cal.verdict import ABNORMAL, Verdict
from fsm3d.history.store import Store
from fsm3d.messages import Record

POINT_S = 60
POINTS_PER_WRITE = 10
TIERS = ((2 * 1440, 10), (31 * 144, 6), (366 * 24, 1))
"""Points kept, and how many merge into one of the next tier: two days by the minute, a month by ten minutes
and a year by the hour. Age is counted in points, so that no step of the clock can prune anything."""

_MERGED = ", ".join(
    [
        "min(time), sum(running_s), sum(abnormal_s), sum(off_s)",
        "sum(rms_g * running_s) / sum(running_s), max(rms_max_g), max(peak_g)",
        *(f"avg({column})" for column in ("kurtosis", "velocity_mm_s", "distance")),
    ]
)


class TrendPoint(Record):
    """Levels are means over the running time, or maxima where named so, and null if there was none."""

    time: float
    """Its start, in seconds since 1970."""
    running_s: float
    abnormal_s: float
    off_s: float
    rms_g: float | None
    rms_max_g: float | None
    peak_g: float | None
    kurtosis: float | None
    velocity_mm_s: float | None
    distance: float | None


class Trends:
    """Points wait in memory to be written together, which spares the SD card."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._gathering: dict[str, _Minute] = defaultdict(_Minute)
        self._finished: list[tuple[str, TrendPoint]] = []

    def add(self, asset: str, verdict: Verdict, levels: Levels, seconds: float) -> None:
        with self._lock:
            minute = self._gathering[asset]
            minute.add(verdict, levels, seconds)
            if minute.running_s + minute.off_s >= POINT_S:
                self._finished.append((asset, self._gathering.pop(asset).point()))

    def flush_if_due(self) -> None:
        with self._lock:
            if len(self._finished) < POINTS_PER_WRITE * len({asset for asset, _ in self._finished}):
                return
            points, self._finished = self._finished, []
        self._write(points)

    def flush(self) -> None:
        with self._lock:
            points = self._finished + [(asset, minute.point()) for asset, minute in self._gathering.items()]
            self._finished.clear()
            self._gathering.clear()
        self._write(points)

    def _write(self, points: list[tuple[str, TrendPoint]]) -> None:
        def work(database: Database) -> None:
            with database.transaction() as connection:
                sql = f"INSERT INTO trends VALUES (NULL, ?, 0{', ?' * len(TrendPoint.model_fields)})"
                connection.executemany(sql, ((asset, *dict(point).values()) for asset, point in points))
                for asset in {asset for asset, _ in points}:
                    _thin(database, asset)

        if points:
            self._store.run(work)

    def points(self, asset: str, since: float, until: float, most: int) -> list[TrendPoint]:
        """Oldest first, merged where needed to give about `most` at the most."""
        within = "FROM trends WHERE asset = ? AND time BETWEEN ? AND ?"
        [(count, span)] = self._store.query(
            f"SELECT count(*), max(time) - min(time) {within}", asset, since, until
        )
        group = f"CAST(time / {span / most} AS INTEGER)" if count > most and span else "number"
        rows = self._store.query(
            f"SELECT {_MERGED} {within} GROUP BY {group} ORDER BY 1", asset, since, until
        )
        stored = [TrendPoint(**dict(zip(TrendPoint.model_fields, row, strict=True))) for row in rows]
        with self._lock:
            fresh = [point for name, point in self._finished if name == asset]
            fresh += [self._gathering[asset].point()] if asset in self._gathering else []
        return stored + [point for point in fresh if since <= point.time <= until]

    def off_s(self, asset: str) -> float:
        """How long the asset had been stopped when it was last watched."""
        [(seconds,)] = self._store.query(
            "SELECT total(off_s) FROM trends WHERE asset = ?1 AND number > "
            "(SELECT coalesce(max(number), 0) FROM trends WHERE asset = ?1 AND running_s > 2)",
            asset,
        )
        return seconds


def _thin(database: Database, asset: str) -> None:
    in_tier = "FROM trends WHERE asset = ? AND tier = ?"
    for tier, (kept, merged) in enumerate(TIERS):
        oldest = f"FROM trends WHERE number IN (SELECT number {in_tier} ORDER BY number LIMIT {merged})"
        for _ in range((database.value(f"SELECT count(*) {in_tier}", asset, tier) - kept) // merged):
            [(number, *point)] = database.query(f"SELECT min(number), {_MERGED} {oldest}", asset, tier)
            database.query(f"DELETE {oldest}", asset, tier)
            if tier + 1 < len(TIERS):
                database.query(
                    f"INSERT INTO trends VALUES (?, ?, ?{', ?' * len(point)})",
                    number,
                    asset,
                    tier + 1,
                    *point,
                )


class _Minute:
    def __init__(self) -> None:
        self.running_s = self.off_s = self._abnormal_s = 0.0
        self._time = time.time()
        self._levels: list[Levels] = []
        self._distances: list[float] = []

    def add(self, verdict: Verdict, levels: Levels, seconds: float) -> None:
        if verdict.state == "off":
            self.off_s += seconds
            return
        self.running_s += seconds
        self._abnormal_s += seconds if verdict.state in ABNORMAL else 0
        self._levels.append(levels)
        if verdict.distance is not None:
            self._distances.append(verdict.distance)

    def point(self) -> TrendPoint:
        levels = self._levels
        return TrendPoint(
            time=self._time,
            running_s=self.running_s,
            abnormal_s=self._abnormal_s,
            off_s=self.off_s,
            rms_g=_mean([each.rms_g for each in levels]),
            rms_max_g=max((each.rms_g for each in levels), default=None),
            peak_g=max((each.peak_g for each in levels), default=None),
            kurtosis=_mean([each.kurtosis for each in levels]),
            velocity_mm_s=_mean([each.velocity_mm_s for each in levels if each.velocity_mm_s is not None]),
            distance=_mean(self._distances),
        )


def _mean(values: list[float]) -> float | None:
    return fmean(values) if values else None
