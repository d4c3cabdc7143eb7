"""Waveform, spectrum and envelope spectrum of one channel, over the healthy baseline."""

import math
from typing import Final, NamedTuple

import numpy as np

from fsm3cal.evidence.machine import Machine
from fsm3cal.evidence.shaft import measure_shaft_hz, meshes
from fsm3cal.evidence.spectra import Spectrum, envelope, spectrum
from fsm3cal.signal.recording import Floats
from fsm3d.web.charts import Chart, Mark, Series, Tone, rounded

_POINTS: Final = 600
_ENVELOPE_TOP_HZ: Final = 600.0
_LOWEST_SHOWN_G: Final = 1e-7
_SIDEBANDS: Final = (-2, -1, 1, 2)


class Span(NamedTuple):
    """The part of a spectrum to show. The narrower it is, the finer its detail."""

    low_hz: float = 0.0
    top_hz: float = math.inf


WHOLE: Final = Span()


class Spectra(NamedTuple):
    """Of one channel's windows: each amplitude is (windows, bins)."""

    plain: Spectrum
    envelope: Spectrum

    @classmethod
    def of(cls, windows: Floats, rate_hz: float) -> "Spectra":
        return cls(spectrum(windows, rate_hz), spectrum(*envelope(windows, rate_hz)))


def signal_charts(
    signal: Floats, rate_hz: float, healthy: Spectra | None, machine: Machine, tone: Tone, span: Span
) -> dict[str, Chart]:
    """signal: (samples,) of one channel. `span` is of the plain spectrum."""
    signal = np.nan_to_num(signal, nan=0, posinf=0, neginf=0)
    shaft_hz = measure_shaft_hz(machine, signal, rate_hz) or (machine.speed_rpm or 0) / 60
    bearing_marks = _bearing_marks(machine, shaft_hz)
    envelope_span = Span(0, max([_ENVELOPE_TOP_HZ, *(2.2 * mark.x for mark in bearing_marks)]))
    now = Spectra.of(signal[None], rate_hz)
    plain = _overlaid(now.plain, healthy.plain if healthy else None, span, tone)
    ringing = _overlaid(now.envelope, healthy.envelope if healthy else None, envelope_span, tone)
    return {
        "waveform": _waveform(signal, rate_hz),
        "spectrum": Chart("log", "Hz", "g", *plain, _gear_marks(machine, shaft_hz)),
        "envelope": Chart("line", "Hz", "g", *ringing, bearing_marks),
    }


def _waveform(signal: Floats, rate_hz: float) -> Chart:
    """Each stretch is drawn by its least and greatest sample, so that no impact is lost."""
    centred = signal - signal.mean()
    stretch = -(-len(signal) // _POINTS)
    stretches = np.pad(centred, (0, -len(signal) % stretch), mode="edge").reshape(-1, stretch)
    extremes = np.array([stretches.argmin(axis=1), stretches.argmax(axis=1)])
    kept = np.unique(extremes + stretch * np.arange(len(stretches)))
    return Chart("line", "s", "g", rounded(kept / rate_hz, 6), [Series("signal", rounded(centred[kept]))])


def _overlaid(
    now: Spectrum, healthy: Spectrum | None, span: Span, tone: Tone
) -> tuple[list[float | None], list[Series]]:
    """Each spectrum is thinned to the tallest of neighbouring bins, so that no line is lost."""
    bins = int(np.clip(span.top_hz / now.bin_hz + 1, 3, now.amplitude.shape[1]))
    first = int(np.clip(span.low_hz / now.bin_hz, 1, bins - 2))
    starts = np.arange(first, bins, -(-(bins - first) // _POINTS))

    def thinned(shown: Spectrum) -> list[float | None]:
        # A baseline recorded at another rate has other bins, and may end sooner.
        nearest = np.rint(np.arange(bins) * now.bin_hz / shown.bin_hz).astype(int)
        padded = np.pad(shown.amplitude, ((0, 0), (0, 1)), constant_values=np.nan)
        tallest = np.maximum.reduceat(padded.take(nearest, axis=1, mode="clip"), starts, axis=1)
        # Averaging comes last. Otherwise the maxima of mere noise would stand above the baseline.
        return rounded(np.maximum(tallest.mean(axis=0), _LOWEST_SHOWN_G))

    centres = (starts + np.append(starts[1:], bins) - 1) / 2
    baseline = [Series("healthy", thinned(healthy), "baseline")] if healthy else []
    return rounded(centres * now.bin_hz, 5), [*baseline, Series("signal", thinned(now), tone)]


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
