"""Remembers MQTT commands, so that one delivered twice takes effect once."""

from fsm3cal.storage.database import Database
from fsm3d.history.store import Store
from fsm3d.messages import Reply

KEPT_COMMANDS = 10_000


class CommandLog:
    def __init__(self, store: Store) -> None:
        self._store = store

    def claim(self, key: str) -> bool:
        """True only the first time."""

        def work(database: Database) -> bool:
            with database.transaction():
                number = database.value(
                    "INSERT OR IGNORE INTO commands (key) VALUES (?) RETURNING number", key
                )
                database.query("DELETE FROM commands WHERE number <= ?", (number or 0) - KEPT_COMMANDS)
            return number is not None

        return self._store.run(work)

    def answer(self, key: str, reply: Reply) -> None:
        self._store.query("UPDATE commands SET reply = ? WHERE key = ?", reply.model_dump_json(), key)

    def reply(self, key: str) -> Reply | None:
        rows = self._store.query("SELECT reply FROM commands WHERE key = ? AND reply NOT NULL", key)
        return Reply.model_validate_json(rows[0]["reply"]) if rows else None
