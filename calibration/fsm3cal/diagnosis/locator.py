"""The operating point: which enrolled running a window is to be judged against, and how far from it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fsm3.parameters import GAPS, Tuning
from fsm3cal.diagnosis import speed
from fsm3cal.diagnosis.arrays import Flags, Indices, comb, cosines, squared_distances, unit
from fsm3cal.diagnosis.conditions import Condition
from fsm3cal.diagnosis.spectrum import LogSpectrum
from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.recording import Floats

FASTER, SLOWER, BETWEEN, LOAD, UNKNOWN_LOAD, CHANGING = range(len(GAPS))


class Location(NamedTuple):
    """Each part has a row for each window."""

    conditions: Indices
    """(windows, 2): the nearest condition, and the one beyond it if the speed lies between two."""
    octaves: Floats
    """(windows, 2): how much faster the window runs than each."""
    share: Floats
    """How far the speed lies along the way from the nearest to the other."""
    gaps: Floats
    """(windows, `GAPS`)"""
    familiar: Flags
    """Whether nothing shows the speed or the load to differ from the nearest condition's."""
    speed_rpm: Floats
    """Told, or measured against a condition that was told. NaN if neither."""
    told: Flags
    tracked: Flags
    """Whether the machine's own tones were found, so that `octaves` holds without a told speed."""
    lost: Flags
    """Whether those tones have gone, and no change of speed is seen to explain it."""

    @property
    def nearest(self) -> Indices:
        return self.conditions[:, 0]

    def take(self, index: Any) -> "Location":
        return Location(*(part[index] for part in self))

    def blend(self, by_condition: Floats) -> Floats:
        """What (conditions, channels, size) would be at each window's speed."""
        nearest = by_condition[self.nearest]
        if not self.share.any():
            return nearest
        return nearest + self.share[:, None, None] * (by_condition[self.conditions[:, 1]] - nearest)


class _Candidates(NamedTuple):
    """Every condition's claim on every window. Each part is (windows, conditions)."""

    octaves: Floats
    """How much faster the window runs: as told, or as measured, or else 0."""
    untold: Flags
    load_gaps: Floats
    """As a share of the highest load, and NaN where either was not told."""
    told_costs: Floats
    costs: Floats
    """By what was told, and by the signal."""
    likeness: Floats
    """Of the tones."""


