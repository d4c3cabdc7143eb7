"""The detector's scores: how a spectrum differs from healthy, on the worst channel.

They are in natural logarithms of power, and in the order of `fsm3.parameters.SCORES`.
"""

import math

import numpy as np

from fsm3.features.layout import LINES_PER_OCTAVE
from fsm3.parameters import Tuning
from fsm3cal.diagnosis.arrays import widen
from fsm3cal.diagnosis.spectrum import BROAD, POWER, SHAPE, LogSpectrum
from fsm3cal.signal.recording import Floats

FOLLOWED = slice(0, 3)
"""The scores of the floor, whose slow drift is followed. Slow damage shows in the others."""

_HIGH = slice(4, None)
"""Of the bands of power. In those below, single shaft tones come and go."""


def floor_scores(apart: Floats) -> Floats:
    """`shape`, `rise` and `fall` of (..., channels, bands), less healthy: (..., 3)."""
    shape, broad = apart[..., SHAPE], apart[..., BROAD]
    scores = np.empty((*apart.shape[:-2], 3), np.float32)
    scores[..., 0] = np.sqrt(np.einsum("...s,...s->...", shape, shape).max(axis=-1) / shape.shape[-1])
    scores[..., 1] = broad.max(axis=(-2, -1))
    scores[..., 2] = -broad.min(axis=(-2, -1))
    return scores


def tone_ceiling(healthy: LogSpectrum, settings: Tuning) -> Floats:
    """The level that each line reaches in healthy running, at any speed that counts as the same."""
    reach = math.floor(settings.speed_tolerance * LINES_PER_OCTAVE)
    noise = healthy.levels - healthy.salience
    return np.logaddexp(widen(healthy.levels, reach), noise + settings.noise_peaks)


def ringing(apart: Floats, settings: Tuning) -> Floats:
    """How far one high band has risen against the rest, less what others lost: damage only adds power."""
    power = apart[..., POWER]
    highest, lost = power[..., _HIGH].max(axis=-1), -power[..., _HIGH].min(axis=-1) - settings.gain_tolerance
    middle = np.sort(power, axis=-1)[..., power.shape[-1] // 2]
    return (highest - np.maximum(middle, 2 * np.maximum(lost, 0))).max(axis=-1)


def all_scores(spectrum: LogSpectrum, bands: Floats, ceiling: Floats, settings: Tuning) -> Floats:
    """Against the healthy `bands` and `ceiling`: (windows, scores)."""
    apart = spectrum.bands - bands
    tone = (spectrum.levels - ceiling).max(axis=(-2, -1))
    return np.column_stack([floor_scores(apart), tone, ringing(apart, settings)])
