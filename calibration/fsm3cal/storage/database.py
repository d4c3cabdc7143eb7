"""A SQLite file with a format version: created whole, migrated safely, and never silently replaced."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsm3.errors import UserError
from fsm3cal.storage.folders import make_folder, share, written_whole

BUSY_TIMEOUT_S = 30


class StorageError(UserError):
    """The file is damaged, or the disk is full or read-only."""


class NewerFormatError(UserError):
    """A later release wrote the file."""


@dataclass(frozen=True)
class Format:
    name: str
    application_id: int
    steps: Sequence[str]
    """SQL scripts. The first creates version 1, and each later one migrates to the next version."""

    @property
    def version(self) -> int:
        return len(self.steps)

    def upgrade(self, connection: sqlite3.Connection, version: int) -> None:
        stamp = f"PRAGMA application_id = {self.application_id}; PRAGMA user_version = {self.version}"
        with connection:
            connection.executescript(";".join(["BEGIN IMMEDIATE", *self.steps[version:], stamp]))


class Database:
    """One connection, shared between threads. Without a path it lives in memory.

    It keeps SQLite's rollback journal: writes are rare, and a WAL file cannot be read on a read-only disk.
    """

    def __init__(self, path: Path | None, file_format: Format) -> None:
        self.path = path
        self._format = file_format
        self._lock = threading.RLock()
        with self._guarded():
            if path and not path.exists():
                self._create(path)
            self._connection = sqlite3.connect(
                path or ":memory:", BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            self.close = weakref.finalize(self, self._connection.close)
            self._connection.row_factory = sqlite3.Row
            self._connection.execute("PRAGMA synchronous = EXTRA")
            if path:
                self._bring_up_to_date(path)
            else:
                file_format.upgrade(self._connection, 0)
            self._connection.execute("PRAGMA foreign_keys = ON")

    def query(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        with self._guarded():
            return self._connection.execute(sql, values).fetchall()

    def value(self, sql: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        return next((row[0] for row in self.query(sql, *values)), None)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and proof against a power cut once it ends. One inside another joins it."""
        with self._guarded():
            if self._connection.in_transaction:
                yield self._connection
                return
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield self._connection

    def verify(self) -> None:
        """Read the whole file, so that damage shows now rather than when it matters."""
        if (finding := self.value("PRAGMA quick_check(1)")) != "ok":
            raise self._damaged(" ".join(finding.split()))

    def _create(self, path: Path) -> None:
        make_folder(path.parent)
        with suppress(FileExistsError), written_whole(path, replace=False) as draft:
            with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
                connection.execute("PRAGMA synchronous = OFF")  # The draft is synced once, when whole.
                self._format.upgrade(connection, 0)
            share(draft, like=path.parent)

    def _bring_up_to_date(self, path: Path) -> None:
        if self.value("PRAGMA application_id") != self._format.application_id:
            raise self._damaged(f"it is not an fsm3d {self._format.name}")
        version = self.value("PRAGMA user_version")
        if version > self._format.version:
            raise NewerFormatError(
                f"{path} has format {version}, and this release reads up to {self._format.version}: "
                "upgrade fsm3d"
            )
        if version < self._format.version:
            with written_whole(path.with_name(f"{path.name}.v{version}.backup"), replace=True) as draft:
                self._connection.execute("VACUUM INTO ?", [str(draft)])
                share(draft, like=path.parent)
            self._format.upgrade(self._connection, version)

    def _damaged(self, finding: str) -> StorageError:
        return StorageError(
            f"{self.path} is damaged ({finding}) and was left as it is: restore a backup, or move it aside"
        )

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.OperationalError, OSError) as error:
                raise StorageError(
                    f"cannot use {self.path} ({error}): check the disk's space and the file's permissions"
                ) from error
            except sqlite3.DatabaseError as error:
                if type(error) is not sqlite3.DatabaseError:  # Its other subclasses mean a bug, not damage.
                    raise
                raise self._damaged(str(error)) from error
