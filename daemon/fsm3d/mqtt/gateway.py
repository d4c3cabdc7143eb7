"""All of the daemon's MQTT, put together."""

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
from fsm3d.operations import Operations
from fsm3d.pipeline.loop import Pipeline
from fsm3d.pipeline.monitor import Monitor

log = logging.getLogger(__name__)

_WORDS = {b"on": True, b"true": True, b"running": True, b"off": False, b"false": False, b"stopped": False}


class Gateway:
    def __init__(self, settings: MqttSettings, operations: Operations, pipeline: Pipeline) -> None:
        node = operations.node
        self._link = link = Link(settings, node.settings.node)
        self._publisher = publisher = OutboxPublisher(link, node.alert_log)
        self._monitors = pipeline.monitors.values()
        self._announcers = [
            Announcer(monitor, link, publisher, node.alert_log, node.is_simulated(monitor.name))
            for monitor in self._monitors
        ]
        Commands(link, operations, settings.commands)
        if settings.home_assistant:
            for topic, payload in home_assistant.discovery(
                node.settings.node, pipeline.monitors, VALID_FOR_S
            ):
                publisher.retain(topic, payload)
            link.subscribe(home_assistant.BIRTH_TOPIC, lambda _: publisher.resend())
        by_topic = defaultdict(list)
        for monitor in self._monitors:
            if monitor.settings.running and monitor.settings.running.topic:
                by_topic[monitor.settings.running.topic].append(monitor)
        for topic, monitors in by_topic.items():
            link.subscribe(topic, partial(_hear_running, monitors))

    @property
    def problem(self) -> str | None:
        return self._link.problem or self._publisher.refusal

    def start(self) -> None:
        self._publisher.start()
        self._link.start()

    def stop(self) -> None:
        self.announce()
        self._publisher.stop()
        self._link.stop()

    def is_alive(self) -> bool:
        return self._publisher.is_alive() and self._link.is_alive()

    def announce(self) -> None:
        for announcer in self._announcers:
            announcer.announce()
        if not self._link.connected:  # A stale "stopped" would blind the monitor.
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
