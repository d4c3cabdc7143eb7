"""Tell a timestamp or a sample counter from a channel, in files and in streams alike."""

import numpy as np

MIN_TICKS = 8
# How much of a stored column is enough to tell.
CLOCK_SAMPLES = 4096


def counts_up(column: np.ndarray) -> bool:
    """Vibration falls about as often as it rises. A clock falls only when it wraps or restarts."""
    with np.errstate(all="ignore"):
        steps = np.diff(column.astype(np.float64))
    rises, falls = int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))
    return rises >= max(MIN_TICKS, 20 * falls) or _ticks_slowly(column, steps)


def _ticks_slowly(column: np.ndarray, steps: np.ndarray) -> bool:
    """A stamp in whole seconds has few steps to show: two equal ones will do, or none if it is a date."""
    if not np.isfinite(steps).all() or len(steps) < MIN_TICKS:
        return False
    # The seconds of a minute go from 59 to 0.
    rises = np.where(steps == -59, 1, steps)[steps != 0]
    if (rises < 0).any():
        return False
    return bool(unix_tick_s(column[0])) or (len(rises) >= 2 and np.allclose(rises, rises[0]))


def unix_tick_s(time: float) -> float | None:
    """The unit of a time since 1970, which its size gives away."""
    return next((tick_s for tick_s in (1.0, 1e-3, 1e-6, 1e-9) if 1e9 < float(time) * tick_s < 4e9), None)


def longest_usual_step(column: np.ndarray) -> float:
    """A longer step than this, on a clock that begins like `column`, means that samples are missing."""
    steps = np.diff(column)
    if not (steps > 0).any():
        return np.inf
    usual = float(np.quantile(steps[steps > 0], 0.95))
    # An even clock shows a single missing sample. A coarse or jittery one needs more room.
    even = np.quantile(steps, 0.05) > 0.8 * usual
    return usual * (1.5 if even else 3)
