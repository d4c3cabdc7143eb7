from typing import Annotated

import typer
from typer import Option

from fsm3.errors import UserError
from fsm3d.cli.options import AssetOption, ConfigOption, JsonOption
from fsm3d.cli.session import operations, settings_of

app = typer.Typer()


@app.command()
def rebaseline(
    reason: Annotated[str, Option(metavar="TEXT", help="What changed, such as a new bearing.")] = "",
    undo: Annotated[bool, Option("--undo", help="Go back to the baseline before.")] = False,
    asset: AssetOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Start healthy afresh, after an overhaul or a remounted sensor. Enrolled faults are kept."""
    if undo == bool(reason.strip()):
        raise UserError("pass either --reason TEXT, or --undo")
    with operations(settings_of(config), write=True) as ops:
        ops.bank.undo_rebaseline(asset) if undo else ops.bank.rebaseline(asset, reason)
        listing = ops.bank.listing(asset)
    if as_json:
        print(listing.model_dump_json())
    elif undo:
        print("The baseline before is in use again.")
    else:
        print("A new baseline has begun. The machine is not watched until healthy running is learnt.")
        print("Unless that is under way, run `fsm3d enroll --healthy --for 7d`.")
