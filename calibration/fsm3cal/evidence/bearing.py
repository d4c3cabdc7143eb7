"""Which part of a bearing is damaged, from the lines that its impacts put into the envelope spectrum."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from fsm3cal.evidence.frequencies import ForcingFrequency
from fsm3cal.evidence.shaft import ShaftSpeed
from fsm3cal.evidence.spectra import TINY_G, Spectrum, averaged_spectrum, envelope, whitened_envelope
from fsm3cal.signal.recording import Floats

_LOWEST_HZ: Final = 10.0
"""A window of one second holds too few impacts of anything slower."""
_LEAST_PROMINENCE: Final = 7.0
_LEAST_SUPPORT: Final = 2.5
"""The prominence of a line's second harmonic, and of an inner race's sidebands."""
_LEAST_DEPTH: Final = {envelope: 0.16, whitened_envelope: 0.1}
"""A line's share of the mean envelope. A stray line in healthy CWRU reaches 0.13; IMS damage, 0.21 up."""
_LEAD: Final = 1.5
"""How much taller than any other part's line the chosen one must be."""


@dataclass(frozen=True)
class DefectLine:
    defect: ForcingFrequency
    frequency_hz: float
    depth: float
    prominence: float
    channel: int
    has_family: bool


def defect_line(
    defects: Sequence[ForcingFrequency], windows: Floats, rate_hz: float, speed: ShaftSpeed
) -> DefectLine | None:
    """windows: (windows, channels, samples). None unless the line of one part clearly stands out."""
    lines = [
        line
        for channel in range(windows.shape[1] if defects else 0)
        for line in _lines(defects, windows[:, channel], rate_hz, speed, channel)
    ]
    if not (whole := [line for line in lines if line.has_family]):
        return None
    # Of two bearings that one line fits, the speed decides.
    best = max(whole, key=lambda line: (line.depth, -abs(line.frequency_hz / line.defect.order - speed.hz)))
    rivals = (line for line in lines if line.defect.kind != best.defect.kind)
    return None if any(_LEAD * line.depth > best.depth for line in rivals) else best


def _lines(
    defects: Sequence[ForcingFrequency], windows: Floats, rate_hz: float, speed: ShaftSpeed, channel: int
) -> Iterator[DefectLine]:
    top_hz = 2.2 * max(defect.order for defect in defects) * speed.hz + 100
    for demodulate, least_depth in _LEAST_DEPTH.items():
        ringing, ringing_rate_hz = demodulate(windows, rate_hz)
        depths = averaged_spectrum(ringing / max(ringing.mean(), TINY_G), ringing_rate_hz, top_hz)
        prominence = depths.prominence()
        for defect in defects:
            hz, depth = depths.tallest(*speed.range_hz(defect))
            is_top = depth >= depths.at([hz - depths.bin_hz, hz + depths.bin_hz]).max()
            if (
                is_top
                and hz >= _LOWEST_HZ
                and depth >= least_depth
                and prominence.at(hz) >= _LEAST_PROMINENCE
                and not (speed.measured and _is_synchronous(hz, defect.shaft_orders[0] * speed.hz))
                and not _is_overtone(depths, hz)
                and not _is_hum(windows, rate_hz, hz)
            ):
                has_family = _has_its_family(defect, hz, prominence)
                yield DefectLine(defect, hz, depth, float(prominence.at(hz)), channel, has_family)


def _has_its_family(defect: ForcingFrequency, hz: float, prominence: Spectrum) -> bool:
    """Impacts have harmonics. Those of an inner race also swell once a turn, as it meets the load."""

    def stands_out(*frequencies_hz: float) -> bool:
        return max(prominence.tallest(each - 0.5, each + 0.5)[1] for each in frequencies_hz) >= _LEAST_SUPPORT

    if defect.kind != "inner race":
        return stands_out(2 * hz)
    turn_hz = hz / defect.order * defect.shaft_orders[0]
    return stands_out(2 * hz) and stands_out(hz - turn_hz, hz + turn_hz, hz - 2 * turn_hz)


def _is_synchronous(frequency_hz: float, shaft_hz: float) -> bool:
    return abs(math.remainder(frequency_hz, shaft_hz)) <= 0.004 * frequency_hz


def _is_overtone(lines: Spectrum, frequency_hz: float) -> bool:
    """Whether the line is one of a family with a lower fundamental, as from a tooth or from looseness."""
    lower_members = (np.arange(1, harmonic) * frequency_hz / harmonic for harmonic in range(2, 25))
    height = lines.at(frequency_hz)
    return any(np.median(lines.at(members)) > 0.7 * height for members in lower_members)


def _is_hum(windows: Floats, rate_hz: float, frequency_hz: float) -> bool:
    """Whether the line is a harmonic of mains hum that the signal plainly holds."""
    return any(
        abs(math.remainder(frequency_hz, mains_hz)) <= 0.002 * frequency_hz
        and averaged_spectrum(windows, rate_hz, 200).prominence().at(mains_hz) >= 10
        for mains_hz in (50, 60)
    )
