"""What a source hands on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fsm3cal.signal.recording import Floats
from fsm3cal.signal.scaling import to_g

# The signal in one packet, where a device lets us choose. It may delay a verdict by as much.
PACKET_S = 0.02
# How a message spells the setting, as in `unit = 100mV/g`.
UNIT_SETTING = "unit ="


class Run(NamedTuple):
    """Unbroken samples from a decoder: (n, channels), as the device sent them."""

    raw: np.ndarray
    gap: bool = False
    lost: int = 0


@dataclass(frozen=True)
class Block:
    samples: Floats
    """(n, channels), in g."""
    rate_hz: float
    scale: tuple[float, ...]
    """g for each raw unit, by channel."""
    gap: bool
    """Samples were lost, or the stream began, just before this block."""
    lost: int = 0
    """How many, where the source can tell."""

    @classmethod
    def of(cls, run: Run, rate_hz: float, scale: tuple[float, ...]) -> "Block":
        return cls(to_g(run.raw, scale), rate_hz, scale, run.gap, run.lost)
