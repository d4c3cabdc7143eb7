"""The layout of a window's features. It stands apart so that its readers need not import torch.

Logarithms are natural logarithms of power: 1 is 4.3 dB.
"""

from typing import Final

USABLE_SHARE: Final = 0.45
"""Of the rate. Above it lies the slope of whichever filter last limited the bandwidth."""
BANDS: Final = 256
"""Equal bands over the usable spectrum. Resonances stay in their band at every speed."""
LOWEST_LINE_HZ: Final = 4.0
LINES_PER_OCTAVE: Final = 64
LINES: Final = 9 * LINES_PER_OCTAVE
"""Lines at equal ratios of frequency. A change of speed moves every tone by the same number of them."""

FLOOR: Final = slice(0, BANDS)
"""Each band's mean log power, which narrow tones hardly move."""
TONAL: Final = slice(FLOOR.stop, FLOOR.stop + BANDS)
"""The log of each band's mean power, less its floor."""
LEVELS: Final = slice(TONAL.stop, TONAL.stop + LINES)
"""The log of each line's mean power."""
SALIENCE: Final = slice(LEVELS.stop, LEVELS.stop + LINES)
"""Each line's level, less the mean log power around it."""
IMPACTS: Final = slice(SALIENCE.stop, SALIENCE.stop + 1)
"""Log kurtosis. It weighs every sample alike, where the spectrum's taper spares the window's ends."""
EMBEDDING: Final = slice(IMPACTS.stop, None)
"""The output of FE+ME, whose size the architecture sets. A site weighs its two halves apart."""
