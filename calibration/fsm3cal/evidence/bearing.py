"""A hint at which part of a bearing is damaged, from a line in the envelope spectrum."""

import math
from dataclasses import dataclass
from typing import Final

import numpy as np

from fsm3cal.evidence.machine import Machine
from fsm3cal.evidence.shaft import OVERSAMPLE, SPEED_TOLERANCE, measure_shaft_hz
from fsm3cal.evidence.spectra import Spectrum, envelope, spectrum
from fsm3cal.evidence.types import BearingHint, BearingPart
from fsm3cal.signal.recording import Floats

_LEAST_PROMINENCE: Final = 10.0
_LEAST_MODULATION: Final = 0.16
"""A line's share of the mean envelope. A stray line in healthy CWRU reaches 0.13; IMS damage, 0.21 up."""
_LOWEST_HZ: Final = 10.0
"""A window of one second holds too few impacts of anything slower."""
_MEASURED_TOLERANCE: Final = 0.03
"""Wide enough for mains hum to be mistaken for the shaft of an induction motor without harm."""


@dataclass(frozen=True)
class _Match:
    part: BearingPart
    frequency_hz: float
    shaft_hz: float
    amplitude: float
    prominence: float


def bearing_hint(machine: Machine, window: Floats, rate_hz: float) -> BearingHint | None:
    """window: (channels, samples). None unless a line clearly stands at a defect frequency."""
    if machine.bearing is None or machine.speed_rpm is None:
        return None
    orders, nominal_hz = machine.bearing.defect_orders(), machine.speed_rpm / 60
    by_channel = [_matches(signal, rate_hz, orders, nominal_hz) for signal in window]
    channel = int(np.argmax([max((m.prominence for m in found), default=0) for found in by_channel]))
    matches = by_channel[channel]
    measured_hz = measure_shaft_hz(machine, window[channel], rate_hz) if matches else None
    if measured_hz:
        matches = [m for m in matches if abs(m.shaft_hz / measured_hz - 1) <= _MEASURED_TOLERANCE]
    if not matches:
        return None
    # The tallest line, since lesser ones are its sidebands. If it fits two parts, the speed decides.
    best = max(matches, key=lambda m: (m.amplitude, -abs(m.shaft_hz - (measured_hz or nominal_hz))))
    return BearingHint(
        text=f"matches {best.part}, {best.frequency_hz:.0f} Hz",
        part=best.part,
        frequency_hz=round(best.frequency_hz, 1),
        speed_rpm=round(best.shaft_hz * 60),
        prominence=round(best.prominence, 1),
        channel=channel,
    )


def _matches(
    signal: Floats, rate_hz: float, orders: dict[BearingPart, float], nominal_hz: float
) -> list[_Match]:
    """Every prominent line that a defect would make at some speed near the nominal one."""
    ringing, ringing_rate_hz = envelope(signal, rate_hz)
    lines = spectrum(ringing, ringing_rate_hz, OVERSAMPLE)
    amplitude, prominence = lines.amplitude, lines.prominence().amplitude
    stands_out = (prominence >= _LEAST_PROMINENCE) & (amplitude >= _LEAST_MODULATION * ringing.mean())
    is_top = (amplitude[1:-1] > amplitude[:-2]) & (amplitude[1:-1] >= amplitude[2:])
    tops = 1 + np.flatnonzero(is_top & stands_out[1:-1])
    return [
        _Match(part, hz, hz / order, float(amplitude[top]), float(prominence[top]))
        for top, hz in zip(tops, (tops * lines.bin_hz).tolist(), strict=True)
        for part, order in orders.items()
        if hz >= _LOWEST_HZ
        and abs(hz / order / nominal_hz - 1) <= SPEED_TOLERANCE
        and not _is_overtone(lines, hz)
        and not _is_hum(signal, rate_hz, hz)
    ]


def _is_overtone(lines: Spectrum, frequency_hz: float) -> bool:
    """Whether the line is one of a family with a lower fundamental, as from a tooth or from looseness."""
    lower_members = (np.arange(1, harmonic) * frequency_hz / harmonic for harmonic in range(2, 25))
    half_height = lines.at(frequency_hz) / 2
    return any(np.median(lines.at(members)) > half_height for members in lower_members)


def _is_hum(signal: Floats, rate_hz: float, frequency_hz: float) -> bool:
    """Whether the line is a harmonic of mains hum that the signal plainly holds."""
    return any(
        abs(math.remainder(frequency_hz, mains_hz)) <= 0.002 * frequency_hz
        and spectrum(signal, rate_hz).prominence().at(mains_hz) >= _LEAST_PROMINENCE
        for mains_hz in (50, 60)
    )
