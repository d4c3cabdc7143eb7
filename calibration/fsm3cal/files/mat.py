"""MATLAB files. Every numeric vector is a channel, in structs too; `fs` and `unit` beside it apply."""

import re
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fsm3cal.files.clock import Clock
from fsm3cal.files.contents import (
    Channel,
    Contents,
    count_columns,
    from_columns,
    spans,
)
from fsm3cal.files.mat5 import HEADER_BYTES, Variables, load_variables
from fsm3cal.signal.time_column import CLOCK_SAMPLES, counts_up
from fsm3cal.signal.units import Unit

_RATE_NAME = re.compile(
    r"f_?s|sr|(?:sampl(?:e|ing)_?)(?:rate|freq(?:uency)?)(?:_?hz)?|rate_?hz", re.IGNORECASE
)
_UNIT_NAME = re.compile(r"units?", re.IGNORECASE)
_TIME_NAME = re.compile(r"t|time(?:_?s)?", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    """One line of an array along its longer axis. Slicing an HDF5 one reads only that part of the file."""

    array: Any
    index: int

    def __len__(self) -> int:
        return max(self.array.shape)

    def __getitem__(self, span: slice) -> np.ndarray:
        if self.array.ndim == 1:
            return self.array[span]
        rows, columns = self.array.shape
        return self.array[span, self.index] if rows >= columns else self.array[self.index, span]


def open_mat(path: Path, stack: ExitStack) -> Contents:
    with path.open("rb") as file:
        is_hdf5 = file.read(HEADER_BYTES).endswith((b"\0\2IM", b"\2\0MI"))
    variables = _hdf5_variables(path, stack) if is_hdf5 else load_variables(path)
    columns = [
        (name, Column(array, index))
        for name, array in variables.items()
        if not isinstance(array, str) and array.dtype.kind in "iuf" and array.ndim <= 2 and array.size > 1
        for index in range(count_columns(array.shape))
    ]
    clocks = {name: each for name, each in columns if len(columns) > 1 and counts_up(each[:CLOCK_SAMPLES])}
    kept = [(name, column) for name, column in columns if column is not clocks.get(name)]
    channels = [_channel(name, column, variables, clocks) for name, column in kept]
    one_array = len({name for name, _ in kept}) == 1
    return from_columns(
        channels, [column for _, column in kept], list(range(len(kept))) if one_array else None
    )


def _channel(
    name: tuple[str, ...], column: Column, variables: Variables, clocks: dict[tuple[str, ...], Column]
) -> Channel:
    rate, unit, times = (
        _nearest(pattern, name, among)
        for pattern, among in ((_RATE_NAME, variables), (_UNIT_NAME, variables), (_TIME_NAME, clocks))
    )
    rate_hz = None
    if rate is not None and not isinstance(rate, str) and rate.size == 1:
        rate_hz = float(np.asarray(rate).item())
    elif times is not None and len(times) == len(column):
        clock = Clock(seconds_per_tick=None)
        for span in spans(len(times), 1):
            clock.add(times[span])
        rate_hz = clock.rate_hz
    label = ".".join(name) + (f"[{column.index}]" if column.array.size > len(column) else "")
    return Channel(label, len(column), rate_hz, Unit(unit) if isinstance(unit, str) else None)


def _nearest(pattern: re.Pattern[str], name: tuple[str, ...], among: Variables) -> Any:
    """The variable of such a name in the innermost struct around `name`."""
    around = [
        other for other in among if pattern.fullmatch(other[-1]) and name[: len(other) - 1] == other[:-1]
    ]
    return among[max(around, key=len)] if around else None


def _hdf5_variables(path: Path, stack: ExitStack) -> Variables:
    import h5py

    variables: Variables = {}

    def visit(name: str, item: Any) -> None:
        # Data kept in other files, which HDF5 allows and MATLAB never writes, is not the user's recording.
        if not isinstance(item, h5py.Dataset) or name.startswith("#") or item.external or item.is_virtual:
            return
        if item.attrs.get("MATLAB_class") == b"char":
            variables[tuple(name.split("/"))] = "".join(map(chr, item[:64, :64].flat))
        elif not item.attrs.get("MATLAB_empty") and "MATLAB_object_decode" not in item.attrs:
            variables[tuple(name.split("/"))] = item

    stack.enter_context(h5py.File(path, "r")).visititems(visit)
    return variables
