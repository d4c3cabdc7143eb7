"""All that is computed from a window's samples, as one module for TorchScript."""

from typing import Final, NamedTuple

import torch
from torch import Tensor, nn

from fsm3.features.envelope import Demodulation, envelope_lines, plan_demodulation
from fsm3.features.indicators import Sums, measure, plan_sums
from fsm3.features.spans import Spans, span_means
from fsm3.features.spectra import (
    Lines,
    bands,
    hann_taper,
    plan_fine_bands,
    plan_lines,
    power_of,
    spectrum_of,
    tones,
    usable_bins,
    usable_count,
)
from fsm3.model import Model
from fsm3.networks.lines import line_inputs
from fsm3.networks.paper import PaperNetwork


class WindowPlan(NamedTuple):
    """All that depends only on a window's length and rate, which a stream need work out only once."""

    taper: Tensor
    lines: Lines
    sums: Sums
    fine_bands: Spans
    demodulation: Demodulation


class Embedder(nn.Module):
    """Windows are (batch, samples) in g. `layout` names the features, and `columns` the indicators."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.shape = model.shape
        self.lines = model.lines
        self.reads_waveform: Final = isinstance(model.shape, PaperNetwork)

    def forward(self, windows: Tensor, rate_hz: float) -> tuple[Tensor, Tensor]:
        """Every feature, and the indicators."""
        windows, plan = windows.float(), self.plan(windows.size(1), rate_hz, windows.device)
        spectral, indicators = self.measure(windows, plan)
        return torch.cat([spectral, self.detail(windows, plan)], dim=1), indicators

    def plan(self, length: int, rate_hz: float, device: torch.device) -> WindowPlan:
        bins, bin_hz = usable_count(length // 2), rate_hz / length
        return WindowPlan(
            hann_taper(length).to(device),
            plan_lines(bin_hz, bin_hz, bins, device),
            plan_sums(length, rate_hz, device),
            plan_fine_bands(bins, device),
            plan_demodulation(bins, bin_hz, device),
        )

    def measure(self, windows: Tensor, plan: WindowPlan) -> tuple[Tensor, Tensor]:
        """The spectral features and the indicators: all that a healthy window needs."""
        centred = windows - windows.mean(dim=1, keepdim=True)
        whole = power_of(spectrum_of(centred, plan.taper))
        power, log_power = usable_bins(whole)
        banded = bands(power, log_power)
        features = torch.cat([banded.flatten(1), tones(power, log_power, plan.lines).flatten(1)], dim=1)
        return features, measure(centred, whole, banded, plan.sums)

    def detail(self, windows: Tensor, plan: WindowPlan) -> Tensor:
        """The features that only naming needs."""
        centred = windows - windows.mean(dim=1, keepdim=True)
        spectrum = spectrum_of(centred, plan.taper)
        power, log_power = usable_bins(power_of(spectrum))
        features = [
            span_means(log_power, plan.fine_bands),
            envelope_lines(spectrum[:, 1:], power, plan.demodulation),
            self.shape(centred if self.reads_waveform else bands(power, log_power)),
        ]
        return torch.cat(features, dim=1)

    @torch.jit.export
    def embed_lines(self, lines: Tensor, healthy: Tensor) -> Tensor:
        """Levels, salience and envelope, both (batch, channels, 3, lines) -> the line network's output."""
        inputs = line_inputs(lines.flatten(0, 1), healthy.flatten(0, 1))
        return self.lines(inputs.unflatten(0, (lines.size(0), -1)))
