"""Take a timestamp column out of a text stream, and use it to find missing lines."""

import math

import numpy as np

from fsm3cal.signal.time_column import counts_up, longest_usual_step
from fsm3d.sources.block import Run

LEARN_S = 0.25
_PERIODS = (*(2**bits for bits in (8, 16, 24, 32)), *(10**digits for digits in range(2, 10)))


class TimestampFilter:
    """Holds back the first `LEARN_S` of a stream, to see which columns only count up."""

    def __init__(self, columns: int, rate_hz: float) -> None:
        self.columns = columns
        self._learn_rows = round(LEARN_S * rate_hz)
        self._held: list[Run] = []
        self._held_rows = 0
        self._channels: list[int] | None = [0] if columns == 1 else None
        self._clock: int | None = None
        self._previous = self._step = self._longest_step = math.nan

    def feed(self, run: Run) -> list[Run]:
        if self._channels is not None:
            return self._split(run)
        self._held.append(run)
        self._held_rows += len(run.raw)
        if self._held_rows < self._learn_rows:
            return []
        held, self._held = self._held, []
        self._learn(np.concatenate([run.raw for run in held])[: self._learn_rows])
        return [piece for run in held for piece in self._split(run)]

    def _learn(self, rows: np.ndarray) -> None:
        clocks = [
            index for index, column in enumerate(rows.T) if np.isfinite(column).all() and counts_up(column)
        ]
        if len(clocks) == self.columns:
            clocks = clocks[:1]
        self._channels = [index for index in range(self.columns) if index not in clocks]
        if clocks:
            self._clock = clocks[0]
            self._longest_step = longest_usual_step(rows[:, self._clock])
            steps = np.diff(rows[:, self._clock])
            self._step = float(steps[(steps >= 0) & (steps <= self._longest_step)].mean())

    def _split(self, run: Run) -> list[Run]:
        if self._clock is None:
            return [run]
        times, samples = run.raw[:, self._clock], run.raw[:, self._channels]
        with np.errstate(invalid="ignore", over="ignore"):
            steps = np.diff(times, prepend=self._previous)
        self._previous = times[-1]
        breaks = {0: (run.gap, run.lost)}
        for row in np.flatnonzero((steps < 0) | (steps > self._longest_step)):
            if lost := self._missing(float(steps[row])):
                breaks[int(row)] = (True, lost)
        starts = list(breaks)
        ends = [*starts[1:], len(samples)]
        return [Run(samples[start:end], *breaks[start]) for start, end in zip(starts, ends, strict=True)]

    def _missing(self, step: float) -> int:
        if step < 0:
            wrapped = any(0 <= step + period <= self._longest_step for period in _PERIODS)
            return 0 if wrapped else 1
        # A jump of minutes is a garbled number or a clock that was set, not so many samples.
        missing = step / self._step - 1
        return max(round(missing), 1) if missing < 100 * self._learn_rows else 1
