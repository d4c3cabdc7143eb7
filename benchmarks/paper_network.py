"""The `paper` architecture beside ONNX Runtime, with the same weights, on 64 seconds at 32,768 Hz."""

from benchmarks import harness, peers  # isort: skip

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from fsm3.engine import Engine
from fsm3.model import save_model, shipped_with
from fsm3.networks.paper import PaperNetwork
from fsm3cal.diagnosis.embedding import embed
from fsm3cal.signal.recording import Floats

RATE_HZ = 32_768
SAMPLES = 64 * RATE_HZ
PEER = "ONNX Runtime, batches of 64"


def main() -> None:
    network = PaperNetwork()
    with TemporaryDirectory() as folder:
        save_model(shipped_with(network), Path(folder, "paper.safetensors"))
        engine = Engine(Path(folder, "paper.safetensors"), "cpu")
        engine.export(Path(folder, "paper.pt"))
        compiled = torch.jit.load(Path(folder, "paper.pt")).shape

    def alone(signal: Floats) -> Floats:
        with torch.inference_mode(), torch.jit.optimized_execution(False):  # as the engine calls it
            return compiled(torch.from_numpy(peers.windows_of(signal)[:, 0])).numpy()

    def whole(signal: Floats) -> object:
        return embed(engine, signal.reshape(-1, 1, RATE_HZ), RATE_HZ, RATE_HZ)

    peer, fresh = peers.onnx_runtime(network), harness.signal_source(RATE_HZ, SAMPLES)
    np.testing.assert_allclose(alone(signal := fresh()), peer(signal), atol=1e-3)
    harness.compare("The paper architecture", alone, PEER, peer, fresh, samples=SAMPLES)
    harness.compare("The same with the spectra and indicators", whole, PEER, peer, fresh, samples=SAMPLES)


if __name__ == "__main__":
    main()
