"""Alerts and their events. An event that the broker has yet to take is pending: those are the outbox."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import AwareDatetime

from fsm3.errors import UserError
from fsm3cal.storage.database import Database
from fsm3d.history.cases import Case
from fsm3d.history.store import Store
from fsm3d.messages import AlertEvent

OUTBOX_LIMIT = 100_000
KEPT_EVENTS = 200_000
KEPT_ALERTS = 50_000


class AlertRecord(AlertEvent):
    """An alert's last event before it cleared."""

    cleared_at: AwareDatetime | None = None


class Pending(NamedTuple):
    store_id: str
    asset: str
    seq: int
    payload: str


class AlertLog:
    def __init__(self, store: Store, *, queue_events: bool, outbox_limit: int = OUTBOX_LIMIT) -> None:
        self._store = store
        self._queue_events = queue_events
        self._outbox_limit = outbox_limit

    def record(self, asset: str, case: Case, event: dict[str, Any] | None) -> AlertEvent | None:
        """Store the case and, in the same transaction, number and queue the event with these fields."""

        def work(database: Database) -> AlertEvent | None:
            with database.transaction():
                database.query(
                    "INSERT INTO alerts (id, asset, state) VALUES (?, ?, ?) "
                    "ON CONFLICT (id) DO UPDATE SET state = excluded.state",
                    *(case.alert.id, asset, case.model_dump_json()),
                )
                return None if event is None else self._append(database, asset, dict(case.alert) | event)

        return self._store.run(work)

    def name_cleared(self, alert_id: str, label: str) -> None:
        """Its events stay as they were sent."""
        sql = (
            "UPDATE alerts SET latest = json_set(latest, '$.state', 'fault', '$.label', ?) "
            "WHERE id = ? AND cleared_at NOT NULL"
        )
        self._store.query(sql, label, alert_id)

    def open_cases(self, asset: str) -> list[Case]:
        rows = self._store.query(
            "SELECT state FROM alerts WHERE asset = ? AND cleared_at IS NULL ORDER BY number", asset
        )
        return [Case.model_validate_json(row["state"]) for row in rows]

    def position(self, asset: str) -> tuple[str, int]:
        """The store id, and the asset's latest seq."""
        [(store_id, seq)] = self._store.query(
            "SELECT id, (SELECT seq FROM sequences WHERE asset = ?) FROM store", asset
        )
        return store_id, seq or 0

    def alerts(self, asset: str | None, *, only_open: bool, limit: int) -> list[AlertRecord]:
        """Open alerts first, then the newest."""
        sql = (
            "SELECT latest, cleared_at FROM alerts WHERE latest IS NOT NULL AND coalesce(?, asset) = asset "
            "AND cleared_at {} ORDER BY number DESC LIMIT ?"
        )
        rows = self._store.query(sql.format("IS NULL"), asset, -1)
        if not only_open:
            rows += self._store.query(sql.format("IS NOT NULL"), asset, max(0, limit - len(rows)))
        return [_record(row) for row in rows]

    def latest(self, alert_id: str) -> AlertRecord | None:
        rows = self._store.query(
            "SELECT latest, cleared_at FROM alerts WHERE id = ? AND latest NOT NULL", alert_id
        )
        return _record(rows[0]) if rows else None

    def alert(self, alert_id: str) -> AlertRecord:
        if found := self.latest(alert_id):
            return found
        raise UserError(f"there is no alert {alert_id!r:.40}: `fsm3d alerts list` shows the ids")

    def events(self, alert_id: str) -> list[AlertEvent]:
        rows = self._store.query("SELECT payload FROM events WHERE alert = ? ORDER BY number", alert_id)
        return [AlertEvent.model_validate_json(row["payload"]) for row in rows]

    def recent(self, asset: str, count: int) -> list[AlertEvent]:
        rows = self._store.query(
            "SELECT payload FROM events WHERE asset = ? ORDER BY number DESC LIMIT ?", asset, count
        )
        return [AlertEvent.model_validate_json(row["payload"]) for row in reversed(rows)]

    def waiting_assets(self) -> list[str]:
        return [row["asset"] for row in self._store.query("SELECT DISTINCT asset FROM events WHERE pending")]

    def pending(self, asset: str, count: int) -> list[Pending]:
        sql = (
            "SELECT store_id, asset, seq, payload FROM events INDEXED BY outbox "
            "WHERE pending AND asset = ? ORDER BY number LIMIT ?"
        )
        return [Pending(*row) for row in self._store.query(sql, asset, count)]

    def mark_delivered(self, events: Sequence[Pending]) -> None:
        def work(database: Database) -> None:
            with database.transaction() as connection:
                sql = "UPDATE events SET pending = FALSE WHERE store_id = ? AND asset = ? AND seq = ?"
                connection.executemany(sql, (event[:3] for event in events))

        self._store.run(work)

    def outbox(self) -> tuple[int, int]:
        """How many events wait, and how many were ever dropped for want of room."""
        [(waiting, lost)] = self._store.query(
            "SELECT (SELECT count(*) FROM events WHERE pending), lost_events FROM store"
        )
        return waiting, lost

    def _append(self, database: Database, asset: str, fields: dict[str, Any]) -> AlertEvent:
        seq = database.value(
            "INSERT INTO sequences VALUES (?, 1) ON CONFLICT DO UPDATE SET seq = seq + 1 RETURNING seq", asset
        )
        event = AlertEvent(**fields, asset=asset, seq=seq, store_id=database.value("SELECT id FROM store"))
        payload = event.model_dump_json()
        number = database.value(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) RETURNING number",
            *(event.store_id, asset, seq, event.id, event.event, self._queue_events, payload),
        )
        if event.event == "cleared":
            database.query("UPDATE alerts SET cleared_at = ? WHERE id = ?", event.time.isoformat(), event.id)
        else:
            database.query("UPDATE alerts SET latest = ? WHERE id = ?", payload, event.id)
        if number > self._outbox_limit:
            self._trim(database, number)
        return event

    def _trim(self, database: Database, newest: int) -> None:
        """All limits are counts, so that no step of the clock can prune anything."""
        excess = database.value("SELECT count(*) FROM events WHERE pending") - self._outbox_limit
        if excess > 0:
            database.query(
                "UPDATE events SET pending = FALSE WHERE number IN "
                "(SELECT number FROM events WHERE pending ORDER BY event != 'updated', number LIMIT ?)",
                excess,
            )
            database.query("UPDATE store SET lost_events = lost_events + ?", excess)
        database.query("DELETE FROM events WHERE number <= ? AND NOT pending", newest - KEPT_EVENTS)
        database.query(
            "DELETE FROM alerts WHERE number <= (SELECT max(number) FROM alerts) - ? AND cleared_at NOT NULL",
            KEPT_ALERTS,
        )


def _record(row: sqlite3.Row) -> AlertRecord:
    return AlertRecord.model_validate(json.loads(row["latest"]) | {"cleared_at": row["cleared_at"]})
