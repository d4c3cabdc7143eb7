"""Everything in a state folder. The daemon works on one, and so does a command while no daemon runs."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from fsm3cal.bank.store import Bank
from fsm3cal.enrolment.doubt import Doubt
from fsm3cal.signal.stored import Signal
from fsm3cal.storage.folders import make_folder
from fsm3cal.verdict import HEALTHY
from fsm3d.alerts.manager import AlertManager
from fsm3d.config.settings import AssetSettings, Settings
from fsm3d.history.alerts import AlertLog
from fsm3d.history.captures import Captures
from fsm3d.history.jobs import Jobs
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
        self.jobs = Jobs(store)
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
        self, name: str, label: str, signals: Sequence[Signal], from_alert: str | None = None
    ) -> Candidate:
        """As `Asset.examine`, with the doubts that limits and open alerts cast on healthy signal.

        If it is the signal of `from_alert`, every other alert that has kept its signal is considered.
        """
        from fsm3cal.evidence.analyst import Analyst

        baseline = self.captures.baseline(from_alert) if from_alert else None
        candidate = self.asset(name).examine(label, signals, baseline)
        if candidate.label != HEALTHY:
            return candidate
        analyst = Analyst(self.settings.assets[name].machine, None, candidate.profile.rate_hz)
        breaches = filter(None, (analyst.enrolment_doubt(each.indicators) for each in candidate.embedded))
        candidate = candidate.doubting(Doubt("over_limit", each) for each in breaches)
        return candidate.doubting(self._silenced_alerts(name, candidate, from_alert))

    def forget(self, name: str) -> None:
        """Open this asset's bank afresh next time: it may be restored from a backup meanwhile."""
        self._assets.pop(name, None)

    def _silenced_alerts(self, name: str, candidate: Candidate, own_alert: str | None) -> Iterator[Doubt]:
        from fsm3cal.enrolment.blinding import silences
        from fsm3cal.enrolment.parts import parts_of

        others = (self.alert_log.alert(each) for each in self.captures.alert_ids(name) if each != own_alert)
        marked_false = " ".join(each.origin for each in self.bank(name).enrolments() if each.label == HEALTHY)
        alerts = [
            each for each in others if not each.cleared_at or (own_alert and each.id not in marked_false)
        ]
        if not alerts:
            return
        before, after = candidate.profile, candidate.if_stored()
        for alert in alerts:
            signal = self.captures.signal(alert.id, only_abnormal=True)
            if after.mismatch(signal.channels, signal.wiring):
                continue
            if any(silences(before, after, part.signal) for part in parts_of(before, signal)):
                about = f"{alert.id} ({alert.headline}, {alert.raised_at:%F})"
                yield Doubt("resembles_past_alert" if alert.cleared_at else "silences_alert", about)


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
