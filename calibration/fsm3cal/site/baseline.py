"""What healthy looks like: which condition a window is nearest, and how far from it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsm3cal.signal.recording import Floats
from fsm3cal.site import speed
from fsm3cal.site.conditions import find_conditions
from fsm3cal.site.noise import Noise
from fsm3cal.site.span import Movements, squared_distances
from fsm3cal.site.unfamiliar import Unfamiliar, nearest_floor
from fsm3cal.site.view import FLOOR, Lens, View, power, stack

TONE_GAIN = 2.3
"""A tone is abnormal at this many times its healthy amplitude,"""
TONE_NOISE = 4.0
"""plus this many times the amplitude of the noise around it."""
LOAD_REACH = 2.0
"""Standard deviations of a speed's enrolled loads that a window may lie from the nearest."""
UNSEEN_DRIFT = 2.0
"""One enrolment cannot show how a machine drifts from day to day. Several can, and are allowed less."""


class Place(NamedTuple):
    """Where windows stand among the healthy conditions. Each part is (windows,)."""

    condition: NDArray[np.intp]
    """The one to measure from."""
    by_tones: NDArray[np.intp]
    """The one whose tones are most alike. It differs only at a speed that was never enrolled."""
    novelty: Floats
    moved: Floats
    """As in `speed.Change`."""

    @classmethod
    def at(cls, condition: int, windows: int) -> Place:
        index, none = np.full(windows, condition), np.zeros(windows, np.float32)
        return cls(index, index, none, none)

    @property
    def unmoved(self) -> NDArray[np.bool_]:
        return self.moved < speed.MOVED[1]

    def take(self, index: Any) -> Place:
        return Place(*(part[index] for part in self))


class Baseline:
    def __init__(self, enrolments: Sequence[tuple[int, View]], lens: Lens) -> None:
        self.conditions = find_conditions(enrolments, lens)
        self.windows = [condition.windows() for condition in self.conditions]
        self.means = stack([each.mean() for each in self.windows])
        regimes = [condition.regime for condition in self.conditions]
        self.same_regime: NDArray[np.bool_] = np.array(regimes)[:, None] == regimes

        white = Noise.white(lens, self.means.profile.shape[1])
        usual = Noise.pooled(self.windows, white).at_least(white)
        self._noises = [Noise.pooled([each], usual).at_least(usual) for each in self.windows]
        self.shape_noise = noise = float(usual.shape.mean())
        loads = {
            regime: Movements(self.means.profile[peers], FLOOR, noise, LOAD_REACH)
            for regime, peers in dict(zip(regimes, self.same_regime, strict=True)).items()
            if peers.sum() > 1
        }
        self._loads = [loads.get(regime) for regime in regimes]
        ceilings = np.stack([_tone_ceiling(each, lens) for each in self.windows])
        self._ceilings = np.stack([ceilings[peers].max(axis=0) for peers in self.same_regime])
        self._unfamiliar = Unfamiliar(self.windows, self.means, self.same_regime, lens, noise)
        norms = np.sqrt(power(self.means.tones) + speed.CHANCE_POWER)
        self._tones = self.means.tones.reshape(len(regimes), -1).T / norms

    def locate(self, view: View) -> Place:
        """The tones choose the speed, even under a fault. The whole spectrum then chooses the load."""
        by_tones = (view.tones.reshape(view.windows, -1) @ self._tones).argmax(axis=1)
        if any(self._loads):
            apart = squared_distances(view.profile, self.means.profile)
            by_tones = np.where(self.same_regime[by_tones], apart, np.inf).argmin(axis=1)
        change = speed.change(view.tones, self.means.tones[by_tones])
        condition = by_tones.copy()
        if (strange := change.novelty == 1).any():
            condition[strange] = nearest_floor(view.profile[strange], self.means.profile)
        return Place(condition, by_tones, change.novelty, change.moved)

    def distance(self, view: View, place: Place) -> Floats:
        """How far each window lies from healthy; 1 is the limit."""
        near = np.exp((view.levels - self._ceilings[place.condition]).max(axis=(1, 2)) / 2)
        for condition in set(place.condition.tolist()):
            own = place.condition == condition
            near[own] = np.maximum(near[own], self._from_condition(view.profile[own], condition))
        if (new := place.novelty > 0).any():
            far = self._unfamiliar.distance(view.take(new), self.means.take(place.condition[new]))
            novelty = place.novelty[new]
            # The limit, not the distance, passes evenly from the one to the other.
            near[new] = 1 / ((1 - novelty) / near[new] + novelty / np.clip(far, 1e-3, near[new]))
        return near

    def _from_condition(self, profile: Floats, condition: int) -> Floats:
        apart = profile - self.means.profile[condition]
        errors = np.array([1 + 1 / self.windows[condition].independent], np.float32)
        drift = (1 + UNSEEN_DRIFT / len(self.conditions[condition].stretches)) ** 0.5
        if loads := self._loads[condition]:
            movement = loads.explain(apart)
            return self._noises[condition].distance(apart - movement, errors, drift, movement)
        return self._noises[condition].distance(apart, errors, drift)


def _tone_ceiling(windows: View, lens: Lens) -> Floats:
    """The level that each line must stay under: (channels, lines). Few windows leave it less certain."""
    amplitude = np.exp(windows.levels).mean(axis=0)[:, lens.neighbours].max(axis=1) ** 0.5
    noise = np.exp(((windows.levels - windows.salience).mean(axis=0) + np.euler_gamma) / 2)
    return 2 * np.log(TONE_GAIN * amplitude + TONE_NOISE * noise) + 1 / windows.independent
