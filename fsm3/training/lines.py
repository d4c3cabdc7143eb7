"""Trains the line network to tell whether two faults are of one kind, at whatever speeds."""

from collections.abc import Sequence
from typing import Final, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsm3.features.layout import LINES_PER_OCTAVE
from fsm3.networks.lines import LineNetwork, line_inputs
from fsm3.training.trainer import seeded

EPISODES: Final = 3000
EPISODE_SIZE: Final = 12
LEARNING_RATE: Final = 5e-3
_PADDED: Final = 1152


class Examples(NamedTuple):
    """One machine's faults, each on several parts and at several speeds. Each part has a row for each."""

    support: Tensor
    query: Tensor
    healthy: Tensor
    """Those three are (examples, 3, lines): levels, salience and envelope."""
    shaft_hz: Tensor
    kinds: Tensor


def train_lines(machines: Sequence[Examples], episodes: int = EPISODES, seed: int = 0) -> LineNetwork:
    with seeded(seed):
        network, logistic = LineNetwork(), nn.Parameter(torch.tensor([3.0, -2.0]))
        optimiser = torch.optim.AdamW([*network.parameters(), logistic], LEARNING_RATE, weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, max(episodes, 1))
        for machine in torch.randint(len(machines), (episodes,)).tolist():
            optimiser.zero_grad()
            _episode_loss(network, logistic, machines[machine]).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
    return network.eval()


def _episode_loss(network: LineNetwork, logistic: Tensor, examples: Examples) -> Tensor:
    queries, supports = (torch.randperm(len(examples.kinds))[:EPISODE_SIZE] for _ in range(2))
    query, support = (
        torch.fft.rfft(network(line_inputs(lines[chosen], examples.healthy[chosen])[:, None]), _PADDED)
        for lines, chosen in ((examples.query, queries), (examples.support, supports))
    )
    by_shift = torch.fft.irfft(torch.einsum("qcf,scf->qsf", query, support.conj()), _PADDED)
    shifts = (
        (torch.log2(examples.shaft_hz[queries, None] / examples.shaft_hz[supports]) * LINES_PER_OCTAVE)
        .round()
        .long()
    )
    cosines = by_shift.gather(2, (shifts[..., None] + torch.arange(-1, 2)) % _PADDED).amax(dim=2)
    odds = logistic[1] - logistic[0] * torch.log(1.02 - cosines)
    same = examples.kinds[queries, None] == examples.kinds[supports]
    missed = F.softplus(-odds)[same & (queries[:, None] != supports)]
    # A wrong name is worse than none.
    return missed.sum() / max(len(missed), 1) + 2 * F.softplus(odds)[~same].mean()
