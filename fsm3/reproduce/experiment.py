"""One method in one cell: train on the source domain alone, then score on the target's episodes."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from fsm3.reproduce.finetuning import finetune
from fsm3.reproduce.methods import Method, Network
from fsm3.reproduce.samples import Loader, Samples, cut_domain
from fsm3.reproduce.scenarios import Cell, Domain
from fsm3.training.checkpoints import Checkpoint
from fsm3.training.episodes import Episodes
from fsm3.training.trainer import EPISODIC, SUPERVISED, Progress, Stage, Trainer, infer, seeded


@dataclass(frozen=True)
class Budget:
    supervised: Stage = SUPERVISED
    episodic: Stage = EPISODIC
    tasks: int = 600
    finetuned_tasks: int = 600
    """Finetune Whole trains a network for each task."""
    windows_per_class: int = 500

    def without_early_stop(self) -> "Budget":
        return replace(self, supervised=replace(self.supervised, patience=self.supervised.epochs))


BUDGETS = {
    "quick": Budget(replace(SUPERVISED, epochs=15), replace(EPISODIC, epochs=5), finetuned_tasks=30),
    "paper": Budget(),
}


class Score(NamedTuple):
    accuracy: float
    """The mean over tasks, in percent."""
    ci95: float
    """Half the 95% interval of that mean. It covers the draw of tasks, not the seed of training."""
    train_s: float
    eval_s: float


@dataclass(frozen=True)
class Experiment:
    load: Loader
    budget: Budget
    seed: int = 0
    checkpoints: Path | None = None

    def samples(self, domain: Domain) -> Samples:
        return cut_domain(domain, self.load, self.budget.windows_per_class)

    def train(self, method: Method, cell: Cell, progress: Progress | None = None) -> tuple[Network, float]:
        """The trained network and the seconds it took. Of the target, only its number of classes is used."""
        with seeded(self.seed):
            network = method.build(cell.scenario.rig)
        source = self.samples(cell.scenario.source)
        sampler = source.sampler(len(cell.scenario.target), cell.shots)
        trainer = Trainer(self.budget.supervised, self.budget.episodic, self.seed, self.checkpoints, progress)
        method.train(trainer, network, network.prepare(source.windows), source.labels, sampler)
        return network, trainer.seconds

    def score(self, method: Method, cell: Cell, progress: Progress | None = None) -> Score:
        network, train_s = self.train(method, cell, progress)
        target = self.samples(cell.scenario.target)
        tasks = self.budget.tasks if method.head else self.budget.finetuned_tasks
        with seeded(self.seed):
            episodes = target.sampler(len(cell.scenario.target), cell.shots).draw(tasks)
            inputs = network.prepare(target.windows)
            checkpoint = Checkpoint(self.checkpoints, method.title, network.backbone, [inputs, *episodes])
            result = checkpoint.load()
            if result is None:
                started = time.process_time()
                hits = _accuracies(method, network, inputs, episodes, progress)
                result = {"percent": 100 * hits, "seconds": time.process_time() - started}
                checkpoint.save(result)
        percent = result["percent"]
        ci95 = 1.96 * percent.std().item() / tasks**0.5
        return Score(percent.mean().item(), ci95, train_s, result["seconds"])


def _accuracies(
    method: Method, network: Network, inputs: Tensor, episodes: Episodes, progress: Progress | None
) -> Tensor:
    """The share of each episode's queries that is named rightly: (episodes,)."""
    points = infer(network.backbone, inputs) if method.head else inputs
    batches = torch.arange(len(episodes.support)).split(50 if method.head else 1)
    hits = []
    for done, batch in enumerate(batches, start=1):
        queries, support = points[episodes.queries[batch].flatten(1)], points[episodes.support[batch]]
        votes = method.head(queries, support) if method.head else finetune(network.backbone, queries, support)
        hits.append(votes.argmax(-1) == episodes.answers)
        if progress:
            progress("evaluation", done, len(batches))
    return torch.cat(hits).double().mean(1)
