"""MATLAB files. From version 7.3 they are HDF5."""

from contextlib import ExitStack
from pathlib import Path

from fsm3cal.files.contents import Contents
from fsm3cal.files.mat5 import HEADER_BYTES, load_variables
from fsm3cal.files.variables import variable_contents


def open_mat(path: Path, stack: ExitStack) -> Contents:
    with path.open("rb") as file:
        is_hdf5 = file.read(HEADER_BYTES).endswith((b"\0\2IM", b"\2\0MI"))
    if is_hdf5:
        from fsm3cal.files.hdf5 import open_hdf5

        return open_hdf5(path, stack)
    return variable_contents(load_variables(path))
