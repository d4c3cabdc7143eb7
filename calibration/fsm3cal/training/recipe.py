"""How a model is trained on labelled recordings. The shipped weights come from this too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Final

import torch

from fsm3.errors import UserError
from fsm3.heads import Head, matching
from fsm3.model import ShapeNetwork
from fsm3.networks.paper import PaperNetwork
from fsm3.training import trainer as training
from fsm3.training import transfer
from fsm3.training.episodes import EpisodeSampler
from fsm3.training.trainer import Stage, Trainer
from fsm3cal.training.corpus import Corpus, Reader
from fsm3cal.training.manifest import Entry

SUPERVISED: Final = Stage(epochs=3, learning_rate=1e-3, size=64)
EPISODIC: Final = Stage(epochs=70, learning_rate=2e-3, size=100)
SETTLING: Final = 0.3
"""The episodic stage ends with this share as many epochs again, at a tenth of the learning rate."""


@dataclass(frozen=True)
class TrainingPlan:
    fine_tune: bool = False
    """Keep the extractor, and train only the embedding."""
    epochs: int | None = None
    """Of the episodic stage, and the most of the supervised one."""
    hold_out: bool = False
    seed: int = 0
    device: str = "cpu"
    checkpoints: Path | None = None
    progress: Callable[[int, int], None] = lambda done, total: None
    """Called with the epochs done and the most there can be."""


def train(
    network: ShapeNetwork, rigs: Sequence[Sequence[Entry]], read: Reader, plan: TrainingPlan
) -> dict[str, int]:
    """Train in place by the paper's two stages. Return how much was trained on."""
    corpus = Corpus()
    for entries in rigs:
        corpus.add_rig(entries, read, network, plan.hold_out)
    if len(corpus.classes) < 2:
        raise UserError("training needs recordings of at least two labels")
    inputs, labels = torch.cat(corpus.inputs).to(plan.device), torch.tensor(corpus.labels)
    sampler, head = _episodes(corpus, labels, network)
    supervised, *episodic = stages = _stages(network, plan)
    total = sum(stage.epochs for stage in stages)

    def trainer(stage: Stage, before: int) -> Trainer:
        return Trainer(
            stage, stage, plan.seed, plan.checkpoints, lambda _, done, __: plan.progress(before + done, total)
        )

    network.to(plan.device)
    if supervised.epochs:
        trainer(supervised, 0).train_supervised(network.extractor, inputs, labels)
    features = training.infer(network.extractor, inputs)
    for stage, before in zip(episodic, accumulate(stage.epochs for stage in stages), strict=False):
        trainer(stage, before).train_episodic(network.embedding, features, sampler, head)
    network.cpu()
    return {"classes": len(corpus.classes), "windows": len(labels)}


def _episodes(corpus: Corpus, labels: torch.Tensor, network: ShapeNetwork) -> tuple[EpisodeSampler, Head]:
    """The monitor's own task where the recordings can pose it, and otherwise the paper's."""
    sampler = transfer.TransferSampler(corpus.sensors)
    if sampler.tasks and not isinstance(network, PaperNetwork):
        return sampler, transfer.departures
    queries = min(5, int(labels.bincount().min()) - 1)
    return EpisodeSampler(labels, min(transfer.WAYS, len(corpus.classes)), 1, max(queries, 1)), matching


def _stages(network: ShapeNetwork, plan: TrainingPlan) -> list[Stage]:
    """The supervised stage, then the episodic ones."""
    paper = isinstance(network, PaperNetwork)
    supervised, episodic = (training.SUPERVISED, training.EPISODIC) if paper else (SUPERVISED, EPISODIC)
    epochs = plan.epochs or episodic.epochs
    stages = [
        replace(supervised, epochs=0 if plan.fine_tune else min(supervised.epochs, epochs)),
        replace(episodic, epochs=epochs),
    ]
    settling = Stage(int(SETTLING * epochs), episodic.learning_rate / 10, episodic.size)
    return stages if paper else [*stages, settling]
