"""How signal is cut into the windows that are judged and enrolled."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fsm3cal.signal.recording import Floats

MAX_SUPPORT_WINDOWS = 40
SUPPORT_HOPS_PER_WINDOW = 4


@lru_cache(maxsize=64)
def window_length(rate_hz: float) -> int:
    """The longest even length within one second that has no prime factor over 7, as a fast FFT needs."""
    return next(length for length in range(int(rate_hz) // 2 * 2, 0, -2) if 210**20 % length == 0)


def hop_length(rate_hz: float) -> int:
    """Samples from one verdict's window to the next."""
    return window_length(rate_hz)


def cut(samples: Floats, rate_hz: float) -> Floats:
    """View (n, channels) as (windows, channels, samples). A remainder shorter than a hop is left over."""
    return _slide(samples, window_length(rate_hz), hop_length(rate_hz))


def cut_support(samples: Floats, rate_hz: float) -> Floats:
    """As `cut`, for an enrolment: the windows overlap in a short one and are spread over a long one."""
    length = window_length(rate_hz)
    spread = -(-(len(samples) - length) // (MAX_SUPPORT_WINDOWS - 1))
    return _slide(samples, length, max(length // SUPPORT_HOPS_PER_WINDOW, spread))


def _slide(samples: Floats, length: int, hop: int) -> Floats:
    if len(samples) < length:
        return np.empty((0, samples.shape[1], length), samples.dtype)
    # torch takes a read-only array only by copying it. Nothing writes through this view.
    return sliding_window_view(samples, length, axis=0, writeable=samples.flags.writeable)[::hop]
