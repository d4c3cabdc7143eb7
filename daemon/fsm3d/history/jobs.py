"""The long job of each asset, kept so that it outlives a restart."""

from typing import NamedTuple

from fsm3d.history.store import Store


class SavedJob(NamedTuple):
    status: str
    """JSON."""
    state: bytes | None


class Jobs:
    def __init__(self, store: Store) -> None:
        self._store = store

    def load(self, asset: str) -> SavedJob | None:
        rows = self._store.query("SELECT status, state FROM jobs WHERE asset = ?", asset)
        return SavedJob(*rows[0]) if rows else None

    def save(self, asset: str, job: SavedJob) -> None:
        self._store.query("INSERT OR REPLACE INTO jobs VALUES (?, ?, ?)", asset, *job)
