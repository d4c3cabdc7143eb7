"""What a site concludes. The rotor is simulated, so these hold behaviour; accuracy is in test_real_rigs."""

from dataclasses import replace

import numpy as np
import pytest

from fsm3cal.site import Site, Support
from fsm3cal.site.conditions import MAX_CONDITIONS
from support.rotor import RATE_HZ, features, rotor, said, site_of, supports

SPEEDS_HZ = (20.0, 25.0, 30.0)
HEALTHY = [("healthy", rotor(shaft_hz=speed, seed=seed)) for seed, speed in enumerate(SPEEDS_HZ)]
FAULTS = [(label, rotor(label, 2, seed=seed)) for seed, label in enumerate(("imbalance", "misalignment"), 5)]


@pytest.fixture(scope="module")
def site():
    return site_of(*HEALTHY, *FAULTS)


@pytest.mark.parametrize("shaft_hz", SPEEDS_HZ)
@pytest.mark.parametrize("label", ["healthy", "imbalance", "misalignment"])
def test_a_fault_is_named_at_every_speed_in_that_speeds_regime(site, label, shaft_hz):
    verdicts = site.judge(features(rotor(label, shaft_hz=shaft_hz, seed=9)))
    regime = f"r{SPEEDS_HZ.index(shaft_hz) + 1}"
    assert {(v.label or v.state, v.regime, v.familiar) for v in verdicts} == {(label, regime, True)}
    assert all((v.distance > 1) == (label != "healthy") and 0.5 < v.confidence <= 1 for v in verdicts)
    assert {frozenset([v.nearest, v.runner_up]) for v in verdicts} == {frozenset(dict(FAULTS))}


def test_a_fault_never_enrolled_is_unknown(site):
    assert said(site, rotor("looseness", seed=9)) == {"unknown"}


def test_each_window_stands_alone(site):
    scenes = ("imbalance", 30), ("healthy", 22), ("looseness", 25), ("healthy", 20)
    mixed = features(np.concatenate([rotor(label, 1, shaft_hz=speed) for label, speed in scenes]))
    for together, window in zip(site.judge(mixed), mixed, strict=True):
        [alone] = site.judge(window[None])
        assert replace(together, confidence=alone.confidence, distance=alone.distance) == alone
        assert together.distance == pytest.approx(alone.distance, rel=1e-3)


@pytest.mark.parametrize("shaft_hz", [10.0, 12.5, 23.0, 26.0, 35.0, 50.0])
def test_with_one_regime_enrolled_another_speed_is_healthy_and_not_familiar(shaft_hz):
    verdicts = site_of(HEALTHY[1]).judge(features(rotor(shaft_hz=shaft_hz, seed=9)))
    assert {(v.state, v.familiar) for v in verdicts} == {("healthy", False)}


@pytest.mark.parametrize("known", [HEALTHY[1:2], HEALTHY])
def test_a_run_down_is_healthy_except_as_it_passes_for_an_enrolled_speed(known):
    verdicts = site_of(*known).judge(features(rotor(seconds=8, shaft_hz=np.linspace(29, 5, 8 * RATE_HZ))))
    assert [v.state for v in verdicts if not v.familiar] == ["healthy"] * 7


def test_impacts_are_abnormal_even_at_a_speed_never_enrolled():
    signal = rotor(shaft_hz=32.0)
    signal[::131] += 1.5
    assert said(site_of(HEALTHY[1]), signal) == {"unknown"}


@pytest.mark.parametrize("sample", [0, RATE_HZ // 2, RATE_HZ - 1])
def test_a_knock_is_seen_wherever_it_falls_in_the_window(site, sample):
    signal = rotor(seconds=1, seed=9)
    signal[sample] += 1
    assert said(site, signal) == {"unknown"}


def test_slight_drift_in_speed_and_gain_is_healthy(site):
    assert said(site, 1.15 * rotor(seconds=20, shaft_hz=25.07, seed=9)) == {"healthy"}


@pytest.mark.parametrize(("rate_hz", "channels"), [(200, 3), (1000, 1), (12_000, 2)])
def test_one_second_is_enough_to_enrol(rate_hz, channels):
    def signal(label, seconds, seed):
        return rotor(label, seconds, seed=seed, rate_hz=rate_hz, channels=channels)

    site = site_of(
        ("healthy", signal("healthy", 1, 0)), ("imbalance", signal("imbalance", 1, 1)), rate_hz=rate_hz
    )
    assert said(site, signal("healthy", 60, 2), rate_hz) == {"healthy"}
    assert said(site, signal("imbalance", 10, 3), rate_hz) == {"imbalance"}


def test_a_fault_on_one_channel_of_many_is_not_diluted():
    signal = rotor(seed=9, channels=16)
    signal[:, 11:12] = rotor("misalignment", seed=8)
    assert said(site_of(("healthy", rotor(channels=16))), signal) == {"unknown"}


def test_regimes_are_found_across_and_within_enrolments():
    two_speeds = np.concatenate([rotor(shaft_hz=30.0, seed=3), rotor(shaft_hz=35.0, seed=4)])
    site = site_of(*HEALTHY, ("healthy", rotor(seed=7)), ("healthy", two_speeds))
    assert {regime.id: regime.enrolments for regime in site.regimes} == {
        "r1": [1], "r2": [2, 4], "r3": [3, 5], "r5.2": [5]
    }  # fmt: skip


def test_after_an_overhaul_a_fault_is_measured_from_its_own_baseline():
    def remounted(signal):
        return 3 * (signal + 0.7 * np.roll(signal, 3, axis=0))

    today = supports([("healthy", remounted(rotor(seed=7)))], baseline=2, first=9)
    site = Site(supports([*HEALTHY, *FAULTS]) + today, 2, RATE_HZ)
    assert [regime.id for regime in site.regimes] == ["r9"]
    for label in ("healthy", "imbalance", "misalignment"):
        assert said(site, remounted(rotor(label, seed=9))) == {label}


def test_a_thousand_enrolments_leave_a_bounded_site():
    speeds = np.geomspace(10, 50, 100)
    windows = [features(rotor(seconds=1, shaft_hz=speed)) for speed in speeds]
    site = Site([Support(n, "healthy", 1, windows[n % 100]) for n in range(1000)], 1, RATE_HZ)
    assert len(site.regimes) <= MAX_CONDITIONS
    assert sum(len(regime.enrolments) for regime in site.regimes) == 1000
    assert said(site, rotor(shaft_hz=speeds[30], seed=9)) == {"healthy"}


@pytest.mark.parametrize(
    ("label", "truth", "shaft_hz", "doubt"),
    [
        ("looseness", "healthy", 25.0, "looks healthy"),
        ("looseness", "healthy", 40.0, "enrol healthy at that speed"),
        ("healthy", "imbalance", 25.0, "looks like the enrolled fault imbalance"),
        ("bent_shaft", "imbalance", 25.0, "cannot be told apart from the enrolled fault imbalance"),
        ("imbalance", "imbalance", 30.0, None),
        ("looseness", "looseness", 25.0, None),
        ("healthy", "healthy", 40.0, None),
    ],
)
def test_an_enrolment_is_doubted_only_with_cause(site, label, truth, shaft_hz, doubt):
    doubts = site.review(label, features(rotor(truth, shaft_hz=shaft_hz, seed=9))).doubts
    assert [doubt in each for each in doubts] == [True] * bool(doubt)
