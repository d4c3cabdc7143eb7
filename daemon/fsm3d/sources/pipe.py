"""Raw samples from a FIFO or standard input, so that any vendor's tool can be the driver."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from fsm3.errors import UserError
from fsm3cal.signal.units import g_per_sample
from fsm3d.config.sources import PipeSettings
from fsm3d.sources.block import UNIT_SETTING, Block, Run
from fsm3d.sources.chunks import read_chunks
from fsm3d.sources.raw import RawDecoder
from fsm3d.sources.schedule import Schedule

_STANDARD_INPUT = 0


def stream(settings: PipeSettings, schedule: Schedule) -> Iterator[Block | str]:
    name = "standard input" if settings.path == "-" else str(settings.path)
    scale = g_per_sample(settings.unit, [None] * settings.channels, UNIT_SETTING)
    decoder = RawDecoder(settings.format, settings.channels)
    with ExitStack() as stack:
        descriptor = _STANDARD_INPUT if settings.path == "-" else _open_fifo(settings.path, stack)
        # Silence never closes the pipe: that would kill the writer, or lose our place in its rows.
        for chunk in read_chunks(descriptor, schedule, decoder.row_bytes):
            if len(rows := decoder.feed(chunk)):
                yield Block.of(Run(rows), settings.rate_hz, scale)
            else:
                yield f"nothing is being written to {name}: start the program that feeds it"
    raise UserError(f"the program that wrote to {name} has ended: start it again")


def _open_fifo(path: Path, stack: ExitStack) -> int:
    if not path.is_fifo():
        raise UserError(f'{path} is not a FIFO: make one with mkfifo, or use kind = "replay" for a file')
    # Without O_NONBLOCK, this would hang until a writer came.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    stack.callback(os.close, descriptor)
    try:
        # Two readers would each get scraps of the signal, and neither could tell.
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UserError(f"another fsm3d process or source reads {path}: stop it") from None
    return descriptor
