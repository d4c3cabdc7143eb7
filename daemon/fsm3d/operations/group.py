"""What the groups of operations work on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from fsm3d.node import Station

if TYPE_CHECKING:
    from fsm3d.mqtt.gateway import Gateway
    from fsm3d.pipeline.loop import Pipeline
    from fsm3d.pipeline.monitor import Monitor


@dataclass
class Context:
    """The pipeline and the gateway are there only inside a daemon."""

    station: Station
    pipeline: Pipeline | None = None
    gateway: Gateway | None = None


class Group:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._station = context.station

    def _name(self, asset: str | None) -> str:
        return self._station.settings.pick_asset(asset)

    def _monitor(self, name: str) -> Monitor | None:
        return self._context.pipeline.monitors[name] if self._context.pipeline else None

    def _bank_changed(self, name: str) -> None:
        """By the time an operation returns, the daemon judges by what it did."""
        if monitor := self._monitor(name):
            monitor.refit()
