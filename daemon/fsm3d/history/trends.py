"""A year of levels for each asset and each of its channels, thinned with age."""

import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from fsm3cal.evidence.types import ChannelLevels, Levels
from fsm3cal.storage.database import Database
from fsm3cal.verdict import ABNORMAL, Verdict
from fsm3d.history.readings import Readings
from fsm3d.history.store import Store
from fsm3d.messages import Record

POINT_S = 60
GAP_S = 3
"""A window that comes this much later than it was due begins a new point."""
POINTS_PER_WRITE = 10
TIERS = ((2 * 1440, 10), (31 * 144, 6), (366 * 24, 1))
"""Points kept, and how many merge into one of the next tier: two days by the minute, a month by ten minutes
and a year by the hour. Age is counted in points, so that no step of the clock can prune anything. A point is
stored as one row for each regime that it saw, all with the same time."""


def _weighted_mean(column: str) -> str:
    return f"sum({column} * running_s) / sum(running_s * ({column} NOT NULL))"


_MERGED = ", ".join(
    [
        "min(time), sum(running_s), sum(abnormal_s), sum(off_s)",
        f"{_weighted_mean('rms_g')}, max(rms_max_g), max(peak_g)",
        *map(_weighted_mean, ("kurtosis", "velocity_mm_s", "distance", "envelope_g", "speed_rpm", "load")),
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
    envelope_g: float | None = None
    speed_rpm: float | None = None
    load: float | None = None


class RegimeSeen(Record):
    """An enrolled regime that the trend holds, with its mean speed and load where those are known."""

    id: str
    speed_rpm: float | None
    load: float | None


class _Series(NamedTuple):
    asset: str
    channel: int | None = None
    """None stands for the highest level among the channels. An asset of one channel has no other series."""


class _Minute(NamedTuple):
    whole: TrendPoint
    by_regime: dict[str | None, TrendPoint]
    """Under None is the time at rest, and in no enrolled regime."""


_COLUMNS = ", ".join(TrendPoint.model_fields)
_INSERT = (
    f"INSERT INTO trends (number, asset, channel, tier, regime, {_COLUMNS}) "
    f"VALUES (?, ?, ?, ?, ?{', ?' * len(TrendPoint.model_fields)})"
)
_OF_SERIES = "FROM trends WHERE asset = ? AND channel IS ?"


class Trends:
    """Points wait in memory to be written together, which spares the SD card."""

    def __init__(self, store: Store) -> None:
        self.readings = Readings(store)
        self._store = store
        self._lock = threading.Lock()
        self._gathering: dict[_Series, _OpenMinute] = {}
        self._finished: dict[_Series, list[_Minute]] = defaultdict(list)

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
                minute = self._gathering.setdefault(series, _OpenMinute(now))
                minute.add(verdict, each, seconds, now)
                if minute.seconds >= POINT_S:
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
        self,
        asset: str,
        since: float,
        until: float,
        most: int,
        channel: int | None = None,
        regime: str | None = None,
    ) -> list[TrendPoint]:
        """Oldest first, merged where needed to give about `most` at the most.

        Without a `channel`, each level is the highest among the channels.
        """
        series = _Series(asset, channel)
        within = f"{_OF_SERIES} AND time BETWEEN ? AND ? AND coalesce(?, regime) IS regime"
        values = *series, since, until, regime
        [(count, span)] = self._store.query(f"SELECT count(*), max(time) - min(time) {within}", *values)
        group = f"CAST(time / {span / most} AS INTEGER)" if count > most and span else "time"
        rows = self._store.query(f"SELECT {_MERGED} {within} GROUP BY {group} ORDER BY 1", *values)
        stored = [TrendPoint(**dict(zip(TrendPoint.model_fields, row, strict=True))) for row in rows]
        fresh = (each.by_regime.get(regime) if regime else each.whole for each in self._unwritten(series))
        return stored + [point for point in fresh if point and since <= point.time <= until]

    def regimes(self, asset: str) -> list[RegimeSeen]:
        sql = f"SELECT regime, avg(speed_rpm), avg(load) {_OF_SERIES} GROUP BY regime"
        found = {
            regime: (point.speed_rpm, point.load)
            for minute in self._unwritten(_Series(asset))
            for regime, point in minute.by_regime.items()
        }
        found |= {regime: (speed, load) for regime, speed, load in self._store.query(sql, *_Series(asset))}
        seen = [RegimeSeen(id=key, speed_rpm=speed, load=load) for key, (speed, load) in found.items() if key]
        return sorted(seen, key=lambda each: (each.speed_rpm or 0, each.load or 0, each.id))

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

    def _unwritten(self, series: _Series) -> list[_Minute]:
        with self._lock:
            begun = [self._gathering[series].closed()] if series in self._gathering else []
            return self._finished.get(series, []) + begun

    def _finish(self, series: _Series) -> None:
        self._finished[series].append(self._gathering.pop(series).closed())

    def _write_finished(self) -> None:
        with self._lock:
            finished, self._finished = self._finished, defaultdict(list)

        def work(database: Database) -> None:
            with database.transaction() as connection:
                for series, minutes in finished.items():
                    rows = (
                        (None, *series, 0, regime, *dict(point).values())
                        for minute in minutes
                        for regime, point in minute.by_regime.items()
                    )
                    connection.executemany(_INSERT, rows)
                    _thin(database, series)

        if finished:
            self._store.run(work)
        self.readings.flush()


def _thin(database: Database, series: _Series) -> None:
    in_tier, span_s = f"{_OF_SERIES} AND tier = ?", POINT_S
    for tier, (kept, merged) in enumerate(TIERS):
        span_s *= merged
        count = database.value(f"SELECT count(DISTINCT time) {in_tier}", *series, tier)
        while count >= kept + merged:
            run = _oldest_run(database, series, tier, span_s)
            count -= len(run)
            numbers = [number for point in run for number in point]
            of_run, values = f"{in_tier} AND number <= ?", (*series, tier, numbers[-1])
            rows = database.query(f"SELECT regime, {_MERGED} {of_run} GROUP BY regime ORDER BY 2", *values)
            database.query(f"DELETE {of_run}", *values)
            if tier + 1 < len(TIERS):
                for number, (regime, _, *point) in zip(numbers, rows, strict=False):
                    database.query(_INSERT, number, *series, tier + 1, regime, rows[0][1], *point)


def _oldest_run(database: Database, series: _Series, tier: int, span_s: float) -> list[list[int]]:
    """The rows of the oldest points that fit into `span_s`, so that none is merged across an outage."""
    sql = f"SELECT number, time, running_s + off_s AS seconds {_OF_SERIES} AND tier = ? ORDER BY number"
    run: list[list[int]] = []
    first_time, watched_s = None, 0.0
    with database.transaction() as connection, closing(connection.execute(sql, (*series, tier))) as rows:
        for start, group in groupby(rows, key=lambda row: row["time"]):
            first_time = start if first_time is None else first_time
            if watched_s >= span_s or not 0 <= start - first_time < span_s:
                break
            point = list(group)
            run.append([row["number"] for row in point])
            watched_s += sum(row["seconds"] for row in point)
    return run


class _Second(NamedTuple):
    verdict: Verdict
    levels: ChannelLevels
    seconds: float


class _OpenMinute:
    def __init__(self, start: float) -> None:
        self.seconds = 0.0
        self._start = self.end = start
        self._by_regime: dict[str | None, list[_Second]] = defaultdict(list)

    def add(self, verdict: Verdict, levels: ChannelLevels, seconds: float, now: float) -> None:
        self.end = now
        self.seconds += seconds
        self._by_regime[enrolled_regime(verdict)].append(_Second(verdict, levels, seconds))

    def closed(self) -> _Minute:
        points = {regime: self._point(seconds) for regime, seconds in self._by_regime.items()}
        if len(points) == 1:
            return _Minute(next(iter(points.values())), points)
        return _Minute(self._point([each for part in self._by_regime.values() for each in part]), points)

    def _point(self, seconds: list[_Second]) -> TrendPoint:
        running = [each for each in seconds if each.verdict.state != "off"]
        levels, verdicts = [each.levels for each in running], [each.verdict for each in running]
        return TrendPoint(
            time=self._start,
            running_s=sum(each.seconds for each in running),
            abnormal_s=sum(each.seconds for each in running if each.verdict.state in ABNORMAL),
            off_s=sum(each.seconds for each in seconds if each.verdict.state == "off"),
            rms_max_g=max((each.rms_g for each in levels), default=None),
            peak_g=max((each.peak_g for each in levels), default=None),
            **{field: _mean(levels, field) for field in ("rms_g", "kurtosis", "velocity_mm_s", "envelope_g")},
            **{field: _mean(verdicts, field) for field in ("distance", "speed_rpm", "load")},
        )


def enrolled_regime(verdict: Verdict) -> str | None:
    return verdict.regime if verdict.familiar else None


def _mean(records: Sequence[object], field: str) -> float | None:
    values = [value for each in records if (value := getattr(each, field)) is not None]
    return fmean(values) if values else None
