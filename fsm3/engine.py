"""Runs FE+ME, compiled with TorchScript, on the CPU or a GPU. No other module touches `torch.jit`."""

import copy
import hashlib
import inspect
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Final, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from fsm3 import embedder
from fsm3.embedder import Embedder, Plan
from fsm3.errors import UserError
from fsm3.features import columns, indicators, layout, spectra
from fsm3.model import SHIPPED, Network, architecture_of, load_model

Floats: TypeAlias = NDArray[np.float32]

CHUNK_SAMPLES: Final = {"cpu": 3 << 20, "cuda": 1 << 25}
"""Enough to share out the cost of a call, and on a CPU few enough that its buffers are reused."""


class Engine:
    """Safe to share between threads."""

    def __init__(self, model: Path | None = None, device: str = "auto") -> None:
        self.device = choose_device(device)
        self.fallback_reason: str | None = None
        self._network = load_model(model or SHIPPED)
        self.model_id = _identify(self._network)
        """Changes with the weights, and with the code that computes features."""
        self._lock = threading.Lock()
        # glibc hands large freed blocks back to the kernel until it has seen a larger one freed. Faulting
        # a chunk's buffers in again for every call would nearly halve the speed.
        np.empty(31 << 20, np.uint8)
        try:
            self._running = self.device, _compile(self._network, self.device)
        except RuntimeError as error:
            self._fall_back(self.device, error)

    def describe(self) -> dict[str, str]:
        return {"backend": "torchscript", "device": self.device, "model": self.model_id}

    def embed(self, windows: Floats, rate_hz: float) -> tuple[Floats, Floats]:
        """(batch, samples) in g -> features (batch, F) and indicators (batch, K)."""
        device, module = self._running
        chunks = max(1, min(len(windows), -(-windows.size // CHUNK_SAMPLES[device])))
        try:
            both = np.concatenate([_run(module, device, w, rate_hz) for w in np.array_split(windows, chunks)])
        except RuntimeError as error:
            self._fall_back(device, error)
            return self.embed(windows, rate_hz)
        return both[:, : -columns.COUNT], both[:, -columns.COUNT :]

    def export(self, path: Path) -> None:
        """Write a TorchScript archive that needs nothing of this project, and runs on any device."""
        with _deprecation_silenced(), path.open("wb") as file:
            torch.jit.save(_compile(self._network, "cpu"), file)

    def _fall_back(self, device: str, error: RuntimeError) -> None:
        if device == "cpu":
            raise error
        with self._lock:
            self._running = "cpu", _compile(self._network, "cpu")
            self.device = "cpu"
            # TorchScript puts a trace before the cause, and CUDA puts advice after it.
            cause = str(error).rpartition("RuntimeError: ")[2].partition("\n")[0]
            self.fallback_reason = f"the GPU failed, so the CPU has taken over: {cause}"


def choose_device(device: str) -> str:
    if device not in ("auto", "cpu", "cuda"):
        raise UserError(f"device is {device!r}: choose auto, cpu or cuda")
    if device != "cpu" and torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        raise UserError("device is cuda, but torch finds no GPU: choose auto or cpu, or install CUDA's torch")
    return "cpu"


def _run(module: Any, device: str, windows: Floats, rate_hz: float) -> Floats:
    """One transfer each way, through pinned memory that torch keeps for the next call."""
    inputs = torch.from_numpy(np.require(windows, np.float32, ["C", "W"]))
    if device == "cuda":
        inputs = inputs.pin_memory().to(device, non_blocking=True)
    # The optimiser would stall a live stream to compile again for each new batch size.
    with torch.inference_mode(), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
        both = torch.cat(module.embed(inputs, _plan(module, inputs.size(1), rate_hz, inputs.device)), dim=1)
        if device == "cuda":
            both = torch.empty(both.shape, pin_memory=True).copy_(both)
    return both.numpy()


@lru_cache(maxsize=32)
def _plan(module: Any, length: int, rate_hz: float, device: torch.device) -> Plan:
    return module.plan(length, float(rate_hz), device)


def _compile(network: Network, device: str) -> Any:
    if device == "cuda":
        # TF32 keeps three digits, too few for verdicts to equal the CPU's.
        torch.backends.cudnn.allow_tf32 = False
    with _deprecation_silenced():
        return torch.jit.script(Embedder(copy.deepcopy(network)).to(device).eval().requires_grad_(False))


@contextmanager
def _deprecation_silenced() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=r".*torch\.jit")
        yield


def _identify(network: Network) -> str:
    digest = hashlib.sha256()
    for module in (columns, embedder, indicators, layout, spectra, inspect.getmodule(network)):
        assert module is not None
        digest.update(inspect.getsource(module).encode())
    for weight in network.state_dict().values():
        digest.update(weight.numpy().tobytes())
    return f"{architecture_of(network)}-{digest.hexdigest()[:12]}"
