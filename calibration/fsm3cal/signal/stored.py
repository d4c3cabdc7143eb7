"""Signal in the form that is stored and sent: unbroken pieces of bytes, which need no numpy to pass on."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from fsm3.errors import UserError
from fsm3cal.signal.operating_point import NOT_TOLD, OperatingPoint
from fsm3cal.signal.recording import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ, Floats

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

SAMPLE_TYPE = "<f4"
BYTES_PER_SAMPLE = 4
SURVEY_BEYOND_S = 30
"""Healthy signal longer than this is searched for its regimes, not stored whole."""
MAX_ENROLMENT_S = 120
MAX_ENROLMENT_SAMPLES = 32_000_000

Wiring = tuple[tuple[int, float], ...]
"""For each of an asset's channels: the source's channel, and its g per raw unit."""


@dataclass(frozen=True)
class Signal:
    pieces: tuple[bytes, ...]
    """Each is interleaved little-endian float32, in g, with no gap inside it."""
    rate_hz: float
    channels: int
    wiring: Wiring = ()
    point: OperatingPoint = NOT_TOLD

    def __post_init__(self) -> None:
        check_shape(self.rate_hz, self.channels)
        OperatingPoint.checked(*self.point)
        if any(len(piece) % (BYTES_PER_SAMPLE * self.channels) for piece in self.pieces):
            raise UserError(f"the signal does not hold whole samples of {self.channels} channels")

    @classmethod
    def of(
        cls, runs: Iterable[ArrayLike], rate_hz: float, wiring: Wiring = (), point: OperatingPoint = NOT_TOLD
    ) -> Signal:
        """Each of the one or more `runs` is (n,) or (n, channels)."""
        arrays = [as_samples(run, rate_hz) for run in runs]
        return cls(
            tuple(array.tobytes() for array in arrays), float(rate_hz), arrays[0].shape[1], wiring, point
        )

    @property
    def seconds(self) -> float:
        return sum(map(len, self.pieces)) / (BYTES_PER_SAMPLE * self.channels * self.rate_hz)

    def first(self, seconds: float) -> Signal:
        left = math.ceil(seconds * self.rate_hz) * self.channels * BYTES_PER_SAMPLE
        pieces = []
        for piece in self.pieces:
            if left > 0:
                pieces.append(piece[:left])
                left -= len(piece)
        return replace(self, pieces=tuple(pieces))

    def arrays(self) -> list[Floats]:
        """Each piece as (n, channels)."""
        import numpy as np

        return [np.frombuffer(piece, SAMPLE_TYPE).reshape(-1, self.channels) for piece in self.pieces]


def longest_enrolment_s(rate_hz: float, channels: int) -> int:
    return max(1, min(MAX_ENROLMENT_S, math.floor(MAX_ENROLMENT_SAMPLES / (rate_hz * channels))))


def check_shape(rate_hz: float, channels: int) -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise UserError(f"a rate of {rate_hz:g} Hz is outside {MIN_RATE_HZ} to {MAX_RATE_HZ:,} Hz")
    if not 1 <= channels <= MAX_CHANNELS:
        raise UserError(f"{channels} channels is outside 1 to {MAX_CHANNELS}: give samples as (n, channels)")


def as_samples(samples: ArrayLike, rate_hz: float) -> Floats:
    """Check a caller's (n,) or (n, channels) array, and return it as float32 (n, channels)."""
    import numpy as np

    array = np.asarray(samples)
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        raise UserError(
            f"samples must be numbers in g, (n,) or (n, channels), not {array.dtype} {array.shape}"
        )
    array = array[:, None] if array.ndim == 1 else array
    check_shape(rate_hz, array.shape[1])
    return array.astype(SAMPLE_TYPE, copy=False)
