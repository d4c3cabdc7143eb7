from __future__ import annotations

from typing import TYPE_CHECKING

import typer

from fsm3d.cli.options import AssetOption, ConfigOption, JsonOption
from fsm3d.cli.output import print_table
from fsm3d.cli.session import operations, settings_of

if TYPE_CHECKING:
    from fsm3d.operations.live import AssetStatus, Status

app = typer.Typer()


@app.command()
def status(asset: AssetOption = None, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show the daemon, the broker, and each asset's state and open alerts."""
    settings = settings_of(config)
    with operations(settings) as ops:
        report = ops.live.status()
    if asset is not None:
        name = settings.pick_asset(asset)
        report = report.model_copy(update={"assets": [each for each in report.assets if each.name == name]})
    print(report.model_dump_json()) if as_json else _show(report)


def _show(report: Status) -> None:
    if engine := report.engine:
        print(f"{report.node}: running model {engine['model']} in {engine['backend']} on {engine['device']}")
    else:
        print(f"{report.node}: the daemon is not running")
    if mqtt := report.mqtt:
        lost = f", {mqtt.lost_events} lost to a full outbox" if mqtt.lost_events else ""
        print(f"broker: {mqtt.problem or 'connected'}; {mqtt.outbox} events waiting{lost}")
        for warning in mqtt.warnings:
            print(f"broker: {warning}")
    if report.orphaned_state:
        print(report.orphaned_state)
    print()
    print_table(
        ["asset", "state", "rpm", "load", "rms (g)", "distance", "regime", "note"], map(_row, report.assets)
    )
    for asset in report.assets:
        for alert in asset.alerts:
            print(f"{asset.name}: {alert.severity} {alert.kind} alert {alert.id}: {alert.headline}")
        if survey := asset.survey:
            under_way = f"{survey.done_s:.0f} of {survey.seconds:.0f} s"
            print(f"{asset.name}: long healthy enrolment: {survey.outcome or under_way}")


def _row(asset: AssetStatus) -> list[object]:
    fresh = asset.state != "no_data"
    distance = asset.verdict.distance if fresh and asset.verdict else None
    notes = [
        asset.label or asset.reason,
        "run `fsm3d enroll --healthy`" if asset.state == "untrained" else None,
        "simulated signal" if asset.simulated else None,
    ]
    return [
        asset.name,
        asset.state,
        f"{asset.speed_rpm:,.0f}" if fresh and asset.speed_rpm else None,
        f"{asset.load:g}" if fresh and asset.load is not None else None,
        asset.levels.rms_g if fresh and asset.levels else None,
        None if distance is None else f"{distance:.2f}",
        asset.regime if fresh else None,
        "; ".join(filter(None, notes)) or None,
    ]
