"""Few-shot tasks, drawn at random from labelled windows."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from fsm3.errors import UserError


class Episodes(NamedTuple):
    """Indices of windows. Within an episode, a class is known by its place among the ways."""

    support: Tensor
    """(episodes, ways, shots)"""
    queries: Tensor
    """(episodes, ways, queries)"""

    @property
    def answers(self) -> Tensor:
        """The way of each query, once an episode's queries are flattened: (ways × queries,)."""
        _, ways, queries = self.queries.shape
        return torch.arange(ways).repeat_interleave(queries)


class EpisodeSampler:
    """Draws episodes in which no query is close to a support window of its class.

    `labels`, `positions` and `sites` hold one integer for each window. Two windows are close when
    their positions differ by less than `reach`. So first samples and the window's length rule out
    overlap, and the numbers of operating conditions give queries from other conditions than the
    support's. All the classes of an episode come from one site; a label belongs to one site.
    """

    def __init__(
        self,
        labels: Tensor,
        ways: int,
        shots: int,
        queries: int,
        *,
        positions: Tensor | None = None,
        reach: int = 1,
        sites: Tensor | None = None,
    ) -> None:
        self.ways, self.shots, self.queries, self.reach = ways, shots, queries, reach
        self._positions = torch.arange(len(labels)) if positions is None else positions
        members = [(labels == label).nonzero().flatten() for label in labels.unique()]
        self._members = pad_sequence(members, batch_first=True, padding_value=-1)
        self._sites = (torch.zeros_like(labels) if sites is None else sites)[self._members[:, 0]]
        if self._sites.unique(return_counts=True)[1].min() < ways:
            raise UserError(f"a {ways}-way episode needs {ways} labels from one machine: add recordings")

    def draw(self, count: int) -> Episodes:
        """Draw with torch's global generator."""
        site = self._sites[torch.randint(len(self._sites), (count, 1))]
        members = self._members[self._choose(self._sites == site, self.ways)]
        support = members.gather(-1, self._choose(members >= 0, self.shots))
        apart = members >= 0
        positions = self._positions[members]
        for taken in self._positions[support].split(1, dim=-1):
            apart &= (positions - taken).abs() >= self.reach
        return Episodes(support, members.gather(-1, self._choose(apart, self.queries)))

    def _choose(self, allowed: Tensor, count: int) -> Tensor:
        """`count` distinct places along the last dimension, uniformly among those allowed."""
        if allowed.sum(-1).min() < count:
            raise UserError(
                f"a label has too little signal for {self.shots} support windows and {self.queries} "
                "separate queries: add longer recordings"
            )
        return torch.rand(allowed.shape).masked_fill_(~allowed, -1).topk(count).indices
