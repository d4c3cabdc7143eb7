"""The variables of a MATLAB file older than version 7.3.

scipy's reader crashes the interpreter on some damaged files, so this module runs it as a program of its own.
"""

import os
import pickle
import struct
import subprocess
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fsm3.errors import UserError
from fsm3cal.files.contents import CUT_OFF, check_loadable
from fsm3cal.files.variables import Place, Variables

HEADER_BYTES = 128
_COMPRESSED = 15


def load_variables(path: Path) -> Variables:
    check_loadable(_unpacked_size(path), "save it with -v7.3, which is read in pieces")
    # `-m` imports from the working folder first.
    command = [sys.executable, "-m", __name__]
    with path.open("rb") as file:
        child = subprocess.run(command, stdin=file, capture_output=True, cwd=os.sep)
    if child.returncode:
        raise ValueError(
            child.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "its reader crashed"
        )
    return pickle.loads(child.stdout)


def _unpacked_size(path: Path) -> int:
    """The bytes in the file's variables, by their tags. A small file can unpack to gigabytes."""
    total, position, end = 0, HEADER_BYTES, path.stat().st_size
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
        if 0 in header[:4]:
            return end  # Version 4 has no header, and no compression.
        tag = struct.Struct("<II" if header.endswith(b"IM") else ">II")
        while position + tag.size <= end:
            file.seek(position)
            kind, size = tag.unpack(file.read(tag.size))
            position += tag.size + size
            if position > end:
                raise UserError(CUT_OFF)
            if kind == _COMPRESSED:
                _, size = tag.unpack(zlib.decompressobj().decompress(file.read(min(size, 1024)), tag.size))
            total += size
    return total


def _walk(name: Place, value: Any) -> Iterator[tuple[Place, Any]]:
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.flat)
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    if isinstance(value, dict):
        for key, item in value.items():
            if not key.startswith("__"):
                yield from _walk((*name, key), item)
    elif isinstance(value, str):
        yield name, value
    elif isinstance(value, np.ndarray | int | float) and np.asarray(value).dtype.kind in "iuf":
        yield name, np.asarray(value)


if __name__ == "__main__":
    from scipy.io import loadmat

    pickle.dump(
        dict(_walk((), loadmat(sys.stdin.buffer, simplify_cells=True))), sys.stdout.buffer, protocol=5
    )
