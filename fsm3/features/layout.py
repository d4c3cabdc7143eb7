"""The layout of a window's features. It stands apart so that its readers need not import torch.

Every window gets its spectral features. Only one that has to be named, or is enrolled, gets its detail,
which follows them. Logarithms are natural logarithms of power: 1 is 4.3 dB.
"""

from typing import Final

USABLE_SHARE: Final = 0.45
"""Of the rate. Above it lies the slope of whichever filter last limited the bandwidth."""
BANDS: Final = 256
"""Bands over the usable spectrum. Resonances stay in their band at every speed."""
LOWEST_LINE_HZ: Final = 4.0
LINES_PER_OCTAVE: Final = 96
LINES: Final = 9 * LINES_PER_OCTAVE
"""Lines at equal ratios of frequency. A change of speed moves every tone by the same number of them, so
they are shaft orders but for a shift."""
ENVELOPE_LINES: Final = 8 * LINES_PER_OCTAVE

FLOOR: Final = slice(0, BANDS)
"""The mean log power in each of equal bands, which narrow tones hardly move."""
TONAL: Final = slice(FLOOR.stop, FLOOR.stop + BANDS)
"""The log of each band's mean power, less its floor."""
LEVELS: Final = slice(TONAL.stop, TONAL.stop + LINES)
"""The log of each line's mean power."""
SALIENCE: Final = slice(LEVELS.stop, LEVELS.stop + LINES)
"""How far each line stands above the noise around it. Where it is positive, the line holds a tone."""
SPECTRAL: Final = slice(0, SALIENCE.stop)

FINE_FLOOR: Final = slice(SPECTRAL.stop, SPECTRAL.stop + BANDS)
"""The floor again, in bands that narrow towards the low frequencies, where resonances crowd."""
ENVELOPE: Final = slice(FINE_FLOOR.stop, FINE_FLOOR.stop + ENVELOPE_LINES)
"""The salience of each line of the envelope's spectrum."""
EMBEDDING: Final = slice(ENVELOPE.stop, None)
"""The output of the shape network, whose architecture sets its size."""
