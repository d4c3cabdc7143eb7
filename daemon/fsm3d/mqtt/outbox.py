"""Carries the outbox and the retained topics to the broker, and sends again what it does not take.

Each topic has one message in flight. That keeps events in order through refusals and reconnections, and
keeps paho's own queue, which no restart survives, from growing.
"""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from fsm3d.history.alerts import AlertLog, Pending
from fsm3d.mqtt.link import Link

log = logging.getLogger(__name__)

PAGE = 200
RETRY_S = 2.0
DRAIN_S = 2.0


class OutboxPublisher(threading.Thread):
    """Other threads only post errands; all state belongs to this one."""

    def __init__(self, link: Link, alert_log: AlertLog) -> None:
        super().__init__(name="publisher", daemon=True)
        self._link = link
        self._log = alert_log
        self._errands: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._retained: dict[str, str] = {}
        self._events: dict[str, deque[Pending]] = {}
        self._delivered: list[Pending] = []
        self._due: set[str] = set()
        self._in_flight: dict[int, str] = {}
        self._refused: dict[str, tuple[float, str]] = {}
        self._stop_at: float | None = None
        link.on_connect = self.resend
        link.on_ack = lambda mid, refusal: self._errands.put(partial(self._acknowledged, mid, refusal))

    @property
    def refusal(self) -> str | None:
        return next((reason for _, reason in self._refused.copy().values()), None)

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
        self._due.add(topic)

    def _all_due(self) -> None:
        self._due.update(self._retained)
        for asset in self._log.waiting_assets():
            self._load(asset)

    def _load(self, asset: str) -> None:
        topic = f"{self._link.prefix}/{asset}/alert"
        if self._link.connected and not self._events.get(topic):
            self._mark_delivered()
            self._events[topic] = deque(self._log.pending(asset, PAGE))
            if self._events[topic]:
                self._due.add(topic)

    def _send(self) -> None:
        now = time.monotonic()
        ready = self._due.difference(self._in_flight.values())
        for topic in sorted(
            ready, key=self._retained.__contains__
        ):  # An event before the state that tells of it.
            if topic not in self._refused or now >= self._refused[topic][0]:
                retain = topic in self._retained
                payload = self._retained[topic] if retain else self._events[topic][0].payload
                self._in_flight[self._link.publish(topic, payload, qos=1, retain=retain)] = topic
                self._due.discard(topic)

    def _acknowledged(self, mid: int, refusal: str | None) -> None:
        if (topic := self._in_flight.pop(mid, None)) is None:
            return
        if refusal:
            reason = f"the broker refuses {topic} ({refusal}): allow it in the broker's ACL"
            if topic not in self._refused:
                log.warning("%s", reason)
            self._refused[topic] = time.monotonic() + RETRY_S, reason
            self._due.add(topic)
            return
        self._refused.pop(topic, None)
        if events := self._events.get(topic):
            self._delivered.append(event := events.popleft())
            if events:
                self._due.add(topic)
            else:
                self._mark_delivered()
                self._load(event.asset)

    def _mark_delivered(self) -> None:
        """A page at a time, to spare the disk. After a crash the page goes again, with the same seqs."""
        if self._delivered:
            self._log.mark_delivered(self._delivered)
            self._delivered = []
