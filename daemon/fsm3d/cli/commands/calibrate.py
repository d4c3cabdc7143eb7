from __future__ import annotations

import sys
from contextlib import closing
from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from fsm3.errors import UserError
from fsm3d.cli.options import AssetOption, ConfigOption, JsonOption
from fsm3d.cli.output import print_json
from fsm3d.cli.session import operations, settings_of

if TYPE_CHECKING:
    from fsm3d.config.settings import Settings
    from fsm3d.pipeline.windows import Window

app = typer.Typer()

WINDOWS = 3


@app.command()
def calibrate(
    shaker: Annotated[
        str | None,
        typer.Option(metavar="LEVEL", help="A reference shaker's RMS level, such as 1g or 10m/s2."),
    ] = None,
    gravity: Annotated[bool, typer.Option("--gravity", help="Turn a MEMS sensor over, when asked.")] = False,
    channel: Annotated[
        int | None, typer.Option(help="The source's channel, if not the one that responds.")
    ] = None,
    asset: AssetOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Measure a sensor's sensitivity, and print the `unit` to set. Nothing is changed."""
    from fsm3cal.signal.units import Scale
    from fsm3d.commissioning.sensitivity import corrected_unit, from_gravity, from_shaker

    if gravity == (shaker is not None):
        raise UserError("pass either --shaker with its RMS level, such as --shaker 1g, or --gravity")
    settings = settings_of(config)
    name = settings.pick_asset(asset)
    if shaker is not None:
        if (level := Scale.parse(shaker)).per != "sample":
            raise UserError(f"--shaker {shaker} is not a level: write it like 1g or 10m/s2")
        reading = from_shaker(_listen(settings, name), level.g, channel)
    else:
        up, down = (
            _listen(settings, name, f"Rest the sensor with its axis straight {way}") for way in ("up", "down")
        )
        reading = from_gravity(up, down, channel)

    source = settings.assets[name].source
    unit = corrected_unit(settings.sources[source], reading)
    if as_json:
        print_json({**asdict(reading), "unit": unit})
        return
    tone = f" at {reading.tone_hz:.0f} Hz" if reading.tone_hz else ""
    measured = f"{reading.measured_g:.4g} g ({reading.measured_g / reading.true_g - 1:+.1%})"
    print(f"For {reading.true_g:.4g} g{tone}, channel {reading.channel} reads {measured}.")
    if unit is None:
        print("This source carries its own calibration, so there is nothing to set.")
    else:
        print(f'In [sources.{source}], set this channel\'s unit:\n\n    unit = "{unit}"\n')
        print(
            "With several channels, give a list. If signal is already enrolled, then run `fsm3d rebaseline`."
        )


def _listen(settings: Settings, name: str, request: str | None = None) -> list[Window]:
    from fsm3d.commissioning.listening import live_windows

    if request:
        print(f"{request}, then press Enter.", file=sys.stderr)
        if not sys.stdin.readline():
            raise UserError("--gravity waits for Enter in each position: run it in a terminal")
    with operations(settings) as ops, closing(live_windows(ops, name)) as windows:
        # The first second may hold the knock of a hand, or what a buffer kept from before.
        return list(islice(windows, 1, WINDOWS + 1))
