"""Publishes on one connection within the broker's limits, and sees that each message gets an answer."""

import time
from collections import deque
from typing import Final

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

from fsm3d.mqtt.breaks import BreakAnalysis
from fsm3d.mqtt.limits import BrokerLimits, explain
from fsm3d.mqtt.packets import Publication
from fsm3d.mqtt.troubles import Troubles

ACK_DEADLINE_S: Final = 10
TROUBLE_SHOWN_S: Final = 60


class Deliveries:
    def __init__(
        self, client: Client, limits: BrokerLimits, troubles: Troubles, breaks: BreakAnalysis
    ) -> None:
        self._client = client
        self._limits = limits
        self._troubles = troubles
        self._breaks = breaks
        self._waiting: deque[Publication] = deque()
        self._in_flight: dict[int, tuple[Publication, float]] = {}
        """By packet id, oldest first, with the deadline."""
        self._overdue: set[int] = set()
        """Given up, but still counted against the broker's limit on messages in flight."""
        client.on_publish = lambda _, __, mid, reason, ___: self._answered(mid, reason)
        client.on_unsubscribe = lambda _, __, mid, ___, ____: self._answered(mid, None)

    @property
    def stalled(self) -> bool:
        """Only a new connection frees the places of messages that were never acknowledged."""
        return 2 * len(self._overdue) >= self._limits.in_flight

    @property
    def unacknowledged(self) -> list[Publication]:
        return [message for message, _ in self._in_flight.values()]

    def add(self, message: Publication) -> None:
        if message.size > self._limits.packet_bytes:
            limit = self._limits.packet_bytes
            self._fail(
                message, "size", f"is larger than the broker's limit of {limit} bytes: raise that limit"
            )
        elif self._breaks.holds_back(message.topic):
            message.done(False)
        elif message.qos:
            self._waiting.append(message)
            self._send_waiting()
        else:
            self._publish(message)

    def advance(self) -> None:
        now = time.monotonic()
        for mid in [mid for mid, (_, deadline) in self._in_flight.items() if deadline < now]:
            self._overdue.add(mid)
            text = (
                f"got no acknowledgement in {ACK_DEADLINE_S} s: check whether the broker throttles this box"
            )
            self._fail(self._in_flight.pop(mid)[0], "deadline", text)
        self._send_waiting()

    def abandon(self) -> None:
        for message in [*self.unacknowledged, *self._waiting]:
            message.done(False)

    def _send_waiting(self) -> None:
        while self._waiting and len(self._in_flight) + len(self._overdue) < self._limits.in_flight:
            message = self._waiting.popleft()
            mid = self._publish(message)
            if not self._limits.qos:
                # A broker reads in order, so its answer to a later request shows that the message arrived.
                mid = self._client.unsubscribe(message.topic)[1] or mid
            self._in_flight[mid] = message, time.monotonic() + ACK_DEADLINE_S

    def _publish(self, message: Publication) -> int:
        qos, retain = min(message.qos, self._limits.qos), message.retain and self._limits.retain
        return self._client.publish(message.topic, message.payload, qos, retain).mid

    def _answered(self, mid: int, reason: ReasonCode | None) -> None:
        self._overdue.discard(mid)
        if mid not in self._in_flight:
            return
        # On a slow line, the later messages were only waiting behind this one.
        order = list(self._in_flight)
        for later in order[order.index(mid) + 1 :]:
            self._in_flight[later] = self._in_flight[later][0], time.monotonic() + ACK_DEADLINE_S
        message, _ = self._in_flight.pop(mid)
        for kind in ("size", "deadline"):
            self._troubles.clear(kind, message.topic)
        if reason and reason.is_failure:
            self._fail(message, "refusal", f"is refused by the broker {explain(reason)}")
        else:
            self._troubles.clear("refusal", message.topic)
            self._breaks.taken(message)
            message.done(True)

    def _fail(self, message: Publication, kind: str, text: str) -> None:
        self._troubles.report(kind, f"{message.topic} {text}", topic=message.topic, for_s=TROUBLE_SHOWN_S)
        message.done(False)
