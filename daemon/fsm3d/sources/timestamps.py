"""Take a timestamp column out of a text stream, and use it to find missing lines."""

import math

import numpy as np

from fsm3cal.signal.time_column import counts_up, longest_usual_step
from fsm3d.sources.block import Run

LEARN_S = 0.25
# Long enough for a stamp in whole seconds to tick twice.
SLOW_LEARN_S = 2.1
_PERIODS = (60, *(2**bits for bits in (8, 16, 24, 32)), *(10**digits for digits in range(2, 10)))


class TimestampFilter:
    """Passes on the `wanted` columns, but for those that only count up. It holds the first rows back to see.

    `possible_clocks` are further columns in which to look for the time.
    """

    def __init__(self, wanted: list[int], possible_clocks: list[int], rate_hz: float) -> None:
        self.channels: list[int] | None = wanted if len(wanted + possible_clocks) == 1 else None
        self._wanted, self._columns = wanted, sorted(wanted + possible_clocks)
        self._rate_hz = rate_hz
        self._learn_rows = round(LEARN_S * rate_hz)
        self._held: list[Run] = []
        self._held_rows = 0
        self._clock: int | None = None
        self._previous = self._step = self._longest_step = math.nan

    def feed(self, run: Run) -> list[Run]:
        if self.channels is not None:
            return self._split(run)
        self._held.append(run)
        self._held_rows += len(run.raw)
        while self.channels is None and self._held_rows >= self._learn_rows:
            self._learn(np.concatenate([run.raw for run in self._held])[: self._learn_rows])
        if self.channels is None:
            return []
        held, self._held = self._held, []
        return [piece for run in held for piece in self._split(run)]

    def _learn(self, rows: np.ndarray) -> None:
        clocks = [at for at in self._columns if np.isfinite(rows[:, at]).all() and counts_up(rows[:, at])]
        channels = [at for at in self._wanted if at not in clocks]
        # A column that has hardly moved beside others that have may be a slow stamp.
        changes = np.count_nonzero(rows[1:] != rows[:-1], axis=0)
        slow_rows = round(SLOW_LEARN_S * self._rate_hz)
        if channels and changes[channels].min() < 2 <= changes[channels].max() and len(rows) < slow_rows:
            self._learn_rows = slow_rows
            return
        self.channels = channels or self._wanted[1:] or self._wanted
        # A stamp that has not yet ticked cannot show a gap.
        if clocks and changes[clocks].max() > 1:
            self._clock = max(clocks, key=changes.__getitem__)
            self._longest_step = longest_usual_step(rows[:, self._clock])
            steps = np.diff(rows[:, self._clock])
            self._step = float(steps[(steps >= 0) & (steps <= self._longest_step)].mean())

    def _split(self, run: Run) -> list[Run]:
        samples = run.raw if self.channels == list(range(run.raw.shape[1])) else run.raw[:, self.channels]
        if self._clock is None:
            return [run._replace(raw=samples)]
        times = run.raw[:, self._clock]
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
        return max(round(missing), 1) if missing < 100 * LEARN_S * self._rate_hz else 1
