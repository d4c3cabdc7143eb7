"""What the history keeps of an open alert."""

import math
from typing import NamedTuple

from fsm3cal.evidence.types import Evidence, Levels
from fsm3cal.verdict import Verdict
from fsm3d.messages import Alert, Record

_SPEED_STEP = 0.03


class RegimeKey(NamedTuple):
    """Where the machine runs: in an enrolled regime, or in an unfamiliar one nearest to it."""

    regime: str | None
    familiar: bool
    speed_step: int | None = None
    """Tells unfamiliar regimes apart, where their speed is known."""

    @classmethod
    def of(cls, verdict: Verdict) -> "RegimeKey":
        return cls(verdict.regime, verdict.familiar, None if verdict.familiar else _speed_step(verdict))

    def holds(self, verdict: Verdict) -> bool:
        """Whether the machine is known to run here. Two unfamiliar regimes are not, for that, the same."""
        if verdict.regime != self.regime:
            return False
        if self.familiar:
            return verdict.familiar
        step = _speed_step(verdict)
        return step is not None and self.speed_step is not None and abs(step - self.speed_step) <= 1


def _speed_step(verdict: Verdict) -> int | None:
    return round(math.log(verdict.speed_rpm) / _SPEED_STEP) if verdict.speed_rpm else None


class Observation(NamedTuple):
    """The window behind an event."""

    verdict: Verdict
    evidence: Evidence | None
    levels: Levels | None = None


class Case(Record):
    """An alert, with what the state machine must remember of it across a restart."""

    alert: Alert
    places: frozenset[RegimeKey] = frozenset()
    shelf_left_s: float = 0.0
    levels_when_raised: Levels | None = None
    latest: Observation | None = None
    announced_excess: float | None = None
    """The level that drives the alert, as a ratio, when it was raised or last escalated."""
    labels: frozenset[str | None] = frozenset()
    """What it has been called so far. None stands for a fault like no enrolled one."""
    likely_causes: frozenset[str] = frozenset()
