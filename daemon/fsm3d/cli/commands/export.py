from pathlib import Path
from typing import Annotated

import typer

from fsm3.errors import UserError
from fsm3d.cli.options import JsonOption
from fsm3d.cli.output import print_json

app = typer.Typer()


@app.command()
def export(
    archive: Annotated[Path, typer.Argument(help="The file to write, such as fsm3.pt.")],
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Weights made by `fsm3d train`, instead of the shipped ones."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write the network as a TorchScript archive, which loads with torch alone."""
    if archive.exists():
        raise UserError(f"{archive} exists already: remove it, or choose another name")
    if not archive.parent.is_dir():
        raise UserError(f"the folder {archive.parent} does not exist: make it first")
    from fsm3.engine import Engine
    from fsm3cal.storage.folders import written_whole

    # Compiling fixes the device, and an archive for the CPU loads everywhere.
    engine = Engine(model, "cpu")
    with written_whole(archive, replace=True) as draft:
        engine.export(draft)
    if as_json:
        print_json({"path": str(archive), "model": engine.model_id})
    else:
        print(f"Wrote model {engine.model_id} to {archive}.")
