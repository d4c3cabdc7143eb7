"""Which enrolled fault an abnormal window is most like, and how likely that is to be the fault."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit

from fsm3 import heads
from fsm3cal.signal.recording import Floats
from fsm3cal.site import speed
from fsm3cal.site.baseline import Baseline, Place
from fsm3cal.site.departure import Departure, Metric
from fsm3cal.site.prototypes import ANOTHER_BASELINE, Prototypes
from fsm3cal.site.view import BROAD, FLOOR, IMPACTS, View, dot, power, shape

WEIGHTS = np.array([0.7, 0.3, 0.15], np.float32)
"""Of the parts of a departure. On machines that training never saw, more of the learnt one names worse."""
FAINT = 2.0
"""A part with this many times the power of noise, beyond the noise itself, counts for half."""
SHARPNESS = 16.0
"""A fault's odds fall with this power of its cosine distance."""
CLEAR_LEAD = 0.6
"""Away from where it was enrolled, a fault is named only if it is this likely among the enrolled ones."""
GROWTH = 1.13
"""A fault has grown when it departs from healthy this many times as far as its prototype."""
CAUTION = 1.2
"""The log odds by which `ODDS` overstates strangers, because a wrong name is worse than none."""
MAX_NUMBERS = 1 << 20
"""Each window needs its own copy of the prototypes, so a batch is held to this size."""

SAME, GROWN, ELSEWHERE, ANY_LOAD = range(4)
"""Where the fault was enrolled; there, but grown; anywhere else; there, at a speed with several loads."""
ODDS = np.array(
    [
        # 1, cosine distance, slip, then the differences in shape, tilt, impacts, tones and the learnt half
        [-4.36, -2.02, 3.43, -0.51, 0.00, 0.00, -0.92, -1.44],
        [2.04, -0.50, 0.00, -0.82, 0.00, 0.00, 0.00, 0.00],
        [0.71, -1.85, 0.00, -0.51, -0.33, -0.87, 0.00, 0.00],
        # A fault can hide the load, so this is one part of the first row to two of the third.
        [-0.98, -1.91, 1.14, -0.51, -0.22, -0.58, -0.31, -0.48],
    ]
)
"""By case, the log odds of an enrolled fault against a stranger, fitted as the model card describes."""
FITTED_ERROR = 1 / 3
NOISY_EVIDENCE = [1, 3, 6]
"""The columns that grow with a prototype's noise."""


class Names(NamedTuple):
    """Each part has a row for each window."""

    likeness: Floats
    """(windows, labels): the cosine with each fault's likeliest prototype."""
    enrolled: Floats
    """The probability that the fault is an enrolled one."""
    share: Floats
    """The probability that it is the likeliest, if it is one."""
    sure: NDArray[np.bool_]
    """Whether to give that name."""


