"""Small operations on arrays whose last two dimensions are channels and size."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import uniform_filter1d

from fsm3.features.layout import LINES, LINES_PER_OCTAVE
from fsm3cal.signal.recording import Floats

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

MAX_SHIFT = 3 * LINES_PER_OCTAVE
SHIFTS = np.arange(-MAX_SHIFT, MAX_SHIFT + 1)
_PADDED = LINES + MAX_SHIFT


def dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...cs,...cs->...", a, b)


def unit(x: Floats) -> Floats:
    return x / np.sqrt(dot(x, x) + np.float32(1e-12))[..., None, None]


def cosines(a: Floats, b: Floats) -> Floats:
    """Between the unit rows of (m, ...) and (n, ...): (m, n)."""
    return a.reshape(len(a), -1) @ b.reshape(len(b), -1).T


def squared_distances(a: Floats, b: Floats) -> Floats:
    """The mean squared difference between the rows of (m, channels, size) and of (n, ...): (m, n)."""
    a, b = a - b[0], b - b[0]  # near 0, so that little is rounded away
    return np.maximum(dot(a, a)[:, None] + dot(b, b) - 2 * cosines(a, b), 0) / a[0].size


def smooth(x: Floats, width: int) -> Floats:
    return uniform_filter1d(x, width)


def widen(lines: Floats, reach: int) -> Floats:
    """Each line becomes the greatest of those within `reach` of it."""
    wide = lines.copy()
    for step in range(1, reach + 1):
        np.maximum(wide[..., step:], lines[..., :-step], out=wide[..., step:])
        np.maximum(wide[..., :-step], lines[..., step:], out=wide[..., :-step])
    return wide


def shifted(lines: Floats, shifts: Indices) -> Floats:
    """Move each of (n, channels, lines) up by its shift, repeating the end that is left open."""
    if not (reach := int(abs(shifts).max(initial=0))):
        return lines
    first, last = (np.repeat(end, reach, axis=-1) for end in (lines[..., :1], lines[..., -1:]))
    moves = sliding_window_view(np.concatenate([first, lines, last], axis=-1), lines.shape[-1], axis=-1)
    return moves[np.arange(len(lines)), :, reach - shifts]


def comb(lines: Floats) -> Floats:
    """Without its trend, by which one crowd of tones would fit any other at every shift."""
    return lines - smooth(lines, LINES_PER_OCTAVE + 1)


def transform(lines: Floats) -> NDArray[np.complex64]:
    return fft.rfft(lines, _PADDED)


def correlation(products: NDArray[np.complex64]) -> Floats:
    """From one `transform` times another's conjugate: how well they fit at each of `SHIFTS`."""
    return fft.irfft(products, _PADDED)[..., SHIFTS]
