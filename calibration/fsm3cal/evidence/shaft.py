"""The shaft's true speed, and the frequencies that follow from it."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from fsm3cal.evidence.machine import Machine
from fsm3cal.evidence.spectra import Spectrum, envelope, spectrum
from fsm3cal.signal.recording import Floats

SPEED_TOLERANCE: Final = 0.06
"""A nominal speed may be 5% out, and rolling elements slip by about 1% more."""
OVERSAMPLE: Final = 4

_LEAST_SUPPORT: Final = 6.0
"""Noise scores about 1."""


@dataclass(frozen=True)
class Mesh:
    """A gear mesh and the two shafts that give it sidebands, in turns of the first shaft."""

    order: float
    shaft_orders: tuple[float, float]


def meshes(machine: Machine) -> list[Mesh]:
    found = []
    driving_order = 1.0
    for driving_teeth, driven_teeth in machine.gears:
        driven_order = driving_order * driving_teeth / driven_teeth
        found.append(Mesh(driving_order * driving_teeth, (driving_order, driven_order)))
        driving_order = driven_order
    return found


def measure_shaft_hz(machine: Machine, signal: Floats, rate_hz: float) -> float | None:
    """The speed near the nominal one whose harmonics stand out most in one channel, if any do."""
    if machine.speed_rpm is None:
        return None
    speeds = machine.speed_rpm / 60 * np.linspace(1 - SPEED_TOLERANCE, 1 + SPEED_TOLERANCE, 481)
    mesh_orders = [mesh.order * harmonic for mesh in meshes(machine) for harmonic in (1, 2)]
    families: list[tuple[Spectrum, list[float]]] = [
        (spectrum(signal, rate_hz, OVERSAMPLE), [1, 2, 3, 4, 5, 6, *mesh_orders]),
        (spectrum(*envelope(signal, rate_hz), OVERSAMPLE), [1, 2, 3, 4, 5, 6, 7, 8]),
    ]
    prominences = np.vstack([lines.prominence().at(np.outer(orders, speeds)) for lines, orders in families])
    votes = np.log(np.maximum(prominences / 2, 1))
    # Several harmonics must outvote one loud line, which may be a defect or a neighbouring machine. So a
    # vote past the cap counts only enough to find the very top of its line.
    support = np.minimum(votes, 2 + votes / 100).sum(axis=0)
    return float(speeds[support.argmax()]) if support.max() >= _LEAST_SUPPORT else None
