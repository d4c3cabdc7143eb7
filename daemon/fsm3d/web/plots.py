"""Fetches what each chart needs through the operations, for the page and for reports alike."""

import math
import time
from functools import lru_cache
from typing import Final

import numpy as np

from fsm3.errors import UserError
from fsm3cal.bank.store import Enrolment
from fsm3cal.signal.stored import Signal
from fsm3cal.signal.windows import cut
from fsm3cal.verdict import ABNORMAL, Verdict
from fsm3d.config.settings import Settings
from fsm3d.history.alerts import AlertRecord
from fsm3d.operations import Operations
from fsm3d.operations.live import AssetStatus
from fsm3d.web.charts import Chart, Tone
from fsm3d.web.history_charts import trend_charts
from fsm3d.web.signal_charts import ALL_FREQUENCIES, FrequencyRange, Spectra, signal_charts

_BASELINE_WINDOWS: Final = 8
_TREND_POINTS: Final = 1000
_ALERTS_MARKED: Final = 1000


class Plots:
    def __init__(self, operations: Operations, settings: Settings) -> None:
        self._operations = operations
        self._settings = settings
        # A stored enrolment never changes, and reading one can take longer than drawing it.
        self._baseline = lru_cache(maxsize=8)(self._read_baseline)

    def live(
        self, status: AssetStatus, channel: int = 0, frequencies: FrequencyRange = ALL_FREQUENCIES
    ) -> dict[str, Chart]:
        window = self._operations.live.latest_window(status.name)
        if window is None or status.verdict is None:
            return {}
        severity = next((alert.severity for alert in status.alerts if alert.kind == "machine"), None)
        tone: Tone = severity if severity and status.state in ABNORMAL else "signal"
        healthy = self._operations.bank.healthy_enrolment(status.name, status.verdict.regime)
        return self._signal(status.name, window, status.verdict, healthy, channel, tone, frequencies)

    def captured(self, alert: AlertRecord, frequencies: FrequencyRange = ALL_FREQUENCIES) -> dict[str, Chart]:
        """The last abnormal second that was kept, on the channel that the evidence points to."""
        if alert.asset not in self._settings.assets or not alert.evidence:
            return {}
        try:
            signal = self._operations.alerts.signal(alert.id)
        except UserError:
            return {}
        channel = (alert.evidence.hint or alert.evidence).channel
        return self._signal(
            alert.asset,
            signal,
            alert.verdict,
            self._healthy_then(alert),
            channel,
            alert.severity,
            frequencies,
        )

    def trends(
        self, asset: str, since: float, until: float = math.inf, channel: int | None = None
    ) -> dict[str, Chart]:
        points = self._operations.alerts.trend(asset, since, until, _TREND_POINTS, channel)
        alerts = self._operations.alerts.listing(asset, False, _ALERTS_MARKED)
        return trend_charts(points, alerts, min(until, time.time()))

    def _healthy_then(self, alert: AlertRecord) -> Enrolment | None:
        """After an overhaul, today's healthy signal is not what the alert departed from."""
        bank = self._operations.bank.listing(alert.asset)
        [today] = [baseline for baseline in bank.baselines if baseline.id == bank.baseline]
        if today.replaces is not None and today.time > alert.raised_at.timestamp():
            return None
        return self._operations.bank.healthy_enrolment(
            alert.asset, alert.verdict.regime if alert.verdict else None
        )

    def _signal(
        self,
        asset: str,
        signal: Signal,
        verdict: Verdict | None,
        enrolment: Enrolment | None,
        channel: int,
        tone: Tone,
        frequencies: FrequencyRange,
    ) -> dict[str, Chart]:
        if channel >= signal.channels:
            return {}
        comparable = enrolment is not None and enrolment.channels == signal.channels
        healthy = self._baseline(asset, enrolment, channel) if comparable else None
        window = cut(signal.arrays()[-1], signal.rate_hz)[-1, channel]
        machine = self._settings.assets[asset].machine
        if verdict and verdict.speed_rpm:
            machine = machine.model_copy(update={"speed_rpm": verdict.speed_rpm})
        return signal_charts(window, signal.rate_hz, healthy, machine, tone, frequencies)

    def _read_baseline(self, asset: str, enrolment: Enrolment, channel: int) -> Spectra:
        signal = self._operations.bank.signal(asset, enrolment)
        windows = np.concatenate([cut(piece, signal.rate_hz)[:, channel] for piece in signal.arrays()])
        return Spectra.of(windows[:: -(-len(windows) // _BASELINE_WINDOWS)], signal.rate_hz)
