"""Listens to every box, keeps the plant's picture current, and hands what it hears to the dispatcher."""

import logging
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Final

from paho.mqtt.client import MQTTMessage
from pydantic import ValidationError

from fsm3cal.storage.database import StorageError
from fsm3d import clock
from fsm3d.config.fleet import FleetSettings
from fsm3d.fleet.dispatcher import Dispatcher
from fsm3d.fleet.ledger import Ledger
from fsm3d.fleet.plant import LastHeard, Plant
from fsm3d.fleet.reports import EventReport, RecentReport, StateReport
from fsm3d.mqtt.link import Link
from fsm3d.mqtt.packets import Subscription
from fsm3d.mqtt.troubles import Troubles

log = logging.getLogger(__name__)

TROUBLE_SHOWN_S: Final = 60


class FleetSubscriber:
    """The network thread only queues messages. `step` does the rest, with one commit for all of them."""

    def __init__(self, settings: FleetSettings, link: Link, prefix: str, ledger: Ledger) -> None:
        self.plant = Plant()
        self._silent_after_s = settings.silent_after_s
        self._link = link
        self._prefix = prefix
        self._ledger = ledger
        self._dispatcher = Dispatcher(settings.notify, ledger, self._ask_for_recent)
        self._troubles = Troubles()
        self._inbox: deque[MQTTMessage] = deque()
        self._listening, self._since = False, time.monotonic()
        self._heard_live: set[str] = set()
        for node, asset, tags in ledger.assets():
            self.plant.box(node).assets[asset] = LastHeard(None, tags)
        # At QoS 1 alone does the broker keep messages while the fleet is away, and only events are worth it.
        link.subscriptions += [
            Subscription(f"{prefix}/{topic}", self._inbox.append, qos, retain_as_published=False)
            for topic, qos in (("+/status", 0), ("+/+/alert", 1), ("+/+/state", 0))
        ]

    @property
    def problems(self) -> list[str]:
        return [f"No box is heard: {each}" for each in self._link.problems] + self._troubles.summary()

    def step(self, now: float) -> None:
        entries = [self._read(self._inbox.popleft(), now) for _ in range(len(self._inbox))]
        try:
            with self._ledger.transaction():
                for enter in filter(None, entries):
                    enter()
                self._follow_silences(now)
        except StorageError as error:
            # The ledger has not moved on either, so later states lead back to what was missed.
            self._troubles.report("ledger", f"Nobody can be notified: {error}", for_s=TROUBLE_SHOWN_S)

    def _read(self, message: MQTTMessage, now: float) -> Callable[[], None] | None:
        """Update the plant, and return what is to be entered in the ledger."""
        payload = message.payload
        try:
            match message.topic.removeprefix(f"{self._prefix}/").split("/"):
                case [node, "status"]:
                    return self._read_status(node, bytes(payload))
                case [node, asset, "state"] if payload:
                    return self._read_state(
                        node, asset, StateReport.model_validate_json(payload), message.retain, now
                    )
                case [node, asset, "state"] if node in self.plant.boxes:
                    self.plant.boxes[node].assets.pop(asset, None)
                    return partial(self._ledger.forget, node, asset)
                case [node, asset, "alert"]:
                    return partial(
                        self._dispatcher.hear_event, node, asset, EventReport.model_validate_json(payload)
                    )
                case [node, asset, "recent"] if payload:
                    events = RecentReport.model_validate_json(payload).events
                    return partial(self._dispatcher.hear_recent, node, asset, events)
        except ValidationError:
            text = f"A message on {message.topic!r:.200} cannot be read: check who publishes there"
            self._troubles.report("message", text, topic=message.topic, for_s=TROUBLE_SHOWN_S)
        return None

    def _read_status(self, node: str, status: bytes) -> Callable[[], None] | None:
        if not status:
            self.plant.boxes.pop(node, None)
            return partial(self._ledger.forget, node, None)
        if status in (b"online", b"offline"):
            self.plant.box(node).offline = status == b"offline"
        return None

    def _read_state(
        self, node: str, asset: str, state: StateReport, retained: bool, now: float
    ) -> Callable[[], None]:
        box = self.plant.box(node)
        before = box.assets.get(asset)
        # A box's clock may be wrong, so it counts only for a state that the broker had kept.
        age_s = max(0.0, (clock.now() - state.time).total_seconds()) if retained else 0.0
        box.assets[asset] = LastHeard(state, state.tags, now - age_s)
        box.heard_at = max(box.heard_at, now - age_s)
        if not retained:
            box.offline = False
            self._heard_live.add(node)
        if not (retained and box.page):
            box.page = state.page
        retagged = before is not None and before.tags != state.tags
        return partial(self._dispatcher.hear_state, node, asset, state, live=not retained, retagged=retagged)

    def _follow_silences(self, now: float) -> None:
        """A box is blamed only for the time in which the fleet could have heard it."""
        problems = self._link.problems
        if self._listening == bool(problems):
            self._listening, self._since = not problems, now
        if self._listening:
            self._dispatcher.broker_is_back()
        while self._heard_live:
            self._dispatcher.box_is_heard(self._heard_live.pop())
        if now - self._since < self._silent_after_s:
            return
        if problems:
            self._dispatcher.broker_is_lost("; ".join(problems))
            return
        for node, box in self.plant.boxes.items():
            if now - box.heard_at > self._silent_after_s:
                self._dispatcher.box_is_silent(node, box)

    def _ask_for_recent(self, node: str, asset: str) -> None:
        """Only where events were missed: every asset's `recent` together would be hundreds of megabytes."""
        if connection := self._link.connection:
            connection.fetch(f"{self._prefix}/{node}/{asset}/recent", self._inbox.append)
