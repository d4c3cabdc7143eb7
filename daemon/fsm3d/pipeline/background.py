"""Slow work, kept off the inference loop: refits, captures and upkeep of the history."""

import logging
import queue
import threading
from collections.abc import Callable

log = logging.getLogger(__name__)


class Chores(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="chores", daemon=True)
        self._queue: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._waiting: set[Callable[[], object]] = set()

    def add(self, chore: Callable[[], object]) -> None:
        """A chore that is already waiting is not added again, so a slow disk builds no backlog."""
        if chore not in self._waiting:
            self._waiting.add(chore)
            self._queue.put(chore)

    def finish(self) -> None:
        self._queue.put(None)
        self.join()

    def run(self) -> None:
        while chore := self._queue.get():
            self._waiting.discard(chore)
            try:
                chore()
            except Exception:
                log.exception("a chore failed")
