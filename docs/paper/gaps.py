"""Measures the figures of docs/paper.md that `fsm3d reproduce` does not give.

python docs/paper/gaps.py DATA CACHE
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import mean

import torch
from torch import Tensor

from fsm3.networks.spectral import spectral_inputs
from fsm3.reproduce.experiment import BUDGETS, Experiment
from fsm3.reproduce.methods import METHODS, Method
from fsm3.reproduce.scenarios import TABLES, Cell, Scenario
from fsm3.training.trainer import EPISODIC
from fsm3cal.training.paper_data import PaperData

FSM3_MN = METHODS["fsm3-mn"]
SCALES: dict[str, Callable[[Tensor], Tensor]] = {
    "g": lambda windows: windows,
    "volts": lambda windows: 0.01 * windows,
    "standardised": lambda windows: windows / windows.std(dim=1, keepdim=True),
}


def fed(method: Method, prepare: Callable[[Tensor], Tensor]) -> Method:
    return replace(method, build=lambda rig: method.build(rig)._replace(prepare=prepare))


def with_healthy_shared(cell: Cell) -> Cell:
    name, *domains = cell.scenario
    source, target = (tuple(category._replace(take=None) for category in domain) for domain in domains)
    return Cell(Scenario(name, source, target), cell.shots)


def main(data: Path, cache: Path) -> None:
    torch.set_num_threads(1)
    experiment = Experiment(PaperData(data), BUDGETS["quick"], checkpoints=cache)
    for fault in ("Ball", "Outer Race"):
        cells = [cell for cell in TABLES[5] + TABLES[6] if fault in cell.scenario.name and cell.shots == 1]
        for scale, prepare in SCALES.items():
            scores = (experiment.score(fed(FSM3_MN, prepare), cell).accuracy for cell in cells)
            print(f"{fault}, {scale}, by load:", *(f"{score:.1f}" for score in scores), flush=True)
    for name, row in (("split by take", TABLES[10]), ("shared", list(map(with_healthy_shared, TABLES[10])))):
        seeds = (replace(experiment, seed=seed) for seed in range(3))
        means = (mean(each.score(FSM3_MN, cell).accuracy for cell in row) for each in seeds)
        print(f"Table 10, healthy {name}, by seed:", *(f"{score:.1f}" for score in means), flush=True)
    first_stage = replace(experiment, budget=replace(experiment.budget, episodic=replace(EPISODIC, epochs=0)))
    scores = (first_stage.score(FSM3_MN, cell).accuracy for cell in TABLES[10])
    print(f"Table 10, no episodic stage: {mean(scores):.1f}")
    one_taper = fed(METHODS["default"], spectral_inputs)
    scores = (experiment.score(one_taper, cell).accuracy for cell in TABLES[9])
    print(f"Table 9, default with one taper: {mean(scores):.1f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
