"""What the history keeps of an open alert."""

from typing import NamedTuple

from fsm3cal.verdict import Verdict
from fsm3d.messages import Alert, Record


class RegimeKey(NamedTuple):
    """Where the machine runs: in an enrolled regime, or in an unfamiliar one nearest to it."""

    regime: str | None
    familiar: bool

    @classmethod
    def of(cls, verdict: Verdict) -> "RegimeKey":
        return cls(verdict.regime, verdict.familiar)


class Case(Record):
    """An alert, with what the state machine must remember of it across a restart."""

    alert: Alert
    places: frozenset[RegimeKey] = frozenset()
    shelf_left_s: float = 0.0
