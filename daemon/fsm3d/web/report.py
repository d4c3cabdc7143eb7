"""One HTML file about an alert or an asset, which needs nothing else to be read."""

import math
from importlib.metadata import version
from importlib.resources import files
from typing import Final, NamedTuple

from markupsafe import Markup

from fsm3d import clock
from fsm3d.config.settings import Settings
from fsm3d.operations import Operations
from fsm3d.web.charts import Chart
from fsm3d.web.freshness import is_stale
from fsm3d.web.plots import Plots, shown_channel
from fsm3d.web.rendering import render

_TREND_AROUND_S: Final = 30 * 86400
_ALERTS_LISTED: Final = 100


class Report(NamedTuple):
    file_name: str
    html: str


def alert_report(operations: Operations, settings: Settings, alert_id: str) -> Report:
    detail = operations.alerts.detail(alert_id)
    alert, plots = detail.alert, Plots(operations, settings)
    charts = plots.captured(alert)
    if alert.asset in settings.assets:
        has_trend = shown_channel(alert) < len(operations.alerts.trend_channels(alert.asset))
        channel = shown_channel(alert) if has_trend else None
        until = alert.cleared_at.timestamp() + _TREND_AROUND_S if alert.cleared_at else math.inf
        charts |= plots.trends(alert.asset, alert.raised_at.timestamp() - _TREND_AROUND_S, until, channel)
    title = f"{alert.node} / {alert.asset}: alert {alert.id}"
    html = _render("alert_report.html", title, charts, detail=detail, channel=plots.channel_name(alert))
    return Report(f"{alert.asset}-alert-{alert.id}.html", html)


def asset_report(operations: Operations, settings: Settings, name: str | None) -> Report:
    asset, plots = operations.live.asset_status(name), Plots(operations, settings)
    alerts = operations.alerts.listing(asset.name, False, _ALERTS_LISTED)
    channel = next((alert.evidence.channel for alert in alerts if alert.evidence and not alert.cleared_at), 0)
    charts = plots.trends(asset.name, since=0) | ({} if is_stale(asset) else plots.live(asset, channel))
    values = {
        "asset": asset,
        "alerts": alerts,
        "given_names": operations.alerts.given_names(asset.name),
        "channel": channel,
        "channel_name": settings.assets[asset.name].machine.channel_name,
        "trend_channels": operations.alerts.trend_channels(asset.name),
        "bank": operations.bank.listing(asset.name),
    }
    html = _render("asset_report.html", f"{settings.node} / {asset.name}", charts, **values)
    return Report(f"{asset.name}-{clock.now():%Y%m%d-%H%M%S}.html", html)


def _render(template: str, title: str, charts: dict[str, Chart], **values: object) -> str:
    data = {name: chart.to_json() for name, chart in charts.items()}
    made = {"made_at": clock.now(), "version": version("fsm3d")}
    return render(template, title=title, charts=data, inline=_inline, **made, **values)


def _inline(name: str) -> Markup:
    """One of the page's own files, which hold nothing of the user's."""
    return Markup(files("fsm3d.web").joinpath(f"static/{name}").read_text(encoding="utf-8"))
