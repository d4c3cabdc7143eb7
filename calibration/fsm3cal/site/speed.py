"""Changes of speed, told from the tones alone. A shaft that turns faster moves all its tones up together."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from fsm3.features.layout import LINES_PER_OCTAVE
from fsm3cal.signal.recording import Floats
from fsm3cal.site.view import View, dot, power, ramp

Shifts = NDArray[np.intp]

MAX_SHIFT = 3 * LINES_PER_OCTAVE // 2
CHANCE_POWER = 12.0
"""A few times the power of one channel's tones in pure noise. A machine without tones never seems to move."""
KEPT = (0.68, 0.48)
"""The share of a regime's tones that still stand, where it starts to be unfamiliar and where it wholly is."""
MOVED = (0.08, 0.16)
"""Likewise, the share that have moved together."""
FALLEN = (0.03, 0.15)


class Change(NamedTuple):
    novelty: Floats
    """0 at the same speed, 1 at another."""
    shift: Shifts
    """Lines by which the tones moved, and 0 if they are not seen to."""
    moved: Floats
    """The share of the tones that moved by that."""


def kept(tones: Floats, known: Floats) -> Floats:
    """The share of the `known` tones that `tones` has too. New tones, as of a fault, do not lower it."""
    chance = CHANCE_POWER * known.shape[-2]
    return (dot(np.minimum(tones, known), known) + chance) / (power(known) + chance)


def change(tones: Floats, known: Floats) -> Change:
    """Compare (windows, channels, lines) with the tones of a known speed."""
    difference = tones - known
    novelty = ramp(kept(tones, known), *KEPT)
    # Mains and resonances stay put. Only what left is matched with what arrived.
    arrived = np.maximum(difference, 0)
    left = arrived - difference
    whole = np.sqrt(power(tones) * power(known)) + CHANCE_POWER * known.shape[-2]
    # In steady running too little arrives and leaves for any shift to count, so none need be tried.
    if (np.sqrt(power(arrived) * power(left)) < MOVED[0] * whole).all():
        return Change(novelty, np.zeros(novelty.shape, np.intp), np.zeros_like(novelty))
    moves = correlate(arrived, left)
    moved = moves.max(axis=-1) / whole
    shift = np.where(moved > MOVED[0], moves.argmax(axis=-1) - MAX_SHIFT, 0)
    return Change(np.maximum(novelty, ramp(moved, *MOVED)), shift, moved)


def fallen(view: View, known: View) -> Floats:
    """0 if the known tones' lines are as loud as ever, so that they may only be drowned; 1 if many fell."""
    return ramp(power(known.tones * (view.levels < known.levels - 1)) / (power(known.tones) + 1e-6), *FALLEN)


def correlate(a: Floats, b: Floats) -> Floats:
    """How well `a` fits `b` moved up by each shift: (..., channels, lines) -> (..., 2 × MAX_SHIFT + 1)."""
    size = fft.next_fast_len(a.shape[-1] + MAX_SHIFT, real=True)
    products = (fft.rfft(a, size) * fft.rfft(b, size).conj()).sum(axis=-2)
    products[..., : size // LINES_PER_OCTAVE] = 0  # a crowd of tones fits any other at every shift
    circle = fft.irfft(products, size)
    return np.concatenate([circle[..., -MAX_SHIFT:], circle[..., : MAX_SHIFT + 1]], axis=-1)


def move(lines: Floats, shifts: Shifts) -> Floats:
    """Move (..., channels, lines) up by `shifts` (...), repeating the end that is left open."""
    reach = int(abs(shifts).max())
    first, last = (np.repeat(end, reach, axis=-1) for end in (lines[..., :1], lines[..., -1:]))
    moves = sliding_window_view(np.concatenate([first, lines, last], axis=-1), lines.shape[-1], axis=-1)
    return moves[(*np.indices(shifts.shape, sparse=True), slice(None), reach - shifts)]
