"""Slow work, kept off the inference loop: refits, captures and upkeep of the history."""

import logging
import queue
import threading
from collections.abc import Callable

log = logging.getLogger(__name__)


class BackgroundWorker(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="background", daemon=True)
        self._queue: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._waiting: set[Callable[[], object]] = set()

    def add(self, task: Callable[[], object]) -> None:
        """A task that is already waiting is not added again, so a slow disk builds no backlog."""
        if task not in self._waiting:
            self._waiting.add(task)
            self._queue.put(task)

    def finish(self) -> None:
        self._queue.put(None)
        self.join()

    def run(self) -> None:
        while task := self._queue.get():
            self._waiting.discard(task)
            try:
                task()
            except Exception:
                log.exception("a task failed")
