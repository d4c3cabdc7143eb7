"""The paper's network as anyone would write it from Table 1, and the usual fast ways to run it."""

import io
import warnings
from collections.abc import Callable

import numpy as np
import onnxruntime
import torch
from torch import nn

from fsm3.networks.paper import BEARING_SAMPLES, PaperNetwork
from fsm3cal.signal.recording import Floats

BATCH = 64

Runner = Callable[[Floats], Floats]
"""Any amount of signal (n,) to the embeddings of its whole windows of 2,048 samples: (windows, 100)."""


def plain_network(ours: PaperNetwork | None = None) -> nn.Sequential:
    """FE and ME, with the weights of `ours`: (batch, 1, samples) -> (batch, 100)."""
    ours = ours or PaperNetwork()
    extractor = nn.Sequential(nn.Conv1d(1, 16, 64, stride=16), nn.ReLU())
    for inputs, outputs in ((16, 32), (32, 64), (64, 64), (64, 64)):
        extractor.extend([nn.MaxPool1d(2), nn.Conv1d(inputs, outputs, 3, padding=1), nn.ReLU()])
    project = nn.Linear(ours.embedding.project.in_features, 100)
    embedding = nn.Sequential(
        nn.Conv1d(64, 64, 3, padding=1),
        nn.ReLU(),
        nn.Conv1d(64, 64, 3, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        project,
    )
    network = nn.Sequential(extractor, embedding)
    # Ours keeps the channels innermost, in weights as in activations.
    weights = [parameter.detach() for parameter in ours.parameters()]
    weights[0] = weights[0].reshape(16, 1, 64)
    weights[2:-2:2] = [weight[:, 0].mT for weight in weights[2:-2:2]]
    weights[-2] = weights[-2].unflatten(1, (-1, 64)).mT.flatten(1)
    network.load_state_dict(dict(zip(network.state_dict(), weights, strict=True)))
    return network


def windows_of(signal: Floats) -> Floats:
    return signal[: len(signal) // BEARING_SAMPLES * BEARING_SAMPLES].reshape(-1, 1, BEARING_SAMPLES)


def onnx_runtime(ours: PaperNetwork | None = None) -> Runner:
    """Batches of 64 on one thread, with every graph optimisation."""
    model = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            plain_network(ours).eval(),
            (torch.zeros(BATCH, 1, BEARING_SAMPLES),),
            model,
            input_names=["windows"],
            dynamic_axes={"windows": {0: "batch"}},
            dynamo=False,
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = onnxruntime.InferenceSession(model.getvalue(), options, providers=["CPUExecutionProvider"])

    def run(signal: Floats) -> Floats:
        windows = windows_of(signal)
        batches = (windows[start : start + BATCH] for start in range(0, len(windows), BATCH))
        return np.concatenate([session.run(None, {"windows": batch})[0] for batch in batches])

    return run


def torchscript(batch: int = 1, device: str = "cpu") -> Runner:
    """Scripted and frozen; a window at a time unless `batch` says otherwise. Host to host."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        module = torch.jit.freeze(torch.jit.script(plain_network().to(device).eval()))

    @torch.inference_mode()
    def run(signal: Floats) -> Floats:
        batches = torch.from_numpy(windows_of(signal)).split(batch)
        return torch.cat([module(windows.to(device)) for windows in batches]).cpu().numpy()

    return run
