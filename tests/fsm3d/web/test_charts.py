from base64 import b64decode

import numpy as np
import pytest

from fsm3cal.evidence.machine import Machine
from fsm3cal.evidence.readings import pack
from fsm3cal.evidence.spectra import corrected_spectrum
from fsm3cal.signal.windows import window_length
from fsm3d.history.readings import Reading
from fsm3d.history.trends import TrendPoint
from fsm3d.messages import Alert
from fsm3d.web.history_charts import trend_charts
from fsm3d.web.signal_charts import USUAL_VIEW, Spectra, SpectrumView, signal_charts
from fsm3d.web.waterfall import waterfall
from support.indicators import noise, sine

RATE = 25_600


def charts_of(signal, healthy=None, rate_hz=RATE, view=USUAL_VIEW, **machine):
    return signal_charts(signal, rate_hz, healthy, Machine(**machine), "signal", view)


def point(time, running_s=60):
    levels = dict.fromkeys(["rms_g", "rms_max_g", "peak_g", "kurtosis", "distance"], 1.0)
    return TrendPoint(time=time, running_s=running_s, abnormal_s=0, off_s=0, velocity_mm_s=None, **levels)


def test_thinning_loses_neither_a_lone_impact_nor_a_line():
    signal = sine(7001, RATE, peak=0.5) + 1
    signal[12_345] = -8
    charts = charts_of(signal)
    waveform, spectrum = charts["waveform"], charts["spectrum"]

    assert max(len(waveform.x), len(spectrum.x)) <= 1200
    assert min(waveform.series[0].y) == -9
    assert waveform.x[np.argmin(waveform.series[0].y)] == pytest.approx(12_345 / RATE, abs=1e-6)
    assert max(spectrum.series[0].y) == pytest.approx(0.5, rel=0.01)
    assert spectrum.x[np.argmax(spectrum.series[0].y)] == pytest.approx(7001, abs=0.05)


@pytest.mark.parametrize("rate_hz", [48_000, 44_100, 25_641.03])
@pytest.mark.parametrize("tone_hz", [7.3, 50, 1234.5, 2000.25, 12_345])
@pytest.mark.parametrize("half_width_hz", [np.inf, 1000, 3])
def test_a_tone_reads_its_true_frequency_and_height_at_any_zoom(rate_hz, tone_hz, half_width_hz):
    time = np.arange(window_length(rate_hz)) / rate_hz
    signal = (1 + 0.3 * np.sin(2 * np.pi * tone_hz * time)).astype(np.float32)
    shown = SpectrumView(max(0, tone_hz - half_width_hz), tone_hz + half_width_hz)
    chart = charts_of(signal, Spectra.of(signal[None], rate_hz), rate_hz, shown)["spectrum"]
    healthy, now = (series.y for series in chart.series)
    top = np.argmax(now)
    assert (chart.x[top], now[top], healthy[top]) == (pytest.approx(tone_hz, abs=0.01), 0.3, 0.3)


def test_an_envelope_line_between_bins_reads_true():
    signal = sine(3000, RATE) * (1 + sine(107.5, RATE, peak=0.4))
    chart = charts_of(signal)["envelope"]
    assert max(zip(chart.series[0].y, chart.x, strict=True)) == pytest.approx((0.4, 107.5), abs=0.01)


def test_a_tone_outside_the_envelope_band_leaves_no_false_line_at_1_hz():
    [heights] = (series.y for series in charts_of(sine(1234.5, RATE) + noise(RATE, 0.002))["envelope"].series)
    assert heights[0] < 5 * np.median(heights)


def test_a_narrow_range_parts_a_sideband_from_its_mesh():
    signal = sine(7000, RATE) + sine(7005, RATE, peak=0.1)
    chart = charts_of(signal, view=SpectrumView(6990, 7010))["spectrum"]
    assert chart.x == pytest.approx(range(6990, 7011), abs=0.5)
    assert chart.series[0].y[10:16] == pytest.approx([1, 0.5, 0, 0, 0.05, 0.1], abs=0.001)


@pytest.mark.parametrize(
    "frequencies",
    [
        SpectrumView(0, 0),
        SpectrumView(500, 100),
        SpectrumView(1e9, np.inf),
        SpectrumView(np.inf, np.inf),
    ],
)
def test_an_empty_range_still_gives_a_line(frequencies):
    assert len(charts_of(noise(RATE), view=frequencies)["spectrum"].x) == 2


