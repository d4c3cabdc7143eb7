"""The detector alone, on a simulated rotor."""

import numpy as np
import pytest
from scipy.signal import butter, lfilter, sosfilt

from fsm3.parameters import SCORES
from fsm3cal.diagnosis.spectrum import LogSpectrum
from fsm3cal.signal.operating_point import OperatingPoint
from support.rotor import features, rotor, site_of

RATE_HZ = 12_800
POINT = OperatingPoint(1500, 50)


def machine(seconds=1, seed=9, label="healthy"):
    """A rotor whose noise rings a resonance."""
    signal = rotor(label, seconds, seed=seed, rate_hz=RATE_HZ)
    return signal + lfilter(
        [0.005], [1, 0, 0.9], np.random.default_rng(seed + 1).normal(size=signal.shape), axis=0
    )


def band(low_hz, high_hz, rms, seconds=1):
    noise = np.random.default_rng(seconds).normal(size=seconds * RATE_HZ)
    noise = sosfilt(butter(4, [low_hz, high_hz], "bandpass", fs=RATE_HZ, output="sos"), noise)
    return rms * noise[:, None] / noise.std()


@pytest.fixture(scope="module")
def detect():
    today = site_of(("healthy", machine(8, seed=0), POINT), rate_hz=RATE_HZ).today

    def detect(signal, point=POINT):
        spectrum = LogSpectrum.of(features(signal.astype(np.float32), RATE_HZ))
        return today.detector.detect(spectrum, today.locator.locate(spectrum, [point] * spectrum.windows), {})

    return detect


@pytest.mark.parametrize(
    ("signal", "score"),
    [
        (machine() + 0.8 * np.roll(machine(), 20), "shape"),
        (machine() + band(1000, 2000, 0.015), "rise"),
        (0.4 * machine(), "fall"),
        (machine(label="looseness"), "tone"),
        (machine() + band(4800, 5000, 0.008), "ringing"),
    ],
    ids=SCORES,
)
def test_each_kind_of_change_shows_in_its_score(detect, signal, score):
    assert detect(signal).ratios[0, SCORES.index(score)] > 1


def test_healthy_signal_passes_every_score_a_decibel_up_or_down(detect):
    for gain in (0.89, 1.12):
        assert detect(gain * machine(20)).healthy.all()


def test_a_slow_drift_is_followed_but_the_same_change_at_once_is_not(detect):
    gains = np.geomspace(1, 0.6, 40 * RATE_HZ)[:, None]
    assert detect(gains * machine(40)).healthy.all()
    assert (detect(0.6 * machine(10)).distance > 1).all()


def test_drift_is_followed_only_so_far(detect):
    assert detect(np.geomspace(1, 0.1, 200 * RATE_HZ)[:, None] * machine(200)).distance[-20:].min() > 1


def test_one_band_that_rises_against_the_rest_is_never_followed(detect):
    growing = np.linspace(0, 1, 100 * RATE_HZ)[:, None] * band(4800, 5000, 0.008, 100)
    assert detect(machine(100) + growing).distance[-10:].min() > 1


def test_only_a_told_change_of_load_widens_a_limit_and_it_is_never_healthy(detect):
    changed = 0.55 * machine(3)
    assert (detect(changed).distance > 1).all()
    for signal in (changed, machine(3)):
        elsewhere = detect(signal, OperatingPoint(1500, 10))
        assert (elsewhere.distance < 1).all()
        assert not elsewhere.healthy.any()
