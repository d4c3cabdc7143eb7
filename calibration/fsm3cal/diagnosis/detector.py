"""Whether a window is the same as healthy running, merely unfamiliar, or abnormal."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fsm3.features.layout import LINES_PER_OCTAVE
from fsm3.parameters import GAPS, SCORES, DetectorLimits, Parameters, Tuning
from fsm3cal.diagnosis.arrays import Flags, shifted
from fsm3cal.diagnosis.conditions import STEADY_WINDOWS, Condition
from fsm3cal.diagnosis.locator import LOAD, UNKNOWN_LOAD, Location
from fsm3cal.diagnosis.scores import FOLLOWED, all_scores, floor_scores, tone_ceiling
from fsm3cal.diagnosis.spectrum import SHAPE, LogSpectrum
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.windows import SUPPORT_HOPS_PER_WINDOW

FURTHEST = 1e6


class Measured(NamedTuple):
    """What the limits are applied to. Each part has a row for each window."""

    scores: Floats
    """(windows, `SCORES`), from the enrolment."""
    usual: Floats
    """The same, of the enrolled signal itself."""
    chance: Floats
    """How much further noise alone could take them. No limit is tighter."""
    gaps: Floats
    """(windows, `GAPS`)"""
    contrast: Floats
    """How marked the machine's resonances are. The more so, the more a new speed or load changes."""
    enrolments: Floats
    """How many show the condition. One cannot show how it varies from day to day, and several can."""

    @property
    def excess(self) -> Floats:
        return np.maximum(self.scores - self.usual, 0)


class Detection(NamedTuple):
    """Each part has a row for each window. A distance of 1 is the limit."""

    ratios: Floats
    """(windows, `SCORES`): each over the limit at which it shows damage."""
    healthy: Flags
    as_enrolled: Flags
    """Healthy, and not only because its drift was followed."""
    from_healthy: Floats
    """The distance under the limits of running that is known to be as it was enrolled."""

    @property
    def distance(self) -> Floats:
        return self.ratios.max(axis=1)


class LimitTable:
    """`DetectorLimits` as arrays."""

    def __init__(self, limits: DetectorLimits) -> None:
        self.relative = limits.relative
        self.base = np.array([limits.base[score] for score in SCORES], np.float32)
        self.allowances = np.array([[limits.allowances[g][s] for s in SCORES] for g in GAPS], np.float32)

    def limits(self, measured: Measured) -> tuple[Floats, Floats, Floats]:
        """Of healthy, of damage, and how much further than either a slow drift may go."""
        base = self.base * np.sqrt((1 + 1 / measured.enrolments[:, None]) / 2, dtype=np.float32)
        base = np.maximum(base + self.relative * measured.usual, measured.chance)
        gaps = measured.gaps * measured.contrast[:, None]
        healthy = base + gaps[:, :UNKNOWN_LOAD] @ self.allowances[:UNKNOWN_LOAD]
        # Another load changes the floor's shape. While that stands, nothing else is put down to the load.
        gaps[:, UNKNOWN_LOAD] *= np.clip(measured.excess[:, 0] / healthy[:, 0], 0, 1)
        return healthy, base + gaps @ self.allowances, measured.contrast[:, None] * self.allowances[LOAD]


