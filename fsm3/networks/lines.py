"""The line network: what two damaged parts of one kind have in common, in their spectra and envelopes.

It slides along lines at equal ratios of frequency, so a change of speed only shifts its output. It is
trained on simulated faults, mixed into the signal of real healthy machines.
"""

from typing import Final

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsm3.features.layout import LINES_PER_OCTAVE

_INPUTS: Final = 5
_HIDDEN: Final = 16
_OUTPUTS: Final = 6
_FIFTH: Final = round(0.585 * LINES_PER_OCTAVE)


def _widened(lines: Tensor, width: int) -> Tensor:
    return F.max_pool1d(lines, width, stride=1, padding=width // 2)


def line_inputs(lines: Tensor, healthy: Tensor) -> Tensor:
    """Levels, salience and envelope of a window and of healthy running: (n, 3, lines) -> (n, 5, lines)."""
    wide, known = _widened(lines, 5), _widened(healthy, 5)
    present = lines[:, 1:].relu()
    new = (present - known[:, 1:].relu()).relu()
    tones = (torch.maximum(wide[:, 1:2], known[:, 1:2]) - 1).relu()
    return torch.cat([present, new, 0.15 * tones * (wide[:, :1] - known[:, :1])], dim=1)


class LineNetwork(nn.Module):
    """FE+ME: (batch, channels, 5, lines) -> (batch, channels × 6, lines), whose products are cosines."""

    def __init__(self) -> None:
        super().__init__()
        self.harmonics: Final = (-LINES_PER_OCTAVE, LINES_PER_OCTAVE, _FIFTH)
        """Each line is seen beside those at twice, half and two thirds of its frequency."""
        # With no biases, a line that holds nothing stays silent.
        self.extractor = nn.Conv1d(_INPUTS, _HIDDEN, 5, padding=2, bias=False)
        self.mixer = nn.Conv1d(4 * _HIDDEN, _HIDDEN, 1, bias=False)
        self.embedding = nn.Conv1d(_HIDDEN, _OUTPUTS, 3, padding=1, bias=False)
        self.shortcut = nn.Conv1d(_INPUTS, _OUTPUTS, 1, bias=False)
        self.emphasis = nn.Parameter(torch.zeros(1, _OUTPUTS, 5))
        with torch.no_grad():
            # Untrained, it compares the envelopes' lines, the new tones and the tones' levels as they are.
            self.embedding.weight.mul_(0.1)
            self.shortcut.weight.mul_(0.1)
            self.shortcut.weight[[0, 0, 1, 2], [1, 3, 2, 4], 0] = torch.tensor([0.4, 0.4, 0.1, 0.4])

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, 1)
        features = self.extractor(rows).relu()
        beside = [F.pad(features, (shift, -shift)) for shift in self.harmonics]
        mixed = self.mixer(torch.cat([features] + beside, dim=1)).relu()  # noqa: RUF005
        emphasis = F.interpolate(self.emphasis, rows.size(2), mode="linear", align_corners=True).exp()
        embedded = (self.embedding(mixed) + self.shortcut(rows)) * emphasis
        embedded = embedded.reshape(inputs.size(0), -1, rows.size(2))
        # The constant keeps two windows that show next to nothing from being alike.
        return embedded * (embedded.square().sum(dim=(1, 2), keepdim=True) + 2 * inputs.size(1)).rsqrt()
