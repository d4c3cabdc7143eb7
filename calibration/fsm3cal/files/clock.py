"""The rate that a file's time column gives."""

import math

import numpy as np

from fsm3cal.files.contents import rate_from_step
from fsm3cal.signal.recording import MAX_RATE_HZ, MIN_RATE_HZ
from fsm3cal.signal.time_column import longest_usual_step


class Clock:
    """Takes the column piece by piece. `seconds_per_tick` is None where the file names no unit of time."""

    def __init__(self, seconds_per_tick: float | None) -> None:
        self._seconds_per_tick = seconds_per_tick
        self.samples = 0
        self._first = self._last = self._limit = math.nan
        self._shortest, self._longest = math.inf, 0.0
        self._break: int | None = None

    def add(self, ticks: np.ndarray) -> None:
        ticks = ticks.astype(np.float64)
        if not self.samples:
            self._first, self._limit = ticks[0], longest_usual_step(ticks)
        steps = np.diff(ticks, prepend=self._last) if self.samples else np.diff(ticks)
        self.samples, self._last = self.samples + len(ticks), ticks[-1]
        # Times written to six digits grow coarser as they grow larger.
        rounding = 1e-5 * abs(self._last - self._first)
        uneven = ~((steps >= 0) & (steps <= self._limit + rounding))
        if uneven.any() and self._break is None:
            self._break = self.samples - len(steps) + int(uneven.argmax())
        self._shortest = steps.min(initial=self._shortest)
        self._longest = steps.max(initial=self._longest)

    @property
    def is_even(self) -> bool:
        return self._break is None

    @property
    def rate_hz(self) -> float | None:
        span = self._last - self._first
        if not self.is_even or not span > 0:
            return None
        step_s = span / (self.samples - 1) * (self._seconds_per_tick or 1)
        rate_hz = rate_from_step(step_s, tolerance=(self._longest - self._shortest) / span)
        # Milliseconds, microseconds and row numbers, taken for seconds, all give a rate far too low.
        if rate_hz and not self._seconds_per_tick and not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
            return None
        return rate_hz

    @property
    def no_rate(self) -> str:
        if self._break is not None:
            return (
                f"the time column jumps at sample {self._break + 1}, so split the file there; "
                "or, if no samples are missing"
            )
        return "no rate is stated, and the time column names no unit"
