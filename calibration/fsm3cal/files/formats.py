"""Tell a file's format from its first bytes, and turn whatever its library raises into one plain line."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from re import match

import numpy as np

from fsm3.errors import UserError
from fsm3cal.files.contents import Contents

# The module of each format is imported only when needed, since some rest on optional libraries.
_SIGNATURES = {
    "sound": rb"RIFF|RIFX|RF64|riff|fLaC|ID3",
    "npy": rb"\x93NUMPY",
    "mat": rb"MATLAB \d\.\d MAT-file",
    "hdf5": rb"\x89HDF",
    "tdms": rb"TDSm",
    "parquet": rb"PAR1",
    "workbook": rb"PK\x03\x04[\s\S]{26}|\xd0\xcf\x11\xe0",
    "edge_impulse": rb'\s*\{\s*"',
    "uff": rb"\s*-1\s*[\r\n]\s*(?:15|18|55|58|82|151|164|1858|24\d\d)(?:b|[ \r\n])",
}
_SUFFIXES = {
    ".wav": "sound",
    ".flac": "sound",
    ".npy": "npy",
    ".mat": "mat",
    ".h5": "hdf5",
    ".hdf5": "hdf5",
    ".tdms": "tdms",
    ".parquet": "parquet",
    ".xlsx": "workbook",
    ".json": "edge_impulse",
    ".uff": "uff",
    ".unv": "uff",
}


@contextmanager
def open_contents(path: Path) -> Iterator[Contents]:
    """What the file holds, in its own units."""
    with ExitStack() as stack:
        with naming(path), _library_errors():
            name = _format_of(path)
            contents = getattr(import_module(f"fsm3cal.files.{name}"), f"open_{name}")(path, stack)
            if not any(channel.samples for channel in contents.channels):
                raise UserError("the file holds no samples: it is blank or cut off")

        def read(indices: list[int]) -> Iterator[np.ndarray]:
            with naming(path), _library_errors():
                missing = contents.channels[indices[0]].samples
                for block in contents.read(indices):
                    missing -= len(block)
                    yield block
                if missing:
                    raise UserError("the file is cut off, or changed while it was read")

        yield replace(contents, read=read)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def _format_of(path: Path) -> str:
    if not path.is_file():
        raise UserError("this is not a regular file" if path.exists() else "no such file")
    with path.open("rb") as file:
        head = file.read(256)
    if not head:
        raise UserError("the file is empty")
    for name, signature in _SIGNATURES.items():
        if match(signature, head):
            return name
    return _SUFFIXES.get(path.suffix.lower(), "text")


@contextmanager
def _library_errors() -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        raise UserError(f"this format needs {package}: pip install 'fsm3d[formats]'") from error
    except PermissionError as error:
        raise UserError("permission denied") from error
    except Exception as error:  # On a damaged file, these libraries raise nearly every type there is.
        detail = " ".join(str(error).split())[:120] or type(error).__name__
        raise UserError(f"the file is damaged or cut off: copy or export it again ({detail!r})") from error
