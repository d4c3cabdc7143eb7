"""What an analyst would collect on a round: the height of each forcing frequency, and a spectrum to keep."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from fsm3cal.evidence.frequencies import ForcingFrequency
from fsm3cal.evidence.shaft import ShaftSpeed
from fsm3cal.evidence.spectra import TINY_G, Spectrum, velocity_mm_s

# Histories hold packed spectra, so these four are part of their format.
_FINE_UP_TO_HZ: Final = 250
_GROWTH: Final = 1.004
_FLOOR_DB: Final = -130.0
_STEP_DB: Final = 0.625

BIN_EDGES_HZ: Final = np.concatenate(
    [np.arange(0.5, _FINE_UP_TO_HZ), (_FINE_UP_TO_HZ + 0.5) * _GROWTH ** np.arange(1502)]
)
"""Of a packed spectrum: 1 Hz apart up to 250 Hz, and 0.4% apart from there to 100 kHz."""


def line_heights(
    frequencies: list[ForcingFrequency], plain: Spectrum, envelope: Spectrum, speed: ShaftSpeed
) -> dict[str, float]:
    """Of one channel: 1× and 2× in mm/s RMS, a defect in peak g of the envelope, and the rest in peak g."""
    heights = {}
    for each in frequencies:
        hz, lines = each.order * speed.hz, envelope if each.is_defect else plain
        if 2 * lines.bin_hz <= hz < lines.bin_hz * len(lines.amplitude):
            _, peak_g = lines.tallest(*speed.range_hz(each))
            height = velocity_mm_s(peak_g, hz) if each.kind in ("1×", "2×") else peak_g
            heights[each.name] = float(f"{height:.3g}")
    return heights


def pack(lines: Spectrum, top_hz: float = np.inf) -> bytes:
    """One byte for each bin of `BIN_EDGES_HZ`: the tallest line in it, to 4%, from 0.3 µg to 30 g."""
    end_hz = min(top_hz, (len(lines.amplitude) - 1) * lines.bin_hz)
    edges = np.ceil(BIN_EDGES_HZ[end_hz >= BIN_EDGES_HZ] / lines.bin_hz).astype(int)
    tallest = np.maximum.reduceat(lines.amplitude, edges)[:-1]
    steps = (20 * np.log10(np.maximum(tallest, TINY_G)) - _FLOOR_DB) / _STEP_DB
    return steps.round().clip(0, 255).astype(np.uint8).tobytes()


def unpack(packed: bytes) -> NDArray[np.float64]:
    """Peak g in each bin."""
    return 10 ** ((np.frombuffer(packed, np.uint8) * _STEP_DB + _FLOOR_DB) / 20)
