"""A stretch of unbroken, calibrated signal."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Floats: TypeAlias = NDArray[np.float32]
else:
    Floats = object  # The settings import this module, and must not wait for numpy.

MIN_RATE_HZ = 200
MAX_RATE_HZ = 200_000
MAX_CHANNELS = 64


@dataclass(frozen=True)
class Recording:
    """`samples` is (n, channels), in g."""

    samples: Floats
    rate_hz: float

    @property
    def channels(self) -> int:
        return self.samples.shape[1]

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate_hz
