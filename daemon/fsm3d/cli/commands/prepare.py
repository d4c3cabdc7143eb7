from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from fsm3.errors import UserError
from fsm3d.cli.options import JsonOption
from fsm3d.cli.output import print_json, print_table, progress

app = typer.Typer()


@app.command()
def prepare(
    originals: Annotated[Path, typer.Argument(help="The folder where you unpacked the downloads.")],
    data: Annotated[Path, typer.Argument(help="Where to make a folder for each rig.")],
    as_json: JsonOption = False,
) -> None:
    """Turn public recordings, as downloaded, into FLAC files with a manifest."""
    from fsm3cal.training.originals import find_originals, write_rig

    rigs = find_originals(originals)
    if taken := [data / rig for rig in rigs if (data / rig).exists()]:
        raise UserError(f"{taken[0]} exists already: remove it, or choose another folder")
    total, done = sum(map(len, rigs.values())), count(1)
    with progress("Converting") as move:
        for rig, files in rigs.items():
            write_rig(files, data / rig, lambda: move(next(done), total))
    made = [{"folder": str(data / rig), "originals": len(files)} for rig, files in rigs.items()]
    if as_json:
        print_json(made)
    else:
        print_table(list(made[0]), (list(each.values()) for each in made))
