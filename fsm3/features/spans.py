"""Means over spans of a spectrum, whose ends need not fall on whole bins."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor


class Spans(NamedTuple):
    bins: int
    """How many bins they reach."""
    places: Tensor
    """(4 × spans,): in a running total, the whole places before and after both ends of each span."""
    weights: Tensor
    """(4, spans): what makes those four totals into the span's mean."""


def plan_spans(start: Tensor, end: Tensor, available: int, device: torch.device) -> Spans:
    """The first bin spans 0 to 1. A span beyond the `available` bins repeats the last of them."""
    bins = min(available, int(end.max()) + 1)
    start, end = start.clamp(0, bins - 0.5), end.clamp(0.5, bins)
    places = torch.cat([start, start + 1, end, end + 1]).long().clamp_max(bins)
    weights = torch.stack([start.frac() - 1, -start.frac(), 1 - end.frac(), end.frac()]) / (end - start)
    return Spans(bins, places.to(device), weights.to(device))


def span_means(values: Tensor, spans: Spans) -> Tensor:
    """(batch, bins) -> (batch, spans)"""
    # Differences of running totals. Double precision keeps a quiet span exact beside a loud one.
    running = F.pad(values[:, : spans.bins], (1, 0)).cumsum(dim=1, dtype=torch.float64)
    totals = running.gather(1, spans.places.expand(values.size(0), -1))
    return totals.unflatten(1, (4, -1)).mul_(spans.weights).sum(dim=1).float()
