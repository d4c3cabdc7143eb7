"""The rate that a file's time column gives, and the gaps that it shows.

A fine clock gives each row a time of its own, a steady step apart, so one long step is a gap. A coarse one
stamps rows in whole seconds, say, or in the bursts in which they reached a computer. It gives a rate only
where rows and time keep pace, and is never firm evidence.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from fsm3cal.files.rate import NO_RATE, REFINEMENT, Rate
from fsm3cal.signal.time_column import CLOCK_SAMPLES, unix_tick_s

# Many loggers miss a sample or two as they start.
_STARTING_ROWS = 32
# A computer may stamp rows this much too late.
_LONGEST_DELAY_S = 0.05
# The oscillator of a MEMS sensor is often a few percent off its nominal rate.
_NOMINAL = 0.05
# Rounded times put a short file's rate off by about this much.
_SAME = 0.002

Ticks = tuple[np.ndarray, np.ndarray]
"""The rows at which the time changes, and the times that it changes to."""


class Clock:
    """Reads a column piece by piece. `seconds_per_tick` is None where the file names no unit of time."""

    def __init__(self, pieces: Iterable[np.ndarray], seconds_per_tick: float | None) -> None:
        self.samples = 0
        self.is_coarse = True
        self.rate = Rate(doubt="the time column ticks too seldom to give the rate")
        ticks = self._ticks(pieces)
        rows, times = _head(ticks)
        if len(rows) > 1:
            self._tick_s = seconds_per_tick or unix_tick_s(times[0])
            with np.errstate(all="ignore"):
                self.rate = self._measure(rows, times, ticks)

    def outranking(self, stated: Rate) -> Rate:
        """The better of its own rate and the one that a title states."""
        if self.rate.gaps or stated == NO_RATE:
            return self.rate
        if not self.rate.hz or (self.is_coarse and stated.hz):
            return stated
        if not stated.hz or stated.tolerance > self.rate.tolerance:
            return self.rate
        if math.isclose(stated.hz, self.rate.hz, rel_tol=_SAME):
            return stated
        if math.isclose(stated.hz, self.rate.hz, rel_tol=_NOMINAL):
            return Rate(self.rate.hz, _NOMINAL)
        return Rate(doubt=f"the title says {stated.hz:g} Hz and the time column {self.rate.hz:g} Hz")

    def _ticks(self, pieces: Iterable[np.ndarray]) -> Iterator[Ticks]:
        last = math.nan
        for piece in pieces:
            times = piece.astype(np.float64)
            changes = np.flatnonzero(times != np.append(last, times[:-1]))
            first_row, self.samples, last = self.samples, self.samples + len(times), times[-1]
            if len(changes):
                yield first_row + changes, times[changes]

    def _measure(self, rows: np.ndarray, times: np.ndarray, later: Iterator[Ticks]) -> Rate:
        longest, self.is_coarse = _longest_step(rows[:CLOCK_SAMPLES], times[:CLOCK_SAMPLES])
        start = _steady_from(rows, times, longest)
        rows, times = rows[start:], times[start:]
        end_row, end, gaps = _follow(chain([(rows, times)], later), (rows[0], times[0]), longest)
        if gaps:
            return Rate(gaps=gaps)
        if len(rows) < 3:
            return self.rate
        step = (end - times[0]) / (end_row - rows[0])
        is_firm = self._tick_s and not self.is_coarse
        rounding = float(np.ptp(np.diff(times))) / (end - times[0])
        rate = Rate.from_step(step * (self._tick_s or 1), rounding, REFINEMENT if is_firm else math.inf)
        # Milliseconds, microseconds and row numbers, taken for seconds, all give a rate far too low.
        if not self._tick_s and not rate.is_within_limits:
            return Rate(doubt="no rate is stated, and the time column names no unit")
        if rate.hz and not self._keeps_pace(rows[:CLOCK_SAMPLES], times[:CLOCK_SAMPLES], step):
            return Rate(
                doubt=f"the time column is too coarse or uneven to give the rate, which is about "
                f"{rate.hz:.4g} Hz if no samples are missing"
            )
        return rate

    def _keeps_pace(self, rows: np.ndarray, times: np.ndarray, overall_step: float) -> bool:
        """Rounding and delays leave the rows within a bound of a steady clock. Lost rows add up."""
        step = (times[-1] - times[0]) / (rows[-1] - rows[0])
        due = (times - times[0]) / step
        slip = np.ptp(rows - np.polyval(np.polyfit(due, rows, 1), due))
        longest = np.diff(times).max()
        bound = 2 + (longest / step if longest * (self._tick_s or 1) < _LONGEST_DELAY_S else 0)
        return math.isclose(step, overall_step, rel_tol=REFINEMENT) and (not self.is_coarse or slip <= bound)


def _head(ticks: Iterator[Ticks]) -> Ticks:
    """Enough ticks to tell how the clock behaves."""
    rows, times = np.empty(0, np.int64), np.empty(0)
    while len(rows) < CLOCK_SAMPLES and (more := next(ticks, None)):
        rows, times = np.append(rows, more[0]), np.append(times, more[1])
    return rows, times


def _longest_step(rows: np.ndarray, times: np.ndarray) -> tuple[float, bool]:
    """The longest step that is no gap, and whether the clock is coarse."""
    steps = np.abs(np.diff(times))
    short, long, longer = np.quantile(np.nan_to_num(steps), [0.15, 0.85, 0.95])
    # Steps of 1 and 2 ms come of rounding. Steps of 2.5 and 5 ms come of heavy loss.
    if short > 0 and math.isclose(long, 2 * short, rel_tol=0.01) and 0.01 < math.log10(short) % 1 < 0.99:
        long = short
    # A fine clock's steps are much alike, with no bursts, and few of its rows repeat a time.
    is_fine = short > 0.6 * long and longer < 8 * long and rows[-1] < 1.15 * len(rows)
    return (1.6 * long, False) if is_fine else (3 * longer, True)


def _steady_from(rows: np.ndarray, times: np.ndarray, longest: float) -> int:
    """The first tick to count from: the file may begin with a gap, or in the middle of a second."""
    starting = np.searchsorted(rows, min(_STARTING_ROWS, rows[-1] // 10))
    steps = np.diff(times[: starting + 1])
    breaks = np.flatnonzero(~((steps >= 0) & (steps <= longest)))
    if len(breaks):
        return int(breaks[-1]) + 1
    return int(len(rows) > 2 and rows[1] - rows[0] < rows[2] - rows[1])


def _follow(ticks: Iterable[Ticks], start: tuple[int, float], longest: float) -> tuple[int, float, str]:
    """The last tick's row and time, and a description of any gaps on the way from `start`."""
    row, time = start
    first_gap, gaps, gap_time = 0, 0, 0.0
    for rows, times in ticks:
        steps = np.diff(times, prepend=time)
        # Times written to six digits grow coarser as they grow larger.
        broken = ~((steps >= 0) & (steps <= longest + 1e-5 * np.abs(times - start[1])))
        if broken.any():
            first_gap = first_gap or int(rows[broken.argmax()]) + 1
            gaps, gap_time = gaps + int(broken.sum()), gap_time + steps[broken].sum()
        row, time = rows[-1], times[-1]
    if gaps < 2:
        return row, time, f"the time column jumps at sample {first_gap}" if gaps else ""
    lost = 1 - (1 - gap_time / (time - start[1])) / (1 - gaps / (row - start[0]))
    share = f", as if {100 * lost:.2g}% of the samples were lost" if 0 < lost < 0.99 else ""
    return row, time, f"the time column jumps {gaps} times from sample {first_gap}{share}"
