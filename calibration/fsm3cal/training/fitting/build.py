"""Makes a whole model from a folder of rigs: python -m fsm3cal.training.fitting.build DATA MODEL"""

import copy
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from zlib import crc32

import numpy as np
import torch

from fsm3.engine import Engine
from fsm3.model import Model, save_model
from fsm3.networks.lines import LineNetwork
from fsm3.networks.spectral import SpectralNetwork
from fsm3.parameters import UNFITTED, Parameters
from fsm3.training.lines import EPISODES, train_lines
from fsm3.training.trainer import seeded
from fsm3cal.signal.quality import LOW_RATE_HZ
from fsm3cal.training import recipe
from fsm3cal.training.fitting import limits, weights
from fsm3cal.training.fitting.features import RigFeatures
from fsm3cal.training.fitting.simulation import simulate_machine
from fsm3cal.training.manifest import Entry, read_manifest
from fsm3cal.training.rigs import family_of, find_rigs

SIMULATED_MACHINES = 12
"""On each rig's healthy signal."""
SHAPE_EPOCHS = 30


class Builder:
    """Works out once what the models that leave out different families have in common."""

    def __init__(self, data: Path, log: Callable[[str], None] = print) -> None:
        self._data, self._log = data, log
        with seeded(0):
            self._untrained = Model(SpectralNetwork().eval(), LineNetwork().eval(), UNFITTED)
        engine = Engine(self._untrained, "cpu")
        # On the slower rigs, two healthy takes differ as much as a fault does.
        rigs = {name: rig for name, rig in find_rigs(data).items() if rig.rate_hz >= LOW_RATE_HZ}
        self.families = sorted(set(map(family_of, rigs)))
        self._features = {name: RigFeatures(engine, rig) for name, rig in rigs.items()}
        self._limits = {name: limits.sample_rig(engine, rig) for name, rig in self._features.items()}
        self._simulated = {
            name: [
                simulate_machine(engine, rig, np.random.default_rng([crc32(name.encode()), number]))
                for number in range(SIMULATED_MACHINES)
            ]
            for name, rig in rigs.items()
        }

    def numbers(self, without: str | None = None, episodes: int = EPISODES) -> Model:
        """All but the shape network, which stays untrained.

        The classifier is fitted before that learns the rigs' faults, since it will know no user's.
        """
        names = self._names(without)
        self._log(f"Fitting on {', '.join(names)}")
        lines = train_lines([each for name in names for each in self._simulated[name]], episodes)
        model = replace(self._untrained, lines=lines)
        engine = Engine(model, "cpu")
        naming = [each for name in names for each in weights.sample_rig(engine, self._features[name])]
        fitted = limits.fit_limits([self._limits[name] for name in names]), weights.fit_weights(naming)
        return replace(model, parameters=Parameters(*fitted))

    def with_shape(self, model: Model, without: str | None = None) -> Model:
        shape = copy.deepcopy(model.shape)
        rigs = [read_manifest(self._data / name) for name in self._names(without)]
        recipe.train(shape, rigs, Entry.read, recipe.TrainingPlan(epochs=SHAPE_EPOCHS, hold_out=True))
        return replace(model, shape=shape)

    def _names(self, without: str | None) -> list[str]:
        return [name for name in self._features if family_of(name) != without]


if __name__ == "__main__":
    torch.set_num_threads(1)
    builder = Builder(Path(sys.argv[1]))
    save_model(builder.with_shape(builder.numbers()), Path(sys.argv[2]))
