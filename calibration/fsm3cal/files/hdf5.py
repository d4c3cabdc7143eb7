"""HDF5, read in pieces. An attribute counts as a variable inside the dataset or group that bears it."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from fsm3cal.files.contents import MAX_COLUMNS, Contents
from fsm3cal.files.variables import Place, Variables, variable_contents

Found = Iterator[tuple[Place, Any]]


@dataclass(frozen=True)
class RecordField:
    """One field of a dataset of records, as an array of its own."""

    dataset: h5py.Dataset
    name: str

    def __getattr__(self, attribute: str) -> Any:
        return self.dataset.dtype[self.name] if attribute == "dtype" else getattr(self.dataset, attribute)

    def __getitem__(self, span: slice) -> np.ndarray:
        return self.dataset.fields(self.name)[span]


def open_hdf5(path: Path, stack: ExitStack) -> Contents:
    file = stack.enter_context(h5py.File(path, "r"))
    variables: Variables = dict(_attributes((), file))

    def visit(name: str, item: Any) -> None:
        # MATLAB keeps what its cells and struct arrays refer to under #refs#.
        if not name.startswith("#"):
            place = tuple(name.split("/"))
            variables.update(_attributes(place, item))
            variables.update(_referred_to(place, item) if _holds_references(item) else _dataset(place, item))

    file.visititems(visit)
    return variable_contents(variables)


def _attributes(place: Place, item: Any) -> Found:
    for name, value in item.attrs.items():
        array = np.asarray(value)
        if array.dtype.kind in "iuf" and array.size == 1:
            yield (*place, name), array
        else:
            yield from _texts((*place, name), array)


def _dataset(place: Place, item: Any) -> Found:
    # Data kept in other files, which HDF5 allows, is not the user's recording.
    if not isinstance(item, h5py.Dataset) or item.external or item.is_virtual or not item.size:
        return
    if item.attrs.get("MATLAB_empty") or "MATLAB_object_decode" in item.attrs:
        return
    if item.attrs.get("MATLAB_class") == b"char":
        yield place, "".join(map(chr, item[:64, :64].flat))
    elif item.dtype.names:
        yield from (((*place, name), RecordField(item, name)) for name in item.dtype.names if item.ndim == 1)
    elif item.dtype.kind in "iuf":
        yield place, item
    elif item.size <= MAX_COLUMNS:
        yield from _texts(place, np.asarray(item[()]))


def _texts(place: Place, array: np.ndarray) -> Found:
    for index, value in enumerate(array.flat):
        if isinstance(value, str | bytes):
            text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
            yield place if array.size == 1 else (*place, str(index)), text


def _holds_references(item: Any) -> bool:
    return (
        isinstance(item, h5py.Dataset) and item.size <= MAX_COLUMNS and bool(h5py.check_ref_dtype(item.dtype))
    )


def _referred_to(place: Place, item: h5py.Dataset) -> Found:
    """A MATLAB cell array lists its items. A struct array has such a list for each field, with no class."""
    for index, reference in enumerate(np.ravel(item[()])):
        at = (*place, str(index)) if "MATLAB_class" in item.attrs else (*place[:-1], str(index), place[-1])
        yield from _dataset(at, item.file[reference]) if reference else ()
