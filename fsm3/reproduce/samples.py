"""A domain's recordings, cut into the paper's fixed number of windows for each class."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from fsm3.errors import UserError
from fsm3.reproduce.scenarios import Category, Domain
from fsm3.training.episodes import EpisodeSampler

Loader = Callable[[Category], list[Tensor]]
"""Gives a category's recordings: each (n,), in g, at its rig's rate."""

QUERIES = 25


class Samples(NamedTuple):
    windows: Tensor
    """(windows, samples), in g about each window's mean."""
    labels: Tensor
    starts: Tensor
    """Where each window begins, with its class's recordings laid end to end."""

    def sampler(self, ways: int, shots: int) -> EpisodeSampler:
        """Windows overlap, as 500 of them must; a query never overlaps a support window."""
        return EpisodeSampler(
            self.labels, ways, shots, QUERIES, positions=self.starts, reach=self.windows.shape[1]
        )


def cut_domain(domain: Domain, load: Loader, per_class: int) -> Samples:
    windows, starts = zip(*(_cut(category, load(category), per_class) for category in domain), strict=True)
    signal = torch.cat(windows)
    labels = torch.arange(len(domain)).repeat_interleave(per_class)
    return Samples(signal - signal.mean(dim=1, keepdim=True), labels, torch.cat(starts))


def _cut(category: Category, recordings: list[Tensor], count: int) -> tuple[Tensor, Tensor]:
    """Spread `count` windows evenly over the places where one fits within a recording."""
    length = category.rig.samples
    fits = torch.cat([torch.arange(len(recording)) <= len(recording) - length for recording in recordings])
    places = fits.nonzero().flatten()
    if len(places) < count:
        raise UserError(
            f"the {category.label} recordings in {category.rig.folder} are too short: use whole files"
        )
    starts = places[torch.arange(count) * (len(places) - 1) // (count - 1)]
    return torch.cat(recordings).unfold(0, length, 1)[starts], starts
