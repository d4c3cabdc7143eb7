"""Healthy enrolments, sorted into operating conditions, and those into regimes of one speed each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from fsm3cal.signal.windows import SUPPORT_HOPS_PER_WINDOW
from fsm3cal.site import speed
from fsm3cal.site.noise import Noise
from fsm3cal.site.span import squared_distances
from fsm3cal.site.view import Lens, View, join

MAX_CONDITIONS = 64
MAX_STRETCHES = 32
"""Of those in one condition, the most that describe it."""
STEADY_WINDOWS = SUPPORT_HOPS_PER_WINDOW + 1
"""More than can hold the same instant, so that one jolt makes no regime."""


@dataclass(eq=False)
class Condition:
    """Healthy running at one speed and load."""

    regime: str
    first: View
    """The mean of its first stretch, with which later ones are compared."""
    error: float
    """The variance of that mean, in windows' worth of noise."""
    stretches: list[View] = field(default_factory=list)
    enrolments: list[int] = field(default_factory=list)

    @classmethod
    def of(cls, regime: str, stretch: View) -> Condition:
        return cls(regime, stretch.mean(), 1 / stretch.independent)

    def windows(self) -> View:
        step = -(-len(self.stretches) // MAX_STRETCHES)
        return join(self.stretches[::step])


def find_conditions(enrolments: Sequence[tuple[int, View]], lens: Lens) -> list[Condition]:
    """Oldest first, so that a later enrolment never renames a regime."""
    conditions: list[Condition] = []
    for enrolment, view in sorted(enrolments, key=lambda each: each[0]):
        for part, stretch in enumerate(steady_stretches(view)):
            condition = place(stretch, conditions, lens, f"r{enrolment}" + (f".{part + 1}" if part else ""))
            if not condition.stretches and len(conditions) == MAX_CONDITIONS:
                known = np.stack([each.first.levels for each in conditions])
                condition = conditions[squared_distances(condition.first.levels[None], known).argmin()]
            elif not condition.stretches:
                conditions.append(condition)
            condition.stretches.append(stretch)
            condition.enrolments.append(enrolment)
    return conditions


def steady_stretches(view: View) -> Iterator[View]:
    """Split an enrolment by speed, leaving out the odd window in which the speed was changing."""
    left = np.arange(view.windows)
    groups = []
    while len(left):
        same = speed.kept(view.tones[left], view.tones[left[len(left) // 2]]) > speed.KEPT[1]
        groups.append(left[same])
        left = left[~same]
    enough = min(STEADY_WINDOWS, max(map(len, groups)))
    for group in sorted(groups, key=min):
        if len(group) >= enough:
            yield view.take(group)


def place(stretch: View, conditions: Sequence[Condition], lens: Lens, name: str) -> Condition:
    """The condition that a stretch belongs to, or a new one. That starts the regime `name` at a new speed."""
    new = Condition.of(name, stretch)
    if not conditions:
        return new
    tones = np.stack([each.first.tones for each in conditions])
    alike = np.minimum(speed.kept(new.first.tones, tones), speed.kept(tones, new.first.tones))
    best = conditions[int(alike.argmax())]
    if alike.max() < speed.KEPT[1] or speed.change(new.first.tones[None], best.first.tones).novelty[0] > 0.5:
        return new
    new.regime = best.regime
    peers = [each for each in conditions if each.regime == best.regime]
    apart = new.first.profile - np.stack([each.first.profile for each in peers])
    errors = np.array([new.error + each.error for each in peers], np.float32)
    distances = Noise.pooled([stretch], Noise.white(lens, len(apart[0]))).distance(apart, errors)
    return peers[distances.argmin()] if distances.min() < 1 else new
