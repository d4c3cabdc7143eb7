"""The model file: plain weights and a description, in safetensors. Opening one runs no code."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Final, NoReturn, TypeAlias

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from fsm3.errors import UserError
from fsm3.networks.lines import LineNetwork
from fsm3.networks.paper import PaperNetwork
from fsm3.networks.spectral import SpectralNetwork
from fsm3.parameters import Parameters

ShapeNetwork: TypeAlias = SpectralNetwork | PaperNetwork

FORMAT: Final = 2
SHIPPED: Final = Path(__file__).parent / "weights" / "default.safetensors"
MAX_BYTES: Final = 64 * 2**20
PAPER_FRAMES: Final = range(320, 200_001)
_KEY: Final = "fsm3d"


@dataclass(frozen=True)
class Model:
    shape: ShapeNetwork
    lines: LineNetwork
    parameters: Parameters

    def weights(self) -> dict[str, Tensor]:
        return nn.ModuleDict({"shape": self.shape, "lines": self.lines}).state_dict()


def architecture_of(network: ShapeNetwork) -> str:
    return "paper" if isinstance(network, PaperNetwork) else "spectral"


def shipped_with(shape: ShapeNetwork) -> Model:
    """The shipped model, with another shape network."""
    return replace(load_model(SHIPPED), shape=shape)


def save_model(model: Model, path: Path) -> None:
    """Write whole or not at all, since a daemon may be set to load this very file."""
    about = {
        "format": FORMAT,
        "architecture": architecture_of(model.shape),
        "parameters": asdict(model.parameters),
    } | ({"samples": model.shape.samples} if isinstance(model.shape, PaperNetwork) else {})
    weights = {name: tensor.detach().cpu().contiguous() for name, tensor in model.weights().items()}
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(save(weights, {_KEY: json.dumps(about, allow_nan=False)}))
    partial.replace(path)


def load_model(path: Path) -> Model:
    if not path.is_file():
        raise UserError(f"the model {path} is not a file: correct the path, or name none for the shipped one")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"the model {path} is over {MAX_BYTES >> 20} MB: name one that `fsm3d train` wrote")
    try:
        # Initial weights are drawn, only to be overwritten.
        with safe_open(path, "pt") as file, torch.random.fork_rng(devices=[]):
            about = json.loads((file.metadata() or {})[_KEY], parse_constant=_not_a_number)
            model = _build(about, {name: file.get_tensor(name) for name in file.keys()}, path)  # noqa: SIM118
    except UserError:
        raise
    except (SafetensorError, ValueError, KeyError, TypeError, RuntimeError):
        raise UserError(f"{path} is damaged or is no model: name one that `fsm3d train` wrote") from None
    if not all(weight.isfinite().all() for weight in model.weights().values()):
        raise UserError(f"the model {path} has weights that are not finite: train it again")
    return model


def _build(about: dict[str, Any], weights: dict[str, Tensor], path: Path) -> Model:
    if about["format"] > FORMAT:
        raise UserError(f"the model {path} has format {about['format']}, newer than {FORMAT}: upgrade fsm3d")
    shape = _shape_network(about, path).eval()
    if about["format"] == 1:  # It holds a shape network alone.
        shape.load_state_dict(weights)
        return shipped_with(shape)
    lines = LineNetwork().eval()
    nn.ModuleDict({"shape": shape, "lines": lines}).load_state_dict(weights)
    return Model(shape, lines, Parameters.from_json(about["parameters"]))


def _shape_network(about: dict[str, Any], path: Path) -> ShapeNetwork:
    if about["architecture"] == "spectral":
        return SpectralNetwork()
    if about["architecture"] == "paper" and about["samples"] in PAPER_FRAMES:
        return PaperNetwork(about["samples"])
    raise UserError(f"the model {path} has an architecture that this fsm3d lacks: upgrade it, or train again")


def _not_a_number(text: str) -> NoReturn:
    raise ValueError(text)
