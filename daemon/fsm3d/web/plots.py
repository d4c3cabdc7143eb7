"""Fetches what each chart needs through the operations, for the page and for reports alike."""

import math
import time
from functools import lru_cache
from typing import Final

import numpy as np

from fsm3.errors import UserError
from fsm3cal.bank.store import Enrolment
from fsm3cal.evidence.machine import Machine
from fsm3cal.signal.stored import Signal
from fsm3cal.signal.windows import cut
from fsm3cal.verdict import ABNORMAL, Verdict
from fsm3d.config.settings import Settings
from fsm3d.history.alerts import AlertRecord
from fsm3d.operations import Operations
from fsm3d.operations.live import AssetStatus
from fsm3d.web.charts import Chart, Tone
from fsm3d.web.history_charts import line_charts, trend_charts
from fsm3d.web.signal_charts import USUAL_VIEW, Spectra, SpectrumView, signal_charts
from fsm3d.web.waterfall import waterfall

_BASELINE_WINDOWS: Final = 8
_TREND_POINTS: Final = 1000
_WATERFALL_ROWS: Final = 200
_ALERTS_MARKED: Final = 1000


def shown_channel(alert: AlertRecord) -> int:
    """The one that the evidence points to."""
    return alert.evidence.channel if alert.evidence else 0


class Plots:
    def __init__(self, operations: Operations, settings: Settings) -> None:
        self._operations = operations
        self._settings = settings
        # A stored enrolment never changes, and reading one can take longer than drawing it.
        self._baseline = lru_cache(maxsize=8)(self._read_baseline)

    def live(
        self, status: AssetStatus, channel: int = 0, view: SpectrumView = USUAL_VIEW
    ) -> dict[str, Chart]:
        window = self._operations.live.latest_window(status.name)
        if window is None or status.verdict is None:
            return {}
        severity = next((alert.severity for alert in status.alerts if alert.kind == "machine"), None)
        tone: Tone = severity if severity and status.state in ABNORMAL else "signal"
        healthy = self._operations.bank.healthy_enrolment(status.name, status.verdict.regime)
        return self._signal(status.name, window, status.verdict, healthy, channel, tone, view)

    def captured(self, alert: AlertRecord, view: SpectrumView = USUAL_VIEW) -> dict[str, Chart]:
        """The last abnormal second that was kept, on the channel that the evidence points to."""
        if alert.asset not in self._settings.assets or not alert.evidence:
            return {}
        try:
            signal = self._operations.alerts.signal(alert.id)
        except UserError:
            return {}
        return self._signal(
            alert.asset,
            signal,
            alert.verdict,
            self._healthy_then(alert),
            shown_channel(alert),
            alert.severity,
            view,
        )

    def channel_name(self, alert: AlertRecord) -> str:
        asset = self._settings.assets.get(alert.asset)
        return (asset.machine if asset else Machine()).channel_name(shown_channel(alert))

    def trends(
        self,
        asset: str,
        since: float,
        until: float = math.inf,
        channel: int | None = None,
        regime: str | None = None,
        view: SpectrumView = USUAL_VIEW,
    ) -> dict[str, Chart]:
        """With no `channel`, the levels are the highest of all, and the spectra are those of the first."""
        history, machine = self._operations.alerts, self._settings.assets[asset].machine
        points = history.trend(asset, since, until, _TREND_POINTS, channel, regime)
        charts = trend_charts(points, history.listing(asset, False, _ALERTS_MARKED), min(until, time.time()))
        if "rms" in charts:
            readings = history.readings(asset, since, until, _TREND_POINTS, channel or 0, regime)
            charts |= line_charts(readings, machine, charts["rms"])
        hourly = history.readings(asset, since, until, _WATERFALL_ROWS, channel or 0, regime, True)
        return charts | ({"waterfall": chart} if (chart := waterfall(hourly, machine, view)) else {})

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
        view: SpectrumView,
    ) -> dict[str, Chart]:
        if channel >= signal.channels:
            return {}
        comparable = enrolment is not None and enrolment.channels == signal.channels
        healthy = self._baseline(asset, enrolment, channel) if comparable else None
        window = cut(signal.arrays()[-1], signal.rate_hz)[-1, channel]
        machine = self._settings.assets[asset].machine
        return signal_charts(
            window, signal.rate_hz, healthy, machine, tone, view, verdict.speed_rpm if verdict else None
        )

    def _read_baseline(self, asset: str, enrolment: Enrolment, channel: int) -> Spectra:
        signal = self._operations.bank.signal(asset, enrolment)
        windows = np.concatenate([cut(piece, signal.rate_hz)[:, channel] for piece in signal.arrays()])
        return Spectra.of(windows[:: -(-len(windows) // _BASELINE_WINDOWS)], signal.rate_hz)
