"""The serial text source beside pyserial's `readline` and `float`, on real signal through a real pty.

Both are charged the CPU time of the reading thread, system calls included, and both must return the
numbers that were sent.
"""

from benchmarks import harness  # isort: skip

import os
import pty
import threading
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import numpy as np
import serial

from fsm3d.config.sources import SerialSettings
from fsm3d.sources.block import Block
from fsm3d.sources.schedule import Schedule
from fsm3d.sources.serial import stream

RATE_HZ = 25_600
REPEATS = 7
# The peer would take minutes over as many lines, and its cost per line is constant.
OUR_LINES, PEER_LINES = 1_000_000, 5_000

Timed = Callable[[str, Callable[[], None], int], tuple[float, np.ndarray]]


def ours(port: str, send: Callable[[], None], lines: int) -> tuple[float, np.ndarray]:
    settings = SerialSettings(kind="serial", port=port, rate_hz=RATE_HZ, unit="g")
    blocks, count, schedule = [], 0, Schedule()
    with closing(stream(settings, schedule)) as items:
        next(items)  # The port is open now.
        send()
        started = time.thread_time()
        while count < lines:
            if isinstance(item := next(items), Block):
                schedule.count(item)
                blocks.append(item.samples)
                count += len(item.samples)
        return time.thread_time() - started, np.concatenate(blocks)


def peer(port: str, send: Callable[[], None], lines: int) -> tuple[float, np.ndarray]:
    with serial.Serial(port, timeout=5) as device:
        send()
        started = time.thread_time()
        device.readline()
        rows = [[float(cell) for cell in device.readline().split(b",")] for _ in range(lines)]
        return time.thread_time() - started, np.array(rows)


@contextmanager
def _pty() -> Iterator[tuple[str, int]]:
    device, host = pty.openpty()
    tty.setraw(host)
    try:
        yield os.ttyname(host), device
    finally:
        os.close(device)
        os.close(host)


def seconds_per_line(read: Timed, samples: np.ndarray) -> float:
    line = ",".join(["%.4f"] * samples.shape[1]) + "\r\n"
    text = ("ready\r\n" + line * len(samples) % tuple(samples.ravel().tolist())).encode()
    with _pty() as (port, device):
        writer = threading.Thread(target=os.write, args=(device, text))
        seconds, received = read(port, writer.start, len(samples))
        writer.join()
    np.testing.assert_allclose(received, samples, atol=1e-4)
    return seconds / len(samples)


def main() -> None:
    for channels in (1, 3):
        fresh = harness.signal_source(RATE_HZ, OUR_LINES)
        ours_s, peer_s = [], []
        for _ in range(REPEATS):
            samples = np.column_stack([fresh() for _ in range(channels)])
            ours_s.append(seconds_per_line(ours, samples))
            peer_s.append(seconds_per_line(peer, samples[:PEER_LINES]))
        harness.report(f"Serial text, {channels} a line", ours_s, "readline and float", peer_s, channels)


if __name__ == "__main__":
    main()
