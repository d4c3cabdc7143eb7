"""256 channels on a GPU, from samples in host memory to verdicts, beside plain batched TorchScript.

python -m benchmarks.cuda [DEVICE]    # cuda, unless `cpu` is given to try the benchmark itself
"""

from benchmarks import harness, peers  # isort: skip

import sys
import tempfile

import numpy as np

from benchmarks.diagnose import RATE_HZ, commission
from fsm3.engine import choose_device
from fsm3.errors import UserError
from fsm3.networks.paper import BEARING_SAMPLES

CHANNELS = 256


def main(device: str) -> None:
    samples = CHANNELS * RATE_HZ
    fresh = harness.signal_source(RATE_HZ, samples)
    peer = peers.torchscript(batch=samples // BEARING_SAMPLES, device=device)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as other:
        asset = commission(folder, device)
        # A second of each channel, one after another, makes the same batch as that many assets do.
        for what, ours in [
            ("features", lambda signal: asset.engine.measure(signal.reshape(CHANNELS, -1), RATE_HZ)),
            ("verdicts", lambda signal: asset.diagnose(signal, RATE_HZ)),
        ]:
            title = f"{CHANNELS} channels at 48 kHz on {device}, host to host, to {what}"
            harness.compare(title, ours, "batched TorchScript", peer, fresh, samples=samples, repeats=7)
        signal = fresh()
        pairs = zip(asset.diagnose(signal, RATE_HZ), commission(other).diagnose(signal, RATE_HZ), strict=True)
        agreed = np.mean([(a.state, a.label) == (b.state, b.label) for a, b in pairs])
    print(f"Verdicts equal to the CPU's: {agreed:.1%}")
    if asset.engine.fallback_reason:
        sys.exit(f"These are not the GPU's figures: {asset.engine.fallback_reason}")


if __name__ == "__main__":
    try:
        chosen = choose_device(sys.argv[1] if sys.argv[1:] else "cuda")
    except UserError:
        print("CUDA is unmeasured: torch finds no GPU.")
    else:
        main(chosen)
