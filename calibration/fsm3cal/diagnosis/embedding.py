"""Windows to features, at the rate at which signals are compared."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fsm3.engine import Engine
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.resampling import resample
from fsm3cal.signal.stored import Signal
from fsm3cal.signal.windows import cut_support

SAME_RATE = 1e-3
SHARED_BAND = 0.9


class Embedded(NamedTuple):
    features: Floats
    """(windows, channels, F)"""
    indicators: Floats
    """(windows, channels, K)"""


def same_rate(first_hz: float, second_hz: float) -> bool:
    return math.isclose(first_hz, second_hz, rel_tol=SAME_RATE)


def common_rate(rates_hz: Sequence[float]) -> float:
    """The rate at which signals are compared.

    Where they differ it lies under the lowest, to leave out the roll-off of the slowest recorder's filter.
    """
    if same_rate(min(rates_hz), max(rates_hz)):
        return rates_hz[0]
    return float(math.floor(SHARED_BAND * min(rates_hz)))


def at_common_rate(windows: Floats, rate_hz: float, common_hz: float) -> Floats:
    return windows if same_rate(rate_hz, common_hz) else resample(windows, rate_hz, common_hz)


def measure(engine: Engine, windows: Floats, rate_hz: float) -> Embedded:
    """The spectral features and the indicators of (windows, channels, samples)."""
    parts = engine.measure(windows.reshape(-1, windows.shape[-1]), rate_hz)
    return Embedded(*(part.reshape(*windows.shape[:2], -1) for part in parts))


def with_detail(engine: Engine, windows: Floats, spectral: Floats, rate_hz: float) -> Floats:
    detail = engine.detail(windows.reshape(-1, windows.shape[-1]), rate_hz)
    return np.concatenate([spectral, detail.reshape(*windows.shape[:2], -1)], axis=-1)


def embed(engine: Engine, windows: Floats, rate_hz: float, common_hz: float) -> Embedded:
    """Every feature of (windows, channels, samples), cut at `rate_hz`."""
    windows = np.ascontiguousarray(at_common_rate(windows, rate_hz, common_hz))
    spectral, indicators = measure(engine, windows, common_hz)
    return Embedded(with_detail(engine, windows, spectral, common_hz), indicators)


def embed_support(engine: Engine, signal: Signal, common_hz: float) -> Embedded:
    windows = np.concatenate([cut_support(piece, signal.rate_hz) for piece in signal.arrays()])
    return embed(engine, windows, signal.rate_hz, common_hz)
