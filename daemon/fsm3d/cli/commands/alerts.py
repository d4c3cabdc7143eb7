from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from fsm3d.cli.durations import parse_duration
from fsm3d.cli.options import AssetOption, ConfigOption, JsonOption
from fsm3d.cli.output import local_time, print_json, print_table
from fsm3d.cli.session import operations, operator, settings_of

if TYPE_CHECKING:
    from fsm3cal.evidence.types import Evidence
    from fsm3d.history.alerts import AlertRecord

alerts = typer.Typer(no_args_is_help=True)
app = typer.Typer()
app.add_typer(alerts, name="alerts", help="List alerts, and answer them.")

IdArgument = Annotated[str, Argument(metavar="ID", help="The alert, as `fsm3d alerts list` shows it.")]
ReasonOption = Annotated[str, Option("--reason", "--note", metavar="TEXT", help="Why, for the record.")]


@alerts.command("list")
def list_(
    only_open: Annotated[bool, Option("--open", help="Leave out cleared alerts.")] = False,
    limit: Annotated[int, Option(min=0, max=1_000_000, help="How many to show; open ones always are.")] = 50,
    asset: AssetOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show the open alerts, then the newest cleared ones."""
    with operations(settings_of(config)) as ops:
        found = ops.alerts.listing(asset, only_open, limit)
    if as_json:
        print_json([each.model_dump(mode="json") for each in found])
    elif found:
        print_table(["id", "asset", "raised", "kind", "severity", "standing", "what"], map(_row, found))
    else:
        print("No alerts.")


@alerts.command()
def show(alert_id: IdArgument, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show one alert's events and evidence."""
    with operations(settings_of(config)) as ops:
        detail = ops.alerts.detail(alert_id)
    if as_json:
        print(detail.model_dump_json())
        return
    from fsm3d.web.wording import event_detail

    for event in detail.events:
        more = event_detail(event) if event.event in ("shelved", "cleared") else None
        print(local_time(event.time.timestamp()), "; ".join(filter(None, [event.describe(), more])))
    for lesson in detail.lessons:
        print(lesson)
    if detail.alert.evidence:
        _show_evidence(detail.alert.evidence)


@alerts.command()
def ack(
    alert_id: IdArgument, reason: ReasonOption = "", as_json: JsonOption = False, config: ConfigOption = None
) -> None:
    """Say that someone has seen an alert. It stays open."""
    with operations(settings_of(config), write=True) as ops:
        _tell(ops.alerts.acknowledge(alert_id, operator(), reason), as_json)


@alerts.command()
def shelve(
    alert_id: IdArgument,
    duration: Annotated[str, Option("--for", metavar="TIME", help="Such as 90m, 8h or 7d.")] = "8h",
    reason: ReasonOption = "",
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Put an alert aside for a limited time, or until it gets worse."""
    with operations(settings_of(config), write=True) as ops:
        _tell(ops.alerts.shelve(alert_id, parse_duration(duration), operator(), reason), as_json)


@alerts.command()
def clear(
    alert_id: IdArgument, reason: ReasonOption = "", as_json: JsonOption = False, config: ConfigOption = None
) -> None:
    """Close an alert. If the fault is still there, a new one is raised."""
    with operations(settings_of(config), write=True) as ops:
        _tell(ops.alerts.clear(alert_id, operator(), reason), as_json)


def _tell(alert: AlertRecord, as_json: bool) -> None:
    print(alert.model_dump_json() if as_json else f"Alert {alert.id} ({alert.headline}): {_standing(alert)}.")


def _standing(alert: AlertRecord) -> str:
    if alert.cleared_at:
        return f"cleared {local_time(alert.cleared_at.timestamp())}"
    if alert.shelved_until:
        return f"shelved until {local_time(alert.shelved_until.timestamp())}"
    return "acknowledged" if alert.acknowledged else "open"


def _row(alert: AlertRecord) -> list[object]:
    raised = local_time(alert.raised_at.timestamp())
    return [alert.id, alert.asset, raised, alert.kind, alert.severity, _standing(alert), alert.headline]


def _show_evidence(evidence: Evidence) -> None:
    healthy = dict(evidence.healthy or {})
    rows: list[list[object]] = [
        [name, now, healthy.get(name)] for name, now in evidence.levels if now is not None
    ]
    rows += [
        [f"{band.low_hz:g}-{band.high_hz:g} Hz, g", band.rms_g, band.healthy_g] for band in evidence.bands
    ]
    print()
    print_table([f"channel {evidence.channel}", "at the alert", "healthy"], rows)
