"""Which assets a daemon has watched here, and with which model."""

from fsm3d.history.store import Store


def watched_assets(store: Store) -> list[str]:
    rows = store.query("SELECT asset FROM models UNION SELECT asset FROM sequences")
    return [row["asset"] for row in rows]


def last_model(store: Store, asset: str) -> str | None:
    rows = store.query("SELECT model FROM models WHERE asset = ?", asset)
    return rows[0]["model"] if rows else None


def save_model_id(store: Store, asset: str, model_id: str) -> None:
    store.query("INSERT OR REPLACE INTO models VALUES (?, ?)", asset, model_id)