class Detector:
    """`noise` is the spectrum of windows of white noise, which no machine is steadier than."""

    def __init__(
        self,
        conditions: Sequence[Condition],
        windows: Sequence[LogSpectrum],
        noise: LogSpectrum,
        parameters: Parameters,
    ) -> None:
        self._settings = settings = parameters.settings
        self._table = LimitTable(parameters.limits)
        self._names = [each.regime for each in conditions]
        by_age = sorted(conditions, key=lambda each: each.enrolments[-1])
        self._latest = {each.regime: LogSpectrum.of(each.stretches[-1]).bands.mean(axis=0) for each in by_age}
        means = LogSpectrum.join([each.mean() for each in windows])
        self._bands, self._ceilings = means.bands, tone_ceiling(means, settings)
        self._contrast = means.bands[..., SHAPE].std(axis=-1).max(axis=-1)
        self._enrolments = np.array([len(set(each.enrolments)) for each in conditions], np.float32)
        # A short enrolment is noisy itself, and cannot show how its windows vary.
        short, long = (_scores(noise.take(slice(2, None)), noise.take(slice(n)), settings) for n in (1, 2))
        usual, chance = [], []
        for each in windows:
            steady = each.windows >= STEADY_WINDOWS
            usual.append(np.maximum(_halves(each, settings), _typical(long)) if steady else _typical(short))
            scores = np.maximum(long if steady else short, 0)
            chance.append(scores.mean(axis=0) + settings.sigmas * scores.std(axis=0) - _typical(scores))
        self._usual, self._chance = np.stack(usual), np.stack(chance)

    def measure(self, spectrum: LogSpectrum, location: Location) -> Measured:
        ceiling = self._ceilings[location.nearest]
        shifts = np.rint(location.octaves * LINES_PER_OCTAVE).astype(np.intp)
        if shifts.any():  # Tones of the shafts move with the speed, and those of the mains do not.
            for conditions, lines in zip(location.conditions.T, shifts.T, strict=True):
                ceiling = np.maximum(ceiling, shifted(self._ceilings[conditions], lines))
        scores = all_scores(spectrum, location.blend(self._bands), ceiling, self._settings)
        nearest = location.nearest
        return Measured(
            scores,
            self._usual[nearest],
            self._chance[nearest],
            location.gaps,
            self._contrast[nearest],
            self._enrolments[nearest],
        )

    def detect(self, spectrum: LogSpectrum, location: Location, drift: dict[str, Floats]) -> Detection:
        """`drift` holds, by regime, the bands of recent healthy running. It is brought up to date.

        A sudden change is measured from those, and a slow one from the enrolment, under wider limits.
        """
        measured = self.measure(spectrum, location)
        # Whatever cannot be measured is not healthy.
        excess = np.nan_to_num(measured.excess, nan=FURTHEST)
        healthy, damage, slack = self._table.limits(measured)
        as_enrolled = location.familiar & (excess <= healthy).all(axis=1)
        steps, well = excess.copy(), as_enrolled.copy()
        within_drift = location.familiar & (excess <= healthy + slack).all(axis=1)
        for row, condition in enumerate(location.nearest.tolist()):
            name, bands = self._names[condition], spectrum.bands[row]
            recent = drift.get(name, self._latest[name])
            if within_drift[row] and not well[row]:
                # What has been seen to drift may go on drifting, ahead of what is followed.
                step, so_far = floor_scores(np.stack([bands - recent, recent - self._bands[condition]]))
                step -= self._settings.drift_rate * np.maximum(so_far, 0) + measured.usual[row, FOLLOWED]
                np.minimum(steps[row, FOLLOWED], np.maximum(step, 0), out=steps[row, FOLLOWED])
                well[row] = (steps[row] <= healthy[row]).all()
            if well[row]:
                drift[name] = recent + self._settings.drift_rate * (bands - recent)
        ratios = np.maximum(steps / damage, excess / (damage + slack))
        return Detection(np.minimum(ratios, FURTHEST), well, as_enrolled, (excess / healthy).max(axis=1))


def _halves(windows: LogSpectrum, settings: Tuning) -> Floats:
    """The usual scores of a condition: its start against its end, leaving out the windows that overlap."""
    count = (windows.windows - SUPPORT_HOPS_PER_WINDOW + 1) // 2
    first, last = windows.take(slice(count)), windows.take(slice(-count, None))
    return (_typical(_scores(first, last, settings)) + _typical(_scores(last, first, settings))) / 2


def _scores(windows: LogSpectrum, healthy: LogSpectrum, settings: Tuning) -> Floats:
    mean = healthy.mean()
    return all_scores(windows, mean.bands, tone_ceiling(mean, settings), settings)


def _typical(scores: Floats) -> Floats:
    """The upper quartile, which a knock does not move."""
    return np.maximum(np.sort(scores, axis=0)[3 * len(scores) // 4], 0)
