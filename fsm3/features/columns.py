"""The columns of `indicators.measure`. They stand apart so that their readers need not import torch."""

from typing import Final

RMS: Final = 0
"""Acceleration about the mean, in g."""
PEAK: Final = 1
"""The largest departure from the mean, in g."""
KURTOSIS: Final = 2
"""3 for Gaussian noise, 1.5 for a sine, more for impacts; 0 for a flat line."""
VELOCITY: Final = 3
"""RMS in mm/s from 10 to 1000 Hz, or as much of that as the rate covers."""
SLOW_VELOCITY: Final = 4
"""The same from 2 Hz, for machines slower than 600 rpm."""
SWELL_SHARE: Final = 5
"""The share of the power below 5 Hz."""
HUM_SHARE: Final = 6
"""The share of the power in the harmonics of 50 Hz, or of 60 Hz if that is more."""
HUM_SLIP: Final = 7
"""The share of their frequency by which that power lies under those harmonics, as a motor's does."""
STRUCTURE: Final = 8
"""How far the spectrum is from that of smooth noise, in standard deviations of chance."""
RESONANCE: Final = 9
"""The same of its floor alone, above the harmonics of the mains."""

BAND_COUNT: Final = 40
BANDS: Final = slice(10, 10 + BAND_COUNT)
"""RMS in g of the third-octave bands centred from 10 Hz to 80 kHz; 0 above half the rate."""
COUNT: Final = BANDS.stop

LOWEST_BAND_EDGE_HZ: Final = 10**0.95
BAND_EDGES_HZ: Final = tuple(LOWEST_BAND_EDGE_HZ * 10 ** (band / 10) for band in range(BAND_COUNT + 1))
VELOCITY_TOP_HZ: Final = 1000.0
MM_S2_PER_G: Final = 9806.65
