from copy import deepcopy
from dataclasses import replace

import pytest
import torch
from torch import nn

from fsm3.errors import UserError
from fsm3.heads import matching, prototype
from fsm3.training.episodes import EpisodeSampler
from fsm3.training.trainer import Stage, Trainer, infer, seeded

SUPERVISED, EPISODIC = Stage(3, 1e-2, 16, patience=3), Stage(3, 1e-2, 10)
LABELS = torch.arange(3).repeat_interleave(20)
SAMPLER = EpisodeSampler(LABELS, ways=3, shots=2, queries=5)
with seeded(0):
    # Three columns tell the class, under louder ones that do not.
    INPUTS = torch.cat([torch.eye(3)[LABELS], torch.randn(60, 5)], dim=1)


class Tiny(nn.Module):
    def __init__(self):
        super().__init__()
        with seeded(0):
            self.extractor = nn.Sequential(nn.Linear(8, 16), nn.Dropout(0.1), nn.ReLU())
            self.embedding = nn.Linear(16, 4)


def trained(head=matching, inputs=INPUTS, device="cpu", **options):
    network = Tiny().to(device)
    Trainer(SUPERVISED, EPISODIC, **options).train(network, inputs.to(device), LABELS, SAMPLER, head)
    return network


def same(first, second):
    return all(map(torch.equal, first.parameters(), second.parameters()))


def accuracy(network):
    embedded = infer(nn.Sequential(network.extractor, network.embedding).cpu(), INPUTS)
    with seeded(1):
        episodes = SAMPLER.draw(50)
    votes = matching(embedded[episodes.queries.flatten(1)], embedded[episodes.support])
    return (votes.argmax(-1) == episodes.answers).float().mean()


@pytest.mark.parametrize(
    "device",
    ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))],
)
def test_training_teaches_what_the_untrained_network_misses(device):
    assert accuracy(Tiny()) < 0.6
    assert accuracy(trained(device=device)) > 0.8


def test_the_episodic_stage_leaves_the_extractor_frozen():
    first_stage, both = Tiny(), trained()
    Trainer(SUPERVISED).train_supervised(first_stage.extractor, INPUTS, LABELS)
    assert same(first_stage.extractor, both.extractor)
    assert not same(first_stage.embedding, both.embedding)


def test_the_seed_alone_decides_the_weights():
    before = torch.get_rng_state()
    assert same(trained(), trained())
    assert not same(trained(), trained(seed=1))
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("stage", ["supervised", "episodic"])
def test_an_interrupted_run_resumes_to_the_same_weights(stage, tmp_path):
    def interrupt(name, done, _):
        if (name, done) == (stage, 2):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(checkpoints=tmp_path, progress=interrupt)
    epochs = []
    assert same(trained(checkpoints=tmp_path, progress=lambda *epoch: epochs.append(epoch)), trained())
    assert epochs[0] == (stage, 3, 3)


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        ({}, set()),
        ({"head": prototype}, {"episodic"}),
        ({"inputs": 2 * INPUTS}, {"supervised", "episodic"}),
        ({"seed": 1}, {"supervised", "episodic"}),
    ],
)
def test_only_the_stages_that_a_change_touches_are_run_again(change, stages, tmp_path):
    trained(checkpoints=tmp_path)
    run = set()
    trained(checkpoints=tmp_path, progress=lambda stage, *_: run.add(stage), **change)
    assert run == stages


@pytest.mark.parametrize("kept", [0, 10, 1000])
def test_a_torn_checkpoint_is_made_again(kept, tmp_path):
    expected = trained(checkpoints=tmp_path)
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:kept])
    assert same(trained(checkpoints=tmp_path), expected)


def test_an_early_stop_keeps_the_weights_of_the_lowest_loss():
    module, after = Tiny().extractor, []
    stage = replace(SUPERVISED, epochs=200, learning_rate=0.5)
    Trainer(stage, progress=lambda *_: after.append(deepcopy(module))).train_supervised(
        module, INPUTS, LABELS
    )
    assert len(after) < stage.epochs
    assert same(module, after[-1 - stage.patience])
    assert not same(module, after[-1])


def test_inputs_that_are_not_finite_stop_the_training():
    with pytest.raises(UserError, match="diverged"):
        trained(inputs=INPUTS / 0)
