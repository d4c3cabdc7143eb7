"""Episodes that pose the monitor's own task: a fault is seen in one condition, and named in another.

As at a site, both are first measured from healthy running in their own condition.
"""

from collections.abc import Sequence
from typing import Final

import torch
import torch.nn.functional as F
from torch import Tensor

from fsm3.heads import prototype
from fsm3.training.episodes import Episodes, EpisodeSampler

WAYS: Final = 5
FAULT_SHOTS: Final = 2
QUERIES: Final = 3
SCALE: Final = 30.0

SensorWindows = Sequence[Sequence[Tensor]]
"""The indices of one sensor's windows, by label (healthy first) and then by condition. Some may be empty."""


def tasks_of(sensor: SensorWindows) -> list[tuple[int, int, list[int]]]:
    """Each pair of conditions that both have healthy windows, with the two or more faults that both have."""
    labels = [{label for label, row in enumerate(sensor) if len(row[c])} for c in range(len(sensor[0]))]
    return [
        (a, b, sorted(shared - {0}))
        for a in range(len(labels))
        for b in range(len(labels))
        if 0 in (shared := labels[a] & labels[b]) and len(shared) > 2 and (a != b or len(labels) == 1)
    ]


class TransferSampler(EpisodeSampler):
    """A way's shots are the fault's, then a healthy window of its condition, then one of the queries'."""

    def __init__(self, sensors: Sequence[SensorWindows]) -> None:
        self.ways, self.shots, self.queries = WAYS, FAULT_SHOTS + 2, QUERIES
        tasks = [[(sensor, *task) for task in tasks_of(sensor)] for sensor in sensors]
        self.tasks = [task for own in tasks for task in own]
        # Pairs grow with the square of the conditions, and one well-recorded rig must not drown the rest.
        self._weights = torch.tensor([len(own) ** -0.5 for own in tasks for _ in own])

    def draw(self, count: int) -> Episodes:
        drawn = torch.multinomial(self._weights, count, replacement=True)
        episodes = [self._episode(*self.tasks[task]) for task in drawn]
        return Episodes(*map(torch.stack, zip(*episodes, strict=True)))

    def _episode(self, sensor: SensorWindows, a: int, b: int, faults: list[int]) -> tuple[Tensor, Tensor]:
        chosen = [faults[index] for index in torch.randperm(len(faults))[:WAYS]]
        shots = torch.stack([_some(sensor[fault][a], FAULT_SHOTS) for fault in chosen])
        # With too few faults, ways repeat. Equal ways tie, which adds only a constant to the loss.
        ways = torch.arange(WAYS) % len(chosen)
        healthy = [_some(sensor[0][condition], WAYS)[:, None] for condition in (a, b)]
        queries = torch.stack([_some(sensor[chosen[way]][b], QUERIES) for way in ways])
        return torch.cat([shots[ways], *healthy], dim=1), queries


def departures(queries: Tensor, support: Tensor) -> Tensor:
    """The prototype head on departures from healthy, for the episodes of `TransferSampler`."""
    # The first half of an embedding is fixed, and would hide the mistakes of the half that learns.
    queries, support = queries.chunk(2, dim=-1)[1], support.chunk(2, dim=-1)[1]
    healthy_a, healthy_b = support[:, FAULT_SHOTS:].mean(dim=0)
    # A site plays down the directions in which its healthy conditions differ.
    shift = F.normalize(healthy_a - healthy_b, dim=0)

    def whitened(x: Tensor) -> Tensor:
        return x - 0.8 * (x @ shift).unsqueeze(-1) * shift

    return prototype(whitened(queries - healthy_b), whitened(support[:, :FAULT_SHOTS] - healthy_a), SCALE)


def _some(windows: Tensor, count: int) -> Tensor:
    return windows[torch.randint(len(windows), (count,))]
