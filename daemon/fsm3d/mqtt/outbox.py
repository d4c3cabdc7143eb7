"""Carries the outbox and the retained topics to the broker, and sends again what it does not take.

Each topic has one message in flight, which keeps events in order through refusals and reconnections.
"""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from fsm3d.history.alerts import AlertLog, Pending
from fsm3d.mqtt.link import Link
from fsm3d.mqtt.packets import Publication
from fsm3d.mqtt.shortening import shortened

PAGE = 200
RETRY_S = 2.0
DRAIN_S = 2.0


class OutboxPublisher(threading.Thread):
    """Other threads only post errands; all state belongs to this one."""

    def __init__(self, link: Link, root: str, alert_log: AlertLog) -> None:
        super().__init__(name="publisher", daemon=True)
        self._link = link
        self._root = root
        self._log = alert_log
        self._errands: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._retained: dict[str, str] = {}
        self._events: dict[str, deque[Pending]] = {}
        self._delivered: list[Pending] = []
        self._due: dict[str, float] = {}
        """The topics to send, longest waiting first, each with the time before which it must wait."""
        self._in_flight: set[str] = set()
        self._stop_at: float | None = None

    def retain(self, topic: str, payload: str) -> None:
        """Only the newest payload of a topic is sent."""
        self._errands.put(partial(self._set, topic, payload))

    def event_stored(self, asset: str) -> None:
        self._errands.put(partial(self._load, asset))

    def resend(self) -> None:
        self._errands.put(self._all_due)

    def stop(self) -> None:
        """Give what is due a moment to leave."""
        self._stop_at = time.monotonic() + DRAIN_S
        self._errands.put(lambda: None)
        self.join()

    def run(self) -> None:
        while not self._finished():
            with suppress(queue.Empty):
                self._errands.get(timeout=RETRY_S / 2)()
            if self._errands.empty() and self._link.connected:
                self._send()
        self._mark_delivered()

    def _finished(self) -> bool:
        if self._stop_at is None:
            return False
        idle = self._errands.empty() and not self._due and not self._in_flight
        return idle or not self._link.connected or time.monotonic() > self._stop_at

    def _set(self, topic: str, payload: str) -> None:
        self._retained[topic] = payload
        self._due.setdefault(topic, 0.0)

    def _all_due(self) -> None:
        self._due = dict.fromkeys([*self._due, *self._retained], 0.0)
        for asset in self._log.waiting_assets():
            self._load(asset)

    def _load(self, asset: str) -> None:
        topic = f"{self._root}/{asset}/alert"
        if self._link.connected and not self._events.get(topic):
            self._mark_delivered()
            self._events[topic] = deque(self._log.pending(asset, PAGE))
            if self._events[topic]:
                self._due[topic] = 0.0

    def _send(self) -> None:
        now = time.monotonic()
        ready = [topic for topic, at in self._due.items() if at <= now and topic not in self._in_flight]
        # An event goes before the state that tells of it.
        for topic in sorted(ready, key=self._retained.__contains__):
            del self._due[topic]
            self._in_flight.add(topic)
            retain = topic in self._retained
            payload = self._retained[topic] if retain else self._events[topic][0].payload
            message = Publication(topic, payload.encode(), 1, retain, partial(self._hear_outcome, topic))
            self._link.publish(shortened(message, self._link.packet_bytes))

    def _hear_outcome(self, topic: str, taken: bool) -> None:
        self._errands.put(partial(self._acknowledged if taken else self._failed, topic))

    def _failed(self, topic: str) -> None:
        self._in_flight.remove(topic)
        self._due[topic] = time.monotonic() + RETRY_S

    def _acknowledged(self, topic: str) -> None:
        self._in_flight.remove(topic)
        if events := self._events.get(topic):
            self._delivered.append(event := events.popleft())
            if events:
                self._due[topic] = 0.0
            else:
                self._mark_delivered()
                self._load(event.asset)

    def _mark_delivered(self) -> None:
        """A page at a time, to spare the disk. After a crash the page goes again, with the same seqs."""
        if self._delivered:
            self._log.mark_delivered(self._delivered)
            self._delivered = []