def test_more_of_the_healthy_signal_does_not_stand_above_its_baseline():
    healthy, now = charts_of(noise(RATE), Spectra.of(noise((8, RATE), seed=1), RATE))["spectrum"].series
    assert np.mean(now.y) == pytest.approx(np.mean(healthy.y), rel=0.03)


def test_a_baseline_from_a_slower_recorder_lines_up_and_ends_where_it_ends():
    chart = charts_of(sine(1000, RATE), Spectra.of(sine(1000, 8000)[None], 8000))["spectrum"]
    healthy, now = (np.array(series.y, float) for series in chart.series)
    assert np.nanargmax(healthy) == np.argmax(now)
    assert chart.x[np.isnan(healthy).argmax()] == pytest.approx(4000, abs=44)


def test_mesh_marks_follow_the_true_speed_and_sidebands_their_shafts():
    signal = sum(sine(29 * order, RATE) for order in (1, 2, 3, 20, 40)) + noise(RATE, 0.1)
    marks = charts_of(signal, speed_rpm=1800, gears=[(20, 40)])["spectrum"].marks
    assert {mark.label: mark.x for mark in marks}["mesh 1"] == pytest.approx(580, abs=0.5)
    assert {round((mark.x - 580) / 14.5) for mark in marks if not mark.label} == {-4, -2, -1, 1, 2, 4}


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
@pytest.mark.parametrize("rate_hz", [200, RATE])
def test_a_broken_sensor_is_still_drawn(value, rate_hz):
    for chart in charts_of(np.full(rate_hz, value, np.float32), rate_hz=rate_hz, speed_rpm=1800).values():
        assert np.isfinite(chart.series[0].y).all()


def test_a_trend_breaks_where_nobody_watched_and_marks_its_alerts():
    points = [point(0, running_s=3600), point(3600), point(3660), point(9000)]
    alerts = [
        Alert(kind="machine", cause="machine", severity="critical", state="fault", label="wear", raised_at=at)
        for at in (3700, 20_000)
    ]
    charts = trend_charts(points, alerts, until=10_000)

    assert charts["rms"].series[0].y == [1, 1, 1, None, 1, None]
    assert charts["rms"].x[:3] == [1800, 3630, 3690]
    assert charts["rms"].x_range[1] == 10_000
    assert [(mark.x, mark.label, mark.tone) for mark in charts["rms"].marks] == [(3700, "wear", "critical")]
    assert "velocity" not in charts


def test_a_trend_breaks_at_a_short_outage_too_and_marks_an_unfamiliar_speed():
    unfamiliar = Alert(
        kind="monitor", cause="unfamiliar_regime", severity="advisory", state="healthy", raised_at=9
    )
    chart = trend_charts([point(0, running_s=20), point(50)], [unfamiliar], until=110)["rms"]
    assert (chart.x, chart.series[0].y) == ([10, 20, 80], [1, None, 1])
    assert [mark.tone for mark in chart.marks] == ["unfamiliar"]


def test_a_tone_reads_true_in_orders_and_as_velocity():
    signal = sum(sine(29 * order, RATE, peak=0.1 * order) for order in (1, 2, 3)) + noise(RATE, 0.001)
    chart = charts_of(signal, view=SpectrumView(0, 12, "orders", "velocity"), speed_rpm=1800)["spectrum"]
    heights = {round(x, 2): y for x, y in zip(chart.x, chart.series[0].y, strict=True)}
    assert (chart.x_unit, chart.y_unit) == ("orders", "mm/s")
    assert [heights[order] for order in (1, 2, 3)] == pytest.approx([3.806] * 3, rel=0.01)
    assert chart.x_range[1] == pytest.approx(12, abs=0.05)
    assert charts_of(signal, view=SpectrumView(axis="orders"))["spectrum"].x_unit == "Hz"


def test_a_waterfall_in_orders_holds_a_line_still_while_the_speed_changes():
    def reading(hour, shaft_hz):
        packed = pack(corrected_spectrum(sine(7 * shaft_hz, RATE, peak=0.2), RATE))
        return Reading(time=3600 * hour, regime=None, speed_rpm=60 * shaft_hz, lines={}, spectrum=packed)

    readings = [reading(0, 20.3), reading(1, 45.5)]
    for view, expected in ((SpectrumView(0, 12, "orders"), [7, 7]), (SpectrumView(0, 600), [142.1, 318.5])):
        chart = waterfall(readings, Machine(), view)
        shades = np.frombuffer(b64decode(chart.rows.shades), np.uint8).reshape(2, -1)
        assert np.array(chart.x)[shades.argmax(axis=1)] == pytest.approx(expected, rel=0.01)
        assert chart.rows.most == pytest.approx(0.2, rel=0.04)
