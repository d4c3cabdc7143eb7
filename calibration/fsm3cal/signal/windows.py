"""How signal is cut into the windows that are judged and enrolled."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fsm3cal.signal.recording import Floats

LEAST_TAIL = 0.1
BATCH_ROWS = 256
"""Windows times channels that are judged at once, so that memory does not grow with a recording."""
MAX_SUPPORT_WINDOWS = 40
SUPPORT_HOPS_PER_WINDOW = 4


@lru_cache(maxsize=64)
def window_length(rate_hz: float) -> int:
    """The longest even length within one second that has no prime factor over 7, as a fast FFT needs."""
    return next(length for length in range(int(rate_hz) // 2 * 2, 0, -2) if 210**20 % length == 0)


def cut(samples: Floats, rate_hz: float) -> Floats:
    """View (n, channels) as (windows, channels, samples). A remainder shorter than a window is left over."""
    return _slide(samples, window_length(rate_hz), window_length(rate_hz))


class Cutter:
    """Cuts a stream's consecutive (n, channels) blocks into windows."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz, self._length = rate_hz, window_length(rate_hz)
        self._held: list[Floats] = []
        self.held_count = 0
        """Samples that do not fill a window yet."""

    def push(self, block: Floats) -> Floats:
        """The (windows, channels, samples) that the block completes. Of a long block, they are a view."""
        self._held.append(block)
        self.held_count += len(block)
        if self.held_count < self._length:
            return cut(block[:0], self._rate_hz)
        if self._held[1:]:
            # Turning each block as it is joined keeps the transposition within the cache.
            joined = np.empty((block.shape[1], self.held_count), np.float32)
            block = np.concatenate([held.T for held in self._held], axis=1, out=joined).T
        self.held_count %= self._length
        self._held = [block[-self.held_count :]] if self.held_count else []
        return cut(block, self._rate_hz)

    def tail(self, last_window: Floats) -> Floats:
        """The window that ends at the last sample, given the (channels, samples) before what is held."""
        joined = np.concatenate([last_window, *(held.T for held in self._held)], axis=1)
        return joined[None, :, -self._length :]


def windows_of(blocks: Iterable[Floats], rate_hz: float) -> Iterator[tuple[int, Floats]]:
    """Cut a recording's blocks into batches of windows, each with its first sample's index.

    A last window ends at the last sample, so that the end of a recording is looked at too.
    """
    cutter, length, start, batch = Cutter(rate_hz), window_length(rate_hz), 0, None
    for block in blocks:
        windows, step = cutter.push(block), max(BATCH_ROWS // block.shape[1], 1)
        for first in range(0, len(windows), step):
            # Channels are turned once here, as every later step reads along them.
            yield start, (batch := np.ascontiguousarray(windows[first : first + step]))
            start += length * len(batch)
    if batch is not None and cutter.held_count > LEAST_TAIL * length:
        yield start + cutter.held_count - length, cutter.tail(batch[-1])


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
