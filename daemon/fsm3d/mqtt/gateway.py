"""The daemon's own topics, put together on one link."""

import logging
from collections import defaultdict
from functools import partial

from paho.mqtt.client import MQTTMessage

from fsm3d.config.settings import MqttSettings
from fsm3d.mqtt import home_assistant
from fsm3d.mqtt.announcer import VALID_FOR_S, Announcer
from fsm3d.mqtt.commands import Commands
from fsm3d.mqtt.link import Link
from fsm3d.mqtt.outbox import OutboxPublisher
from fsm3d.mqtt.packets import Publication, Subscription
from fsm3d.operations import Operations
from fsm3d.pipeline.loop import Pipeline
from fsm3d.pipeline.monitor import Monitor

log = logging.getLogger(__name__)

_WORDS = {b"on": True, b"true": True, b"running": True, b"off": False, b"false": False, b"stopped": False}


class Gateway:
    def __init__(self, settings: MqttSettings, operations: Operations, pipeline: Pipeline) -> None:
        node = operations.node
        root = f"{settings.prefix}/{node.settings.node}"
        self.link = link = Link(settings, f"fsm3d-{node.settings.node}")
        self._publisher = publisher = OutboxPublisher(link, root, node.alert_log)
        link.will = lambda: Publication(f"{root}/status", b"offline", qos=1, retain=True)
        link.on_connect = publisher.resend
        publisher.retain(f"{root}/status", "online")
        self._monitors = pipeline.monitors.values()
        self._announcers = [Announcer(node, monitor, link, publisher, root) for monitor in self._monitors]
        if settings.commands:
            link.subscriptions.append(Commands(link, operations, settings.commands).subscription(root))
        if settings.home_assistant:
            for topic, payload in home_assistant.discovery(
                settings.prefix, node.settings.node, pipeline.monitors, VALID_FOR_S
            ):
                publisher.retain(topic, payload)
            link.subscriptions.append(Subscription(home_assistant.BIRTH_TOPIC, lambda _: publisher.resend()))
        by_topic = defaultdict(list)
        for monitor in self._monitors:
            if monitor.settings.running and monitor.settings.running.topic:
                by_topic[monitor.settings.running.topic].append(monitor)
        for topic, monitors in by_topic.items():
            link.subscriptions.append(Subscription(topic, partial(_hear_running, monitors)))

    def start(self) -> None:
        self._publisher.start()
        self.link.start()

    def stop(self) -> None:
        self.announce()
        self._publisher.stop()
        self.link.stop()

    def is_alive(self) -> bool:
        return self._publisher.is_alive() and self.link.is_alive()

    def announce(self) -> None:
        for announcer in self._announcers:
            announcer.announce()
        if not self.link.connected:  # A stale "stopped" would blind the monitor.
            for monitor in self._monitors:
                monitor.running = None


def _hear_running(monitors: list[Monitor], message: MQTTMessage) -> None:
    """What cannot be read leaves the vibration's own level to decide."""
    word = bytes(message.payload).strip(b' \r\n"').lower()
    for monitor in monitors:
        assert monitor.settings.running
        try:
            monitor.running = _WORDS[word] if word in _WORDS else float(word) > monitor.settings.running.above
        except ValueError:
            if monitor.running is not None:
                log.warning("%s: %r is not on, off or a number", message.topic, word[:40])
            monitor.running = None
