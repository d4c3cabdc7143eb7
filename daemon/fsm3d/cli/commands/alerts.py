from __future__ import annotations

from pathlib import Path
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
        detail, stretches = ops.alerts.detail(alert_id), ops.alerts.stretches(alert_id)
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
    for number, each in enumerate(stretches, start=1):
        start = f" from {local_time(each.time)}" if each.time else ""
        print(f"Kept signal, stretch {number}: {each.seconds:.0f} s{start}.")


@alerts.command()
def export(
    alert_id: IdArgument,
    file: Annotated[Path, Argument(help="The file to create: .wav, or .uff for Universal File Format 58.")],
    stretch: Annotated[
        int | None, Option(metavar="N", help="As `alerts show` numbers them. By default the latest.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Save the signal that was kept for an alert, in g and at its full rate."""
    from fsm3d.operations.export import export_signal

    with operations(settings_of(config)) as ops:
        kept, count = ops.alerts.kept_signal(alert_id, stretch), len(ops.alerts.stretches(alert_id))
    export_signal(kept, file)
    signal, number = kept.signal, stretch or count
    if as_json:
        shape = {"seconds": signal.seconds, "rate_hz": signal.rate_hz, "channels": signal.channels}
        print_json({"file": str(file), "stretch": number, "stretches": count, **shape})
        return
    others = f" It is stretch {number} of {count}: --stretch picks another." if count > 1 else ""
    print(f"Saved {signal.seconds:.1f} s of {kept.asset} at {signal.rate_hz:g} Hz in {file}.{others}")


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
    what = (alert.evidence and alert.evidence.summary) or alert.headline
    return [alert.id, alert.asset, raised, alert.kind, alert.severity, _standing(alert), what]


def _show_evidence(evidence: Evidence) -> None:
    print()
    if evidence.summary:
        print(f"{evidence.summary}.")
    if evidence.cause:
        print(f"Likely cause: {evidence.cause.name}. {evidence.cause.finding}\n{evidence.cause.next_step}")
    healthy, then = dict(evidence.healthy or {}), dict(evidence.when_raised or evidence.levels)
    rows: list[list[object]] = [
        [name, healthy.get(name), then[name], now] for name, now in evidence.levels if now is not None
    ]
    rows += [
        [f"{band.low_hz:g}-{band.high_hz:g} Hz, g", band.healthy_g, None, band.rms_g]
        for band in evidence.bands
    ]
    print_table([f"channel {evidence.channel}", "healthy", "when raised", "latest"], rows)
