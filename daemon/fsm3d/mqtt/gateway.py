"""The daemon's own topics, put together on one link."""

from fsm3d.config.settings import MqttSettings
from fsm3d.mqtt import home_assistant
from fsm3d.mqtt.announcer import VALID_FOR_S, Announcer
from fsm3d.mqtt.commands import Commands
from fsm3d.mqtt.inputs import TopicInputs
from fsm3d.mqtt.link import Link
from fsm3d.mqtt.outbox import OutboxPublisher
from fsm3d.mqtt.packets import Publication, Subscription
from fsm3d.operations import Operations
from fsm3d.pipeline.loop import Pipeline
from fsm3d.pipeline.orphans import departed_assets


class Gateway:
    def __init__(self, settings: MqttSettings, operations: Operations, pipeline: Pipeline) -> None:
        node = operations.node
        root = f"{settings.prefix}/{node.settings.node}"
        self.link = link = Link(settings, f"fsm3d-{node.settings.node}")
        self._publisher = publisher = OutboxPublisher(link, root, node.alert_log)
        link.will = lambda: Publication(f"{root}/status", b"offline", qos=1, retain=True)
        link.on_connect = publisher.resend
        publisher.retain(f"{root}/status", "online")
        self._announcers = [
            Announcer(node, monitor, link, publisher, root) for monitor in pipeline.monitors.values()
        ]
        if settings.commands:
            link.subscriptions.append(Commands(link, operations, settings.commands).subscription(root))
        if settings.home_assistant:
            for topic, payload in home_assistant.discovery(
                settings.prefix, node.settings.node, pipeline.monitors, VALID_FOR_S
            ):
                publisher.retain(topic, payload)
            link.subscriptions.append(Subscription(home_assistant.BIRTH_TOPIC, lambda _: publisher.resend()))
        for name in departed_assets(node):
            discovery = (
                [home_assistant.discovery_topic(node.settings.node, name)] if settings.home_assistant else []
            )
            for topic in (f"{root}/{name}/state", f"{root}/{name}/recent", *discovery):
                publisher.retain(topic, "")  # An empty payload removes a retained one.
        self._inputs = TopicInputs(link, pipeline.inputs)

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
        self._inputs.forget_if_disconnected()
