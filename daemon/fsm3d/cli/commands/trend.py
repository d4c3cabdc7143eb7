import csv
import math
import sys
import time
from datetime import datetime, timezone
from typing import Annotated, Any

import typer

from fsm3.errors import UserError
from fsm3d.cli.durations import parse_duration
from fsm3d.cli.options import AssetOption, ConfigOption, JsonOption
from fsm3d.cli.output import print_json
from fsm3d.cli.session import operations, settings_of

app = typer.Typer()


@app.command()
def trend(
    last: Annotated[
        str | None, typer.Option(metavar="TIME", help="Such as 8h or 30d. By default, all.")
    ] = None,
    channel: Annotated[
        str | None,
        typer.Option(metavar="N", help="One channel, from 0 or by its name. By default, the highest of all."),
    ] = None,
    regime: Annotated[str | None, typer.Option(metavar="ID", help="Only the running in this regime.")] = None,
    lines: Annotated[
        bool, typer.Option("--lines", help="Instead, one channel's 1×, 2×, mesh and defect frequencies.")
    ] = False,
    asset: AssetOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Print an asset's levels over time, as CSV."""
    from fsm3d.history.trends import TrendPoint

    period = time.time() - parse_duration(last) if last else -math.inf, math.inf, sys.maxsize
    with operations(settings_of(config)) as ops:
        index = None if channel is None else _index_of(channel, ops.alerts.trend_channels(asset))
        if lines:
            readings = ops.alerts.readings(asset, *period, index or 0, regime)
            rows = [{"time": each.time, "speed_rpm": each.speed_rpm, **each.lines} for each in readings]
        else:
            rows = [dict(point) for point in ops.alerts.trend(asset, *period, index, regime)]
    if as_json:
        print_json([row | {"time": _moment(row["time"])} for row in rows])
        return
    first_columns = ["time", "speed_rpm"] if lines else TrendPoint.model_fields
    columns = dict.fromkeys(key for row in (first_columns, *rows) for key in row)
    writer = csv.DictWriter(sys.stdout, columns)
    writer.writeheader()
    for row in rows:
        cells = {key: f"{value:.5g}" for key, value in row.items() if value is not None}
        writer.writerow(cells | {"time": _moment(row["time"])})


def _index_of(channel: str, names: list[str]) -> int:
    if channel.isdecimal():
        return int(channel)
    if channel not in names:
        raise UserError(f"there is no channel {channel!r}: give its number, or one of {', '.join(names)}")
    return names.index(channel)


def _moment(seconds: Any) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="seconds")
