"""Each step of `make weights`, at a size that takes seconds."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from fsm3.engine import Engine
from fsm3.model import SHIPPED, load_model
from fsm3.parameters import UNFITTED, Parameters
from fsm3.training.lines import _episode_loss, train_lines
from fsm3.training.trainer import seeded
from fsm3cal.diagnosis.memory import Memory
from fsm3cal.training.fitting import limits, weights
from fsm3cal.training.fitting.features import RigFeatures
from fsm3cal.training.fitting.simulation import simulate_machine
from fsm3cal.training.manifest import read_manifest
from fsm3cal.training.rigs import load_rig
from fsm3cal.training.trials import trials_of


@pytest.fixture(scope="module")
def rig(data):
    return load_rig(read_manifest(data / "uestc"), lambda entry, _: entry.read())


def engine_with(parameters):
    return Engine(replace(load_model(SHIPPED), parameters=parameters), "cpu")


def test_limits_and_weights_that_are_fitted_from_nothing_judge_their_rig_rightly(rig):
    engine = engine_with(UNFITTED)
    features = RigFeatures(engine, rig)
    fitted = limits.fit_limits([limits.sample_rig(engine, features)])
    engine = engine_with(Parameters(fitted, weights.fit_weights(list(weights.sample_rig(engine, features)))))
    trial = next(trials_of(rig))
    site = features.site(engine, trial, told=True)
    right = [
        (verdict.label or verdict.state) == probe.label
        for probe in trial.probes
        for verdict in site.judge(features.passage(probe, told=True), Memory())
    ]
    assert np.mean(right) > 0.9


def test_the_line_network_learns_what_holds_for_a_machine_that_it_never_saw(rig):
    engine = Engine(device="cpu")
    *seen, unseen = (simulate_machine(engine, rig, np.random.default_rng(seed)) for seed in range(4))

    def loss(episodes):
        network = train_lines(seen, episodes)
        with seeded(1), torch.no_grad():
            return sum(_episode_loss(network, torch.tensor([3.0, -2.0]), unseen) for _ in range(20))

    assert loss(100) < 0.9 * loss(0)
