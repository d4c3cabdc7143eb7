"""A sound card, read by a child process (see `sound_cards`)."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import numpy as np

from fsm3.errors import UserError
from fsm3cal.signal.digiducer import factory_units
from fsm3cal.signal.units import FULL_SCALE, Unit, g_per_sample
from fsm3d.config.sources import AudioSettings
from fsm3d.sources.block import PACKET_S, UNIT_SETTING, Block, Run
from fsm3d.sources.chunks import read_chunks
from fsm3d.sources.raw import RawDecoder
from fsm3d.sources.schedule import Schedule

START_S = 30.0
STALL_S = 3.0


def stream(settings: AudioSettings, schedule: Schedule) -> Iterator[Block | str]:
    packet_rows = round(PACKET_S * settings.rate_hz)
    with _recorder(settings, packet_rows) as descriptor:
        chunks = read_chunks(descriptor, schedule)
        received, began = b"", time.monotonic()
        while b"\n" not in received:
            chunk = next(chunks, None)
            if chunk is None or time.monotonic() - began > START_S:
                raise UserError(f"{settings.device!r} would not open: unplug it and plug it in again")
            received += chunk
            if not chunk and time.monotonic() - began > STALL_S:
                yield f"{settings.device!r} is slow to open"
        line, _, received = received.partition(b"\n")
        header = json.loads(line)
        if "error" in header:
            raise UserError(header["error"])
        yield from _blocks(chain([received], chunks), settings, _scale(header["name"], settings), packet_rows)


def _blocks(
    chunks: Iterator[bytes], settings: AudioSettings, scale: tuple[float, ...], packet_rows: int
) -> Iterator[Block | str]:
    stopped = f"{settings.device!r} has stopped sending: check its cable"
    decoder = RawDecoder("float32", (packet_rows + 1) * settings.channels)
    heard_at = time.monotonic()
    for chunk in chunks:
        packets = decoder.feed(chunk).reshape(-1, packet_rows + 1, settings.channels)
        if not len(packets):
            if time.monotonic() - heard_at > STALL_S:
                break
            yield stopped
            continue
        heard_at = time.monotonic()
        for unbroken in np.split(packets, np.flatnonzero(packets[1:, 0, 0]) + 1):
            rows = unbroken[:, 1:, : len(scale)].reshape(-1, len(scale))
            yield Block.of(Run(rows, gap=bool(unbroken[0, 0, 0])), settings.rate_hz, scale)
    raise UserError(stopped)


def _scale(name: str, settings: AudioSettings) -> tuple[float, ...]:
    stated = [Unit(FULL_SCALE, counts=2**23)] * settings.channels
    if factory := factory_units(name):
        # An accelerometer's second channel is the same axis again, with half the range.
        stated = list(factory[: 1 if factory[0].g else settings.channels])
    return g_per_sample(settings.unit, stated, UNIT_SETTING)


@contextmanager
def _recorder(settings: AudioSettings, packet_rows: int) -> Iterator[int]:
    arguments = json.dumps([settings.device, settings.channels, settings.rate_hz, packet_rows])
    with subprocess.Popen(
        [sys.executable, "-m", "fsm3d.sources.sound_cards", arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # ALSA complains about every device that it probes, at each retry.
        stderr=subprocess.DEVNULL,
        # `-m` imports from the working folder first, and Ctrl-C is for the parent to handle.
        cwd=os.sep,
        start_new_session=True,
    ) as child:
        assert child.stdout is not None
        try:
            yield child.stdout.fileno()
        finally:
            child.kill()
