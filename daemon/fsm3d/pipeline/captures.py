"""Stores what the pre-trigger buffer gives up, with the time and speed of each unbroken stretch."""

import time
from functools import partial

from fsm3d.history.captures import Captures
from fsm3d.pipeline.background import BackgroundWorker
from fsm3d.pipeline.pretrigger import AFTER_WINDOWS, Reel, runs_of


class CaptureWriter:
    def __init__(self, captures: Captures, worker: BackgroundWorker) -> None:
        self._captures = captures
        self._worker = worker
        self._alert_id: str | None = None
        self._started_at = 0.0

    def keep(self, alert_id: str, reel: Reel, baseline: int, speed_rpm: float | None) -> None:
        """The reel ends now."""
        # A reel this short has dropped nothing since the one before it.
        carries_on = alert_id == self._alert_id and len(reel) <= AFTER_WINDOWS and reel[0][1].follows
        starts = [place for place, (_, window) in enumerate(reel) if place == 0 or not window.follows]
        for start, end in zip(starts, [*starts[1:], len(reel)], strict=True):
            if start or not carries_on:
                self._started_at = time.time() - sum(window.seconds for _, window in reel[start:])
            store = partial(self._store, alert_id, reel[start:end], baseline, self._started_at, speed_rpm)
            self._worker.add(store)
        self._alert_id = alert_id

    def _store(self, alert_id: str, reel: Reel, baseline: int, at: float, speed_rpm: float | None) -> None:
        self._captures.add(alert_id, runs_of(reel), baseline, at, speed_rpm)