class Locator:
    """What is told counts first. Whatever is not told, on either side, is measured from the signal."""

    def __init__(
        self, conditions: Sequence[Condition], means: LogSpectrum, settings: Tuning, aliased: bool
    ) -> None:
        self._means, self._settings, self._aliased = means, settings, aliased
        self._regimes = np.array([each.regime for each in conditions])
        self._tones = unit(comb(means.tones))
        self._speeds, self._loads = np.array([each.point for each in conditions], float).T
        # Each enrolment makes it less likely that the machine has a load which none of them saw.
        enrolments = len({number for each in conditions for number in each.enrolments})
        self._unseen_load = 1 / (1 + (enrolments / settings.enough_enrolments) ** 2)

    def locate(self, spectrum: LogSpectrum, points: Sequence[OperatingPoint]) -> Location:
        settings, rows = self._settings, np.arange(spectrum.windows)
        speeds, loads = np.array(points, float).T
        candidates = self._candidates(spectrum, speeds, loads)
        lost = self._measure_speeds(spectrum, candidates)
        octaves, untold, load_gaps, told_costs, costs, likeness = candidates
        nearest = _cheapest(costs, told_costs)
        apart, load_gap = octaves[rows, nearest], load_gaps[rows, nearest]
        if self._aliased:  # A slight change of speed then moves the tones far, so they measure nothing.
            apart, lost = apart * ~untold[rows, nearest], np.zeros_like(lost)
        elsewhere = abs(apart) > settings.speed_tolerance
        lost &= ~elsewhere

        beyond = elsewhere[:, None] & (octaves * np.sign(apart)[:, None] < -settings.speed_tolerance)
        between = beyond.any(axis=1)
        other = np.where(between, _cheapest(costs, np.where(beyond, told_costs, np.inf)), nearest)
        share = np.asarray(between * abs(apart) / (abs(apart) + abs(octaves[rows, other]) + 1e-6), np.float32)
        both = np.stack([nearest, other], axis=1)
        return Location(
            conditions=both,
            octaves=octaves[rows[:, None], both],
            share=share,
            gaps=self._gaps(apart, share, load_gap),
            familiar=~elsewhere & ~(load_gap > settings.load_tolerance),
            speed_rpm=np.where(np.isnan(speeds) & ~lost, self._speeds[nearest] * 2**apart, speeds),
            told=~np.isnan(speeds),
            tracked=(likeness[rows, nearest] > settings.tones_tracked) & ~lost & (not self._aliased),
            lost=lost,
        )

    def octaves_over(self, location: Location) -> Floats:
        """How much faster each condition runs than the one window of `location`. NaN if unseen."""
        nearest = int(location.nearest[0])
        measured, moved = speed.measure_change(
            self._means.tones, self._means.tones[[nearest]], self._settings
        )
        between = np.where(
            self._regimes == self._regimes[nearest],
            0,
            np.where(moved > self._settings.tones_tracked / 2, measured, np.nan),
        )
        return np.where(location.tracked, between - location.octaves[0, 0], np.nan)

    def _candidates(self, spectrum: LogSpectrum, speeds: Floats, loads: Floats) -> _Candidates:
        settings = self._settings
        octaves = np.log2(speeds[:, None] / self._speeds)
        highest = np.fmax(abs(loads), np.fmax.reduce(abs(self._loads))) + 1e-300
        load_gaps = np.minimum(abs(loads[:, None] - self._loads) / highest[:, None], 1)
        told_costs = _beyond(abs(octaves), settings.speed_tolerance)
        told_costs += _beyond(load_gaps, settings.load_tolerance)
        likeness = cosines(unit(comb(spectrum.tones)), self._tones)
        costs = (
            np.sqrt(squared_distances(spectrum.floor, self._means.floor)) - settings.tone_weight * likeness
        )
        untold = np.isnan(octaves)
        return _Candidates(np.where(untold, 0, octaves), untold, load_gaps, told_costs, costs, likeness)

    def _measure_speeds(self, spectrum: LogSpectrum, candidates: _Candidates) -> Flags:
        """Which windows of untold speed have lost their tones. Their speed is then measured, in place."""
        nearest, lost = _cheapest(candidates.costs, candidates.told_costs), np.zeros(spectrum.windows, bool)
        if len(rows := np.flatnonzero(candidates.untold[np.arange(spectrum.windows), nearest])):
            share = speed.lost_tones(spectrum.take(rows), self._means.take(nearest[rows]))
            lost[rows] = share > self._settings.tones_lost
        for row in np.flatnonzero(lost):
            change = speed.measure_change(spectrum.take([row]).tones, self._means.tones, self._settings)
            octaves, moved = (each * candidates.untold[row] for each in change)
            candidates.octaves[row] += octaves
            candidates.costs[row] += np.sqrt(abs(octaves)) - self._settings.tone_weight * moved
            candidates.likeness[row] += moved
        return lost

    def _gaps(self, octaves: Floats, share: Floats, load_gap: Floats) -> Floats:
        gaps = np.zeros((len(octaves), len(GAPS)), np.float32)
        gaps[:, FASTER], gaps[:, SLOWER] = np.maximum([octaves, -octaves], 0) * (share == 0)
        gaps[:, BETWEEN] = (share > 0) * abs(octaves) * (1 - share)
        gaps[:, LOAD] = np.nan_to_num(load_gap)
        # The first steps beyond the tolerance move the tones off their resonances, and change most.
        tolerances = np.full(len(GAPS), self._settings.speed_tolerance)
        tolerances[LOAD] = self._settings.load_tolerance
        gaps[:] = np.sqrt(gaps) * np.minimum(gaps / tolerances, 1)
        gaps[:, UNKNOWN_LOAD] = np.isnan(load_gap) * self._unseen_load
        return gaps


def _beyond(gaps: Floats, tolerance: float) -> Floats:
    """What a told gap costs. One that is not told costs nothing."""
    return np.sqrt(np.where(gaps > tolerance, gaps, 0))


def _cheapest(costs: Floats, told_costs: Floats) -> Indices:
    """For each row, the least cost among the conditions that are nearest by what was told."""
    return np.where(told_costs <= told_costs.min(axis=1, keepdims=True) + 1e-3, costs, np.inf).argmin(axis=1)
