"""What the browser reads: three pages, the parts that they keep fresh, reports and `/metrics`."""

import io
import math
import time
from collections.abc import Callable
from typing import Annotated, Any

from flask import Flask, Response, request, send_file
from prometheus_client.exposition import choose_encoder
from pydantic import BaseModel, Field

from fsm3d.operations import Operations
from fsm3d.web.charts import Chart
from fsm3d.web.freshness import is_stale
from fsm3d.web.history_charts import bank_map
from fsm3d.web.plots import Plots
from fsm3d.web.prometheus import registry_for
from fsm3d.web.rendering import render, render_part
from fsm3d.web.report import Report, alert_report, asset_report
from fsm3d.web.signal_charts import Span

_Part = dict[str, Any]


class _Choices(BaseModel):
    channel: Annotated[int, Field(ge=0)] = 0
    low_hz: Annotated[float, Field(ge=0)] = 0
    top_hz: Annotated[float, Field(ge=0)] = math.inf
    hours: Annotated[float, Field(gt=0)] = 24

    @property
    def span(self) -> Span:
        return Span(self.low_hz, self.top_hz)


class Pages:
    def __init__(self, operations: Operations) -> None:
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
            "/assets/<name>/trends": self.trends,
            "/assets/<name>/alerts": self.alerts,
            "/assets/<name>/bank": self.bank,
            "/assets/<name>/report": self.asset_report,
            "/alerts/<alert_id>": self.alert,
            "/alerts/<alert_id>/detail": self.detail,
            "/alerts/<alert_id>/signal": self.signal,
            "/alerts/<alert_id>/report": self.alert_report,
        }
        for path, view in views.items():
            app.get(path)(view)

    def overview(self) -> str:
        return render("overview.html", node=self._settings.node)

    def tiles(self) -> _Part:
        return _part(tiles=render_part("tiles", self._operations.live.status()))

    def metrics(self) -> Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return Response(encode(self._metrics), content_type=content_type)

    def asset(self, name: str) -> str:
        return render("asset.html", node=self._settings.node, asset=self._operations.live.asset_status(name))

    def live(self, name: str) -> _Part:
        status, choices = self._operations.live.asset_status(name), _choices()
        charts = self._plots.live(status, choices.channel, choices.span)
        return _part(charts, summary=render_part("asset_summary", status)) | {"stale": is_stale(status)}

    def trends(self, name: str) -> _Part:
        return _part(self._plots.trends(name, time.time() - 3600 * _choices().hours))

    def alerts(self, name: str) -> _Part:
        return _part(history=render_part("history", self._operations.alerts.listing(name)))

    def bank(self, name: str) -> _Part:
        listing = self._operations.bank.listing(name)
        pipeline = self._operations.context.pipeline
        fit = pipeline.monitors[name].fit if pipeline else None
        chart = bank_map(fit.profile) if fit else None
        return _part({"map": chart} if chart else {}, bank=render_part("bank", listing))

    def asset_report(self, name: str) -> Response:
        return _download(asset_report(self._operations, self._settings, name))

    def alert(self, alert_id: str) -> str:
        alert = self._operations.alerts.detail(alert_id).alert
        return render("alert.html", node=self._settings.node, alert=alert)

    def detail(self, alert_id: str) -> _Part:
        detail = self._operations.alerts.detail(alert_id)
        return _part(
            summary=render_part("alert_summary", detail.alert),
            events=render_part("events", detail.events, detail.lessons),
        )

    def signal(self, alert_id: str) -> _Part:
        alert = self._operations.alerts.detail(alert_id).alert
        return _part(self._plots.captured(alert, _choices().span))

    def alert_report(self, alert_id: str) -> Response:
        return _download(alert_report(self._operations, self._settings, alert_id))


def _choices() -> _Choices:
    return _Choices.model_validate(request.args.to_dict())


def _part(charts: dict[str, Chart] | None = None, **slots: str) -> _Part:
    return {"slots": slots, "charts": {name: chart.to_json() for name, chart in (charts or {}).items()}}


def _download(report: Report) -> Response:
    return send_file(io.BytesIO(report.html.encode()), as_attachment=True, download_name=report.file_name)
