"""The latest that was heard of each box and asset, and which of them need attention most."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from fsm3cal.verdict import UNFAMILIAR
from fsm3d.fleet.reports import StateReport, in_words
from fsm3d.messages import ALL_CLEAR

_NOT_JUDGED = (UNFAMILIAR, "untrained")
"""Nothing is seen to be wrong, and nothing can be vouched for."""


class Concern(IntEnum):
    CRITICAL = 0
    WARNING = 1
    STALE = 2
    ADVISORY = 3
    NORMAL = 4


_SEARCH_WORDS = {concern: f"is:{concern.name}" for concern in Concern}


class LastHeard:
    """What the page sorts and searches by is worked out here, so that no request does it for every asset."""

    def __init__(self, state: StateReport | None, tags: dict[str, str], at: float = -math.inf) -> None:
        self.state = state
        """None for an asset that is known only from before the fleet started."""
        self.tags = tags
        self.at = at
        """Monotonic seconds."""
        self.valid_until = at + (state.valid_for_s if state else 0.0)
        alerts = state.alerts if state else []
        self.concern = _concern(state) if state else Concern.STALE
        self.answered = bool(alerts) and all(alert.is_answered for alert in alerts)
        words = [f"{name}={value}" for name, value in tags.items()]
        words += [state.state, in_words(state.state, state.label)] if state else []
        words += [f"{alert.id} {alert.severity} {alert.headline}" for alert in alerts]
        self.words = " ".join(words).casefold()


class AssetRow(NamedTuple):
    """Rows sort worst first, and among equals those that nobody has answered."""

    concern: Concern
    answered: bool
    node: str
    asset: str
    stale: bool
    heard: LastHeard

    @property
    def words(self) -> str:
        """All that a search can find."""
        own = f"{self.node}/{self.asset} {_SEARCH_WORDS[self.concern]} {'stale' if self.stale else ''}"
        return f"{own.casefold()} {self.heard.words}"


@dataclass
class Box:
    assets: dict[str, LastHeard] = field(default_factory=dict)
    offline: bool = False
    page: str | None = None
    heard_at: float = -math.inf

    def rows(self, node: str, now: float) -> Iterator[AssetRow]:
        for name, heard in self.assets.copy().items():
            stale = self.offline or now >= heard.valid_until
            concern = min(heard.concern, Concern.STALE) if stale else heard.concern
            yield AssetRow(concern, heard.answered, node, name, stale, heard)


class BoxRow(NamedTuple):
    concern: Concern
    node: str
    silent: bool
    box: Box


class Plant:
    """Changed by one thread. The page reads copies."""

    def __init__(self) -> None:
        self.boxes: dict[str, Box] = {}

    def box(self, node: str) -> Box:
        return self.boxes.setdefault(node, Box())

    def ranked(self, now: float) -> tuple[list[BoxRow], list[AssetRow]]:
        boxes, assets = [], []
        for node, box in sorted(self.boxes.copy().items()):
            rows = list(box.rows(node, now))
            concern = min((row.concern for row in rows), default=Concern.STALE)
            boxes.append(BoxRow(concern, node, all(row.stale for row in rows), box))
            assets += rows
        return sorted(boxes), sorted(assets)


def _concern(state: StateReport) -> Concern:
    """The gravest open alert, unless the state itself is graver."""
    if state.state in ALL_CLEAR:
        own = Concern.NORMAL
    else:
        own = Concern.ADVISORY if state.state in _NOT_JUDGED else Concern.WARNING
    return min([own, *(Concern[alert.severity.upper()] for alert in state.alerts)])
