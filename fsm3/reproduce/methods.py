"""The methods of the paper's section 4.1.2, and two more, as choices of network, training and head."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from fsm3.features.spectra import bands, usable_bins
from fsm3.heads import Head, matching, nearest, prototype
from fsm3.networks.paper import PaperNetwork
from fsm3.networks.spectral import SpectralNetwork
from fsm3.reproduce.finetuning import new_classifier
from fsm3.reproduce.scenarios import Rig
from fsm3.training.episodes import EpisodeSampler
from fsm3.training.trainer import Trainer


class Network(NamedTuple):
    prepare: Callable[[Tensor], Tensor]
    """The fixed step from windows (batch, samples) to the extractor's inputs."""
    extractor: nn.Module
    embedding: nn.Module

    @property
    def backbone(self) -> nn.Module:
        return nn.Sequential(self.extractor, self.embedding)


def _paper(rig: Rig) -> Network:
    network = PaperNetwork(rig.samples)
    return Network(nn.Identity(), network.extractor, network.embedding)


def _welch(windows: Tensor) -> Tensor:
    """The log power in 256 bands, about its own mean."""
    spectra = torch.stft(windows, 512, 256, window=torch.hann_window(512), center=False, return_complex=True)
    level = spectra[:, 1:].abs().square().mean(-1).add(1e-20).log()
    return level - level.mean(dim=1, keepdim=True)


def _log_spectrum(_: Rig) -> Network:
    return Network(_welch, nn.Identity(), nn.Identity())


def _short_window_bands(windows: Tensor) -> Tensor:
    """The default's inputs, from a spectrum averaged over eight sine tapers.

    The paper's windows last a sixth of a second or less. Under the single taper that serves a whole
    second, a band has so few bins that its features are mostly noise.
    """
    length = windows.shape[1]
    phases = torch.arange(1, length + 1) * torch.pi / (length + 1)
    spectra = (torch.fft.rfft(windows * (order * phases).sin() * 2 / length) for order in range(1, 9))
    power = torch.stack([torch.view_as_real(spectrum).square().sum(-1) for spectrum in spectra]).mean(0)
    return bands(*usable_bins(power))


def _default(_: Rig) -> Network:
    """With new weights: the shipped ones have seen these recordings."""
    network = SpectralNetwork()
    return Network(_short_window_bands, network.extractor, network.embedding)


@dataclass(frozen=True)
class Method:
    title: str
    stages: tuple[Literal["supervised", "episodic", "fsm3"], ...]
    """The first two train FE+ME as a whole; the last is Algorithm 1."""
    head: Head | None
    """None finetunes the whole network on each episode's support."""
    build: Callable[[Rig], Network] = _paper

    def takes(self, shots: int) -> bool:
        """With one shot a prototype is its sample, so the paper leaves those cells empty."""
        return shots > 1 or self.head is not prototype

    def train(
        self, trainer: Trainer, network: Network, inputs: Tensor, labels: Tensor, sampler: EpisodeSampler
    ) -> None:
        if "supervised" in self.stages:
            trainer.train_supervised(network.backbone, inputs, labels)
        if self.head and "episodic" in self.stages:
            trainer.train_episodic(network.backbone, inputs, sampler, self.head)
        if self.head and "fsm3" in self.stages:
            trainer.train(network, inputs, labels, sampler, self.head)


METHODS = {
    "finetune-last": Method("Finetune Last", ("supervised",), new_classifier),
    "finetune-whole": Method("Finetune Whole", ("supervised",), None),
    "feature-knn": Method("Feature Knn", ("supervised",), nearest),
    "dsmn": Method("DSMN", ("episodic",), matching),
    "dsmn-pre": Method("DSMN-Pre", ("supervised", "episodic"), matching),
    "fsm3-mn": Method("FSM3-MN", ("fsm3",), matching),
    "feature-knn-proto": Method("Feature Knn Proto", ("supervised",), prototype),
    "dspn": Method("DSPN", ("episodic",), prototype),
    "dspn-pre": Method("DSPN-Pre", ("supervised", "episodic"), prototype),
    "fsm3-pn": Method("FSM3-PN", ("fsm3",), prototype),
    "spectrum": Method("Log spectrum, untrained", (), nearest, _log_spectrum),
    "default": Method("Default architecture", ("fsm3",), matching, _default),
}
