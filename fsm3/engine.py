"""Runs FE+ME, compiled with TorchScript, on the CPU or a GPU. No other module touches `torch.jit`."""

import copy
import hashlib
import inspect
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Final, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from fsm3 import embedder
from fsm3.embedder import Embedder, WindowPlan
from fsm3.errors import UserError
from fsm3.features import columns, envelope, indicators, layout, spans, spectra
from fsm3.model import SHIPPED, Model, architecture_of, load_model

Floats: TypeAlias = NDArray[np.float32]
Step: TypeAlias = Callable[..., torch.Tensor]

CHUNK_SAMPLES: Final = {"cpu": 3 << 20, "cuda": 1 << 25}
"""Enough to share out the cost of a call, and on a CPU few enough that its buffers are reused."""


class Engine:
    """Safe to share between threads."""

    def __init__(self, model: Path | Model | None = None, device: str = "auto") -> None:
        self.device = choose_device(device)
        self.fallback_reason: str | None = None
        self._model = model if isinstance(model, Model) else load_model(model or SHIPPED)
        self.parameters = self._model.parameters
        self.model_id = _identify(self._model)
        """Changes with the model, and with the code that computes features."""
        self._lock = threading.Lock()
        # glibc hands large freed blocks back to the kernel until it has seen a larger one freed. Faulting
        # a chunk's buffers in again for every call would nearly halve the speed.
        np.empty(31 << 20, np.uint8)
        try:
            self._running = self.device, _compile(self._model, self.device)
        except RuntimeError as error:
            self._fall_back(self.device, error)

    def describe(self) -> dict[str, str]:
        return {"backend": "torchscript", "device": self.device, "model": self.model_id}

    def measure(self, windows: Floats, rate_hz: float) -> tuple[Floats, Floats]:
        """(batch, samples) in g -> the spectral features (batch, F) and the indicators (batch, K)."""
        both = self._apply(
            lambda module, x: torch.cat(module.measure(x, _plan(module, x, rate_hz)), 1), windows
        )
        return both[:, : -columns.COUNT], both[:, -columns.COUNT :]

    def detail(self, windows: Floats, rate_hz: float) -> Floats:
        """(batch, samples) in g -> the features that follow the spectral ones."""
        return self._apply(lambda module, x: module.detail(x, _plan(module, x, rate_hz)), windows)

    def embed_lines(self, features: Floats, healthy: Floats) -> Floats:
        """The line network on (batch, channels, F), each beside its healthy running."""
        inputs = line_features(features), line_features(healthy)
        return self._apply(lambda module, *tensors: module.embed_lines(*tensors), *inputs)

    def export(self, path: Path) -> None:
        """Write a TorchScript archive that needs nothing of this project, and runs on any device."""
        with _deprecation_silenced(), path.open("wb") as file:
            torch.jit.save(_compile(self._model, "cpu"), file)

    def _apply(self, step: Step, *inputs: Floats) -> Floats:
        device, module = self._running
        size = max(1, CHUNK_SAMPLES[device] // inputs[0][0].size)
        try:
            chunks = [
                _run(step, module, device, *(each[start : start + size] for each in inputs))
                for start in range(0, len(inputs[0]), size)
            ]
        except RuntimeError as error:
            self._fall_back(device, error)
            return self._apply(step, *inputs)
        return np.concatenate(chunks) if chunks[1:] else chunks[0]

    def _fall_back(self, device: str, error: RuntimeError) -> None:
        if device == "cpu":
            raise error
        with self._lock:
            self._running = "cpu", _compile(self._model, "cpu")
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


def line_features(features: Floats) -> Floats:
    """(..., F) -> the levels, salience and envelope of the lines that have all three: (..., 3, lines)."""
    parts = layout.LEVELS, layout.SALIENCE, layout.ENVELOPE
    return np.stack([features[..., part][..., : layout.ENVELOPE_LINES] for part in parts], axis=-2)


def _run(step: Step, module: Any, device: str, *inputs: Floats) -> Floats:
    tensors = [torch.from_numpy(np.require(each, np.float32, ["C", "W"])).to(device) for each in inputs]
    # The optimiser would stall a live stream to compile again for each new batch size.
    with torch.inference_mode(), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
        return step(module, *tensors).cpu().numpy()


def _plan(module: Any, windows: torch.Tensor, rate_hz: float) -> WindowPlan:
    return _cached_plan(module, windows.size(1), float(rate_hz), windows.device)


@lru_cache(maxsize=32)
def _cached_plan(module: Any, length: int, rate_hz: float, device: torch.device) -> WindowPlan:
    return module.plan(length, rate_hz, device)


def _compile(model: Model, device: str) -> Any:
    if device == "cuda":
        # TF32 keeps three digits, too few for verdicts to equal the CPU's.
        torch.backends.cudnn.allow_tf32 = False
    with _deprecation_silenced():
        return torch.jit.script(Embedder(copy.deepcopy(model)).to(device).eval().requires_grad_(False))


@contextmanager
def _deprecation_silenced() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=r".*torch\.jit")
        yield


def _identify(model: Model) -> str:
    digest = hashlib.sha256(repr(model.parameters).encode())
    networks = map(inspect.getmodule, (model.shape, model.lines))
    for module in (columns, embedder, envelope, indicators, layout, spans, spectra, *networks):
        assert module is not None
        digest.update(inspect.getsource(module).encode())
    for weight in model.weights().values():
        digest.update(weight.numpy().tobytes())
    return f"{architecture_of(model.shape)}-{digest.hexdigest()[:12]}"
