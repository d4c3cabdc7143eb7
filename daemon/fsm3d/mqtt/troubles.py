"""What is wrong between a client and its broker just now, for the log, `status` and `doctor`."""

import logging
import math
import time

log = logging.getLogger(__name__)


class Troubles:
    """Written by the network thread, and read by any."""

    def __init__(self) -> None:
        self._current: dict[tuple[str, str], tuple[str, float]] = {}

    def report(self, kind: str, text: str, *, topic: str = "", for_s: float = math.inf) -> None:
        """It stands until it is cleared, or until it has not been reported for `for_s`."""
        now = time.monotonic()
        known, until = self._current.get((kind, topic), (None, now))
        if text != known or until < now:
            log.warning("%s", text)
            self._current = {key: each for key, each in self._current.items() if each[1] > now}
        self._current[kind, topic] = text, now + for_s

    def clear(self, kind: str, topic: str = "") -> None:
        self._current.pop((kind, topic), None)

    def summary(self) -> list[str]:
        """One of each kind, since a refusal tends to hit every asset's topic alike."""
        now = time.monotonic()
        by_kind: dict[str, str] = {}
        for (kind, _), (text, until) in self._current.copy().items():
            if until > now:
                by_kind.setdefault(kind, text)
        return list(by_kind.values())
