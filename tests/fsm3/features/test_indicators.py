import numpy as np
import pytest
import torch

from fsm3.features import columns
from fsm3.features.indicators import measure
from support.indicators import indicators_of, noise, sine

RATE = 12_000


def test_a_sine_has_its_textbook_levels_whatever_the_offset():
    row = indicators_of(sine(100, RATE, peak=2) + 1, RATE)
    assert row.shape == (columns.COUNT,)
    assert row[[columns.RMS, columns.PEAK, columns.KURTOSIS]] == pytest.approx([2**0.5, 2, 1.5], rel=1e-4)


def test_kurtosis_is_three_for_noise_and_counts_the_rarity_of_impacts():
    impacts = np.zeros(RATE)
    impacts[::200], impacts[100::200] = 1, -1
    assert indicators_of(noise(RATE), RATE)[columns.KURTOSIS] == pytest.approx(3, abs=0.1)
    assert indicators_of(impacts, RATE)[columns.KURTOSIS] == pytest.approx(100)


@pytest.mark.parametrize("rate_hz", [2560, 12_000, 66_670])
@pytest.mark.parametrize("frequency_hz", [10, 24.6, 159.2, 1000])
def test_velocity_is_acceleration_over_angular_frequency(rate_hz, frequency_hz):
    expected = 9806.65 / (2 * np.pi * frequency_hz) / 2**0.5
    row = indicators_of(sine(frequency_hz, rate_hz), rate_hz)
    assert row[columns.VELOCITY] == pytest.approx(expected, rel=0.01)


def test_velocity_leaves_out_what_lies_outside_its_band():
    row = indicators_of(sine(6, RATE) + sine(1200, RATE), RATE)
    assert row[columns.VELOCITY] < 0.01
    assert row[columns.SLOW_VELOCITY] == pytest.approx(9806.65 / (2 * np.pi * 6) / 2**0.5, rel=0.02)


def test_a_faint_tone_keeps_its_band_level_beside_a_loud_one():
    bands = indicators_of(sine(100, RATE, peak=10) + sine(4000, RATE, peak=1e-3), RATE)[columns.BANDS]
    loud, faint = np.searchsorted(columns.BAND_EDGES_HZ, [100, 4000]) - 1
    assert bands[[loud, faint]] == pytest.approx(np.array([10, 1e-3]) / 2**0.5, rel=1e-3)
    assert np.delete(bands, [loud, faint]).max() < 1e-5


@pytest.mark.parametrize(("hz", "slip"), [(50, 0), (49.5, 0.01), (59.7, 0.005), (120.3, -0.0025)])
def test_slip_is_how_far_a_tone_lies_under_mains(hz, slip):
    assert indicators_of(sine(hz, RATE), RATE)[columns.HUM_SLIP] == pytest.approx(slip, abs=5e-4)


@pytest.mark.parametrize("mains_hz", [49.9, 50, 60.1])
def test_swell_and_hum_are_shares_of_the_power(mains_hz):
    hum = sine(mains_hz, RATE) + sine(3 * mains_hz, RATE)
    row = indicators_of(hum + sine(3, RATE) + sine(777, RATE), RATE)
    assert row[[columns.HUM_SHARE, columns.SWELL_SHARE]] == pytest.approx([0.5, 0.25], abs=0.01)


@pytest.mark.parametrize("rate_hz", [200, 200_000])
def test_the_scripted_form_agrees_and_stays_finite_on_any_signal(rate_hz):
    windows = noise((4, rate_hz)) * np.array([[1], [0], [1e15], [np.nan]])
    scripted = indicators_of(windows, rate_hz, torch.jit.script(measure))
    assert np.isfinite(scripted).all()
    np.testing.assert_allclose(scripted, indicators_of(windows, rate_hz), rtol=1e-5)
