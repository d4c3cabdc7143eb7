import json
from dataclasses import asdict, fields, replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from fsm3.errors import UserError
from fsm3.model import FORMAT, SHIPPED, load_model, save_model, shipped_with
from fsm3.networks.paper import PaperNetwork
from fsm3.networks.spectral import SpectralNetwork
from fsm3.parameters import Tuning

SAMPLE = Path(__file__).with_name("model-1.safetensors")
"""Written by `save_model` in format 1, from a `SpectralNetwork` whose every weight was set to 0.01."""


def write(path, weights, **about):
    save_file(weights, path, {"fsm3d": json.dumps({"format": 1, "architecture": "spectral", **about})})
    return path


@pytest.mark.parametrize("build", [SpectralNetwork, lambda: PaperNetwork(6600)])
def test_a_saved_model_comes_back_whole(tmp_path, build):
    model = shipped_with(build())
    model = replace(model, parameters=replace(model.parameters, settings=Tuning(alike=7, memory_windows=2)))
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    torch.testing.assert_close(loaded.weights(), model.weights(), rtol=0, atol=0)
    assert loaded.parameters == model.parameters
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_model_of_format_1_still_opens():
    model = load_model(SAMPLE)
    weights = torch.cat([weight.flatten() for weight in model.shape.parameters()])
    assert weights.tolist() == pytest.approx([0.01] * 2064)
    assert model.parameters == load_model(SHIPPED).parameters


def test_fewer_than_twenty_numbers_are_set_by_hand_and_the_shipped_model_has_them():
    assert len(fields(Tuning)) < 20
    assert load_model(SHIPPED).parameters.settings == Tuning()


def with_parameters(path, change):
    model = load_model(SHIPPED)
    parameters = asdict(model.parameters)
    change(parameters)
    return write(path, model.weights(), format=FORMAT, parameters=parameters)


def test_a_newer_format_is_refused_untouched(tmp_path):
    path = write(tmp_path / "model", SpectralNetwork().state_dict(), format=FORMAT + 1)
    before = path.read_bytes()
    with pytest.raises(UserError, match="newer than 2: upgrade"):
        load_model(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda path: None, "is not a file"),
        (lambda path: path.write_bytes(SHIPPED.read_bytes()[:-9]), "damaged"),
        (lambda path: torch.save(SpectralNetwork().state_dict(), path), "damaged"),
        (lambda path: save_file({"other": torch.ones(2)}, path), "no model"),
        (lambda path: write(path, PaperNetwork().state_dict()), "damaged"),
        (lambda path: with_parameters(path, lambda each: each["limits"]["base"].pop("tone")), "damaged"),
        (lambda path: with_parameters(path, lambda each: each["settings"].update(alike="wide")), "damaged"),
        (
            lambda path: with_parameters(path, lambda each: each["weights"].update(least_odds=torch.nan)),
            "damaged",
        ),
        (lambda path: write(path, {}, architecture="paper", samples=10**12), "architecture"),
        (
            lambda path: write(path, {k: v / 0 for k, v in SpectralNetwork().state_dict().items()}),
            "not finite",
        ),
    ],
)
def test_what_is_no_model_is_refused_by_its_cause(tmp_path, make, complaint):
    make(tmp_path / "model")
    with pytest.raises(UserError, match=complaint):
        load_model(tmp_path / "model")


def test_the_shipped_weights_fit_in_two_megabytes():
    assert SHIPPED.stat().st_size <= 2_000_000
