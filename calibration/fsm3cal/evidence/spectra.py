"""The two spectra that analysts read: of the acceleration, and of its envelope."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from fsm3.features.columns import MM_S2_PER_G
from fsm3cal.signal.recording import Floats

ENVELOPE_BAND_HZ: Final = (2000.0, 5000.0)
"""Where impacts in a bearing ring, above most of what shafts and gears give off."""

TINY_G: Final = 1e-9
"""Far below any sensor's noise; it keeps ratios and logarithms of silence finite."""

OVERSAMPLE: Final = 4

_WHITENED_BAND_HZ: Final = (500.0, 10_000.0)
_NEIGHBOURHOOD_HZ: Final = 100.0


@dataclass(frozen=True)
class Spectrum:
    """`amplitude` is (..., bins): a sine's peak value in g, from 0 Hz in steps of `bin_hz`."""

    amplitude: Floats
    bin_hz: float

    def at(self, frequency_hz: ArrayLike) -> NDArray[np.float64]:
        """The amplitude of a single spectrum at any frequencies, and 0 past its end."""
        bins = np.arange(len(self.amplitude))
        return np.interp(np.divide(frequency_hz, self.bin_hz), bins, self.amplitude, right=0)

    def tallest(self, low_hz: float, high_hz: float) -> tuple[float, float]:
        """The frequency and amplitude of a single spectrum's highest bin in a range; 0 past its end."""
        first = round(low_hz / self.bin_hz)
        within = self.amplitude[first : round(high_hz / self.bin_hz) + 1]
        if not len(within):
            return low_hz, 0.0
        return (first + int(within.argmax())) * self.bin_hz, float(within.max())

    def prominence(self) -> "Spectrum":
        """A single spectrum over its own local median, so that lines stand out and humps do not."""
        width = min(round(_NEIGHBOURHOOD_HZ / self.bin_hz), len(self.amplitude))
        medians = np.median(sliding_window_view(self.amplitude, width)[:: width // 2], axis=1)
        centres = (1 + np.arange(len(medians))) * (width // 2)
        floor = np.interp(np.arange(len(self.amplitude)), centres, medians)
        return Spectrum((self.amplitude / np.maximum(floor, TINY_G)).astype(np.float32), self.bin_hz)


@dataclass(frozen=True)
class CorrectedSpectrum(Spectrum):
    """A spectrum to read values from: the top bin of each line has that line's true height and frequency."""

    frequency_hz: NDArray[np.float64]
    """Of each bin, in the shape of `amplitude`."""


def averaged_spectrum(windows: Floats, rate_hz: float, top_hz: float) -> Spectrum:
    """windows: (windows, samples) of one channel. Their mean power, finely spaced, as far as `top_hz`."""
    each = spectrum(windows, rate_hz, OVERSAMPLE)
    kept = each.amplitude[:, : int(top_hz / each.bin_hz) + 2]
    return Spectrum(np.sqrt(np.square(kept).mean(axis=0)), each.bin_hz)


def velocity_mm_s(peak_g: ArrayLike, frequency_hz: ArrayLike) -> NDArray[np.float64]:
    """The RMS velocity of a sine with this peak acceleration."""
    return np.divide(peak_g, frequency_hz) * MM_S2_PER_G / (2 * np.pi * np.sqrt(2))


def spectrum(signal: Floats, rate_hz: float, oversample: int = 1) -> Spectrum:
    """signal: (..., samples). Oversampling finds the true top of a line that falls between two bins."""
    length = fft.next_fast_len(signal.shape[-1] * oversample, real=True)
    return Spectrum(_hann_amplitude(signal, length), rate_hz / length)


def corrected_spectrum(signal: Floats, rate_hz: float) -> CorrectedSpectrum:
    """signal: (..., samples).

    A sine between two bins reads up to 15% low, and up to half a bin off. Under a Hann window, the ratio of
    those two bins tells exactly where it lies, and so by how much.
    """
    amplitude = _hann_amplitude(signal, signal.shape[-1])
    below, middle, above = amplitude[..., :-2], amplitude[..., 1:-1], amplitude[..., 2:]
    ratio = np.maximum(below, above) / np.maximum(middle, TINY_G)
    is_top = (middle > below) & (middle >= above)
    offset = np.zeros_like(amplitude)
    offset[..., 1:-1] = is_top * np.maximum((2 * ratio - 1) / (1 + ratio), 0) * np.sign(above - below)
    bin_hz = rate_hz / signal.shape[-1]
    frequency_hz = (np.arange(amplitude.shape[-1]) + offset) * bin_hz
    return CorrectedSpectrum(amplitude * (1 - offset**2) / np.sinc(offset), bin_hz, frequency_hz)


def _hann_amplitude(signal: Floats, length: int) -> Floats:
    samples = signal.shape[-1]
    hann = np.hanning(samples + 1)[:-1].astype(np.float32)
    # Weighted like the signal, since a plain mean would leave a false line in the first bin.
    centred = signal - np.average(signal, axis=-1, weights=hann, keepdims=True)
    return np.abs(fft.rfft(centred * hann, length)) * (4 / samples)


def envelope_band_hz(rate_hz: float) -> tuple[float, float]:
    """The usual band, moved down as far as a low rate demands."""
    low, high = ENVELOPE_BAND_HZ
    scale = min(1.0, 0.45 * rate_hz / high)
    return low * scale, high * scale


def envelope(signal: Floats, rate_hz: float) -> tuple[Floats, float]:
    """signal: (..., samples). The amplitude of what lies in the envelope band, and its own, lower rate."""
    band = _band(signal, rate_hz, envelope_band_hz(rate_hz))
    return _magnitude(band, signal.shape[-1], rate_hz)


def whitened_envelope(signal: Floats, rate_hz: float) -> tuple[Floats, float]:
    """As `envelope`, of a wide band in which every frequency counts alike, so that no tone drowns impacts."""
    low, high = _WHITENED_BAND_HZ
    band = _band(signal, rate_hz, (min(low, 0.1 * rate_hz), min(high, 0.45 * rate_hz)))
    return _magnitude(band / np.abs(band).clip(TINY_G), signal.shape[-1], rate_hz)


def _band(signal: Floats, rate_hz: float, edges_hz: tuple[float, float]) -> NDArray[np.complex64]:
    low, high = (round(edge * signal.shape[-1] / rate_hz) for edge in edges_hz)
    return fft.rfft(signal - signal.mean(axis=-1, keepdims=True))[..., low:high]


def _magnitude(band: NDArray[np.complex64], samples: int, rate_hz: float) -> tuple[Floats, float]:
    # The band alone, shifted to 0 Hz, has the same magnitude as its analytic signal in far fewer samples.
    length = fft.next_fast_len(2 * band.shape[-1])
    return np.abs(fft.ifft(band, length)) * (2 * length / samples), rate_hz * length / samples
