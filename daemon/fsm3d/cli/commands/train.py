"""`fsm3d train`: train or fine-tune a model on labelled recordings."""

from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fsm3.errors import UserError
from fsm3d.cli.options import ChannelOption, JsonOption, RateOption, UnitOption
from fsm3d.cli.output import print_json, progress

if TYPE_CHECKING:
    from fsm3.model import ShapeNetwork

app = typer.Typer()


class Architecture(str, Enum):
    spectral = "spectral"
    paper = "paper"


@app.command()
def train(
    data: Annotated[
        list[Path],
        typer.Argument(help="For each machine: a manifest, or a folder with a folder for each label."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The model to write.")
    ] = Path("model.safetensors"),
    architecture: Annotated[
        Architecture | None, typer.Option(help="Of a new model.", show_default="spectral")
    ] = None,
    fine_tune: Annotated[
        bool, typer.Option("--fine-tune", help="Start from the shipped model, and train only its embedding.")
    ] = False,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="Fine-tune this model instead.")] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="Episodic epochs, and the most supervised.")
    ] = None,
    hold_out: Annotated[
        bool, typer.Option("--hold-out", help="Train only on first takes, or on first halves.")
    ] = False,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same weights.")
    ] = 0,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    rate: RateOption = None,
    unit: UnitOption = None,
    channel: ChannelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a model on labelled recordings. If interrupted, the same command resumes."""
    import shutil

    from fsm3.engine import choose_device
    from fsm3.model import SHIPPED, architecture_of, load_model, save_model
    from fsm3cal.training import recipe
    from fsm3cal.training.manifest import read_manifest

    if output.is_dir() or not output.parent.is_dir():
        raise UserError(f"cannot write {output}: name a file in a folder that exists")
    start = model or (SHIPPED if fine_tune else None)
    network = _network(start, architecture, seed)
    rigs = [read_manifest(source) for source in data]
    checkpoints = output.with_name(output.name + ".checkpoints")
    with progress("training") as advance:
        plan = recipe.TrainingPlan(
            bool(start), epochs, hold_out, seed, choose_device(device), checkpoints, advance
        )
        trained = recipe.train(network, rigs, lambda entry: entry.read(rate, unit, channel), plan)
    save_model(replace(load_model(start or SHIPPED), shape=network), output)
    shutil.rmtree(checkpoints)
    if as_json:
        print_json({"model": str(output), "architecture": architecture_of(network), **trained})
    else:
        print(f"Wrote {output}, trained on {trained['windows']} windows of {trained['classes']} classes.")
        print("Check it with `fsm3d evaluate --model`, then select it with the `model` setting.")


def _network(start: Path | None, architecture: Architecture | None, seed: int) -> "ShapeNetwork":
    from fsm3.model import architecture_of, load_model
    from fsm3.networks.paper import PaperNetwork
    from fsm3.networks.spectral import SpectralNetwork
    from fsm3.training.trainer import seeded

    if start is None:
        with seeded(seed):
            return PaperNetwork() if architecture == Architecture.paper else SpectralNetwork()
    network = load_model(start).shape
    if architecture not in (None, architecture_of(network)):
        raise UserError(f"{start} is a {architecture_of(network)} model: leave out --architecture")
    return network
