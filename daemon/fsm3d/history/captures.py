"""Raw signal from around each alert, kept within a disk budget."""

import json
from collections.abc import Sequence
from itertools import groupby

from fsm3.errors import UserError
from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.stored import BYTES_PER_SAMPLE, Signal
from fsm3cal.storage.database import Database
from fsm3d.history.store import Store
from fsm3d.messages import Record

MEMORY_BUDGET_BYTES = 20_000_000


class KeptStretch(Record):
    """Unbroken signal. Its time and speed are null for what an earlier release kept."""

    time: float | None
    """Its start, in seconds since 1970."""
    speed_rpm: float | None
    seconds: float
    rows: tuple[int, int]
    """The first and the last that hold it."""


class Captures:
    def __init__(self, store: Store, budget_bytes: float) -> None:
        self._store = store
        self._budget_bytes = budget_bytes

    def add(
        self,
        alert_id: str,
        runs: Sequence[tuple[bool, Signal]],
        baseline: int,
        time: float | None = None,
        speed_rpm: float | None = None,
    ) -> None:
        """Each run is all abnormal windows, or has none. `baseline` is the bank's at the time.

        `time` is the start of the unbroken stretch that the runs belong to. Without it, they stand apart.
        """

        def work(database: Database) -> None:
            with database.transaction():
                for abnormal, signal in runs:
                    shape = signal.rate_hz, signal.channels, json.dumps(signal.wiring), baseline
                    for piece in signal.pieces:
                        sql = "INSERT INTO captures VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
                        database.query(sql, alert_id, abnormal, *shape, piece, time, speed_rpm, *signal.point)
                self._evict(database)

        self._store.run(work)

    def signal(self, alert_id: str, *, only_abnormal: bool) -> Signal:
        """The pieces in order. If the source or the baseline changed meanwhile, those like the first.

        It has a speed or a load only if that held throughout.
        """
        rows = self._store.query(
            "SELECT rate_hz, channels, wiring, baseline, samples, told_rpm, load FROM captures "
            "WHERE alert = ? AND abnormal >= ? ORDER BY number",
            *(alert_id, only_abnormal),
        )
        if not rows:
            raise nothing_kept(alert_id)
        rate_hz, channels, wiring, _ = shape = rows[0][:4]
        rows = [row for row in rows if row[:4] == shape]
        point = OperatingPoint(*rows[0][-2:])
        for row in rows:
            point = point.shared_with(OperatingPoint(*row[-2:]))
        pieces = tuple(row["samples"] for row in rows)
        return Signal(pieces, rate_hz, channels, tuple(map(tuple, json.loads(wiring))), point)

    def stretches(self, alert_id: str) -> list[KeptStretch]:
        """Oldest first."""
        rows = self._store.query(
            "SELECT number, time, speed_rpm, length(samples) / (? * channels * rate_hz) AS seconds "
            "FROM captures WHERE alert = ? ORDER BY number",
            *(BYTES_PER_SAMPLE, alert_id),
        )
        groups = (list(group) for _, group in groupby(rows, key=lambda row: row["time"] or -row["number"]))
        return [
            KeptStretch(
                time=group[0]["time"],
                speed_rpm=group[0]["speed_rpm"],
                seconds=sum(row["seconds"] for row in group),
                rows=(group[0]["number"], group[-1]["number"]),
            )
            for group in groups
        ]

    def stretch_signal(self, alert_id: str, stretch: KeptStretch) -> Signal:
        """In one piece."""
        sql = "SELECT * FROM captures WHERE alert = ? AND number BETWEEN ? AND ? ORDER BY number"
        if not (rows := self._store.query(sql, alert_id, *stretch.rows)):
            raise nothing_kept(alert_id)
        return Signal((b"".join(row["samples"] for row in rows),), rows[0]["rate_hz"], rows[0]["channels"])

    def baseline(self, alert_id: str) -> int | None:
        """That of the alert's abnormal signal."""
        sql = "SELECT baseline FROM captures WHERE alert = ? AND abnormal ORDER BY number LIMIT 1"
        return next((row["baseline"] for row in self._store.query(sql, alert_id)), None)

    def alert_ids(self, asset: str) -> list[str]:
        sql = "SELECT id FROM alerts WHERE asset = ? AND id IN (SELECT alert FROM captures) ORDER BY number"
        return [row["id"] for row in self._store.query(sql, asset)]

    def _evict(self, database: Database) -> None:
        """The oldest cleared alerts give way. An open alert's signal never does."""
        budget = self._budget_bytes if database.path else min(self._budget_bytes, MEMORY_BUDGET_BYTES)
        rows = database.query(
            "SELECT alert, sum(length(samples)), alert IN (SELECT id FROM alerts WHERE cleared_at IS NULL) "
            "FROM captures GROUP BY alert ORDER BY min(number)"
        )
        excess = sum(size for _, size, _ in rows) - budget
        for alert_id, size, is_open in rows:
            if excess > 0 and not is_open:
                database.query("DELETE FROM captures WHERE alert = ?", alert_id)
                excess -= size


def nothing_kept(alert_id: str) -> UserError:
    return UserError(f"no signal is kept for alert {alert_id}: it is no machine alert, or too long cleared")
