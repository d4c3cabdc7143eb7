"""The fixed description of a window's spectrum, as `fsm3.features.layout` lays it out.

TorchScript cannot read a module's constants, so the functions take them as default arguments.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from fsm3.features.layout import BANDS, LINES, LINES_PER_OCTAVE, LOWEST_LINE_HZ, USABLE_SHARE

_SURROUNDINGS_HZ = 16


class Spans(NamedTuple):
    """The bins of each line and of its surroundings, for one length of window at one rate."""

    bins: int
    """How many of the usable bins they reach."""
    places: Tensor
    """(2, 4 × LINES): in a running total, the whole places before and after both ends of each span."""
    weights: Tensor
    """(2, 4, LINES): what makes those four totals into the span's mean."""


def hann_taper(length: int) -> Tensor:
    """Scaled so that `power_spectrum` sums to the mean square."""
    return torch.hann_window(length) * (math.sqrt(16 / 3) / length)


def power_spectrum(centred: Tensor, taper: Tensor) -> Tensor:
    """One-sided, in g² per bin: (batch, samples) -> (batch, samples // 2 + 1)."""
    squares = torch.view_as_real(torch.fft.rfft(centred * taper))
    squares *= squares
    return squares[..., 0] + squares[..., 1]


def usable_bins(power: Tensor) -> tuple[Tensor, Tensor]:
    """The power of the bins that are described, and its logarithm: both (batch, bins)."""
    usable = power[:, 1 : _usable_count(power.size(1) - 1) + 1]
    # What lies 70 dB under the mean is leakage and rounding, and would be noise in a logarithm.
    usable = usable + (usable.mean(dim=1, keepdim=True) * 1e-7 + 1e-24)
    return usable, usable.log()


def _usable_count(last_bin: int, share: float = USABLE_SHARE) -> int:
    return int(2 * share * last_bin)


def bands(power: Tensor, log_power: Tensor, count: int = BANDS) -> Tensor:
    """Floor and tonal: (batch, 2, BANDS). Where bins are fewer than bands, they repeat."""
    floor = F.adaptive_avg_pool1d(log_power, count)
    return torch.stack([floor, F.adaptive_avg_pool1d(power, count).log() - floor], dim=1)


def plan_spans(
    length: int,
    rate_hz: float,
    device: torch.device,
    count: int = LINES,
    lowest_hz: float = LOWEST_LINE_HZ,
    per_octave: int = LINES_PER_OCTAVE,
    surroundings_hz: int = _SURROUNDINGS_HZ,
) -> Spans:
    bin_hz = rate_hz / length
    centres_hz = lowest_hz * 2 ** (torch.arange(count, dtype=torch.float64) / per_octave)
    # A window lasts about a second, so no line is narrower than 1 Hz.
    own_hz = (centres_hz * math.log(2) / per_octave).clamp_min(1) / 2
    reach = torch.stack([own_hz, own_hz + surroundings_hz]) / bin_hz
    bins = min(_usable_count(length // 2), int(centres_hz[-1] / bin_hz + reach.max()) + 1)
    # The first usable bin spans 0 to 1.
    centres = (centres_hz / bin_hz - 0.5).clamp(0, bins)
    start, end = (centres - reach).clamp(0, bins), (centres + reach).clamp(0, bins)
    places = torch.cat([start, start + 1, end, end + 1], dim=1).long().clamp_max(bins)
    weights = torch.stack([start.frac() - 1, -start.frac(), 1 - end.frac(), end.frac()], dim=1)
    return Spans(bins, places.to(device), (weights / (end - start).unsqueeze(1)).to(device))


def lines(power: Tensor, log_power: Tensor, spans: Spans) -> Tensor:
    """Levels and salience: (batch, 2, LINES). Lines beyond the last bin repeat the last level."""
    both = torch.stack([power[:, : spans.bins], log_power[:, : spans.bins]], dim=1)
    # Differences of running totals. Double precision keeps a quiet line exact beside a loud one.
    running = F.pad(both, (1, 0)).cumsum(dim=2, dtype=torch.float64)
    totals = running.gather(2, spans.places.expand(power.size(0), -1, -1))
    own, surroundings = totals.unflatten(2, (4, -1)).mul_(spans.weights).sum(dim=2).float().unbind(1)
    levels = own.clamp_min(1e-30).log_()
    return torch.stack([levels, levels - surroundings], dim=1)
