import numpy as np
import pytest
import soundfile

from fsm3d.pipeline.tachometer import ShaftAngle

RATE = 12_800
TIME = np.arange(RATE) / RATE


def pulses(turns, per_turn=10, duty=0.5):
    return 5 * (turns * per_turn % 1 < duty).astype(np.float32)


def pulses_per_s(signal, rate_hz=RATE):
    return ShaftAngle.of(signal).pulses_per_sample * rate_hz


@pytest.mark.parametrize(("name", "shaft_hz"), [("healthy_30hz", 29.93), ("chipped_tooth_45hz", 44.93)])
def test_a_real_tachometer_gives_the_shafts_speed(data, name, shaft_hz):
    samples, rate_hz = soundfile.read(data / "phm_tachometer" / f"{name}.flac", dtype="float32")
    for second in samples[: 3 * rate_hz].T.reshape(2, 3, -1).swapaxes(0, 1):
        assert pulses_per_s(second[1], rate_hz) / 10 == pytest.approx(shaft_hz, abs=0.02)
        assert ShaftAngle.of(second[1]).tracked(second[:1]) is None
        assert ShaftAngle.of(second[0]) is None


def test_one_narrow_noisy_pulse_a_turn_is_enough():
    noise = np.random.default_rng(0).normal(0, 0.2, RATE)
    assert pulses_per_s(-pulses(24.7 * TIME, 1, duty=0.01) + noise) == pytest.approx(24.7, rel=1e-3)


def test_a_missing_and_an_extra_pulse_change_nothing():
    signal = pulses(10 * TIME, duty=0.2)
    signal[128 * 30 - 5 : 128 * 30 + 60] = 0
    signal[128 * 60 + 64 : 128 * 60 + 66] = 5
    assert pulses_per_s(signal) == pytest.approx(100, rel=1e-3)


@pytest.mark.parametrize("signal", [0 * TIME, np.nan * TIME, np.random.default_rng(0).normal(size=RATE)])
def test_a_tachometer_that_stands_or_is_unplugged_gives_no_speed(signal):
    assert ShaftAngle.of(signal) is None


@pytest.mark.parametrize("order", [16, 160])
def test_an_order_that_a_run_up_smears_is_one_line_again(order):
    turns = 27 * TIME + 3 * TIME**2
    mesh = np.sin(2 * np.pi * order * turns, dtype=np.float32)[None]
    tracked = ShaftAngle.of(pulses(turns)).tracked(mesh)
    smeared, sharp = (2 * abs(np.fft.rfft(each[0], norm="forward")) for each in (mesh, tracked))
    assert smeared.max() < 0.15
    assert sharp[30 * order] > 0.95
