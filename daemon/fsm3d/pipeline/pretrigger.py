"""Holds an asset's latest windows, so that an alert can keep the signal from before it."""

import math
from collections import deque
from collections.abc import Callable
from itertools import groupby

from fsm3cal.signal.stored import Signal
from fsm3cal.verdict import ABNORMAL, Verdict
from fsm3d.alerts.debounce import SPAN_IN_RAISES
from fsm3d.pipeline.windows import Window, joined

BEFORE_S = (10, 30)
AFTER_WINDOWS = 5

Reel = list[tuple[bool, Window]]
"""Windows in order, each with whether it was abnormal."""


class PreTriggerBuffer:
    def __init__(self, raise_after_s: float, keep: Callable[[str, Reel], None]) -> None:
        before_s = min(max(SPAN_IN_RAISES * raise_after_s, BEFORE_S[0]), BEFORE_S[1])
        self._keep = keep
        self._reel: deque[tuple[bool, Window]] = deque(maxlen=math.ceil(before_s))
        self._following: str | None = None

    def add(self, window: Window, verdict: Verdict) -> None:
        self._reel.append((verdict.state in ABNORMAL, window))
        if len(self._reel) == AFTER_WINDOWS:
            self.flush()

    def capture(self, alert_id: str) -> None:
        """Keep what came before now at once, and what follows when it has come."""
        self._following = alert_id
        self.flush()
        self._following = alert_id

    def flush(self) -> None:
        if self._following and self._reel:
            self._keep(self._following, list(self._reel))
            self._reel.clear()
        self._following = None


def runs_of(reel: Reel) -> list[tuple[bool, Signal]]:
    groups = groupby(reel, key=lambda entry: (entry[0], entry[1].rate_hz, entry[1].wiring))
    return [
        (abnormal, Signal.of(joined([window for _, window in group]), rate_hz, wiring))
        for (abnormal, rate_hz, wiring), group in groups
    ]
