"""Finds out why a broker keeps closing the connection. Many give no reason, and MQTT 3.1.1 cannot."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Final

from fsm3d.mqtt.limits import LARGEST_PACKET_BYTES, SAME_NAME, SHORTENED
from fsm3d.mqtt.packets import Publication
from fsm3d.mqtt.troubles import Troubles

BRIEF_S: Final = 30
BRIEF_CONNECTIONS: Final = 3
"""So many in a row are no accident."""
LONGEST_HOLD_S: Final = 300


class BreakAnalysis:
    def __init__(self, troubles: Troubles) -> None:
        self.safe_bytes = LARGEST_PACKET_BYTES
        """A guess at a limit that the broker does not announce."""
        self._troubles = troubles
        self._largest_taken = 0
        self._brief = 0
        self._breaks: Counter[str] = Counter()
        self._held_until: dict[str, float] = {}

    def warnings(self) -> list[str]:
        guessed = self.safe_bytes < LARGEST_PACKET_BYTES
        return [f"the broker seems to take about {self.safe_bytes} bytes, {SHORTENED}"] if guessed else []

    def holds_back(self, topic: str) -> bool:
        return time.monotonic() < self._held_until.get(topic, 0.0)

    def taken(self, message: Publication) -> None:
        self._largest_taken = max(self._largest_taken, message.size)
        if self._breaks.pop(message.topic, None):
            self._troubles.clear("break", message.topic)

    def unreachable(self) -> None:
        """The broker itself went away, which explains the last break."""
        self._brief = 0

    def closed(self, lasted_s: float, unacknowledged: Sequence[Publication]) -> None:
        self._brief = self._brief + 1 if lasted_s < BRIEF_S else 0
        if suspect := max(unacknowledged, key=lambda message: message.size, default=None):
            self._breaks[suspect.topic] += 1
            if self._breaks[suspect.topic] > 1:
                self._brief = 0
                self._hold_back(suspect)
        if self._brief >= BRIEF_CONNECTIONS:
            self._troubles.report(
                "break", f"the broker keeps closing the connection, so {SAME_NAME}", for_s=BRIEF_S
            )

    def _hold_back(self, message: Publication) -> None:
        """For longer each time, so that one message cannot keep all the others in."""
        hold_s = min(2 ** self._breaks[message.topic], LONGEST_HOLD_S)
        self._held_until[message.topic] = time.monotonic() + hold_s
        if message.size > self._largest_taken:
            self.safe_bytes = max(self._largest_taken, min(self.safe_bytes, message.size // 2))
        text = (
            f"the broker closes the connection when it is sent {message.topic} ({message.size} bytes): "
            "check its ACL, and its limit on the size of a packet"
        )
        self._troubles.report("break", text, topic=message.topic, for_s=hold_s + BRIEF_S)
