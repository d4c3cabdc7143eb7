"""Healthy enrolments, sorted into operating conditions, and those into regimes of one speed each."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fsm3.parameters import Tuning
from fsm3cal.diagnosis import speed
from fsm3cal.diagnosis.arrays import Flags, squared_distances
from fsm3cal.diagnosis.spectrum import LogSpectrum
from fsm3cal.signal.operating_point import NOT_TOLD, OperatingPoint
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.windows import SUPPORT_HOPS_PER_WINDOW

MAX_CONDITIONS = 64
MOST_AVERAGED = 16
"""Beyond so many windows, two means differ by real variation and no longer by noise."""
MAX_STRETCHES = 32
"""Of those in one condition, the most that describe it."""
STEADY_WINDOWS = SUPPORT_HOPS_PER_WINDOW + 1
"""More than can hold the same instant, so that one jolt makes no condition."""


class Support(NamedTuple):
    """One enrolment."""

    enrolment: int
    label: str
    baseline: int
    features: Floats
    """(windows, channels, F)"""
    point: OperatingPoint = NOT_TOLD


@dataclass(eq=False)
class Condition:
    """Healthy running at one speed and load."""

    name: str
    """Made from its oldest enrolment's number, so it outlasts refits, restarts and models."""
    regime: str
    """The name of the oldest condition at its speed and told load."""
    point: OperatingPoint
    first: LogSpectrum
    """The mean of its first stretch, with which later ones are compared."""
    stretches: list[Floats] = field(default_factory=list)
    enrolments: list[int] = field(default_factory=list)

    def features(self) -> Floats:
        return np.concatenate(self.stretches[:: -(-len(self.stretches) // MAX_STRETCHES)])


class Sorter:
    """Decides which signal belongs to the same running. `noise` is the spectrum of windows of white noise."""

    def __init__(self, noise: LogSpectrum, settings: Tuning) -> None:
        self._settings = settings
        self._limit = settings.alike**2 * float(np.square(np.diff(noise.floor, axis=0)).mean())

    def alike(self, spectrum: LogSpectrum, known: LogSpectrum, windows: int = 1) -> Flags:
        """Whether their floors differ by little more than the gain and the noise of so many `windows` do."""
        apart, tolerance = spectrum.floor - known.floor, self._settings.gain_tolerance
        apart -= np.clip(apart.mean(axis=-1, keepdims=True), -tolerance, tolerance)
        near = np.square(apart).mean(axis=(-2, -1)) < self._limit / min(windows, MOST_AVERAGED)
        return near & (speed.lost_tones(spectrum, known) < 2 * self._settings.tones_lost)

    def sort(self, healthy: Sequence[Support]) -> list[Condition]:
        """Oldest first, so that a later enrolment never renames a condition."""
        conditions: list[Condition] = []
        for support in sorted(healthy, key=lambda each: each.enrolment):
            for part, stretch in enumerate(self.steady_stretches(support.features)):
                name = f"r{support.enrolment}" + (f".{part + 1}" if part else "")
                condition = self.place(LogSpectrum.of(stretch), support.point, conditions, name, len(stretch))
                if not condition.stretches and len(conditions) == MAX_CONDITIONS:
                    known = np.concatenate([each.first.levels for each in conditions])
                    condition = conditions[squared_distances(condition.first.levels, known).argmin()]
                elif not condition.stretches:
                    conditions.append(condition)
                condition.stretches.append(stretch)
                condition.enrolments.append(support.enrolment)
        return conditions

    def steady_stretches(self, features: Floats) -> Iterator[Floats]:
        """Split an enrolment by its running, leaving out the odd window of a knock or a change of speed."""
        spectrum, left, groups = LogSpectrum.of(features), np.arange(len(features)), []
        while len(left):
            rest = spectrum.take(left)
            central = squared_distances(rest.floor, np.median(rest.floor, axis=0)[None]).argmin()
            same = self.alike(rest, rest.take([central]))
            groups.append(left[same])
            left = left[~same]
        enough = min(STEADY_WINDOWS, max(map(len, groups)))
        return (features[group] for group in sorted(groups, key=min) if len(group) >= enough)

    def place(
        self,
        stretch: LogSpectrum,
        point: OperatingPoint,
        conditions: Sequence[Condition],
        name: str,
        windows: int,
    ) -> Condition:
        """The condition that steady running belongs to, or else a new one called `name`.

        It must be as like that condition as a mean of so many `windows` would be.
        """
        mean = stretch.mean()
        new = Condition(name, name, point, mean)
        loads = [abs(each.load or 0) for each in (point, *(condition.point for condition in conditions))]
        peers = [each for each in conditions if self._told_alike(point, each.point, max(loads))]
        if not peers:
            return new
        known = LogSpectrum.join([each.first for each in peers])
        if (alike := self.alike(mean, known, windows)).any():
            return peers[np.where(alike, squared_distances(mean.floor, known.floor)[0], np.inf).argmin()]
        lost = np.minimum(speed.lost_tones(mean, known), speed.lost_tones(known, mean))
        if point.speed_rpm or lost.min() < self._settings.tones_lost:
            new.regime = peers[lost.argmin()].regime
        return new

    def _told_alike(self, a: OperatingPoint, b: OperatingPoint, highest_load: float) -> bool:
        if [each is None for each in a] != [each is None for each in b]:
            return False
        octaves = abs(math.log2((a.speed_rpm or 1) / (b.speed_rpm or 1)))
        return (
            octaves <= self._settings.speed_tolerance
            and abs((a.load or 0) - (b.load or 0)) <= self._settings.load_tolerance * highest_load
        )
