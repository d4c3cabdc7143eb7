"""The default shape network: a small network that slides along the spectrum.

It has no weight tied to a frequency, so it cannot learn where one machine's resonances lie, and it
serves any rate. The embedding's first half is its input features, untouched, and the second half is
those features as the network corrects them. A machine unlike any in training can rely on the first.
"""

from typing import Final

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsm3.features.spectra import bands, hann_taper, power_of, spectrum_of, usable_bins

_FIXED: Final = 4
_FILTERS: Final = 9
_HIDDEN: Final = 16


def spectral_inputs(windows: Tensor) -> Tensor:
    """What the extractor takes: (batch, samples) in g -> (batch, 2, BANDS)."""
    centred = windows - windows.mean(dim=1, keepdim=True)
    return bands(*usable_bins(power_of(spectrum_of(centred, hann_taper(windows.size(1)).to(windows.device)))))


class SpectralExtractor(nn.Module):
    """(batch, 2, BANDS) -> (batch, 13, BANDS): level, tonal, detail and trend, then the learnt filters."""

    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Conv1d(_FIXED - 1, _FILTERS, 5, padding=2)

    def forward(self, spectra: Tensor) -> Tensor:
        floor = spectra[:, :1] + 15  # near 0 for a usual machine
        tonal = spectra[:, 1:] - 0.577  # 0 for noise
        trend = F.avg_pool1d(floor, 33, stride=1, padding=16, count_include_pad=False)
        # The filters never see the gain. `level` keeps some of it, since a fixed sensor's level is evidence.
        gainless = torch.cat([tonal, floor - trend, 0.3 * (trend - trend.mean(dim=2, keepdim=True))], dim=1)
        level = floor - 0.7 * trend
        return torch.cat([level, gainless, self.filters(gainless).relu()], dim=1)


class SpectralEmbedding(nn.Module):
    """(batch, 13, BANDS) -> (batch, 4 × BANDS)."""

    def __init__(self) -> None:
        super().__init__()
        last = nn.Conv1d(_HIDDEN, 2, 1, bias=False)
        last.weight.data *= 0.1
        self.layers = nn.Sequential(
            nn.Conv1d(_FIXED - 1 + _FILTERS, _HIDDEN, 3, padding=1),
            nn.ReLU(),
            nn.Conv1d(_HIDDEN, _HIDDEN, 5, padding=4, dilation=2),
            nn.ReLU(),
            last,
        )

    def forward(self, features: Tensor) -> Tensor:
        fixed = features[:, :2]
        return torch.cat([fixed, fixed + self.layers(features[:, 1:])], dim=1).flatten(1)


class SpectralNetwork(nn.Module):
    """FE+ME: (batch, 2, BANDS) -> (batch, 4 × BANDS)."""

    def __init__(self) -> None:
        super().__init__()
        self.extractor = SpectralExtractor()
        self.embedding = SpectralEmbedding()

    def forward(self, spectra: Tensor) -> Tensor:
        return self.embedding(self.extractor(spectra))
