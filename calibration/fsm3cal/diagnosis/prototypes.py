"""Each enrolled fault, averaged over each condition that it was enrolled in, and its likeness to a window."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fsm3.features.layout import LINES_PER_OCTAVE
from fsm3.parameters import Tuning
from fsm3cal.diagnosis.arrays import (
    SHIFTS,
    Flags,
    Indices,
    correlation,
    cosines,
    dot,
    squared_distances,
    transform,
    unit,
)
from fsm3cal.diagnosis.conditions import Support
from fsm3cal.diagnosis.locator import Location
from fsm3cal.diagnosis.reference import Reference
from fsm3cal.diagnosis.residual import Residual, ResidualMetric
from fsm3cal.diagnosis.spectrum import LogSpectrum
from fsm3cal.signal.recording import Floats

MAX_OF_A_FAULT = 10
FIXED = ("resonances", "floor", "tonal", "healthy")
MOVING = ("lines", "tones", "envelope")
"""The parts of a residual that stay at their frequencies, and those that move with the speed."""


class _Stretch(NamedTuple):
    features: Floats
    healthy: Floats
    """Both are means, (1, channels, F)."""
    location: Location
    reference: Reference


class Prototypes:
    """The paper's prototypes (equation 6), of residuals. The arrays have a row for each."""

    def __init__(
        self,
        faults: Sequence[Support],
        references: Mapping[int, Reference],
        today: Reference,
        metric: ResidualMetric,
        settings: Tuning,
    ) -> None:
        """Each fault is measured from the reference of its own baseline. Of too many, the newest are kept."""
        groups: dict[str, dict[tuple[int, int, int], list[_Stretch]]] = defaultdict(dict)
        for fault in sorted(faults, key=lambda each: -each.enrolment):
            reference = references[fault.baseline]
            for stretch in reference.sorter.steady_stretches(fault.features):
                mean = stretch.mean(axis=0, keepdims=True)
                at = reference.locator.locate(LogSpectrum.of(mean), [fault.point])
                key = (
                    fault.baseline,
                    int(at.nearest[0]),
                    round(at.octaves[0, 0] / settings.speed_tolerance / 2),
                )
                groups[fault.label].setdefault(key, []).append(
                    _Stretch(mean, at.blend(reference.means), at, reference)
                )
        self.labels = sorted(groups)
        kept = [list(groups[label].values())[:MAX_OF_A_FAULT] for label in self.labels]
        self.owners = np.repeat(np.arange(len(kept)), [len(own) for own in kept])
        """The index of each prototype's label."""
        self.firsts = np.searchsorted(self.owners, np.arange(len(kept)))
        """Each label's newest prototype."""
        members = [group for own in kept for group in own]
        features = np.concatenate([np.mean([each.features for each in group], axis=0) for group in members])
        healthy = np.concatenate([np.mean([each.healthy for each in group], axis=0) for group in members])
        places = [group[0].location for group in members]
        self._speeds_rpm = np.concatenate([np.where(each.told, each.speed_rpm, np.nan) for each in places])
        # The conditions of two baselines cannot be compared, so there only a told speed helps.
        unseen = np.full(len(today.conditions), np.nan)
        self._octaves_over = np.column_stack(
            [
                today.locator.octaves_over(place) if group[0].reference is today else unseen
                for place, group in zip(places, members, strict=True)
            ]
        )
        self.residuals = metric.residual(features, healthy)
        self._shapes = unit(self.residuals.shape)
        self._signatures = transform(self.residuals.signature).conj()
        self._spectra, self._sorter = LogSpectrum.of(features), today.sorter
        floors = self._spectra.floor - LogSpectrum.of(healthy).floor
        self._floors = unit(floors - floors.mean(axis=-1, keepdims=True))
        self._shape_noise, self._settings = metric.shape_noise, settings

    def repeated_by(self, spectrum: LogSpectrum) -> Flags:
        """Which windows are the same running as one of the prototypes."""
        each = (self._spectra.take([row]) for row in range(self._spectra.windows))
        return np.logical_or.reduce([self._sorter.alike(spectrum, known) for known in each])

    def lean(self, floors: Floats) -> Floats:
        """The cosine with each prototype of (windows, channels, bands) less healthy. It needs no detail."""
        return cosines(unit(floors - floors.mean(axis=-1, keepdims=True)), self._floors)

    def compare(self, residual: Residual, location: Location) -> dict[str, Floats]:
        """Each likeness as (windows, prototypes). All are cosines, but for the first two."""
        known = self.residuals
        shifts, slip = self._align(residual, location)
        return {
            "shape_distance": squared_distances(residual.shape, known.shape) / self._shape_noise,
            "slip": slip,
            "shape": cosines(unit(residual.shape), self._shapes),
            **{name: cosines(getattr(residual, name), getattr(known, name)) for name in FIXED},
            **{name: _products(getattr(residual, name), getattr(known, name), shifts) for name in MOVING},
        }

    def _align(self, residual: Residual, location: Location) -> tuple[Indices, Floats]:
        """By how many lines each window runs faster than each prototype.

        Also how far that is from the ratio of their speeds, in tolerances, or 0 where the ratio is not
        known. Without it, the lines of one bearing fault fit any other's at some shift.
        """
        fits = correlation(np.einsum("wcf,pcf->wpf", transform(residual.signature), self._signatures))
        told = np.log2(np.where(location.told, location.speed_rpm, np.nan)[:, None] / self._speeds_rpm)
        measured = np.where(location.tracked, location.octaves[:, 0], np.nan)[:, None]
        expected = np.where(np.isnan(told), measured + self._octaves_over[location.nearest], told)
        off = (SHIFTS / LINES_PER_OCTAVE - expected[..., None]).astype(np.float32)
        slips = np.nan_to_num(abs(off)) / self._settings.speed_tolerance
        best = (fits - self._settings.slip_cost * slips**2).argmax(axis=-1)
        return SHIFTS[best], np.take_along_axis(slips, best[..., None], axis=-1)[..., 0]


def _products(own: Floats, known: Floats, shifts: Indices) -> Floats:
    """Of each window's lines with each prototype's, moved up by their shift."""
    products = np.empty(shifts.shape, np.float32)
    for (row, column), shift in np.ndenumerate(shifts):
        size, up, down = own.shape[-1] - abs(shift), max(shift, 0), max(-shift, 0)
        products[row, column] = dot(own[row, :, up : up + size], known[column, :, down : down + size])
    return products
