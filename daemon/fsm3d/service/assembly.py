"""Every part of the daemon that runs under one configuration."""

from contextlib import ExitStack
from typing import Protocol

from fsm3d.config.settings import Settings
from fsm3d.history.store import Store
from fsm3d.mqtt.gateway import Gateway
from fsm3d.node import NodeState
from fsm3d.operations import Operations
from fsm3d.pipeline.loop import Pipeline


class Part(Protocol):
    def start(self) -> None: ...
    def stop(self) -> None: ...
    def is_alive(self) -> bool: ...


class Service:
    """Starts as it is built. If a part cannot start, those before it are stopped again."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self.settings = settings
        self.operations = Operations(NodeState(settings, store))
        context = self.operations.context
        self.pipeline = context.pipeline = Pipeline(context.node)
        self._parts: list[Part] = [self.pipeline]
        self._gateway = None
        if settings.mqtt:
            self._gateway = gateway = Gateway(settings.mqtt, self.operations, self.pipeline)
            context.links = [gateway.link]
            self._parts.insert(0, gateway)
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
        if self._gateway:
            self._gateway.announce()
        for part in self._parts:
            if not part.is_alive():
                raise RuntimeError(f"a thread of the {type(part).__name__} died")