class Namer:
    def __init__(self, prototypes: Prototypes, baseline: Baseline, metric: Metric) -> None:
        self._prototypes, self._baseline, self._metric = prototypes, baseline, metric
        self._weighted = _weigh(prototypes.departures)
        self._batch = max(1, MAX_NUMBERS // sum(part.size for part in self._weighted))

    def name(self, view: View, place: Place) -> Names:
        batches = (slice(start, start + self._batch) for start in range(0, view.windows, self._batch))
        names = [self._name(view.take(batch), place.take(batch)) for batch in batches]
        return Names(*map(np.concatenate, zip(*names, strict=True)))

    def _name(self, view: View, place: Place) -> Names:
        apart = self._metric.depart(view, self._baseline, place)
        # Each prototype's tones are first moved to the window's speed.
        fits = speed.correlate(view.tones[:, None], self._prototypes.means.tones)
        shifts = fits.argmax(axis=-1) - speed.MAX_SHIFT
        fixed, learnt, orders = (
            np.broadcast_to(part, (view.windows, *part.shape)) for part in self._weighted
        )
        support = np.concatenate([fixed, learnt, speed.move(orders, shifts)], axis=-1)
        query = np.concatenate(_weigh(apart), axis=-1)
        votes = heads.prototype(
            torch.from_numpy(query.reshape(view.windows, 1, -1)),
            torch.from_numpy(support.reshape(*shifts.shape, 1, -1)),
        )[:, 0].numpy()

        best = votes.argmax(axis=1)
        winner = np.arange(view.windows), best
        cosine = _cosine(query, support[winner])
        likeness = cosine[:, None] + (votes - votes[winner][:, None]) / heads.SCALE
        likeness = self._prototypes.best_of_each_label(likeness)
        share = 1 / (((1.001 - cosine[:, None]) / (1.001 - likeness)) ** SHARPNESS).sum(axis=1)

        growth, differences = self._compare(view, place, apart, best)
        evidence = np.stack(
            [np.ones_like(cosine), np.log(1.001 - cosine), _slip(fits[winner]), *differences], 1
        )
        # The odds were fitted on two seconds of each fault. A prototype from less is noisier.
        noisier = np.maximum((1 + self._prototypes.errors[best]) / (1 + FITTED_ERROR), 1)
        evidence[:, NOISY_EVIDENCE] -= np.log(noisier)[:, None]
        loads = self._baseline.same_regime[place.by_tones].sum(axis=1)
        elsewhere = ~self._as_enrolled(place, best, shifts[winner])
        case = np.select([elsewhere, growth > GROWTH, loads > 1], [ELSEWHERE, GROWN, ANY_LOAD], SAME)
        odds = (ODDS[case] * evidence).sum(axis=1)
        sure = (odds > 0) & ((case != ELSEWHERE) | (share > CLEAR_LEAD))
        return Names(likeness, expit(odds + CAUTION), share, sure)

    def _as_enrolled(self, place: Place, best: NDArray[np.intp], shift: speed.Shifts) -> NDArray[np.bool_]:
        """Whether each window runs in its prototype's condition, by the healthy tones or else its own."""
        condition = self._prototypes.conditions[best]
        one_regime = self._baseline.same_regime[place.by_tones, np.maximum(condition, 0)]
        by_healthy = (condition >= 0) & place.unmoved & one_regime
        by_own = (shift == 0) & (condition != ANOTHER_BASELINE)
        return np.where(by_healthy, place.by_tones == condition, by_own)

    def _compare(
        self, view: View, place: Place, apart: Departure, best: NDArray[np.intp]
    ) -> tuple[Floats, list[Floats]]:
        """How many times its prototype each window's departure is, and how they differ besides."""
        own = view.profile - self._baseline.means.profile[place.condition]
        known, mean = self._prototypes.profiles[best], self._prototypes.means.take(best)
        growth = np.clip(
            dot(own[..., FLOOR], known[..., FLOOR]) / (power(known[..., FLOOR]) + 1e-12), 1 / 3, 3
        )
        left = own - growth[:, None, None] * known
        fixed, learnt = (
            np.log(power(a) * (1 - np.clip(_cosine(a, b), 0, 0.999) ** 2) + 0.05)
            for a, b in zip(apart[:2], self._prototypes.departures.take(best), strict=False)
        )
        tones = power(view.tones - mean.tones) / (power(view.tones) + power(mean.tones) + speed.CHANCE_POWER)
        return growth, [
            np.log((shape(left[..., FLOOR]) ** 2).mean(axis=(1, 2)) / self._baseline.shape_noise + 0.1),
            np.log(left[..., BROAD].std(axis=-1).mean(axis=1) + 0.01),
            abs(view.profile[..., IMPACTS] - mean.profile[..., IMPACTS]).max(axis=(1, 2)),
            np.log(tones + 1e-3),
            learnt - fixed,
        ]


def _weigh(apart: Departure) -> Departure:
    """Give each part its weight, or less if it is mostly noise."""
    powers = apart.powers() + 1e-9
    signal = np.maximum(powers - 1, 0.1 * powers)
    scales = np.sqrt(WEIGHTS * signal / (signal + FAINT) / powers)
    return Departure(*(part * scales[:, index, None, None] for index, part in enumerate(apart)))


def _cosine(a: Floats, b: Floats) -> Floats:
    return (dot(a, b) / np.sqrt(power(a) * power(b) + 1e-20)).astype(np.float32)


def _slip(fit: Floats) -> Floats:
    """How far two sets of tones are out of tune, up to half a line. That excuses some difference."""
    below, at, above = fit[:, speed.MAX_SHIFT - 1 : speed.MAX_SHIFT + 2].T
    return np.minimum(abs(above - below) / np.maximum(2 * (2 * at - above - below), 1e-3), 0.5)
