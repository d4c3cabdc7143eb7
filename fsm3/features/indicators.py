"""The classical measures of vibration, from a window and the spectrum that the network needs anyway.

TorchScript cannot read a module's constants, so the functions take them as default arguments.
"""

import math
from typing import Final, NamedTuple

import torch
from torch import Tensor

from fsm3.features.columns import BAND_COUNT, LOWEST_BAND_EDGE_HZ, MM_S2_PER_G, VELOCITY_TOP_HZ
from fsm3.features.spectra import EULER, usable_count

_MAINS_HARMONICS: Final = 12
_SINGLE_BINS: Final = 1024
_GROUP: Final = 16


class Sums(NamedTuple):
    """How the indicators add up the bins of one length of window at one rate."""

    weights: Tensor
    """(low bins, 7): for both velocities, swell, the hum of both mains frequencies, and the slip of each."""
    edges: Tensor
    """The bands' edges, as places in the running total of the power."""


def plan_sums(length: int, rate_hz: float, device: torch.device, top_hz: float = VELOCITY_TOP_HZ) -> Sums:
    bin_hz, bins = rate_hz / length, length // 2 + 1
    low = torch.arange(min(int(top_hz / bin_hz) + 2, bins)).unsqueeze(1)
    weights = [_velocity_weights(low, bin_hz), (low * bin_hz <= 5).float(), _hum_weights(low, bin_hz)]
    return Sums(torch.cat(weights, dim=1).to(device), _band_edges(bin_hz, bins).to(device))


def measure(centred: Tensor, power: Tensor, bands: Tensor, sums: Sums) -> Tensor:
    """Return (batch, K) finite indicators, whose columns `fsm3.features.columns` names.

    centred: (batch, samples) in g, with the mean removed.
    power: (batch, samples // 2 + 1), Hann-windowed and one-sided, in g² per bin.
    bands: (batch, 2, bands), its floor and tonal.
    """
    low = power[:, : sums.weights.size(0)] @ sums.weights
    velocities, swell, hums, slips = low.split([2, 1, 2, 2], dim=1)
    hum, mains = hums.max(dim=1, keepdim=True)
    running = _running_total(power)
    thirds = running.index_select(1, sums.edges).diff(dim=1).clamp_min_(0.0).sqrt_().float()
    whole = running[:, -1:].float()
    slip = slips.gather(1, mains) / hum
    structure = _structure(bands, usable_count(power.size(1) - 1))
    columns = [_waveform(centred), velocities.sqrt(), swell / whole, hum / whole, slip, structure, thirds]
    return torch.cat(columns, dim=1).nan_to_num_(0.0, 0.0, 0.0)


def _waveform(centred: Tensor) -> Tensor:
    """RMS, peak and kurtosis: (batch, 3)."""
    squares = centred * centred
    variance = squares.mean(dim=1)
    peak = squares.amax(dim=1).sqrt()
    kurtosis = (torch.linalg.vector_norm(squares, dim=1) / variance).square() / centred.size(1)
    return torch.stack([variance.sqrt(), peak, kurtosis], dim=1)


def _structure(bands: Tensor, bins: int, euler: float = EULER) -> Tensor:
    """By the flatness of up to 16 stretches, so that a gentle slope counts for nothing: (batch, 2)."""
    floor, tonal = bands.unflatten(2, (16 if bins >= 8192 else 4 if bins >= 1024 else 1, -1)).unbind(1)
    level = floor.mean(dim=2)
    whole = (floor + tonal).exp().mean(dim=2).log() - level - euler
    # The floor of noise scatters too, by a variance of 2.7 over the bins in a band.
    resonance = (floor.exp().mean(dim=2).log() - level)[:, level.size(1) // 4 :] - 1.35 * bands.size(2) / bins
    return torch.stack([whole.mean(dim=1), resonance.mean(dim=1)], dim=1) * math.sqrt(bins)


def _velocity_weights(bins: Tensor, bin_hz: float, mm_s2_per_g: float = MM_S2_PER_G) -> Tensor:
    """From 10 Hz and from 2 Hz: (bins, 1) -> (bins, 2)."""
    # One bin lower than 10 Hz, because the Hann window spreads a tone on the edge over both sides.
    first = torch.tensor([max(math.ceil(10.0 / bin_hz) - 1, 1), math.ceil(2.0 / bin_hz)])
    # Integration divides by the angular frequency.
    return (bins >= first) * (mm_s2_per_g / (2 * math.pi * bin_hz * bins.clamp_min(1))).square()


def _hum_weights(bins: Tensor, bin_hz: float, harmonics: int = _MAINS_HARMONICS) -> Tensor:
    """Whether each bin holds a harmonic of 50 Hz, or of 60 Hz, and then how far under it lies: (bins, 4)."""
    mains = torch.tensor([50.0, 60.0]) / bin_hz
    nearest = (bins / mains).round().clamp(1, harmonics) * mains
    # The window's main lobe, and the 0.2% by which mains frequency wanders.
    holds = ((bins - nearest).abs() <= 2 + 0.002 * nearest).float()
    return torch.cat([holds, holds * (1 - bins / nearest)], dim=1)


def _band_edges(
    bin_hz: float,
    bins: int,
    count: int = BAND_COUNT,
    lowest_hz: float = LOWEST_BAND_EDGE_HZ,
    single: int = _SINGLE_BINS,
    group: int = _GROUP,
) -> Tensor:
    lowest = math.log10(lowest_hz / bin_hz)
    edges = torch.logspace(lowest, lowest + count / 10, count + 1)
    places = torch.where(edges < single, edges, (edges - single) / group + single - 0.5)
    return places.long().clamp(0, _running_total(torch.zeros(1, bins)).size(1) - 1)


def _running_total(power: Tensor, single: int = _SINGLE_BINS, group: int = _GROUP) -> Tensor:
    """Bin by bin at first, then a group at a time: up there every band is hundreds of bins wide."""
    rest = power[:, single:]
    groups = rest.size(1) // group
    whole = rest[:, : groups * group].unflatten(1, (groups, group)).sum(dim=2)
    parts = [power[:, :single], whole, rest[:, groups * group :].sum(dim=1, keepdim=True)]
    # Double precision keeps a quiet band exact beside a loud one.
    return torch.cat(parts, dim=1).cumsum(dim=1, dtype=torch.float64)
