"""Everything in a state folder. The daemon works on one, and so does a command while no daemon runs."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from fsm3cal.bank.store import Bank
from fsm3cal.signal.stored import Signal
from fsm3cal.storage.folders import make_folder
from fsm3cal.verdict import HEALTHY
from fsm3d.alerts.manager import AlertManager
from fsm3d.config.settings import AssetSettings, Settings
from fsm3d.history.alerts import AlertLog
from fsm3d.history.captures import Captures
from fsm3d.history.store import Store
from fsm3d.history.trends import Trends

if TYPE_CHECKING:
    from fsm3cal.asset import Asset
    from fsm3cal.enrolment.checks import Candidate


class NodeState:
    def __init__(self, settings: Settings, store: Store) -> None:
        self.settings = settings
        self.store = store
        self.alert_log = AlertLog(store, queue_events=settings.mqtt is not None)
        self.captures = Captures(store, settings.capture_budget_mb * 1e6)
        self.trends = Trends(store)
        self.alert_managers = {name: self.open_alert_manager(name) for name in settings.assets}
        self._assets: dict[str, Asset] = {}
        self._lock = threading.Lock()

    @property
    def trouble(self) -> str | None:
        return (
            self.store.trouble
            and f"alerts go out from memory, and a restart forgets them: {self.store.trouble}"
        )

    def is_simulated(self, name: str) -> bool:
        asset = self.settings.assets.get(name)
        return asset is not None and self.settings.sources[asset.source].kind == "simulator"

    def open_alert_manager(self, name: str) -> AlertManager:
        """An asset that has left the configuration may still have alerts to clear."""
        settings = self.settings.assets.get(name) or AssetSettings(source="")
        return AlertManager(
            self.settings.node,
            name,
            settings,
            self.alert_log,
            self.trends.off_s(name),
            self.is_simulated(name),
        )

    def bank(self, name: str) -> Bank:
        return open_bank(self.settings, name)

    def asset(self, name: str) -> Asset:
        with self._lock:
            if name not in self._assets:
                self._assets[name] = open_asset(self.settings, name)
            return self._assets[name]

    def examine(
        self, name: str, label: str, signals: Sequence[Signal], baseline: int | None = None
    ) -> Candidate:
        """As `Asset.examine`, with the doubts that the machine's own limits cast on healthy signal."""
        from fsm3cal.evidence.analyst import Analyst

        candidate = self.asset(name).examine(label, signals, baseline)
        if candidate.label != HEALTHY:
            return candidate
        analyst = Analyst(self.settings.assets[name].machine, None, candidate.profile.rate_hz)
        return candidate.doubting(analyst.enrolment_doubt(each.indicators) for each in candidate.embedded)

    def forget(self, name: str) -> None:
        """Open this asset's bank afresh next time: it may be restored from a backup meanwhile."""
        self._assets.pop(name, None)


def open_bank(settings: Settings, name: str) -> Bank:
    """The bank alone, which needs no torch."""
    folder = settings.asset_folder(name)
    make_folder(settings.state_dir)
    make_folder(folder.parent)
    return Bank(folder)


def open_asset(settings: Settings, name: str) -> Asset:
    from fsm3cal.asset import Asset

    open_bank(settings, name).database.verify()
    return Asset(settings.asset_folder(name), settings.model, settings.device)
