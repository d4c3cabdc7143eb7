"""The limits at a speed that was never enrolled.

Each enrolled speed is judged from the others, which shows how far healthy running strays. A speed
further away gets wider limits, up to those that hold when only one speed is enrolled.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from fsm3.features import layout
from fsm3cal.signal.recording import Floats
from fsm3cal.site import speed
from fsm3cal.site.span import Movements, squared_distances
from fsm3cal.site.view import FLOOR, IMPACTS, SHAPE_BANDS, Lens, View, loudness, power, shape

SHAPE, RISE, KURTOSIS, LOUDNESS = range(4)
"""The floor's shape, its greatest rise, log kurtosis and log power: none minds where tones lie."""
MARGINS = np.array([1.07, 2.0, 2.0, 2.0], np.float32)
"""Times the median that the enrolled speeds reach."""
NARROWEST = np.array([0.0, 1.5, 1.0, 1.2], np.float32)
WIDEST = np.array([0.8, 4.5, 1.8, 5.0], np.float32)
FEW_SPEEDS = 1.0
"""Two speeds say little about a third, so the margins grow by this over the square of the gaps."""
UNSEEN_STRETCH = 1.5
"""How many of the usual steps away a speed is taken to be, if its tones do not say."""
FADED = 0.5
"""A window with less than this share of the usual tones is taken to be changing speed."""
HIGH_LINES = slice(5 * layout.LINES_PER_OCTAVE, None)
HIGH_FADED = 0.25
"""So is one with less than this share of those over 128 Hz, which a sweep smears first."""
CALM = 0.5
SWEEP_SLACK = 2.5
"""Such a window is a sweep if kurtosis and power rose less than `CALM`, and its shape may stray further."""
QUIET_SLACK = 0.5
"""A machine slower than any enrolled sinks into the sensor's own noise, and its floor changes shape."""
FLOOD_RISE = 2.5
"""If hardly any known tone has fallen, they may only be drowned, and a smaller rise is abnormal."""
TONELESS_BINS = 64
"""Over this many bins the floor is much the same wherever the tones fall."""
SLIP = 5
"""Lines by which load alone slows a motor."""
REACH = 4.0
"""Standard deviations of the enrolled conditions to which their differences are extrapolated."""
MAX_LEFT_OUT = 12


class Unfamiliar:
    def __init__(
        self, windows: Sequence[View], means: View, same_regime: NDArray[np.bool_], lens: Lens, noise: float
    ) -> None:
        """The first three have one entry for each condition. `noise` is the variance of a band's floor."""
        self._means = means
        self._smoothing = max(SHAPE_BANDS, round(TONELESS_BINS * layout.BANDS / lens.bins))
        self._movements = Movements(means.profile, FLOOR, noise, REACH)
        self._quietest = loudness(means.profile).mean(axis=1).min()
        self._limits = self._widest = WIDEST
        self._step = float(speed.MAX_SHIFT)
        seen, steps, speeds = [], [], 0.0
        for own, left_out in _leave_out(means, same_regime):
            others = means.take(~left_out)
            known = others.profile[nearest_floor(means.profile[[own]], others.profile)]
            movements = Movements(others.profile, FLOOR, noise, REACH)
            seen.append(abs(self._measure(windows[own].profile, known, movements).mean(axis=0)))
            steps.append(_gap(means.tones[[own]], others.tones))
            speeds += 1 / left_out.sum()
        if seen:
            usual = np.median(seen, axis=0)
            margins = MARGINS * (1 + FEW_SPEEDS / max(speeds - 1, 1) ** 2)
            self._limits = np.maximum(margins * usual, NARROWEST)
            self._widest = np.maximum(usual, WIDEST)
            self._step = float(np.median(steps)) or self._step

    def distance(self, view: View, known: View) -> Floats:
        """How far each window lies from the `known` condition nearest to it; 1 is the limit."""
        gap = _gap(view.tones, self._means.tones)
        stretch = np.where(gap == 0, UNSEEN_STRETCH, np.maximum(gap / self._step, 1))
        limits = np.minimum(self._limits * stretch[:, None], self._widest)
        measures = self._measure(view.profile, known.profile, self._movements)
        faded = power(view.tones) < FADED * power(known.tones)
        high, known_high = (power(each.tones[..., HIGH_LINES]) + speed.CHANCE_POWER for each in (view, known))
        # A sweep smears the tones into the floor. A fault that drowns them brings impacts or power too.
        calm = measures[:, [KURTOSIS, LOUDNESS]].max(axis=1) < CALM
        sweeping = calm & (faded | (high < HIGH_FADED * known_high))
        limits[faded | sweeping] = self._widest
        limits[sweeping, SHAPE] *= SWEEP_SLACK
        limits[:, SHAPE] += QUIET_SLACK * np.maximum(self._quietest - loudness(view.profile).mean(axis=1), 0)
        limits[:, RISE] -= (1 - speed.fallen(view, known)) * np.maximum(limits[:, RISE] - FLOOD_RISE, 0)
        return (measures / limits).max(axis=1)

    def _measure(self, profile: Floats, known: Floats, movements: Movements) -> Floats:
        """Each test's figure on the worst channel: (windows, tests)."""
        expected = known + movements.explain(profile - known)
        apart = profile - expected
        tests = [
            np.sqrt((shape(apart[..., FLOOR], self._smoothing) ** 2).mean(axis=-1)),
            uniform_filter1d(apart[..., FLOOR], max(16, self._smoothing)).max(axis=-1),
            apart[..., IMPACTS.start],
            loudness(profile) - np.maximum(loudness(known), loudness(expected)),
        ]
        return np.stack(tests, axis=-1).max(axis=1)


def nearest_floor(profiles: Floats, known: Floats) -> NDArray[np.intp]:
    return squared_distances(profiles[..., FLOOR], known[..., FLOOR]).argmin(axis=1)


def _gap(tones: Floats, known: Floats) -> speed.Shifts:
    """Lines from each window's speed to the nearest known one, or 0 if the tones do not say."""
    change = speed.change(tones[:, None], known)
    trusted = change.moved >= 0.7 * change.moved.max(axis=1, keepdims=True)
    gaps = np.where(trusted & (change.shift != 0), abs(change.shift), 2 * speed.MAX_SHIFT).min(axis=1)
    return gaps % (2 * speed.MAX_SHIFT)


def _leave_out(means: View, same_regime: NDArray[np.bool_]) -> Iterator[tuple[int, NDArray[np.bool_]]]:
    """Some conditions, each with those that must not help to judge it."""
    if same_regime.all():
        return
    for own in range(0, means.windows, -(-means.windows // MAX_LEFT_OUT)):
        shift = speed.change(means.tones, means.tones[own]).shift
        slipped = same_regime[own] | ((shift != 0) & (abs(shift) <= SLIP))
        yield own, same_regime[own] if slipped.all() else slipped
