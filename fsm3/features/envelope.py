"""The lines of the envelope's spectrum. How often a damaged part strikes is the same for all of its kind."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from fsm3.features.layout import ENVELOPE_LINES
from fsm3.features.spans import span_means
from fsm3.features.spectra import EULER, SURROUNDINGS_HZ, Lines, plan_lines, power_of

_CARRIERS = 4
"""Equal parts of the spectrum. Each is demodulated, since nothing says which one a fault will ring in."""
_WHITENING_BINS = 128
_FIRST_BIN = 3
"""Those below hold the taper's own envelope."""
_LAST_BIN = 1100


class Demodulation(NamedTuple):
    """The sizes for one length of window."""

    carrier_bins: int
    whitening_bins: int
    samples: int
    """Of each carrier's envelope."""
    last_bin: int
    lines: Lines


def plan_demodulation(
    bins: int,
    bin_hz: float,
    device: torch.device,
    carriers: int = _CARRIERS,
    whitening_bins: int = _WHITENING_BINS,
    first_bin: int = _FIRST_BIN,
    last_bin: int = _LAST_BIN,
    count: int = ENVELOPE_LINES,
) -> Demodulation:
    whitening_bins = min(whitening_bins, bins // carriers)
    carrier_bins = bins // carriers // whitening_bins * whitening_bins
    last_bin = min(last_bin, carrier_bins)
    # Room for the envelope's bins beside the carrier's, in a length that is quick to transform.
    samples = (carrier_bins + last_bin + 511) // 512 * 512
    while 210**6 * 64 % samples != 0:
        samples += 512
    lines = plan_lines(first_bin * bin_hz, bin_hz, last_bin - first_bin, device, count)
    return Demodulation(carrier_bins, whitening_bins, samples, last_bin, lines)


def envelope_lines(
    spectrum: Tensor, power: Tensor, plan: Demodulation, carriers: int = _CARRIERS, first: int = _FIRST_BIN
) -> Tensor:
    """The usable bins of a spectrum, and their power: (batch, bins) -> salience (batch, ENVELOPE_LINES)."""
    used = carriers * plan.carrier_bins
    # Whitening lets a weak resonance that rings count as much as a loud one that does not.
    blocks = power[:, :used].unflatten(1, (-1, plan.whitening_bins)).mean(dim=2, keepdim=True)
    white = spectrum[:, :used].unflatten(1, (-1, plan.whitening_bins)) * blocks.rsqrt()
    analytic = torch.fft.ifft(white.reshape(spectrum.size(0), carriers, -1), plan.samples)
    modulation = power_of(torch.fft.rfft(power_of(analytic).sqrt_())[..., first : plan.last_bin]) + 1e-30
    salience = span_means((modulation / _noise(modulation)).mean(dim=1), plan.lines.own).clamp_min_(1e-3)
    return (salience.log_() - (0.05 + 0.45 * plan.lines.scatter)) * plan.lines.exists


def _noise(power: Tensor, reach: int = SURROUNDINGS_HZ, euler: float = EULER) -> Tensor:
    """The power around each bin, which a strong line does not raise."""
    logs = power.log()
    return (_smooth(torch.minimum(logs, _smooth(logs, reach) + 1), reach) + euler).exp_()


def _smooth(values: Tensor, reach: int) -> Tensor:
    running = F.pad(values, (reach, reach), mode="replicate").cumsum(dim=2)
    return (running[..., 2 * reach :] - running[..., : -2 * reach]) / (2 * reach)
