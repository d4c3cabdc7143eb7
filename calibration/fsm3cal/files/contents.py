"""What every file format is read into."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsm3.errors import UserError
from fsm3cal.files.rate import NO_RATE, Rate
from fsm3cal.signal.units import Unit

BLOCK_VALUES = 1 << 20
MAX_COLUMNS = 1024
CUT_OFF = "the file is cut off: copy or export it again"
# For formats whose library can only load a file whole.
MAX_LOADED_BYTES = 512 << 20


@dataclass(frozen=True)
class Channel:
    name: str
    samples: int
    rate: Rate = NO_RATE
    unit: Unit | None = None


@dataclass(frozen=True)
class Contents:
    channels: list[Channel]
    read: Callable[[list[int]], Iterator[np.ndarray]]
    """Yields (n, channels) blocks of these equally long channels, as the file holds them."""
    usual: list[int] | None = None
    """The channels to read when the user names none, where the format settles that. Empty if they must."""


def spans(samples: int, channels: int) -> Iterator[slice]:
    """The stretches in which to read, so that memory stays bounded."""
    step = max(BLOCK_VALUES // channels, 1)
    return (slice(start, min(start + step, samples)) for start in range(0, samples, step))


def count_columns(shape: tuple[int, ...]) -> int:
    """The channels in a 1-D or 2-D array. Time runs along its longer axis."""
    count = min(shape) if len(shape) == 2 else 1
    if count > MAX_COLUMNS:
        raise UserError(f"an array of shape {shape} has over {MAX_COLUMNS} channels: save fewer")
    return count


def from_columns(channels: list[Channel], columns: Sequence[Any], usual: list[int] | None = None) -> Contents:
    """For formats that keep each channel apart. A column is anything that a slice turns into an array."""

    def read(indices: list[int]) -> Iterator[np.ndarray]:
        for span in spans(channels[indices[0]].samples, len(indices)):
            yield np.column_stack([columns[index][span] for index in indices])

    return Contents(channels, read, usual)


def check_loadable(size: int, remedy: str, limit: int = MAX_LOADED_BYTES) -> None:
    if size > limit:
        raise UserError(f"this format is loaded whole, up to {limit >> 20} MB of data: {remedy}")
