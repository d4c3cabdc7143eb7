"""What the browser reads: three pages, the parts that they keep fresh, reports and `/metrics`."""

import io
import math
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from flask import Flask, Response, g, request, send_file
from prometheus_client.exposition import choose_encoder
from pydantic import BaseModel, Field

from fsm3d.operations import Operations
from fsm3d.operations.export import export_signal
from fsm3d.web.charts import Chart
from fsm3d.web.freshness import is_stale
from fsm3d.web.history_charts import bank_map
from fsm3d.web.live_enrolments import LiveEnrolments
from fsm3d.web.plots import Plots, shown_channel
from fsm3d.web.prometheus import registry_for
from fsm3d.web.rendering import render, render_control, render_part
from fsm3d.web.report import Report, alert_report, asset_report
from fsm3d.web.signal_charts import SpectrumView
from fsm3d.web.sound import audible

_Part = dict[str, Any]


class _Choices(BaseModel):
    channel: Annotated[int | None, Field(ge=0)] = None
    low: Annotated[float, Field(ge=0)] = 0
    top: Annotated[float, Field(ge=0)] = math.inf
    axis: Literal["hz", "orders"] = "hz"
    quantity: Literal["acceleration", "velocity", "envelope"] = "acceleration"
    hours: Annotated[float, Field(gt=0)] = 24
    regime: str | None = None
    stretch: int | None = None

    @property
    def view(self) -> SpectrumView:
        return SpectrumView(self.low, self.top, self.axis, self.quantity)


class Pages:
    def __init__(self, operations: Operations, enrolments: LiveEnrolments) -> None:
        self._enrolments = enrolments
        self._operations = operations
        self._settings = operations.node.settings
        self._plots = Plots(operations, self._settings)
        self._metrics = registry_for(operations.live.status)

    def route(self, app: Flask) -> None:
        views: dict[str, Callable[..., Any]] = {
            "/": self.overview,
            "/tiles": self.tiles,
            "/metrics": self.metrics,
            "/assets/<name>": self.asset,
            "/assets/<name>/live": self.live,
            "/assets/<name>/enrolment": self.enrolment,
            "/assets/<name>/trends": self.trends,
            "/assets/<name>/alerts": self.alerts,
            "/assets/<name>/bank": self.bank,
            "/assets/<name>/report": self.asset_report,
            "/alerts/<alert_id>": self.alert,
            "/alerts/<alert_id>/detail": self.detail,
            "/alerts/<alert_id>/signal": self.signal,
            "/alerts/<alert_id>/signal.<any(wav, uff):suffix>": self.export,
            "/alerts/<alert_id>/sound": self.sound,
            "/alerts/<alert_id>/report": self.alert_report,
        }
        for path, view in views.items():
            app.get(path)(view)

    def overview(self) -> str:
        return self._page("overview.html")

    def tiles(self) -> _Part:
        return _part(tiles=render_part("tiles", self._operations.live.status(), self._summaries()))

    def metrics(self) -> Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return Response(encode(self._metrics), content_type=content_type)

    def asset(self, name: str) -> str:
        return self._page("asset.html", asset=self._operations.live.asset_status(name))

    def live(self, name: str) -> _Part:
        status, choices = self._operations.live.asset_status(name), _choices()
        channel, machine = choices.channel or 0, self._settings.assets[status.name].machine
        names = list(map(machine.channel_name, range(status.channels or 1)))
        return _part(
            self._plots.live(status, channel, choices.view),
            storage=render_part("storage", self._operations.node.trouble),
            summary=render_part("asset_summary", status, self._summaries(name)),
            channel=render_control("channel_choice", names),
            levels=render_part("channel_levels", status, channel, machine.channel_name(channel)),
        ) | {"stale": is_stale(status)}

    def enrolment(self, name: str) -> _Part:
        status = self._operations.live.asset_status(name)
        return _part(enrolment=render_control("enrolment", status, self._enrolments.latest(name)))

    def trends(self, name: str) -> _Part:
        choices, history = _choices(), self._operations.alerts
        names, since = history.trend_channels(name), time.time() - 3600 * choices.hours
        return _part(
            self._plots.trends(name, since, math.inf, choices.channel, choices.regime, choices.view),
            channel=render_control("trend_choice", names),
            regime=render_control("regime_choice", history.trend_regimes(name)),
            spectra=render_part("spectra_title", names, choices.channel or 0),
        )

    def alerts(self, name: str) -> _Part:
        alerts = self._operations.alerts
        return _part(history=render_part("history", alerts.listing(name), alerts.given_names(name)))

    def bank(self, name: str) -> _Part:
        listing = self._operations.bank.listing(name)
        pipeline = self._operations.context.pipeline
        fit = pipeline.monitors[name].fit if pipeline else None
        chart = bank_map(fit.profile) if fit else None
        return _part({"map": chart} if chart else {}, bank=render_control("editable_bank", listing))

    def asset_report(self, name: str) -> Response:
        return _download(asset_report(self._operations, self._settings, name))

    def alert(self, alert_id: str) -> str:
        alert = self._operations.alerts.detail(alert_id).alert
        return self._page("alert.html", alert=alert, channel=self._plots.channel_name(alert))

    def detail(self, alert_id: str) -> _Part:
        detail = self._operations.alerts.detail(alert_id)
        return _part(
            storage=render_part("storage", self._operations.node.trouble),
            summary=render_part(
                "alert_summary",
                detail.alert,
                self._plots.channel_name(detail.alert),
                detail.given_name,
                detail.events[-1:],
            ),
            events=render_part("events", detail.events, detail.lessons),
        )

    def signal(self, alert_id: str) -> _Part:
        alert = self._operations.alerts.detail(alert_id).alert
        return _part(
            self._plots.captured(alert, _choices().view),
            kept=render_control("kept_signal", alert, self._operations.alerts.stretches(alert_id)),
        )

    def export(self, alert_id: str, suffix: str) -> Response:
        kept = self._operations.alerts.kept_signal(alert_id, _choices().stretch)
        with TemporaryDirectory() as folder:
            path = Path(folder, f"{kept.asset}-alert-{alert_id}.{suffix}")
            export_signal(kept, path)
            return send_file(io.BytesIO(path.read_bytes()), as_attachment=True, download_name=path.name)

    def sound(self, alert_id: str) -> Response:
        alerts = self._operations.alerts
        signal = alerts.kept_signal(alert_id, _choices().stretch).signal
        channel = min(shown_channel(alerts.detail(alert_id).alert), signal.channels - 1)
        return send_file(audible(signal, channel), "audio/wav")

    def alert_report(self, alert_id: str) -> Response:
        return _download(alert_report(self._operations, self._settings, alert_id))

    def _summaries(self, asset: str | None = None) -> dict[str, str | None]:
        """Of the open alerts, by id."""
        found = self._operations.alerts.listing(asset, only_open=True)
        return {alert.id: alert.evidence.summary for alert in found if alert.evidence}

    def _page(self, template: str, **values: object) -> str:
        return render(template, node=self._settings.node, signed_in=g.signed_in, **values)


def _choices() -> _Choices:
    return _Choices.model_validate(request.args.to_dict())


def _part(charts: dict[str, Chart] | None = None, **slots: str) -> _Part:
    return {"slots": slots, "charts": {name: chart.to_json() for name, chart in (charts or {}).items()}}


def _download(report: Report) -> Response:
    return send_file(io.BytesIO(report.html.encode()), as_attachment=True, download_name=report.file_name)
