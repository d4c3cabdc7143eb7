"""The raw-waveform network of the paper's Table 1.

The arithmetic is the paper's; only the memory layout differs. A batch is one image with a row for each
frame, (1, channels, batch, time), and the channels innermost. torch convolves that without reordering,
and as one matrix product when it is small. On a CPU that about halves the time of a training step.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

BEARING_SAMPLES = 2048
GEARBOX_SAMPLES = 6600
EMBEDDING_SIZE = 100

_STRIDE = 16
_KERNEL = 64
_POOLINGS = 4


class _Layer(nn.Module):
    """Convolution, ReLU and, if `pool`, max pooling by two."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 3, padding: int = 1, pool: bool = False
    ) -> None:
        super().__init__()
        # He initialisation with zero biases. The paper names none; this is its authors' code's.
        self.weight = nn.Parameter(nn.init.kaiming_normal_(torch.empty(outputs, 1, kernel, inputs)))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.padding = padding
        self.pool = pool

    def forward(self, x: Tensor) -> Tensor:
        x = F.conv2d(x, self.weight.permute(0, 3, 1, 2), self.bias, padding=(0, self.padding))
        # ReLU commutes with the maximum, and after it has half as much to do.
        return (_halve(x) if self.pool else x).relu_()


def _halve(x: Tensor) -> Tensor:
    # max_pool2d records which side won: that makes its gradient cheap and its value dear.
    if x.requires_grad:
        return F.max_pool2d(x, (1, 2))
    return torch.maximum(x[:, :, :, :-1:2], x[:, :, :, 1::2])


class PaperExtractor(nn.Module):
    """Convolutions 1 to 5: (batch, samples) -> (batch, time, 64)."""

    def __init__(self) -> None:
        super().__init__()
        self.stride = _STRIDE
        self.layers = nn.Sequential(
            # A kernel of 64 at stride 16 is a kernel of 4 over rows of 16 samples.
            _Layer(_STRIDE, 16, kernel=_KERNEL // _STRIDE, padding=0, pool=True),
            _Layer(16, 32, pool=True),
            _Layer(32, 64, pool=True),
            _Layer(64, 64, pool=True),
            _Layer(64, 64),
        )

    def forward(self, frames: Tensor) -> Tensor:
        rows = frames.unfold(1, self.stride, self.stride)
        return self.layers(rows.unsqueeze(0).permute(0, 3, 1, 2)).permute(0, 2, 3, 1).squeeze(0)


class PaperEmbedding(nn.Module):
    """Convolutions 6 and 7 and the fully connected layer: (batch, time, 64) -> (batch, 100)."""

    def __init__(self, time: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(_Layer(64, 64), _Layer(64, 64))
        self.project = nn.Linear(64 * time, EMBEDDING_SIZE)

    def forward(self, features: Tensor) -> Tensor:
        x = self.layers(features.unsqueeze(0).permute(0, 3, 1, 2))
        return self.project(x.permute(0, 2, 3, 1).squeeze(0).flatten(1))


class PaperNetwork(nn.Module):
    """FE+ME for frames of `samples` samples."""

    def __init__(self, samples: int = BEARING_SAMPLES) -> None:
        super().__init__()
        self.samples = samples
        self.extractor = PaperExtractor()
        self.embedding = PaperEmbedding(((samples - _KERNEL) // _STRIDE + 1) >> _POOLINGS)

    def frames(self, windows: Tensor) -> Tensor:
        """Cover each window with the fewest frames: (batch, n) -> (batch, frames, samples).

        The last frame ends with the window, and a window shorter than a frame is padded with zeros.
        """
        length = windows.shape[1]
        if length < self.samples:
            return F.pad(windows, (0, self.samples - length)).unsqueeze(1)
        whole = windows.unfold(1, self.samples, self.samples)
        if length % self.samples == 0:
            return whole
        return torch.cat([whole, windows[:, -self.samples :].unsqueeze(1)], dim=1)

    def forward(self, windows: Tensor) -> Tensor:
        """The mean embedding of each window's frames: (batch, n) -> (batch, 100), for any n."""
        frames = self.frames(windows)
        # A few hundred frames at a time, so that the activations stay in the CPU's cache.
        step = frames.numel() if windows.is_cuda else max(1, 524_288 // self.samples)
        embedded = [self.embedding(self.extractor(part)) for part in frames.flatten(0, 1).split(step)]
        return torch.cat(embedded).unflatten(0, frames.shape[:2]).mean(1)
