"""The fleet's memory across restarts: what it has heard, whom it has told, and what is yet to be sent."""

import json
from pathlib import Path
from typing import Final, NamedTuple

from fsm3cal.storage.database import Database, Format
from fsm3d.fleet.notices import CLEARED, Notice

LEDGER_FILE: Final = "fleet.sqlite"
KEPT_NOTICES: Final = 200_000

FORMAT: Final = Format(
    name="fleet ledger",
    application_id=0x46534D46,
    steps=[
        """
        CREATE TABLE assets (
            node TEXT NOT NULL, asset TEXT NOT NULL, store_id TEXT NOT NULL, seq INTEGER NOT NULL,
            tags TEXT NOT NULL, PRIMARY KEY (node, asset));
        CREATE TABLE silences (node TEXT PRIMARY KEY, subject TEXT NOT NULL);
        CREATE TABLE notices (
            number INTEGER PRIMARY KEY, recipient TEXT NOT NULL, subject TEXT NOT NULL, step INTEGER NOT NULL,
            title TEXT NOT NULL, body TEXT NOT NULL, pending INTEGER NOT NULL DEFAULT TRUE,
            failures INTEGER NOT NULL DEFAULT 0, UNIQUE (recipient, subject, step));
        CREATE INDEX unsent ON notices (recipient, failures, number) WHERE pending
        """
    ],
)


class Position(NamedTuple):
    """Every event of an asset up to here has been dealt with."""

    store_id: str
    seq: int


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._database = Database(folder / LEDGER_FILE, FORMAT)
        self.transaction = self._database.transaction

    def assets(self) -> list[tuple[str, str, dict[str, str]]]:
        """Each one's node, name and tags."""
        rows = self._database.query("SELECT node, asset, tags FROM assets")
        return [(node, asset, json.loads(tags)) for node, asset, tags in rows]

    def position(self, node: str, asset: str) -> Position | None:
        rows = self._database.query(
            "SELECT store_id, seq FROM assets WHERE node = ? AND asset = ?", node, asset
        )
        return Position(*rows[0]) if rows else None

    def remember(self, node: str, asset: str, position: Position, tags: dict[str, str]) -> None:
        self._database.query(
            "REPLACE INTO assets VALUES (?, ?, ?, ?, ?)", node, asset, *position, json.dumps(tags)
        )

    def forget(self, node: str, asset: str | None) -> None:
        self._database.query("DELETE FROM assets WHERE node = ? AND asset = coalesce(?, asset)", node, asset)

    def begin_silence(self, node: str) -> str | None:
        """The subject of its notices, or None if it had begun already."""
        sql = "INSERT OR IGNORE INTO silences VALUES (?, lower(hex(randomblob(8)))) RETURNING subject"
        return self._database.value(sql, node)

    def end_silence(self, node: str) -> str | None:
        """The subject of its notices, or None if there was no silence."""
        return self._database.value("DELETE FROM silences WHERE node = ? RETURNING subject", node)

    def queue(self, recipient: str, notice: Notice, *, send: bool = True) -> None:
        """Only if it is news to this recipient. The end of what they were never told is not."""
        sql = "SELECT max(step) FROM notices WHERE recipient = ? AND subject = ?"
        told = self._database.value(sql, recipient, notice.subject)
        if notice.step != CLEARED if told is None else notice.step > told:
            number = self._database.value(
                "INSERT INTO notices (recipient, subject, step, title, body, pending) "
                "VALUES (?, ?, ?, ?, ?, ?) RETURNING number",
                *(recipient, *notice, send),
            )
            self._database.query(
                "DELETE FROM notices WHERE number <= ? AND NOT pending", number - KEPT_NOTICES
            )

    def next_unsent(self, recipient: str) -> tuple[int, Notice] | None:
        """One that keeps failing lets the others pass, except for the later ones of its own subject."""
        rows = self._database.query(
            "SELECT number, subject, step, title, body FROM notices AS this WHERE pending AND recipient = ? "
            "AND NOT EXISTS (SELECT 1 FROM notices WHERE recipient = this.recipient "
            "AND subject = this.subject AND step < this.step AND pending) ORDER BY failures, number LIMIT 1",
            recipient,
        )
        return (rows[0][0], Notice(*rows[0][1:])) if rows else None

    def record_attempt(self, number: int, *, sent: bool) -> None:
        sql = "UPDATE notices SET pending = ?1, failures = failures + ?1 WHERE number = ?2"
        self._database.query(sql, not sent, number)
