"""The paper's Algorithm 1: supervised training, then episodic training on the frozen extractor."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsm3.errors import UserError
from fsm3.heads import Head, matching
from fsm3.training.adam import Adam
from fsm3.training.checkpoints import Checkpoint
from fsm3.training.episodes import EpisodeSampler

Progress = Callable[[str, int, int], None]
"""Called with the stage ("supervised" or "episodic"), the epochs done and the most there can be."""


class TwoStageNetwork(Protocol):
    @property
    def extractor(self) -> nn.Module: ...

    @property
    def embedding(self) -> nn.Module: ...


@dataclass(frozen=True)
class Stage:
    epochs: int
    learning_rate: float
    size: int
    """Windows in a supervised batch, or episodes in an episodic epoch."""
    patience: int | None = None
    """Stop after this many epochs with no new lowest training loss, and keep that lowest."""


# The paper's Table 2.
SUPERVISED = Stage(epochs=80, learning_rate=1e-3, size=16, patience=15)
EPISODIC = Stage(epochs=100, learning_rate=1e-4, size=100)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make the random numbers inside repeatable, and leave those outside alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@torch.no_grad()
def infer(module: nn.Module, inputs: Tensor) -> Tensor:
    """The module's output for every input, without gradients."""
    module.eval()
    return torch.cat([module(batch) for batch in inputs.split(64)])


@dataclass
class Trainer:
    """Trains modules in place, on the device that they and their inputs share.

    With a folder of `checkpoints`, an interrupted stage resumes to the same weights, and a stage
    that was run before is only loaded.
    """

    supervised: Stage = SUPERVISED
    episodic: Stage = EPISODIC
    seed: int = 0
    checkpoints: Path | None = None
    progress: Progress | None = None
    seconds: float = field(default=0.0, init=False)
    """The processor time that the stages took, whenever they were run."""

    def train(
        self,
        network: TwoStageNetwork,
        inputs: Tensor,
        labels: Tensor,
        sampler: EpisodeSampler,
        head: Head = matching,
    ) -> None:
        """Both stages. `inputs` (windows, ...) feed the extractor; `labels` (windows,) count from 0."""
        self.train_supervised(network.extractor, inputs, labels)
        started = time.process_time()
        # The extractor is frozen from here on, so each window passes through it only once.
        features = infer(network.extractor, inputs)
        self.seconds += time.process_time() - started
        self.train_episodic(network.embedding, features, sampler, head)

    def train_supervised(self, module: nn.Module, inputs: Tensor, labels: Tensor) -> None:
        """Equation 1: train `module` under a Global Classifier, which is then dropped."""
        with seeded(self.seed):
            classifier = nn.Linear(infer(module, inputs[:1]).numel(), int(labels.max()) + 1)
        model = nn.Sequential(module, nn.Flatten(), classifier.to(inputs.device))
        labels = labels.to(inputs.device)

        def losses() -> Iterator[Tensor]:
            for batch in torch.randperm(len(inputs)).to(inputs.device).split(self.supervised.size):
                yield F.cross_entropy(model(inputs.index_select(0, batch)), labels[batch])

        self._fit("supervised", self.supervised, model, losses, [inputs, labels])

    def train_episodic(
        self, module: nn.Module, inputs: Tensor, sampler: EpisodeSampler, head: Head = matching
    ) -> None:
        """Equation 5: train `module` so that `head` names each episode's queries."""

        def losses() -> Iterator[Tensor]:
            episodes = sampler.draw(self.episodic.size)
            answers = episodes.answers.to(inputs.device)
            for windows in torch.cat([part.flatten(1) for part in episodes], dim=1).to(inputs.device):
                embedded = module(inputs.index_select(0, windows))
                support, queries = embedded.split([len(windows) - len(answers), len(answers)])
                yield F.nll_loss(head(queries, support.unflatten(0, (sampler.ways, -1))), answers)

        with seeded(self.seed):
            # A sampler and a head are told from others by what they do.
            probes = [*sampler.draw(8), head(torch.randn(4, 8), torch.randn(2, sampler.shots, 8))]
        self._fit("episodic", self.episodic, module, losses, [inputs, *probes])

    def _fit(
        self,
        name: str,
        stage: Stage,
        module: nn.Module,
        losses: Callable[[], Iterator[Tensor]],
        data: list[Tensor],
    ) -> None:
        """Take one step for each of an epoch's `losses`, epoch after epoch."""
        checkpoint = Checkpoint(self.checkpoints, (stage, self.seed), module, data)
        optimiser = Adam(module.parameters(), stage.learning_rate)
        start = {"epoch": 0, "best_epoch": 0, "best_loss": math.inf, "best": _weights(module), "seconds": 0.0}
        state: dict[str, Any] = checkpoint.load() or start
        if "latest" in state:
            module.load_state_dict(state.pop("latest"))
            for tensor, saved in zip(optimiser.state, state.pop("adam"), strict=True):
                tensor.copy_(saved)
        module.train()
        while not _finished(stage, state):
            started = time.process_time()
            state["epoch"] += 1
            with seeded(hash((self.seed, state["epoch"]))):
                loss = _descend(optimiser, losses())
            if stage.patience is None or loss < state["best_loss"]:
                state.update(best_epoch=state["epoch"], best_loss=loss, best=_weights(module))
            state["seconds"] += time.process_time() - started
            running = {"latest": module.state_dict(), "adam": optimiser.state}
            checkpoint.save(state if _finished(stage, state) else state | running)
            if self.progress:
                self.progress(name, state["epoch"], stage.epochs)
        module.load_state_dict(state["best"])
        module.eval()
        self.seconds += state["seconds"]


def _descend(optimiser: Adam, losses: Iterator[Tensor]) -> float:
    """Step on each loss, and return their mean."""
    seen = []
    for loss in losses:
        optimiser.step(loss)
        seen.append(loss.detach())
    mean = torch.stack(seen).mean().item()
    if not math.isfinite(mean):
        raise UserError("training diverged: check that the recordings' samples are finite and in g")
    return mean


def _finished(stage: Stage, state: dict[str, Any]) -> bool:
    return state["epoch"] >= stage.epochs or state["epoch"] - state["best_epoch"] == stage.patience


def _weights(module: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.clone() for name, tensor in module.state_dict().items()}
