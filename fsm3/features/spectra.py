"""The fixed description of a window's spectrum, as `fsm3.features.layout` lays it out.

TorchScript cannot read a module's constants, so the functions take them as default arguments.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from fsm3.features.layout import BANDS, LINES, LINES_PER_OCTAVE, LOWEST_LINE_HZ, USABLE_SHARE
from fsm3.features.spans import Spans, plan_spans, span_means

EULER = 0.5772
"""The log of the mean power of noise lies this far above its mean log."""
SURROUNDINGS_HZ = 20
"""To either side of a line, the width in which the noise is measured."""


class Lines(NamedTuple):
    """Where the lines lie in the spectrum of one length of window at one rate."""

    own: Spans
    surroundings: Spans
    scatter: Tensor
    """How much each line wavers in noise: 1 for a line of one bin, and less for a wider one."""
    exists: Tensor
    """1 for a line within the spectrum, else 0."""


def hann_taper(length: int) -> Tensor:
    """Scaled so that the power of its spectrum sums to the mean square."""
    return torch.hann_window(length) * (math.sqrt(16 / 3) / length)


def spectrum_of(centred: Tensor, taper: Tensor) -> Tensor:
    """Complex and one-sided: (batch, samples) -> (batch, samples // 2 + 1)."""
    return torch.fft.rfft(centred * taper)


def power_of(spectrum: Tensor) -> Tensor:
    parts = torch.view_as_real(spectrum)
    real, imaginary = parts[..., 0], parts[..., 1]
    return (real * real).addcmul_(imaginary, imaginary)


def usable_bins(power: Tensor) -> tuple[Tensor, Tensor]:
    """The power of the bins that are described, and its logarithm: both (batch, bins)."""
    usable = power[:, 1 : usable_count(power.size(1) - 1) + 1]
    # What lies 70 dB under the mean is leakage and rounding, and would be noise in a logarithm.
    usable = usable + (usable.mean(dim=1, keepdim=True) * 1e-7 + 1e-24)
    return usable, usable.log()


def usable_count(last_bin: int, share: float = USABLE_SHARE) -> int:
    return int(2 * share * last_bin)


def bands(power: Tensor, log_power: Tensor, count: int = BANDS) -> Tensor:
    """Floor and tonal: (batch, 2, BANDS). Where bins are fewer than bands, they repeat."""
    floor = F.adaptive_avg_pool1d(log_power, count)
    return torch.stack([floor, F.adaptive_avg_pool1d(power, count).log() - floor], dim=1)


def plan_fine_bands(bins: int, device: torch.device, count: int = BANDS) -> Spans:
    """The first is an eighth as wide as an equal band, and the last nearly twice as wide."""
    even = torch.linspace(0, 1, count + 1, dtype=torch.float64)
    edges = bins * (even + 7 * even**2) / 8
    return plan_spans(edges[:-1], edges[1:], bins, device)


def plan_lines(
    first_hz: float,
    bin_hz: float,
    bins: int,
    device: torch.device,
    count: int = LINES,
    lowest_hz: float = LOWEST_LINE_HZ,
    per_octave: int = LINES_PER_OCTAVE,
    surroundings_hz: int = SURROUNDINGS_HZ,
) -> Lines:
    """For a spectrum of `bins` bins, the first of which is centred on `first_hz`."""
    centres_hz = lowest_hz * 2 ** (torch.arange(count, dtype=torch.float64) / per_octave)
    # A window lasts about a second, so no line is narrower than 1 Hz.
    widths_hz = (centres_hz * math.log(2) / per_octave).clamp_min(1)
    centres, own = (centres_hz - first_hz) / bin_hz + 0.5, widths_hz / 2 / bin_hz
    around = own + surroundings_hz / bin_hz
    return Lines(
        plan_spans(centres - own, centres + own, bins, device),
        plan_spans(centres - around, centres + around, bins, device),
        (widths_hz**-0.25).float().to(device),
        (centres + own < bins).float().to(device),
    )


def tones(power: Tensor, log_power: Tensor, lines: Lines, euler: float = EULER) -> Tensor:
    """Levels and salience: (batch, 2, LINES). Lines beyond the last bin repeat its level, with no tone."""
    levels = span_means(power, lines.own).clamp_min_(1e-30).log_()
    salience = levels - span_means(log_power, lines.surroundings) - (euler + 0.7 * lines.scatter)
    return torch.stack([levels, salience * lines.exists], dim=1)
