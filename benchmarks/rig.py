"""The real daemon and a real Mosquitto, fed real signal through pipes at its true rate."""

import fcntl
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

CORES = sorted(os.sched_getaffinity(0))

from benchmarks import harness  # noqa: E402  # isort: skip

import numpy as np  # noqa: E402
import soundfile  # noqa: E402

from fsm3cal.signal.recording import MAX_CHANNELS  # noqa: E402
from fsm3cal.signal.resampling import resample  # noqa: E402
from fsm3d.node import open_asset  # noqa: E402

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.broker import Mosquitto  # noqa: E402
from support.daemon import Box  # noqa: E402

RATE_HZ = 25_600
WRITES_PER_S = 50
FULL_SCALE_G = 500


@contextmanager
def box_and_broker() -> Iterator[tuple[Box, Mosquitto]]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        box, broker = Box(Path(folder)), Mosquitto(Path(folder))
        stack.callback(broker.close)
        stack.callback(box.kill)
        yield box, broker.start()


class Rig:
    """The daemon has the last core to itself. The sources, broker and subscribers share the first."""

    def __init__(self, box: Box, broker: Mosquitto, assets: int, channels_each: int = 1) -> None:
        os.sched_setaffinity(0, CORES[:1])
        os.sched_setaffinity(broker.process.pid, CORES[:1])
        self.box = box
        self._width = min(assets * channels_each, MAX_CHANNELS)
        self._channels_each = channels_each
        self._random = np.random.default_rng(0)
        self._takes = {number: _takes("healthy", number) for number in (1, 2)}
        paths = [box.folder / f"daq{index}" for index in range(assets * channels_each // self._width)]
        pipe = {"kind": "pipe", "format": "float32", "channels": self._width, "rate_hz": RATE_HZ, "unit": "g"}
        firsts = [divmod(index * channels_each, self._width) for index in range(assets)]
        box.configure(
            None,
            broker=broker,
            sources={path.name: pipe | {"path": str(path)} for path in paths},
            assets={
                f"a{index}": {"source": f"daq{source}", "channels": list(range(first, first + channels_each))}
                for index, (source, first) in enumerate(firsts)
            },
        )
        self._teach(assets, channels_each)
        self._pipes = [_open_pipe(path) for path in paths]
        box.start(prefix=["taskset", "-c", str(CORES[-1])])

    def cpu_s(self) -> float:
        return time.clock_gettime(~self.box.process.pid << 3 | 2)  # Linux's id for a process's CPU clock.

    def play(self, seconds: int) -> list[float]:
        """Return when each second's last sample was written, on the monotonic clock."""
        signal = [self._fresh_second() for _ in range(min(seconds, 10))]
        started, ends = time.monotonic(), []
        for second in range(seconds):
            for step, block in enumerate(np.split(signal[second % len(signal)], WRITES_PER_S), start=1):
                time.sleep(max(0, started + second + step / WRITES_PER_S - time.monotonic()))
                writing_at = time.monotonic()
                for pipe in self._pipes:
                    os.write(pipe, block)
            ends.append(writing_at)
        return ends

    def _fresh_second(self) -> np.ndarray:
        """(samples, channels) that enrolment never saw. Each asset keeps to one speed and load."""
        takes = [self._takes[2][channel // self._channels_each % 10] for channel in range(self._width)]
        starts = np.repeat(self._random.integers(2 * RATE_HZ, size=self._width), self._channels_each)
        return np.stack(
            [take[start : start + RATE_HZ] for take, start in zip(takes, starts, strict=False)], axis=1
        )

    def _teach(self, assets: int, channels: int) -> None:
        """Ten healthy enrolments over five speeds, and two faults."""
        settings = self.box.settings
        first = open_asset(settings, "a0")
        known = [("healthy", take) for take in self._takes[1]]
        for label, take in known + [
            (fault, _takes(fault, 1)[0]) for fault in ("chipped_tooth", "broken_tooth")
        ]:
            first.enroll(label, np.stack([take] * channels, axis=1), RATE_HZ)
        for index in range(1, assets):
            shutil.copytree(settings.asset_folder("a0"), settings.asset_folder(f"a{index}"))


def _takes(label: str, number: int) -> list[np.ndarray]:
    """The gearbox at each of five speeds and two loads."""
    recordings = (
        soundfile.read(path) for path in sorted(harness.DATA.glob(f"phm_helical/{label}_*_{number}.flac"))
    )
    return [resample(FULL_SCALE_G * samples, rate_hz, RATE_HZ) for samples, rate_hz in recordings]


def _open_pipe(path: Path) -> int:
    os.mkfifo(path)
    pipe = os.open(path, os.O_RDWR)
    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)
    return pipe
