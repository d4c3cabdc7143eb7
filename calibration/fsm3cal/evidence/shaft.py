"""The shaft's true speed, from its harmonics."""

from typing import Final, NamedTuple

import numpy as np

from fsm3cal.evidence.frequencies import ForcingFrequency, forcing_frequencies
from fsm3cal.evidence.machine import Machine
from fsm3cal.evidence.spectra import averaged_spectrum, envelope
from fsm3cal.signal.recording import Floats

NOMINAL_TOLERANCE: Final = 0.06
TOLD_TOLERANCE: Final = 0.03
MEASURED_TOLERANCE: Final = 0.01

_SLIP: Final = 0.01
_HARMONICS: Final = range(2, 9)
_LEAST_PROMINENCE: Final = 3.0
_MOST_VOTE: Final = 3.0
_CLEAR_SUPPORT: Final = 3.0
"""As from three clear harmonics."""
_MOST_CHANNELS: Final = 4


class ShaftSpeed(NamedTuple):
    """Of the machine's first shaft."""

    hz: float
    low_hz: float
    high_hz: float
    """The range that it lies in."""
    trusted: bool
    """False for a nominal speed that the signal does not bear out: the machine may run at any other."""
    measured: bool
    """Whether several harmonics agree on it."""

    def range_hz(self, frequency: ForcingFrequency) -> tuple[float, float]:
        """Where to look for this frequency's line."""
        slip = _SLIP * frequency.is_defect
        return frequency.order * self.low_hz * (1 - slip), frequency.order * self.high_hz * (1 + slip)


def shaft_speed(
    machine: Machine, windows: Floats, rate_hz: float, told_rpm: float | None = None
) -> ShaftSpeed | None:
    """windows: (windows, channels, samples). The told or else the nominal speed, refined on the signal."""
    if not (rpm := told_rpm or machine.speed_rpm):
        return None
    tolerance = TOLD_TOLERANCE if told_rpm else NOMINAL_TOLERANCE
    speeds = rpm / 60 * np.linspace(1 - tolerance, 1 + tolerance, 481)
    orders = _telling_orders(machine)
    top_hz = max(orders) * speeds[-1] + 100
    spectra = [
        averaged_spectrum(signal, signal_rate_hz, top_hz).prominence()
        for channel in windows.swapaxes(0, 1)[:_MOST_CHANNELS]
        for signal, signal_rate_hz in ((channel, rate_hz), envelope(channel, rate_hz))
    ]
    prominences = np.stack([each.at(np.outer(orders, speeds)) for each in spectra])
    # Higher in the envelope, an inner race's sidebands would pass for harmonics.
    prominences[1::2, 2:] = 0
    # Several harmonics must outvote one loud line, which may be a defect or a neighbouring machine.
    support = np.log(np.clip(prominences / 2, 1, _MOST_VOTE)).sum(axis=(0, 1))
    # Without the first harmonic, a half or two thirds of the true speed would do as well.
    support[prominences[:, 0].max(axis=0) < _LEAST_PROMINENCE] = 0
    # The cap flattens the top, so the heights themselves find the very speed.
    best = int((prominences.sum(axis=(0, 1)) * (support > 0.8 * support.max())).argmax())
    is_double = len(machine.drive_train()) == 1 and any(
        each.at(speeds[best] * np.array([0.5, 1.5])).min() >= _LEAST_PROMINENCE for each in spectra[::2]
    )
    nominal_range = float(speeds[0]), float(speeds[-1])
    if not 0 < best < len(speeds) - 1 or (is_double and not told_rpm):
        return ShaftSpeed(rpm / 60, *nominal_range, trusted=bool(told_rpm), measured=False)
    hz = float(speeds[best])
    if support[best] < _CLEAR_SUPPORT:
        return ShaftSpeed(hz, *nominal_range, trusted=True, measured=False)
    low_hz, high_hz = (1 - MEASURED_TOLERANCE) * hz, (1 + MEASURED_TOLERANCE) * hz
    return ShaftSpeed(hz, low_hz, high_hz, trusted=True, measured=True)


def _telling_orders(machine: Machine) -> list[float]:
    """The first harmonic, and the others that a damaged bearing's lines could not pass for."""
    frequencies = forcing_frequencies(machine)
    races = np.outer([each.order for each in frequencies if each.is_race], [1, 2])
    meshes = [each.order * harmonic for each in frequencies if each.kind == "mesh" for harmonic in (1, 2)]
    return [1, *(order for order in _HARMONICS if not (abs(races / order - 1) < 0.03).any()), *meshes]
