"""The history's file, and the copy in memory that stands in for it while the disk fails."""

import logging
import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from fsm3cal.storage.database import Database, Format, StorageError

log = logging.getLogger(__name__)
Result = TypeVar("Result")

HISTORY_FILE = "history.sqlite"
PROBE_BYTES = 256 * 1024

FORMAT = Format(
    name="history",
    application_id=0x46534D48,
    steps=[
        """
        CREATE TABLE store (
            only INTEGER PRIMARY KEY, id TEXT NOT NULL, lost_events INTEGER NOT NULL, probe BLOB);
        INSERT INTO store VALUES (1, lower(hex(randomblob(8))), 0, NULL);
        CREATE TABLE sequences (asset TEXT PRIMARY KEY, seq INTEGER NOT NULL);
        CREATE TABLE alerts (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, asset TEXT NOT NULL, cleared_at TEXT,
            state TEXT NOT NULL, latest TEXT);
        CREATE INDEX open_alerts ON alerts (asset) WHERE cleared_at IS NULL;
        CREATE TABLE events (
            number INTEGER PRIMARY KEY, store_id TEXT NOT NULL, asset TEXT NOT NULL, seq INTEGER NOT NULL,
            alert TEXT NOT NULL, event TEXT NOT NULL, pending INTEGER NOT NULL, payload TEXT NOT NULL,
            UNIQUE (store_id, asset, seq));
        CREATE INDEX events_of_alert ON events (alert);
        CREATE INDEX events_of_asset ON events (asset);
        CREATE INDEX outbox ON events (asset) WHERE pending;
        CREATE INDEX outbox_by_worth ON events (event != 'updated') WHERE pending;
        CREATE TABLE captures (
            number INTEGER PRIMARY KEY, alert TEXT NOT NULL, abnormal INTEGER NOT NULL, rate_hz REAL NOT NULL,
            channels INTEGER NOT NULL, wiring TEXT NOT NULL, baseline INTEGER NOT NULL,
            samples BLOB NOT NULL);
        CREATE INDEX captures_of_alert ON captures (alert);
        CREATE TABLE trends (
            number INTEGER PRIMARY KEY, asset TEXT NOT NULL, tier INTEGER NOT NULL, time REAL NOT NULL,
            running_s REAL NOT NULL, abnormal_s REAL NOT NULL, off_s REAL NOT NULL,
            rms_g REAL, rms_max_g REAL, peak_g REAL, kurtosis REAL, velocity_mm_s REAL, distance REAL);
        CREATE INDEX trends_of_asset ON trends (asset, tier);
        CREATE TABLE commands (number INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, reply TEXT);
        CREATE TABLE models (asset TEXT PRIMARY KEY, model TEXT NOT NULL);
        CREATE TABLE jobs (asset TEXT PRIMARY KEY, status TEXT NOT NULL, state BLOB)
        """,
        """
        ALTER TABLE trends ADD COLUMN channel INTEGER;
        ALTER TABLE trends ADD COLUMN regime TEXT;
        ALTER TABLE trends ADD COLUMN envelope_g REAL;
        ALTER TABLE trends ADD COLUMN speed_rpm REAL;
        ALTER TABLE trends ADD COLUMN load REAL;
        DROP INDEX trends_of_asset;
        CREATE INDEX trends_of_channel ON trends (asset, channel, tier);
        CREATE TABLE readings (
            number INTEGER PRIMARY KEY, asset TEXT NOT NULL, channel INTEGER NOT NULL,
            hourly INTEGER NOT NULL, time REAL NOT NULL, regime TEXT, speed_rpm REAL, lines TEXT NOT NULL,
            spectrum BLOB, envelope BLOB);
        CREATE INDEX readings_of_channel ON readings (asset, channel, hourly);
        ALTER TABLE captures ADD COLUMN time REAL;
        ALTER TABLE captures ADD COLUMN speed_rpm REAL
        """,
        """
        ALTER TABLE captures ADD COLUMN told_rpm REAL;
        ALTER TABLE captures ADD COLUMN load REAL
        """,
    ],
)

_COPIED_TO_MEMORY = {
    "alerts": "cleared_at IS NULL",
    "events": "pending",
    "commands": "TRUE",
    "models": "TRUE",
}
_COPIED_TO_FILE = ("alerts", "events", "captures", "trends", "readings", "commands", "models", "jobs")


class Store:
    """With `fall_back`, trouble with the file moves the history into memory, under a new store id."""

    def __init__(self, state_dir: Path, *, fall_back: bool) -> None:
        self.trouble: str | None = None
        self._path = state_dir / HISTORY_FILE
        self._fall_back = fall_back
        self._lock = threading.RLock()
        file = None
        try:
            self._database = file = Database(self._path, FORMAT)
            if fall_back:
                _check_usable(file)
        except StorageError as error:
            self._move_to_memory(file, error)

    def run(self, work: Callable[[Database], Result]) -> Result:
        """Do `work` on the file or, if that fails, do it again in memory."""
        with self._lock:
            try:
                return work(self._database)
            except StorageError as error:
                self._move_to_memory(self._database, error)
                return work(self._database)

    def query(self, sql: str, *values: object) -> list[sqlite3.Row]:
        return self.run(lambda database: database.query(sql, *values))

    def recover(self) -> None:
        """If the file works again, move everything back. The store id and its sequences carry on."""
        if not self.trouble:
            return
        with suppress(StorageError):
            file = Database(self._path, FORMAT)
            _check_usable(file)
            with self._lock:
                if not self.trouble:  # Another thread has moved it meanwhile.
                    return
                with file.transaction():
                    file.query("DELETE FROM sequences")
                    for table in ("store", "sequences", *_COPIED_TO_FILE):
                        _copy(self._database, file, table)
                self._database, self.trouble = file, None
            log.info("%s works again", self._path)

    def _move_to_memory(self, file: Database | None, error: StorageError) -> None:
        if self.trouble or not self._fall_back:
            raise error
        log.error("keeping the history in memory: %s", error)
        self._database, self.trouble = Database(None, FORMAT), str(error)
        if file:
            for table, condition in _COPIED_TO_MEMORY.items():
                with suppress(StorageError):
                    _copy(file, self._database, table, condition)
            file.close()


def start_sequences_over(database: Database) -> None:
    """For a restored history. Its box may have gone on to higher numbers, so it needs a new store id."""
    with database.transaction():
        database.query("UPDATE store SET id = lower(hex(randomblob(8)))")
        database.query("DELETE FROM sequences")


def _check_usable(file: Database) -> None:
    file.verify()
    with file.transaction():
        file.query("UPDATE store SET probe = zeroblob(?)", PROBE_BYTES)
        file.query("UPDATE store SET probe = NULL")


def _copy(source: Database, target: Database, table: str, condition: str = "TRUE") -> None:
    """Rows are numbered anew, in their old order, and replace those with the same key."""
    rows = source.query(f"SELECT * FROM {table} WHERE {condition} ORDER BY rowid")
    if rows:
        columns = [column for column in rows[0].keys() if column != "number"]  # noqa: SIM118 (not a dict)
        sql = (
            f"INSERT OR REPLACE INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        )
        with target.transaction() as connection:
            connection.executemany(sql, ([row[column] for column in columns] for row in rows))
