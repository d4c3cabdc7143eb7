import numpy as np
import pytest

from fsm3cal.signal.quality import Screening, screen

RATE_HZ = 12_000


def noise(rate_hz=RATE_HZ, seed=0):
    return np.random.default_rng(seed).normal(size=rate_hz)


def tone(hz, rate_hz=RATE_HZ):
    return np.sin(2 * np.pi * hz * np.arange(rate_hz) / rate_hz)


def screening(*channels):
    return screen(np.array([channels], np.float32), len(channels[0]))[0]


def spoilt(value, start, count=1):
    samples = noise()
    samples[start : start + count] = value
    return samples


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        (spoilt(np.nan, 5), "NaN"),
        (spoilt(-np.inf, 5), "infinite"),
        (spoilt(1e30, 5), "absurdly large"),
        (np.zeros(RATE_HZ), "flat"),
        (np.ones(200), "flat"),
        (spoilt(0.3, 1234, 600), "stuck"),
        (spoilt(0.3, RATE_HZ - 600, 600), "stuck"),
        (noise().clip(-2.3, 2.3), "2% of samples are clipped"),
        ((1 + noise()).clip(None, 2), "clipped"),
        ((tone(29.3) + 0.01 * noise()).clip(-0.9, 0.9), "clipped"),
        ((20 * noise(200)).round().clip(-25, 25), "clipped"),
    ],
)
def test_bad_signal_is_named(samples, words):
    assert words in screening(samples).reason


def test_the_bad_channel_is_named():
    assert screening(noise(), np.zeros(RATE_HZ)).reason.startswith("channel 1: ")


def test_light_clipping_is_flagged_and_still_judged():
    assert screening(noise().clip(-2.8, 2.8)) == Screening(None, clipped=True)


@pytest.mark.parametrize(
    "samples",
    [
        noise() * 5,
        spoilt(0.3, 1234, 599),
        tone(1000),
        (tone(159.2) * 100).round(),
        (noise() * 0.4).round(),
        1 + noise() * 1e-3,
    ],
    ids=["beyond ±1", "short plateau", "pure tone", "coarse tone", "quiet coarse sensor", "gravity"],
)
def test_good_signal_passes(samples):
    assert screening(samples) == Screening()


@pytest.mark.parametrize("steps", [0.7, 2, 5, 20])
def test_a_slow_coarse_sensor_is_not_taken_for_stuck_or_clipped(steps):
    windows = (np.random.default_rng(0).normal(size=(1000, 3, 200)) * steps).round().astype(np.float32)
    assert not any(each.reason for each in screen(windows, 200))
