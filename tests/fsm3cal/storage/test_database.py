import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from fsm3cal.storage.database import Database, Format, NewerFormatError, StorageError

FIRST = Format("ledger", 7, ["CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')"])
SECOND = replace(FIRST, steps=[*FIRST.steps, "ALTER TABLE notes ADD mark DEFAULT 1"])


@pytest.fixture
def path(tmp_path):
    Database(tmp_path / "ledger.sqlite", FIRST).close()
    return tmp_path / "ledger.sqlite"


def test_a_migration_backs_up_first(path):
    assert [tuple(row) for row in Database(path, SECOND).query("SELECT * FROM notes")] == [("kept", 1)]
    backup = Database(path.with_name("ledger.sqlite.v1.backup"), FIRST)
    assert [tuple(row) for row in backup.query("SELECT * FROM notes")] == [("kept",)]


def test_a_failed_migration_is_rolled_back(path):
    with pytest.raises(StorageError):
        Database(path, replace(FIRST, steps=[*FIRST.steps, "DELETE FROM notes; DROP TABLE missing"]))
    assert Database(path, FIRST).value("SELECT text FROM notes") == "kept"


def test_a_newer_format_is_refused_untouched(path):
    Database(path, SECOND).close()
    before = path.read_bytes()
    with pytest.raises(NewerFormatError, match="upgrade fsm3d"):
        Database(path, FIRST)
    assert path.read_bytes() == before


def test_another_programs_database_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.sqlite")) as other:
        other.execute("CREATE TABLE notes (text)")
    with pytest.raises(StorageError, match="not an fsm3d ledger"):
        Database(tmp_path / "other.sqlite", FIRST)


def test_a_transaction_is_all_or_nothing_and_synced(path):
    database = Database(path, FIRST)

    def fail_halfway():
        with database.transaction():
            with database.transaction():
                database.query("DELETE FROM notes")
            raise KeyError

    with pytest.raises(KeyError):
        fail_halfway()
    assert database.value("SELECT text FROM notes") == "kept"
    assert database.value("PRAGMA synchronous") == 3  # EXTRA


def test_the_file_is_closed_to_others(path):
    assert path.stat().st_mode & 0o777 == 0o660
