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
    return rises >= max(MIN_TICKS, 20 * falls)


def longest_usual_step(column: np.ndarray) -> float:
    """A longer step than this, on a clock that begins like `column`, means that samples are missing."""
    steps = np.diff(column)
    if not (steps > 0).any():
        return np.inf
    usual = float(np.quantile(steps[steps > 0], 0.95))
    # An even clock shows a single missing sample. A coarse or jittery one needs more room.
    even = np.quantile(steps, 0.05) > 0.8 * usual
    return usual * (1.5 if even else 3)
