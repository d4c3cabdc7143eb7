"""All that is computed from a window's samples, as one module for TorchScript."""

from typing import Final, NamedTuple

import torch
from torch import Tensor, nn

from fsm3.features.columns import KURTOSIS
from fsm3.features.indicators import Sums, measure, plan_sums
from fsm3.features.spectra import Spans, bands, hann_taper, lines, plan_spans, power_spectrum, usable_bins
from fsm3.model import Network
from fsm3.networks.paper import PaperNetwork


class Plan(NamedTuple):
    """All that depends only on a window's length and rate, which a stream need work out only once."""

    taper: Tensor
    spans: Spans
    sums: Sums


class Embedder(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.reads_waveform: Final = isinstance(network, PaperNetwork)
        self.kurtosis: Final = KURTOSIS

    def forward(self, windows: Tensor, rate_hz: float) -> tuple[Tensor, Tensor]:
        """(batch, samples) in g -> features as in `layout`, and indicators as in `columns`."""
        return self.embed(windows.float(), self.plan(windows.size(1), rate_hz, windows.device))

    def plan(self, length: int, rate_hz: float, device: torch.device) -> Plan:
        taper = hann_taper(length).to(device)
        return Plan(taper, plan_spans(length, rate_hz, device), plan_sums(length, rate_hz, device))

    def embed(self, windows: Tensor, plan: Plan) -> tuple[Tensor, Tensor]:
        centred = windows - windows.mean(dim=1, keepdim=True)
        spectrum = power_spectrum(centred, plan.taper)
        indicators = measure(centred, spectrum, plan.sums)
        power, log_power = usable_bins(spectrum)
        banded = bands(power, log_power)
        features = [
            banded.flatten(1),
            lines(power, log_power, plan.spans).flatten(1),
            indicators[:, self.kurtosis, None].clamp_min(1.0).log(),
            self.network(centred if self.reads_waveform else banded),
        ]
        return torch.cat(features, dim=1), indicators
