"""Work saved under a digest of its settings, weights and data, so that only the same job finds it."""

import hashlib
import os
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from torch import Tensor, nn


class Checkpoint:
    """Without a folder, nothing is kept."""

    def __init__(self, folder: Path | None, settings: object, module: nn.Module, data: list[Tensor]) -> None:
        self._path = None
        if folder:
            digest = hashlib.sha256(repr((settings, module)).encode())
            for tensor in [*module.state_dict().values(), *data]:
                digest.update(tensor.detach().cpu().contiguous().numpy().data)
            folder.mkdir(parents=True, exist_ok=True)
            self._path = folder / f"{digest.hexdigest()[:32]}.pt"

    def load(self) -> dict[str, Any] | None:
        if not (self._path and self._path.exists()):
            return None
        try:
            return torch.load(self._path, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, UnpicklingError):
            return None  # A power cut tore it; the work is done again.

    def save(self, state: dict[str, Any]) -> None:
        """Write whole or not at all, so that an interruption leaves the last state."""
        if self._path:
            partial = self._path.with_suffix(f".{os.getpid()}.partial")
            torch.save(state, partial)
            partial.replace(self._path)
