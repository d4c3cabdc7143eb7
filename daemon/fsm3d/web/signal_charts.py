"""Waveform, spectrum and envelope spectrum of one channel, over the healthy baseline."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Final, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fsm3cal.evidence.frequencies import ForcingFrequency, forcing_frequencies
from fsm3cal.evidence.machine import Machine
from fsm3cal.evidence.shaft import shaft_speed
from fsm3cal.evidence.spectra import CorrectedSpectrum, Spectrum, corrected_spectrum, envelope, velocity_mm_s
from fsm3cal.signal.recording import Floats
from fsm3d.web.charts import Chart, Mark, Series, Tone, rounded

_POINTS: Final = 600
_ENVELOPE_TOP_HZ: Final = 600.0
_LOWEST_SHOWN: Final = 1e-7
LOWEST_VELOCITY_HZ: Final = 4.0
"""Below this, integration shows little but the sensor's drift."""
_SIDEBANDS: Final = (-2, -1, 1, 2)


class SpectrumView(NamedTuple):
    """How to show a spectrum. The narrower the part from `low` to `top`, the finer its detail."""

    low: float = 0.0
    top: float = math.inf
    axis: Literal["hz", "orders"] = "hz"
    """The unit of `low` and `top` too. Where no speed is known it is always Hz."""
    quantity: Literal["acceleration", "velocity", "envelope"] = "acceleration"


USUAL_VIEW: Final = SpectrumView()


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
    view: SpectrumView,
    told_rpm: float | None = None,
) -> dict[str, Chart]:
    """signal: (samples,) of one channel. Only the axis of `view` applies to the envelope spectrum too."""
    signal = np.nan_to_num(signal, nan=0, posinf=0, neginf=0)
    speed = shaft_speed(machine, signal[None, None], rate_hz, told_rpm)
    shaft_hz = speed.hz if speed else 0
    frequencies = forcing_frequencies(machine) if speed else []
    if in_orders := bool(speed) and view.axis == "orders":
        view = view._replace(low=view.low * shaft_hz, top=view.top * shaft_hz)
    defect_marks = envelope_marks(frequencies, shaft_hz)
    envelope_view = SpectrumView(0, max([_ENVELOPE_TOP_HZ, *(2.2 * mark.x for mark in defect_marks)]))
    now = Spectra.of(signal[None], rate_hz)
    plain = _overlaid(now.plain, healthy.plain if healthy else None, view, tone)
    demodulated = _overlaid(now.envelope, healthy.envelope if healthy else None, envelope_view, tone)
    spectra = {
        "spectrum": replace(
            plain,
            kind="line" if view.quantity == "velocity" else "log",
            marks=plain_marks(frequencies, shaft_hz),
        ),
        "envelope": replace(demodulated, marks=defect_marks),
    }
    if in_orders:
        spectra = {name: _in_orders(chart, shaft_hz) for name, chart in spectra.items()}
    return {"waveform": _waveform(signal, rate_hz), **spectra}


def _in_orders(chart: Chart, shaft_hz: float) -> Chart:
    assert chart.x_range
    return replace(
        chart,
        x_unit="orders",
        x=(np.array(chart.x) / shaft_hz).round(4).tolist(),
        marks=[replace(mark, x=mark.x / shaft_hz) for mark in chart.marks],
        x_range=(chart.x_range[0] / shaft_hz, chart.x_range[1] / shaft_hz),
    )


def _waveform(signal: Floats, rate_hz: float) -> Chart:
    """Each stretch is drawn by its least and greatest sample, so that no impact is lost."""
    centred = signal - signal.mean()
    stretch = -(-len(signal) // _POINTS)
    stretches = np.pad(centred, (0, -len(signal) % stretch), mode="edge").reshape(-1, stretch)
    extremes = np.array([stretches.argmin(axis=1), stretches.argmax(axis=1)])
    kept = np.unique(extremes + stretch * np.arange(len(stretches)))
    return Chart("line", "s", "g", rounded(kept / rate_hz, 6), [Series("signal", rounded(centred[kept]))])


def _overlaid(now: CorrectedSpectrum, healthy: Spectrum | None, shown: SpectrumView, tone: Tone) -> Chart:
    """Each point is the tallest of neighbouring bins, at its own frequency: no line is lost or moved."""
    [amplitude], [frequency_hz] = now.amplitude, now.frequency_hz
    end = int(np.clip(np.ceil(shown.top / now.bin_hz) + 1, 3, len(amplitude)))
    as_velocity = shown.quantity == "velocity"
    first = int(np.clip(max(shown.low, as_velocity * LOWEST_VELOCITY_HZ) / now.bin_hz, 1, end - 2))
    edges = np.append(np.arange(first, end, -(-(end - first) // _POINTS)), end)
    tallest = [start + amplitude[start:stop].argmax() for start, stop in pairwise(edges)]
    scale = velocity_mm_s(1, frequency_hz[tallest]) if as_velocity else 1
    series = [Series("signal", _heights(scale * amplitude[tallest]), tone)]
    if healthy:
        # A baseline recorded at another rate has other bins, and may end sooner.
        padded = np.pad(healthy.amplitude, ((0, 0), (0, 1)), constant_values=np.nan)
        own_edges = np.minimum(np.rint(edges * now.bin_hz / healthy.bin_hz), padded.shape[1] - 1).astype(int)
        maxima = np.fmax.reduceat(padded, own_edges, axis=1)[:, :-1]
        # Averaging comes last. Otherwise the maxima of mere noise would stand above the baseline.
        series.insert(0, Series("healthy", _heights(scale * maxima.mean(axis=0)), "baseline"))
    x_range = (first - 1) * now.bin_hz, (end - 1) * now.bin_hz
    unit = "mm/s" if as_velocity else "g"
    return Chart("line", "Hz", unit, frequency_hz[tallest].round(2).tolist(), series, x_range=x_range)


def _heights(amplitude: ArrayLike) -> list[float | None]:
    return rounded(np.maximum(amplitude, _LOWEST_SHOWN))


def plain_marks(frequencies: list[ForcingFrequency], shaft_hz: float) -> list[Mark]:
    """The most telling come first, since they get the room for a label."""
    marks = [
        Mark(each.order * shaft_hz, each.name)
        for each in frequencies
        if not each.is_defect and each.kind != "2×"
    ]
    meshes = [each for each in frequencies if each.kind == "mesh"]
    marks += [
        Mark(times * each.order * shaft_hz, f"{times}× {each.name}") for times in (2, 3) for each in meshes
    ]
    return marks + [
        Mark((mesh.order + side * shaft_order) * shaft_hz)
        for mesh in meshes
        for shaft_order in mesh.shaft_orders
        for side in _SIDEBANDS
    ]


def envelope_marks(frequencies: list[ForcingFrequency], shaft_hz: float) -> list[Mark]:
    shown = sorted(
        (each for each in frequencies if each.is_defect or each.kind == "1×"),
        key=lambda each: not each.is_race,
    )
    return [Mark(each.order * shaft_hz, each.name) for each in shown]
