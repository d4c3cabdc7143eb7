"""Healthy running under one baseline: its conditions, and the means to judge a window against them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from fsm3.engine import Engine
from fsm3.features import layout
from fsm3cal.diagnosis.conditions import Sorter, Support
from fsm3cal.diagnosis.detector import Detector
from fsm3cal.diagnosis.locator import Locator
from fsm3cal.diagnosis.spectrum import LogSpectrum
from fsm3cal.signal.windows import window_length

NOISE_SAMPLES = 1_000_000
NOISE_WINDOWS = (12, 100)
"""The fewest and the most. Chance matters most in short windows, which cost least."""


class Reference:
    def __init__(self, engine: Engine, healthy: Sequence[Support], rate_hz: float) -> None:
        noise = white_noise(engine, rate_hz, healthy[0].features.shape[1])
        self.sorter = Sorter(noise, engine.parameters.settings)
        self.conditions = self.sorter.sort(healthy)
        self.features = [each.features() for each in self.conditions]
        self.means = np.stack([each.mean(axis=0) for each in self.features])
        """(conditions, channels, F)"""
        windows = [LogSpectrum.of(each) for each in self.features]
        aliased = layout.USABLE_SHARE * rate_hz < layout.BANDS
        self.detector = Detector(self.conditions, windows, noise, engine.parameters)
        means = LogSpectrum.of(self.means)
        self.floors = means.floor
        self.locator = Locator(self.conditions, means, engine.parameters.settings, aliased)


@lru_cache(maxsize=16)
def white_noise(engine: Engine, rate_hz: float, channels: int) -> LogSpectrum:
    """How much of each measure is chance alone, at this rate, is learnt from noise."""
    random, shape = np.random.default_rng(0), (channels, window_length(rate_hz))
    count = np.clip(NOISE_SAMPLES // np.prod(shape), *NOISE_WINDOWS)
    windows = (random.standard_normal(shape, np.float32) for _ in range(count))
    return LogSpectrum.of(np.stack([engine.measure(each, rate_hz)[0] for each in windows]))
