"""When a source should next hand on its samples.

Every wake-up costs CPU time, and only the block that completes a window is awaited by anyone. So a source
gathers samples for long at the start of a window, and ever more briefly towards its end.
"""

from fsm3cal.signal.windows import window_length
from fsm3d.sources.block import Block

LONGEST_WAIT_S = 0.25
SHORTEST_WAIT_S = 0.002
FIRST_WAIT_S = 0.02
# The rest may come sooner than its rate suggests, since devices send in bursts.
_CAUTION = 0.8


class Schedule:
    def __init__(self) -> None:
        self._rate_hz: float | None = None
        self._since_gap = 0

    def count(self, block: Block) -> None:
        self._since_gap = len(block.samples) + (0 if block.gap else self._since_gap)
        self._rate_hz = block.rate_hz

    def missing(self, rate_hz: float) -> int:
        """The samples that the next window still lacks."""
        return window_length(rate_hz) - self._since_gap % window_length(rate_hz)

    def wait_s(self) -> float:
        if self._rate_hz is None:
            return FIRST_WAIT_S
        due_s = self.missing(self._rate_hz) / self._rate_hz
        return min(max(_CAUTION * due_s, SHORTEST_WAIT_S), LONGEST_WAIT_S)
