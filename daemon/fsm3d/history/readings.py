"""Each channel's forcing frequencies by the minute, and its spectra by the hour."""

import json
import threading
from collections.abc import Iterable

from fsm3cal.storage.database import Database
from fsm3d.history.store import Store
from fsm3d.messages import Record

KEPT_MINUTES = 2 * 1440
KEPT_HOURS = 366 * 24
MOST_SPECTRA = 120_000
"""On the whole box. Each takes at most one page of 4 kB, so together they stay under 500 MB."""

_OF_CHANNEL = "FROM readings WHERE asset = ? AND channel = ?"


class Reading(Record):
    """One second of one channel."""

    time: float
    regime: str | None
    speed_rpm: float | None
    lines: dict[str, float]
    """By the name of each forcing frequency, as `fsm3cal.evidence.readings.line_heights` gives them."""
    spectrum: bytes | None = None
    envelope: bytes | None = None
    """Both are packed, and only in an hourly reading."""


class Readings:
    """They wait in memory to be written with the trends."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._waiting: dict[tuple[str, int], list[Reading]] = {}

    def add(self, asset: str, by_channel: Iterable[Reading]) -> None:
        with self._lock:
            for channel, reading in enumerate(by_channel):
                self._waiting.setdefault((asset, channel), []).append(reading)

    def flush(self) -> None:
        with self._lock:
            waiting, self._waiting = self._waiting, {}

        def work(database: Database) -> None:
            with database.transaction() as connection:
                for series, readings in waiting.items():
                    sql = "INSERT INTO readings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
                    connection.executemany(sql, ((*series, *_row(each)) for each in readings))
                    for hourly, kept in ((False, KEPT_MINUTES), (True, KEPT_HOURS)):
                        _keep_newest(database, kept, f"{_OF_CHANNEL} AND hourly = ?", *series, hourly)
                if any(each.spectrum for readings in waiting.values() for each in readings):
                    _keep_newest(
                        database, MOST_SPECTRA, "FROM readings INDEXED BY readings_of_channel WHERE hourly"
                    )

        if waiting:
            self._store.run(work)

    def between(
        self,
        asset: str,
        channel: int,
        since: float,
        until: float,
        most: int,
        regime: str | None,
        *,
        spectra: bool,
    ) -> list[Reading]:
        """Oldest first. Of more than about `most`, those are chosen that lie evenly in time."""
        within = f"{_OF_CHANNEL} AND hourly >= ? AND time BETWEEN ? AND ? AND coalesce(?, regime) IS regime"
        values = asset, channel, spectra, since, until, regime
        [(count, span)] = self._store.query(f"SELECT count(*), max(time) - min(time) {within}", *values)
        group = f"CAST(time / {span / most} AS INTEGER)" if count > most and span else "number"
        rows = self._store.query(
            f"SELECT time, regime, speed_rpm, lines{', spectrum, envelope' * spectra} FROM readings "
            f"WHERE number IN (SELECT max(number) {within} GROUP BY {group}) ORDER BY time",
            *values,
        )
        with self._lock:
            fresh = self._waiting.get((asset, channel), []).copy()
        return [Reading(**dict(row) | {"lines": json.loads(row["lines"])}) for row in rows] + [
            each
            for each in fresh
            if since <= each.time <= until
            and regime in (None, each.regime)
            and (each.spectrum or not spectra)
        ]


def _row(reading: Reading) -> tuple[object, ...]:
    lines = json.dumps(reading.lines, ensure_ascii=False, separators=(",", ":"))
    return reading.spectrum is not None, *(dict(reading) | {"lines": lines}).values()


def _keep_newest(database: Database, count: int, among: str, *values: object) -> None:
    """A count, so that no step of the clock can prune anything."""
    database.query(
        "DELETE FROM readings WHERE number IN "
        f"(SELECT number {among} ORDER BY number DESC LIMIT -1 OFFSET ?)",
        *values,
        count,
    )
