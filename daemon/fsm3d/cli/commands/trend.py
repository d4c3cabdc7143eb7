import csv
import math
import sys
import time
from datetime import datetime, timezone
from typing import Annotated

import typer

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
        int | None, typer.Option(metavar="N", help="One channel, from 0. By default, the highest of all.")
    ] = None,
    asset: AssetOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Print an asset's levels over time, as CSV."""
    from fsm3d.history.trends import TrendPoint

    since = time.time() - parse_duration(last) if last else -math.inf
    with operations(settings_of(config)) as ops:
        points = ops.alerts.trend(asset, since, math.inf, sys.maxsize, channel)
    rows = [
        dict(point) | {"time": datetime.fromtimestamp(point.time, timezone.utc).isoformat(timespec="seconds")}
        for point in points
    ]
    if as_json:
        print_json(rows)
        return
    writer = csv.writer(sys.stdout)
    writer.writerow(TrendPoint.model_fields)
    writer.writerows(
        [f"{cell:.5g}" if isinstance(cell, float) else cell for cell in row.values()] for row in rows
    )
