"""Changes of speed, told from the tones alone. A shaft that turns faster moves all its tones up together."""

import numpy as np

from fsm3.features.layout import LINES_PER_OCTAVE
from fsm3.parameters import Tuning
from fsm3cal.diagnosis.arrays import SHIFTS, Flags, comb, correlation, dot, transform, widen
from fsm3cal.diagnosis.memory import Memory
from fsm3cal.diagnosis.spectrum import LINE_WEIGHTS, LogSpectrum
from fsm3cal.signal.recording import Floats

_LOOK_BACK = 2
"""Windows. One in mid-sweep has no clear tones of its own to lose."""
_FEW = 5
"""The weight of one faint tone."""
_CLEAR = 0.8
"""The salience beyond which a line is hardly ever noise."""


def lost_tones(spectrum: LogSpectrum, known: LogSpectrum) -> Floats:
    """The share of the `known` tones that have fallen. Those that a fault merely drowns have not."""
    weights = np.square(np.maximum(known.salience - _CLEAR, 0) * LINE_WEIGHTS)
    fallen = np.clip(known.levels - widen(spectrum.levels, 2) - 0.5, 0, 1)
    # A machine with hardly any tones cannot lose them.
    return dot(weights, fallen) / (weights.sum(axis=(-2, -1)) + _FEW * weights.shape[-2])


def measure_change(tones: Floats, known: Floats, settings: Tuning) -> tuple[Floats, Floats]:
    """By how many octaves the tones have moved from the `known`, and the share that did; 0 if too few did."""
    # Mains and resonances stay put. Only what left is matched with what arrived.
    arrived, left = (comb(np.maximum(a - widen(b, 1), 0)) for a, b in ((tones, known), (known, tones)))
    fits = correlation((transform(arrived) * transform(left).conj()).sum(axis=-2))
    own, theirs = comb(tones), comb(known)
    moved = fits.max(axis=-1) / np.sqrt(dot(own, own) * dot(theirs, theirs) + 1e-12)
    seen = moved > settings.tones_moved
    return (SHIFTS[fits.argmax(axis=-1)] * seen / LINES_PER_OCTAVE).astype(np.float32), moved * seen


def is_changing(spectrum: LogSpectrum, candidates: Flags, memory: Memory, settings: Tuning) -> Flags:
    """Which `candidates` follow a stop, or have lost the tones of the last windows. It updates `memory`."""
    history = LogSpectrum.join([memory.previous, spectrum]) if memory.previous else spectrum
    changing, rows = np.zeros(spectrum.windows, bool), np.flatnonzero(candidates)
    for back in range(1, _LOOK_BACK + 1) if len(rows) else ():
        before = history.take(np.maximum(rows + history.windows - spectrum.windows - back, 0))
        changing[rows] |= lost_tones(spectrum.take(rows), before) > 2 * settings.tones_lost
    changing[: memory.starting] |= candidates[: memory.starting]
    memory.previous = history.take(np.arange(history.windows)[-_LOOK_BACK:])
    memory.starting = max(memory.starting - spectrum.windows, 0)
    return changing
