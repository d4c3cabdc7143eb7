"""A tachometer's pulses give the shaft's speed, and let a window be resampled to even steps of its angle."""

import numpy as np
from numpy.polynomial import Polynomial
from scipy.ndimage import map_coordinates, median_filter

from fsm3cal.signal.recording import Floats
from fsm3cal.signal.resampling import resample

MIN_PULSES = 3
TRIGGER_LEVELS = (0.35, 0.65)
"""As shares of the swing. Noise on an edge must cross both to count twice."""
NEIGHBOURS = 9
EVEN_WITHIN = 0.3
MIN_EVEN_SHARE = 0.9
PULSES_PER_DEGREE = 4
MAX_DEGREE = 3
STEADY_WITHIN = 0.001
"""A window whose speed changes by less is left as it is."""
OVERSAMPLING = 2


class ShaftAngle:
    """The count of pulses through one window: a smooth curve, since marks are never quite evenly spaced."""

    def __init__(self, edges: Floats, counts: Floats, samples: int) -> None:
        degree = int(np.clip(len(edges) // PULSES_PER_DEGREE, 1, MAX_DEGREE))
        self._count_at = Polynomial.fit(edges, counts, degree)
        self._samples = samples

    @classmethod
    def of(cls, pulses: Floats) -> "ShaftAngle | None":
        """None unless the pulses come evenly, but for the odd one that is missing or extra."""
        edges = _rising_edges(pulses) if np.isfinite(pulses).all() else pulses[:0]
        if len(edges) < MIN_PULSES:
            return None
        intervals = np.diff(edges)
        steps = intervals / median_filter(intervals, NEIGHBOURS, mode="mirror")
        even = abs(steps - 1) < EVEN_WITHIN
        if even.mean() < MIN_EVEN_SHARE:
            return None
        # An extra pulse splits one step in two, so the uneven steps are summed before they are rounded.
        counts = np.cumsum(even) + np.round(np.cumsum(steps * ~even))
        return cls(edges, np.append(0, counts), len(pulses))

    @property
    def pulses_per_sample(self) -> float:
        return float(self._count_at(self._samples) - self._count_at(0)) / self._samples

    def tracked(self, samples: Floats) -> Floats | None:
        """(channels, samples) as if the shaft had kept to its mean speed. None if it did."""
        paces = self._count_at.deriv()(np.linspace(0, self._samples, NEIGHBOURS))
        if paces.min() <= 0 or np.ptp(paces) < STEADY_WITHIN * paces.mean():
            return None
        times = np.arange(self._samples)
        counts = self._count_at(times)
        places = OVERSAMPLING * np.interp(np.linspace(counts[0], counts[-1], len(times)), counts, times)
        # A spline alone would dull the top of the band.
        finer = resample(samples, 1, OVERSAMPLING)
        return np.stack([map_coordinates(channel, [places], order=5, mode="mirror") for channel in finer])


def _rising_edges(pulses: Floats) -> Floats:
    """In samples, with the fraction at which each crosses the upper level."""
    low, high = pulses.min() + np.ptp(pulses) * np.array(TRIGGER_LEVELS)
    decided = np.flatnonzero((pulses < low) | (pulses > high))
    is_high = pulses[decided] > high
    after = decided[1:][is_high[1:] & ~is_high[:-1]]
    return after - (pulses[after] - high) / (pulses[after] - pulses[after - 1])
