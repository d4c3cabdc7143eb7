"""A channel's hourly spectra as one picture."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

from fsm3cal.evidence.frequencies import forcing_frequencies
from fsm3cal.evidence.machine import Machine
from fsm3cal.evidence.readings import BIN_EDGES_HZ, unpack
from fsm3cal.evidence.spectra import velocity_mm_s
from fsm3d.history.readings import Reading
from fsm3d.web.charts import Chart, Rows, rounded
from fsm3d.web.signal_charts import LOWEST_VELOCITY_HZ, SpectrumView, envelope_marks, plain_marks

_COLUMNS: Final = 400
_SPAN: Final = 1000
"""From the tallest line down to the faintest that shows: 60 dB."""


def waterfall(readings: Sequence[Reading], machine: Machine, view: SpectrumView) -> Chart | None:
    """In orders, each spectrum is drawn at its own speed, and those of unknown speed are left out."""
    in_orders = view.axis == "orders" and any(each.speed_rpm for each in readings)
    if not (readings := [each for each in readings if each.speed_rpm or not in_orders]):
        return None
    hz_per_unit = [(each.speed_rpm or 0) / 60 if in_orders else 1.0 for each in readings]
    spectra = [_heights(each, view) for each in readings]
    end = max(BIN_EDGES_HZ[len(each)] / scale for each, scale in zip(spectra, hz_per_unit, strict=True))
    low, top = (view.low, min(view.top, end)) if view.low < min(view.top, end) else (0, end)
    edges = np.linspace(low, top, _COLUMNS + 1)
    heights = np.stack(
        [_columns(each, edges * scale) for each, scale in zip(spectra, hz_per_unit, strict=True)]
    )
    most = float(heights.max()) or 1.0
    shades = 1 + 254 * np.log(np.maximum(heights * _SPAN / most, 1)) / np.log(_SPAN)
    packed = b64encode((shades.round() * (heights > 0)).astype(np.uint8).tobytes()).decode()
    shaft = (readings[-1].speed_rpm or 0) / 60 / hz_per_unit[-1]
    marks = envelope_marks if view.quantity == "envelope" else plain_marks
    return Chart(
        "waterfall",
        "orders" if in_orders else "Hz",
        "mm/s" if view.quantity == "velocity" else "g",
        rounded((edges[:-1] + edges[1:]) / 2, 7),
        [],
        marks(forcing_frequencies(machine), shaft) if shaft else [],
        (low, float(top)),
        rows=Rows([round(each.time, 1) for each in readings], packed, most / _SPAN, most),
    )


def _heights(reading: Reading, view: SpectrumView) -> NDArray[np.float64]:
    peak_g = unpack((reading.envelope if view.quantity == "envelope" else reading.spectrum) or b"")
    if view.quantity != "velocity":
        return peak_g
    hz = (BIN_EDGES_HZ[: len(peak_g)] + BIN_EDGES_HZ[1 : len(peak_g) + 1]) / 2
    return velocity_mm_s(peak_g, hz) * (hz >= LOWEST_VELOCITY_HZ)


def _columns(heights: NDArray[np.float64], edges_hz: NDArray[np.float64]) -> NDArray[np.float64]:
    """The tallest bin in each column, and 0 past the spectrum's end."""
    bins = np.clip(np.searchsorted(BIN_EDGES_HZ, edges_hz) - 1, 0, len(heights))
    return np.maximum.reduceat(np.append(heights, 0), bins)[:-1]
