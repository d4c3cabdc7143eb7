"""The likely cause of abnormal vibration, by an analyst's rules. They need no enrolled fault.

Only causes that real recordings bear out are offered: `benchmarks/causes.py` scores them.
"""

from typing import Final, NamedTuple

import numpy as np

from fsm3.features import columns
from fsm3cal.evidence.bearing import DefectLine, defect_line
from fsm3cal.evidence.frequencies import ForcingFrequency, forcing_frequencies
from fsm3cal.evidence.machine import Machine
from fsm3cal.evidence.shaft import ShaftSpeed, shaft_speed
from fsm3cal.evidence.spectra import TINY_G, averaged_spectrum, velocity_mm_s
from fsm3cal.evidence.types import BearingHint, LikelyCause
from fsm3cal.signal.recording import Floats

WINDOWS_AVERAGED: Final = 4

NEXT_STEPS: Final = {
    "outer race": "Check the lubricant and the fit in the housing, and plan to replace the bearing.",
    "inner race": (
        "Check the lubricant and the fit on the shaft, and plan to replace the bearing soon: "
        "an inner race is further from the sensor, so its damage is often worse than it looks."
    ),
    "imbalance": (
        "Look for build-up, wear or a lost part on the rotor, then balance it. "
        "If that does not help, check the shaft for a bend and the feet for looseness."
    ),
}

_LEAST_RISE: Final = 2.5
"""Of the line at 1×, over all that the healthy machine has around that frequency."""
_LEAD_OVER_HARMONICS: Final = 2.0
"""In velocity. Strong harmonics point to misalignment or looseness instead."""


class Diagnosis(NamedTuple):
    cause: LikelyCause
    hint: BearingHint | None = None

    def on_channel(self, channel: int) -> "Diagnosis":
        moved = {"channel": channel}
        return Diagnosis(
            self.cause.model_copy(update=moved), self.hint and self.hint.model_copy(update=moved)
        )


def likely_cause(
    machine: Machine,
    windows: Floats,
    rate_hz: float,
    told_rpm: float | None = None,
    healthy_indicators: "Floats | None" = None,
) -> Diagnosis | None:
    """windows: (windows, channels, samples). healthy_indicators: (channels, K), at this very speed."""
    speed = shaft_speed(machine, windows, rate_hz, told_rpm)
    if speed is None or not speed.trusted:
        return None
    frequencies = forcing_frequencies(machine)
    races = [each for each in frequencies if each.is_race]
    if line := defect_line(races, windows, rate_hz, speed):
        return _bearing_damage(line, races)
    if healthy_indicators is None:
        return None
    # A damaged or eccentric gear raises its shaft's line just as imbalance does.
    geared = {order for each in frequencies if each.kind == "mesh" for order in each.shaft_orders}
    turning = (each for each in frequencies if each.kind == "1×" and each.order not in geared)
    found = (_imbalance(shaft, windows, rate_hz, speed, healthy_indicators) for shaft in turning)
    return next(filter(None, found), None)


def _bearing_damage(line: DefectLine, races: list[ForcingFrequency]) -> Diagnosis:
    defect, hz = line.defect, line.frequency_hz
    hint = BearingHint(
        text=f"matches {defect.kind}, {hz:.0f} Hz",
        part=defect.kind,
        frequency_hz=round(hz, 1),
        speed_rpm=round(hz / defect.order * 60),
        prominence=round(line.prominence, 1),
        channel=line.channel,
    )
    has_twin = sum(abs(each.order / defect.order - 1) < 0.01 for each in races) > 1
    cause = LikelyCause(
        name=hint.part,
        component=None if has_twin else defect.component,
        channel=line.channel,
        finding=f"The envelope spectrum has a line at its frequency, {hz:.0f} Hz, and at twice that.",
        next_step=NEXT_STEPS[hint.part],
    )
    return Diagnosis(cause, hint)


def _imbalance(
    shaft: ForcingFrequency, windows: Floats, rate_hz: float, speed: ShaftSpeed, healthy_indicators: Floats
) -> Diagnosis | None:
    hz = shaft.order * speed.hz
    if not columns.BAND_EDGES_HZ[0] < hz < rate_hz / 8:
        return None
    harmonics_hz = hz * np.arange(1, 5)
    first, last = np.maximum(np.searchsorted(columns.BAND_EDGES_HZ, [hz - 2, hz + 2]) - 1, 0)
    healthy_g = np.linalg.norm(healthy_indicators[:, columns.BANDS][:, first : last + 1], axis=1)
    spectra = (averaged_spectrum(channel, rate_hz, 5 * hz) for channel in windows.swapaxes(0, 1))
    peaks_g = np.stack([each.at(harmonics_hz) for each in spectra])
    channel = int(peaks_g[:, 0].argmax())
    rise = peaks_g[channel, 0] / np.sqrt(2) / max(healthy_g[channel], TINY_G)
    velocity, *harmonics = velocity_mm_s(peaks_g[channel], harmonics_hz)
    if rise < _LEAST_RISE or velocity < _LEAD_OVER_HARMONICS * max(harmonics):
        return None
    finding = (
        f"The line at the shaft's speed, {hz:.1f} Hz, is {velocity:.2g} mm/s: "
        f"at least {rise:.1f} times healthy, and well above its harmonics."
    )
    return Diagnosis(
        LikelyCause(
            name="imbalance",
            component=shaft.component,
            channel=channel,
            finding=finding,
            next_step=NEXT_STEPS["imbalance"],
        )
    )
