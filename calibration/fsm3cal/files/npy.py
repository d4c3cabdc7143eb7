"""NPY: one array, (n,), (n, channels) or (channels, n). It states neither rate nor unit."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from fsm3.errors import UserError
from fsm3cal.files.contents import CUT_OFF, Channel, Contents, count_columns, spans
from fsm3cal.signal.time_column import CLOCK_SAMPLES, counts_up


def open_npy(path: Path, stack: ExitStack) -> Contents:
    file = stack.enter_context(path.open("rb"))
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, fortran_order, dtype = read_header(file)
    if dtype.kind not in "iuf" or len(shape) not in (1, 2):
        raise UserError(f"it holds {dtype} of shape {shape}: save real numbers as (n, channels)")
    origin = file.tell()
    if origin + math.prod(shape) * dtype.itemsize > path.stat().st_size:
        raise UserError(CUT_OFF)
    samples, columns = max(shape), count_columns(shape)
    interleaved = (shape[0] == samples) != fortran_order

    # Plain reads, since a memory map would keep every page that it had touched.
    def values(start: int, count: int) -> np.ndarray:
        file.seek(origin + start * dtype.itemsize)
        return np.frombuffer(file.read(count * dtype.itemsize), dtype)

    def rows(span: slice) -> np.ndarray:
        count = span.stop - span.start
        if interleaved:
            return values(span.start * columns, count * columns).reshape(count, columns)
        return np.column_stack([values(column * samples + span.start, count) for column in range(columns)])

    kept = list(range(columns))
    if columns > 1:
        first = rows(slice(0, min(samples, CLOCK_SAMPLES)))
        kept = [column for column in kept if not counts_up(first[:, column])]

    def read(indices: list[int]) -> Iterator[np.ndarray]:
        return (rows(span)[:, [kept[index] for index in indices]] for span in spans(samples, columns))

    usual = list(range(len(kept)))
    return Contents([Channel(str(index), samples) for index in usual], read, usual)
