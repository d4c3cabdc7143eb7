"""`fsm3d bank plot`: the bank as a picture."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from fsm3d.cli.options import AssetOption, ChannelOption, ConfigOption, JsonOption, RateOption, UnitOption
from fsm3d.cli.output import print_json
from fsm3d.cli.session import settings_of


def plot(
    recording: Annotated[Path | None, typer.Argument(help="A recording to lay over the bank.")] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The picture: PNG, SVG or PDF.")
    ] = Path("bank.png"),
    rate: RateOption = None,
    unit: UnitOption = None,
    channel: ChannelOption = None,
    asset: AssetOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Draw the bank with t-SNE, to see which faults stand apart and where a recording falls."""
    from fsm3cal.files import open_recording
    from fsm3cal.plots.bank_figure import draw_bank
    from fsm3cal.snapshot import snapshot

    settings = settings_of(config)
    name = settings.pick_asset(asset)
    with (
        open_recording(recording, rate, unit, channel) if recording else nullcontext() as file,
        snapshot(settings.asset_folder(name), settings.model, settings.device) as copy,
    ):
        points = draw_bank(copy, f"{name} and {recording.name}" if recording else name, output, file)
    if as_json:
        print_json({"path": str(output), "points": points})
    else:
        print(f"Drew {sum(points.values())} windows in {output}.")
