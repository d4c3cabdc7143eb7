"""Waveform, spectrum and envelope spectrum of one channel, over the healthy baseline."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np

from fsm3cal.evidence.machine import Machine
from fsm3cal.evidence.shaft import measure_shaft_hz, meshes
from fsm3cal.evidence.spectra import CorrectedSpectrum, Spectrum, corrected_spectrum, envelope
from fsm3cal.signal.recording import Floats
from fsm3d.web.charts import Chart, Mark, Series, Tone, rounded

_POINTS: Final = 600
_ENVELOPE_TOP_HZ: Final = 600.0
_LOWEST_SHOWN_G: Final = 1e-7
_SIDEBANDS: Final = (-2, -1, 1, 2)


class FrequencyRange(NamedTuple):
    """The part of a spectrum to show. The narrower it is, the finer its detail."""

    low_hz: float = 0.0
    top_hz: float = math.inf


ALL_FREQUENCIES: Final = FrequencyRange()


class Spectra(NamedTuple):
    """Of one channel's windows: each amplitude is (windows, bins)."""

    plain: CorrectedSpectrum
    envelope: CorrectedSpectrum

    @classmethod
    def of(cls, windows: Floats, rate_hz: float) -> "Spectra":
        return cls(corrected_spectrum(windows, rate_hz), corrected_spectrum(*envelope(windows, rate_hz)))


def signal_charts(
    signal: Floats,
    rate_hz: float,
    healthy: Spectra | None,
    machine: Machine,
    tone: Tone,
    frequencies: FrequencyRange,
) -> dict[str, Chart]:
    """signal: (samples,) of one channel. `frequencies` is of the plain spectrum."""
    signal = np.nan_to_num(signal, nan=0, posinf=0, neginf=0)
    shaft_hz = measure_shaft_hz(machine, signal, rate_hz) or (machine.speed_rpm or 0) / 60
    bearing_marks = _bearing_marks(machine, shaft_hz)
    envelope_range = FrequencyRange(0, max([_ENVELOPE_TOP_HZ, *(2.2 * mark.x for mark in bearing_marks)]))
    now = Spectra.of(signal[None], rate_hz)
    plain = _overlaid(now.plain, healthy.plain if healthy else None, frequencies, tone)
    demodulated = _overlaid(now.envelope, healthy.envelope if healthy else None, envelope_range, tone)
    return {
        "waveform": _waveform(signal, rate_hz),
        "spectrum": replace(plain, kind="log", marks=_gear_marks(machine, shaft_hz)),
        "envelope": replace(demodulated, marks=bearing_marks),
    }


def _waveform(signal: Floats, rate_hz: float) -> Chart:
    """Each stretch is drawn by its least and greatest sample, so that no impact is lost."""
    centred = signal - signal.mean()
    stretch = -(-len(signal) // _POINTS)
    stretches = np.pad(centred, (0, -len(signal) % stretch), mode="edge").reshape(-1, stretch)
    extremes = np.array([stretches.argmin(axis=1), stretches.argmax(axis=1)])
    kept = np.unique(extremes + stretch * np.arange(len(stretches)))
    return Chart("line", "s", "g", rounded(kept / rate_hz, 6), [Series("signal", rounded(centred[kept]))])


def _overlaid(now: CorrectedSpectrum, healthy: Spectrum | None, shown: FrequencyRange, tone: Tone) -> Chart:
    """Each point is the tallest of neighbouring bins, at its own frequency: no line is lost or moved."""
    [amplitude], [frequency_hz] = now.amplitude, now.frequency_hz
    end = int(np.clip(np.ceil(shown.top_hz / now.bin_hz) + 1, 3, len(amplitude)))
    first = int(np.clip(shown.low_hz / now.bin_hz, 1, end - 2))
    edges = np.append(np.arange(first, end, -(-(end - first) // _POINTS)), end)
    tallest = [start + amplitude[start:stop].argmax() for start, stop in pairwise(edges)]
    series = [Series("signal", _heights(amplitude[tallest]), tone)]
    if healthy:
        # A baseline recorded at another rate has other bins, and may end sooner.
        padded = np.pad(healthy.amplitude, ((0, 0), (0, 1)), constant_values=np.nan)
        own_edges = np.minimum(np.rint(edges * now.bin_hz / healthy.bin_hz), padded.shape[1] - 1).astype(int)
        maxima = np.fmax.reduceat(padded, own_edges, axis=1)[:, :-1]
        # Averaging comes last. Otherwise the maxima of mere noise would stand above the baseline.
        series.insert(0, Series("healthy", _heights(maxima.mean(axis=0)), "baseline"))
    x_range = (first - 1) * now.bin_hz, (end - 1) * now.bin_hz
    return Chart("line", "Hz", "g", frequency_hz[tallest].round(2).tolist(), series, x_range=x_range)


def _heights(amplitude: Floats) -> list[float | None]:
    return rounded(np.maximum(amplitude, _LOWEST_SHOWN_G))


def _gear_marks(machine: Machine, shaft_hz: float) -> list[Mark]:
    marks = [Mark(shaft_hz, "1×")] if shaft_hz else []
    numbered = list(enumerate(meshes(machine), start=1))
    for harmonic, prefix in ((1, ""), (2, "2× "), (3, "3× ")):
        marks += [
            Mark(harmonic * mesh.order * shaft_hz, f"{prefix}mesh {number}") for number, mesh in numbered
        ]
    return marks + [
        Mark((mesh.order + side * shaft_order) * shaft_hz)
        for _, mesh in numbered
        for shaft_order in mesh.shaft_orders
        for side in _SIDEBANDS
    ]


def _bearing_marks(machine: Machine, shaft_hz: float) -> list[Mark]:
    orders = machine.bearing.defect_orders() if machine.bearing else {}
    marks = [Mark(order * shaft_hz, part.split()[0]) for part, order in orders.items()]
    return [*marks, Mark(shaft_hz, "1×")] if shaft_hz else []
