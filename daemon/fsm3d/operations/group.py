"""What the groups of operations work on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from fsm3d.node import NodeState

if TYPE_CHECKING:
    from fsm3d.pipeline.loop import Pipeline
    from fsm3d.pipeline.monitor import Monitor


class BrokerLink(Protocol):
    @property
    def problems(self) -> list[str]: ...
    @property
    def warnings(self) -> list[str]: ...


@dataclass
class Context:
    """The pipeline and the links are there only inside a daemon."""

    node: NodeState
    pipeline: Pipeline | None = None
    links: Sequence[BrokerLink] = ()


class Group:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._node = context.node

    def _name(self, asset: str | None) -> str:
        return self._node.settings.pick_asset(asset)

    def _monitor(self, name: str) -> Monitor | None:
        return self._context.pipeline.monitors[name] if self._context.pipeline else None

    def _bank_changed(self, name: str) -> None:
        """By the time an operation returns, the daemon judges by what it did."""
        if monitor := self._monitor(name):
            monitor.refit()
