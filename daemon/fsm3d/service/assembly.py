"""Every part of the daemon that runs under one configuration."""

from contextlib import ExitStack
from typing import Protocol

from fsm3.errors import UserError
from fsm3d.config.settings import Settings
from fsm3d.history.store import Store
from fsm3d.mqtt.gateway import Gateway
from fsm3d.mqtt.link import Link
from fsm3d.node import NodeState
from fsm3d.operations import Operations
from fsm3d.pipeline.loop import Pipeline
from fsm3d.pipeline.polling import pollers_of


class Component(Protocol):
    def start(self) -> None: ...
    def stop(self) -> None: ...
    def is_alive(self) -> bool: ...


class Publisher(Component, Protocol):
    link: Link

    def announce(self) -> None: ...


class Service:
    """Starts as it is built. If a part cannot start, those before it are stopped again."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self.settings = settings
        self.operations = Operations(NodeState(settings, store))
        context = self.operations.context
        self.pipeline = context.pipeline = Pipeline(context.node)
        self._publishers = _publishers(self.operations, self.pipeline)
        context.links = [publisher.link for publisher in self._publishers]
        self._parts: list[Component] = [*self._publishers, *pollers_of(self.pipeline.inputs), self.pipeline]
        if settings.web:
            from fsm3d.web.server import WebServer

            self._parts.append(WebServer(settings.web, self.operations))
        with ExitStack() as started:
            for part in self._parts:
                part.start()
                started.callback(part.stop)
            self.stop = started.pop_all().close

    def step(self) -> None:
        self.pipeline.step()
        for publisher in self._publishers:
            publisher.announce()
        for part in self._parts:
            if not part.is_alive():
                raise RuntimeError(f"a thread of the {type(part).__name__} died")


def _publishers(operations: Operations, pipeline: Pipeline) -> list[Publisher]:
    settings = operations.node.settings
    if not settings.mqtt:
        return []
    gateway = Gateway(settings.mqtt, operations, pipeline)
    if not settings.sparkplug:
        return [gateway]
    try:
        from fsm3d.mqtt.sparkplug.edge_node import EdgeNode
    except ModuleNotFoundError:
        raise UserError("[sparkplug] needs protobuf: pip install 'fsm3d[sparkplug]'") from None
    return [gateway, EdgeNode(settings.sparkplug, settings.mqtt, operations)]
