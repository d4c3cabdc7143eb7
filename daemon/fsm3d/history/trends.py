"""A year of levels for each asset and each of its channels, thinned with age."""

import threading
import time
from collections import defaultdict
from contextlib import closing
from statistics import fmean
from typing import NamedTuple

from fsm3cal.evidence.types import ChannelLevels, Levels
from fsm3cal.storage.database import Database
from fsm3cal.verdict import ABNORMAL, Verdict
from fsm3d.history.store import Store
from fsm3d.messages import Record

POINT_S = 60
GAP_S = 3
"""A window that comes this much later than it was due begins a new point."""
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


class _Series(NamedTuple):
    asset: str
    channel: int | None = None
    """None stands for the highest level among the channels. An asset of one channel has no other series."""


_COLUMNS = ", ".join(TrendPoint.model_fields)
_INSERT = (
    f"INSERT INTO trends (number, asset, channel, tier, {_COLUMNS}) "
    f"VALUES (?, ?, ?, ?{', ?' * len(TrendPoint.model_fields)})"
)
_OF_SERIES = "FROM trends WHERE asset = ? AND channel IS ?"


class Trends:
    """Points wait in memory to be written together, which spares the SD card."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._gathering: dict[_Series, _Minute] = {}
        self._finished: dict[_Series, list[TrendPoint]] = defaultdict(list)

    def add(self, asset: str, verdict: Verdict, levels: Levels, seconds: float) -> None:
        now = time.time()
        by_series: dict[_Series, ChannelLevels] = {_Series(asset): levels}
        if len(levels.channels) > 1:
            by_series |= {_Series(asset, channel): each for channel, each in enumerate(levels.channels)}
        with self._lock:
            for series, each in by_series.items():
                if (
                    series in self._gathering
                    and not 0 <= now - self._gathering[series].end <= seconds + GAP_S
                ):
                    self._finish(series)
                minute = self._gathering.setdefault(series, _Minute(now))
                minute.add(verdict, each, seconds, now)
                if minute.running_s + minute.off_s >= POINT_S:
                    self._finish(series)

    def flush_if_due(self) -> None:
        with self._lock:
            if sum(map(len, self._finished.values())) < POINTS_PER_WRITE * len(self._finished):
                return
        self._write_finished()

    def flush(self) -> None:
        with self._lock:
            for series in list(self._gathering):
                self._finish(series)
        self._write_finished()

    def points(
        self, asset: str, since: float, until: float, most: int, channel: int | None = None
    ) -> list[TrendPoint]:
        """Oldest first, merged where needed to give about `most` at the most.

        Without a `channel`, each level is the highest among the channels.
        """
        series = _Series(asset, channel)
        within, values = f"{_OF_SERIES} AND time BETWEEN ? AND ?", (*series, since, until)
        [(count, span)] = self._store.query(f"SELECT count(*), max(time) - min(time) {within}", *values)
        group = f"CAST(time / {span / most} AS INTEGER)" if count > most and span else "number"
        rows = self._store.query(f"SELECT {_MERGED} {within} GROUP BY {group} ORDER BY 1", *values)
        stored = [TrendPoint(**dict(zip(TrendPoint.model_fields, row, strict=True))) for row in rows]
        with self._lock:
            fresh = self._finished.get(series, []).copy()
            fresh += [self._gathering[series].point()] if series in self._gathering else []
        return stored + [point for point in fresh if since <= point.time <= until]

    def channels(self, asset: str) -> int:
        """How many channels the asset's trend tells apart."""
        [(stored,)] = self._store.query("SELECT max(channel) FROM trends WHERE asset = ?", asset)
        with self._lock:
            fresh = [each.channel for each in (*self._gathering, *self._finished) if each.asset == asset]
        return 1 + max(channel or 0 for channel in (stored, *fresh))

    def off_s(self, asset: str) -> float:
        """How long the asset had been stopped when it was last watched."""
        [(seconds,)] = self._store.query(
            f"SELECT total(off_s) {_OF_SERIES} AND number > "
            f"(SELECT coalesce(max(number), 0) {_OF_SERIES} AND running_s > 2)",
            *_Series(asset) * 2,
        )
        return seconds

    def _finish(self, series: _Series) -> None:
        self._finished[series].append(self._gathering.pop(series).point())

    def _write_finished(self) -> None:
        with self._lock:
            finished, self._finished = self._finished, defaultdict(list)

        def work(database: Database) -> None:
            with database.transaction() as connection:
                for series, points in finished.items():
                    rows = ((None, *series, 0, *dict(point).values()) for point in points)
                    connection.executemany(_INSERT, rows)
                    _thin(database, series)

        if finished:
            self._store.run(work)


def _thin(database: Database, series: _Series) -> None:
    in_tier, span_s = f"{_OF_SERIES} AND tier = ?", POINT_S
    for tier, (kept, merged) in enumerate(TIERS):
        span_s *= merged
        count = database.value(f"SELECT count(*) {in_tier}", *series, tier)
        while count >= kept + merged:
            run = _oldest_run(database, series, tier, span_s)
            count -= len(run)
            of_run, values = f"{in_tier} AND number <= ?", (*series, tier, run[-1])
            [point] = database.query(f"SELECT {_MERGED} {of_run}", *values)
            database.query(f"DELETE {of_run}", *values)
            if tier + 1 < len(TIERS):
                database.query(_INSERT, run[0], *series, tier + 1, *point)


def _oldest_run(database: Database, series: _Series, tier: int, span_s: float) -> list[int]:
    """The numbers of the oldest points that fit into `span_s`, so that none is merged across an outage."""
    sql = f"SELECT number, time, running_s + off_s {_OF_SERIES} AND tier = ? ORDER BY number"
    run: list[int] = []
    first_time, watched_s = None, 0.0
    with database.transaction() as connection, closing(connection.execute(sql, (*series, tier))) as rows:
        for number, start, seconds in rows:
            first_time = start if first_time is None else first_time
            if watched_s >= span_s or not 0 <= start - first_time < span_s:
                break
            run.append(number)
            watched_s += seconds
    return run


class _Minute:
    def __init__(self, start: float) -> None:
        self.running_s = self.off_s = self._abnormal_s = 0.0
        self._start = self.end = start
        self._levels: list[ChannelLevels] = []
        self._distances: list[float] = []

    def add(self, verdict: Verdict, levels: ChannelLevels, seconds: float, now: float) -> None:
        self.end = now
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
            time=self._start,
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
