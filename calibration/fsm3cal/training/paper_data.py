"""Finds the recordings that the paper's scenarios ask for, in a folder of rigs."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from fsm3.errors import UserError
from fsm3.reproduce.scenarios import Category
from fsm3cal.signal.resampling import resample
from fsm3cal.training.manifest import MANIFEST, Entry, read_manifest


class PaperData:
    """A `fsm3.reproduce.samples.Loader` that reads each file once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._signals: dict[Category, list[Tensor]] = {}

    def __call__(self, category: Category) -> list[Tensor]:
        if category not in self._signals:
            self._signals[category] = [_signal(entry, category.rig.rate_hz) for entry in self._find(category)]
        return self._signals[category]

    def _find(self, category: Category) -> list[Entry]:
        manifest = self._folder / category.rig.folder / MANIFEST
        if not manifest.is_file():
            raise UserError(
                f"{manifest} is missing: give the folder that holds the rigs, as `fsm3d prepare` makes it"
            )
        entries = [
            entry
            for entry in read_manifest(manifest)
            if (entry.label, entry.load) == (category.label, category.load)
            and category.speed_rpm in (None, entry.speed_rpm)
            and category.take in (None, entry.take)
        ]
        if not entries:
            wanted = ", ".join(f"{k} {v}" for k, v in category._asdict().items() if v and k != "rig")
            raise UserError(f"{manifest} lists no recording with {wanted}: add it")
        return entries


def _signal(entry: Entry, rate_hz: float) -> Tensor:
    """The first channel, which is the paper's: CWRU's drive end, the gearbox's output side."""
    recording = entry.read()
    signal = resample(np.ascontiguousarray(recording.samples[:, 0]), recording.rate_hz, rate_hz)
    return torch.tensor(signal)
