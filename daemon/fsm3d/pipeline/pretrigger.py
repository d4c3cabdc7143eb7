"""Holds an asset's latest windows, so that an alert can keep the signal from before it."""

import math
from collections import deque
from collections.abc import Callable
from itertools import permutations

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
    """Each run is all abnormal or not at all, and has one speed and load."""
    runs: list[tuple[bool, list[Window]]] = []
    for abnormal, window in reel:
        if runs and runs[-1][0] == abnormal and _alike(runs[-1][1][0], window):
            runs[-1][1].append(window)
        else:
            runs.append((abnormal, [window]))
    return [
        (abnormal, Signal.of(joined(run), run[0].rate_hz, run[0].wiring, run[0].point))
        for abnormal, run in runs
    ]


def _alike(first: Window, later: Window) -> bool:
    same_form = (first.rate_hz, first.wiring) == (later.rate_hz, later.wiring)
    return same_form and all(a.shared_with(b) == a for a, b in permutations([first.point, later.point]))
