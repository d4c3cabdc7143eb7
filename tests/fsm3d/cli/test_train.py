import json

import numpy as np
import pytest
import soundfile
import torch

from fsm3.errors import UserError
from fsm3.model import SHIPPED, load_model
from fsm3.networks.paper import PaperNetwork
from fsm3.training import trainer as training
from fsm3cal.training import recipe
from fsm3d import Asset
from support.command import invoke
from support.rotor import RATE_HZ, rotor

LABELS = ("healthy", "imbalance", "misalignment")


@pytest.fixture(autouse=True)
def _short_epochs(monkeypatch):
    monkeypatch.setattr(recipe, "EPISODIC", training.Stage(4, 2e-3, 5))
    monkeypatch.setattr(training, "EPISODIC", training.Stage(1, 1e-4, 5))


@pytest.fixture
def recordings(tmp_path):
    return write(tmp_path / "recordings", LABELS)


def write(folder, labels, seconds=4):
    for seed, label in enumerate(labels):
        (folder / label).mkdir(parents=True)
        soundfile.write(folder / label / "1.wav", rotor(label, seconds, seed=seed), RATE_HZ, "FLOAT")
    return folder


def train(recordings, output, *options):
    result = invoke("train", recordings, "--unit", "g", "--device", "cpu", "-o", output, "--json", *options)
    return json.loads(result.stdout)


def test_a_trained_model_serves_an_asset(recordings, tmp_path):
    assert train(recordings, tmp_path / "model")["classes"] == 3
    asset = Asset(tmp_path / "asset", model=tmp_path / "model")
    for seed, label in enumerate(LABELS[:2]):
        asset.enroll(label, rotor(label, seed=seed), RATE_HZ)
    assert {v.label for v in asset.diagnose(rotor("imbalance", seed=9), RATE_HZ)} == {"imbalance"}


def test_fine_tuning_changes_the_embedding_and_keeps_the_extractor(recordings, tmp_path):
    train(recordings, tmp_path / "model", "--fine-tune")
    before, after = (load_model(each).shape.state_dict() for each in (SHIPPED, tmp_path / "model"))
    assert all(torch.equal(before[name], after[name]) == name.startswith("extractor") for name in before)


def test_the_papers_architecture_trains_on_one_fault(tmp_path):
    train(write(tmp_path / "two", LABELS[:2]), tmp_path / "model", "--architecture", "paper", "--epochs", 1)
    assert isinstance(load_model(tmp_path / "model").shape, PaperNetwork)


def test_an_interrupted_run_resumes_to_the_same_weights(recordings, tmp_path, monkeypatch):
    descend, epochs = training._descend, []

    def counted(*arguments):
        epochs.append(None)
        if len(epochs) == 6:
            raise OSError("power cut")
        return descend(*arguments)

    train(recordings, tmp_path / "unbroken")
    monkeypatch.setattr(training, "_descend", counted)
    with pytest.raises(OSError, match="power cut"):
        train(recordings, tmp_path / "resumed")
    train(recordings, tmp_path / "resumed")
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "unbroken").read_bytes()
    assert len(epochs) == 3 + 4 + 1 + 1  # Only the epoch that was cut short ran twice.
    assert not list(tmp_path.glob("*.checkpoints"))


def test_what_is_held_out_has_no_say_in_the_weights(recordings, tmp_path):
    train(recordings, tmp_path / "first", "--hold-out")
    signal = rotor("imbalance", seed=1)
    signal[len(signal) // 2 :] *= 9
    soundfile.write(recordings / "imbalance" / "1.wav", signal, RATE_HZ, "FLOAT")
    train(recordings, tmp_path / "second", "--hold-out")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@pytest.mark.parametrize(
    ("labels", "seconds", "output", "complaint"),
    [
        (LABELS[:1], 4, "model", "at least two labels"),
        (LABELS, 0.5, "model", "less than one second"),
        (LABELS, 4, "absent/model", "a folder that exists"),
    ],
)
def test_what_cannot_be_trained_is_refused_by_its_cause(tmp_path, labels, seconds, output, complaint):
    with pytest.raises(UserError, match=complaint):
        train(write(tmp_path / "few", labels, seconds), tmp_path / output)


def test_samples_that_are_not_numbers_are_refused_by_file(recordings, tmp_path):
    soundfile.write(recordings / "healthy" / "2.wav", np.full(2 * RATE_HZ, np.nan), RATE_HZ, "FLOAT")
    with pytest.raises(UserError, match=r"2\.wav"):
        train(recordings, tmp_path / "model")
