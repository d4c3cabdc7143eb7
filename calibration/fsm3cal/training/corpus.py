"""Labelled recordings, cut into the inputs of a network in training."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Final

import numpy as np
import torch
from torch import Tensor

from fsm3.errors import UserError
from fsm3.model import ShapeNetwork
from fsm3.networks.paper import PaperNetwork
from fsm3.networks.spectral import spectral_inputs
from fsm3.training.transfer import SensorWindows
from fsm3cal.signal.recording import MIN_RATE_HZ, Recording
from fsm3cal.signal.resampling import resample
from fsm3cal.signal.windows import cut_support
from fsm3cal.training.manifest import Entry
from fsm3cal.verdict import HEALTHY

SLOWER: Final = (2, 8)
"""Each recording is also seen at these fractions of its rate, as a cheaper sensor would give it."""
NOISE: Final = 0.4
"""And once with white noise added, of this share of the quietest healthy RMS."""
PAPER_FRAMES: Final = 200
"""The most frames taken from one channel of one recording."""

Reader = Callable[[Entry], Recording]


@dataclass
class Corpus:
    """Each channel of each rig is a sensor of its own, and so is each variant of it."""

    inputs: list[Tensor] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)
    """For each window. The same fault on two rigs is two classes."""
    sensors: list[SensorWindows] = field(default_factory=list)
    classes: dict[tuple[int, str], int] = field(default_factory=dict)

    def add_rig(self, entries: Sequence[Entry], read: Reader, network: ShapeNetwork, hold_out: bool) -> None:
        rig = len({rig for rig, _ in self.classes})
        recordings = _training_part(entries, read, hold_out)
        rate_hz = min(recording.rate_hz for recording in recordings.values())
        quietest = min(
            (each.samples.std(axis=0).min() for entry, each in recordings.items() if entry.label == HEALTHY),
            default=0.0,
        )
        found: dict[tuple[int, int], dict[tuple[str, object], list[int]]] = defaultdict(
            lambda: defaultdict(list)
        )
        random = np.random.default_rng(0)
        for entry, recording in recordings.items():
            label = self.classes.setdefault((rig, entry.label), len(self.classes))
            signal = Recording(resample(recording.samples.T, recording.rate_hz, rate_hz).T, rate_hz)
            variants = [signal] if isinstance(network, PaperNetwork) else _variants(signal, quietest, random)
            for variant, each in enumerate(variants):
                for channel, inputs in enumerate(_inputs(entry, each, network)):
                    first = len(self.labels)
                    found[variant, channel][entry.label, entry.condition] += range(first, first + len(inputs))
                    self.inputs.append(inputs)
                    self.labels += [label] * len(inputs)
        labels = dict.fromkeys([HEALTHY, *(entry.label for entry in recordings)])
        conditions = dict.fromkeys(entry.condition for entry in recordings)
        self.sensors += [
            [[torch.tensor(windows[label, condition]) for condition in conditions] for label in labels]
            for windows in found.values()
        ]


def _training_part(entries: Sequence[Entry], read: Reader, hold_out: bool) -> dict[Entry, Recording]:
    """With `hold_out`: each label's first take in each condition, or the first half of a lone one."""
    first: dict[tuple[str, object], str] = {}
    for entry in sorted(entries, key=lambda each: each.take):
        first.setdefault((entry.label, entry.condition), entry.take)
    recordings = {}
    for entry in entries:
        if hold_out and entry.take != first[entry.label, entry.condition]:
            continue
        whole = read(entry)
        if not np.isfinite(whole.samples).all():
            raise UserError(f"{entry.path} holds NaN or infinite samples: repair it or leave it out")
        end = len(whole.samples) // 2 if hold_out and not entry.take else None
        recordings[entry] = Recording(whole.samples[:end], whole.rate_hz)
    return recordings


def _variants(signal: Recording, quietest: float, random: np.random.Generator) -> Iterator[Recording]:
    yield signal
    noise = random.standard_normal(signal.samples.shape, dtype=np.float32) * np.float32(NOISE * quietest)
    yield Recording(signal.samples + noise, signal.rate_hz)
    for rate_hz in (signal.rate_hz // divisor for divisor in SLOWER):
        if rate_hz >= MIN_RATE_HZ:
            yield Recording(resample(signal.samples.T, signal.rate_hz, rate_hz).T, rate_hz)


def _inputs(entry: Entry, signal: Recording, network: ShapeNetwork) -> Iterator[Tensor]:
    """For each channel, what the network's extractor takes."""
    windows = cut_support(signal.samples, signal.rate_hz)
    if not len(windows):
        raise UserError(f"{entry.path} gives less than one second to train on: leave it out")
    for channel in range(signal.channels):
        if isinstance(network, PaperNetwork):
            samples = torch.tensor(signal.samples[:, channel])
            frames = network.frames(samples[None] - samples.mean())[0]
            yield frames[:: -(-len(frames) // PAPER_FRAMES)].clone()
        else:
            yield spectral_inputs(torch.tensor(windows[:, channel]))
