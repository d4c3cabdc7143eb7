"""`fsm3d inspect`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from fsm3d.cli.options import ChannelOption, JsonOption, RateOption, UnitOption
from fsm3d.cli.output import print_json, print_table, progress

app = typer.Typer()


@app.command()
def inspect(
    file: Annotated[Path, typer.Argument(help="A recording.")],
    rate: RateOption = None,
    unit: UnitOption = None,
    channel: ChannelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what a recording holds: its channels, rate, length and level."""
    from fsm3cal.files.summary import summarise

    with progress(f"Reading {file.name}") as advance:
        channels = summarise(file, rate, unit, channel, advance)
    if as_json:
        longest = max(channels, key=lambda each: each.samples)
        print_json(
            {"rate_hz": longest.rate_hz, "samples": longest.samples, "channels": list(map(asdict, channels))}
        )
        return
    print_table(
        ["channel", "name", "samples", "rate (Hz)", "seconds", "unit", "mean", "RMS", "RMS (g)"],
        (
            [
                "-" if channel else number,
                each.name,
                each.samples,
                each.rate_hz and f"{each.rate_hz:.7g}",
                each.rate_hz and f"{each.samples / each.rate_hz:.2f}",
                each.unit,
                *(None if value is None else f"{value:.4g}" for value in (each.mean, each.rms, each.rms_g)),
            ]
            for number, each in enumerate(channels)
        ),
    )
    for why in dict.fromkeys(each.why_no_rate for each in channels if each.why_no_rate):
        print(f"{why[0].upper()}{why[1:]}: other commands need --rate HZ.")
    if all(each.rms_g is None for each in channels):
        print("The file is not calibrated in g: other commands need --unit, such as g, 50g or 100mV/g.")
