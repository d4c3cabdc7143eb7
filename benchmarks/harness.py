"""Times ours beside a peer on one core, and prints the ratio with its spread.

from benchmarks import harness        # first, so that no library has started its threads
harness.compare("What", ours, "the peer", peer, fresh=harness.signal_source(48_000, 480_000))
"""

import os

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Child processes inherit both.

import statistics  # noqa: E402
import time  # noqa: E402
from collections.abc import Callable, Sequence  # noqa: E402
from pathlib import Path  # noqa: E402
from typing import TypeVar  # noqa: E402

import numpy as np  # noqa: E402

from fsm3cal.signal.recording import Floats  # noqa: E402
from fsm3cal.signal.resampling import resample  # noqa: E402
from fsm3cal.training.manifest import read_manifest  # noqa: E402

Input = TypeVar("Input")

DATA = Path(os.environ.get("FSM3D_DATA", Path(__file__).parents[2] / "shared" / "data"))


def signal_source(rate_hz: float, samples: int, label: str = "healthy") -> Callable[[], Floats]:
    """A function that gives (samples,) of real gearbox signal in g, from a new place at each call."""
    entries = [entry for entry in read_manifest(DATA / "phm_helical") if entry.label == label]
    recordings = [entry.read() for entry in entries]
    signal = np.concatenate([resample(each.samples[:, 0], each.rate_hz, rate_hz) for each in recordings])
    random = np.random.default_rng(0)
    return lambda: np.resize(np.roll(signal, random.integers(len(signal))), samples)


def compare(
    what: str,
    ours: Callable[[Input], object],
    peer_name: str,
    peer: Callable[[Input], object],
    fresh: Callable[[], Input],
    *,
    samples: int | None = None,
    repeats: int = 15,
    warm_ups: int = 3,
    clock: Callable[[], float] = time.perf_counter,
) -> float:
    """Run both on each `fresh()` input, taking turns to go first. Print and return the median ratio."""
    seconds: tuple[list[float], list[float]] = [], []
    for repeat in range(warm_ups + repeats):
        given = fresh()
        for side in (0, 1) if repeat % 2 else (1, 0):
            started = clock()
            (ours, peer)[side](given)
            seconds[side].append(clock() - started)
    return report(what, seconds[0][warm_ups:], peer_name, seconds[1][warm_ups:], samples)


def report(
    what: str, ours_s: Sequence[float], peer_name: str, peer_s: Sequence[float], samples: int | None = None
) -> float:
    """Print paired timings of the same work, as rates if it is so many `samples`. Return the median ratio."""

    def figure(seconds: Sequence[float]) -> str:
        median = statistics.median(seconds)
        return f"{samples / median / 1e6:.3g} M samples/s" if samples else f"{median:.3g} s"

    ratios = [theirs / own for own, theirs in zip(ours_s, peer_s, strict=True)]
    ratio = statistics.median(ratios)
    print(
        f"{what}: {figure(ours_s)}; {peer_name}: {figure(peer_s)}; "
        f"{ratio:.2f}× ({min(ratios):.2f} to {max(ratios):.2f} over {len(ratios)} repeats)",
        flush=True,
    )
    return ratio
