"""What a site concludes. The rotor is simulated, so these hold behaviour; accuracy is in test_real_rigs."""

import numpy as np
import pytest

from fsm3cal.diagnosis.conditions import MAX_CONDITIONS, Support
from fsm3cal.diagnosis.memory import Memory
from fsm3cal.diagnosis.site import Passage, Site
from fsm3cal.signal.operating_point import NOT_TOLD
from support.rotor import RATE_HZ, engine, features, judged, rotor, said, site_of, supports

SPEEDS_HZ = (20.0, 25.0, 30.0)
HEALTHY = [("healthy", rotor(shaft_hz=speed, seed=seed)) for seed, speed in enumerate(SPEEDS_HZ)]
FAULTS = [(label, rotor(label, 2, seed=seed)) for seed, label in enumerate(("imbalance", "misalignment"), 5)]


@pytest.fixture(scope="module")
def site():
    return site_of(*HEALTHY, *FAULTS)


@pytest.mark.parametrize("shaft_hz", SPEEDS_HZ)
@pytest.mark.parametrize("label", ["healthy", "imbalance", "misalignment"])
def test_a_fault_is_named_at_every_speed_in_that_speeds_regime(site, label, shaft_hz):
    verdicts = judged(site, rotor(label, shaft_hz=shaft_hz, seed=9))
    regime = f"r{SPEEDS_HZ.index(shaft_hz) + 1}"
    assert {(v.label or v.state, v.regime, v.familiar) for v in verdicts} == {(label, regime, True)}
    assert all((v.distance > 1) == (label != "healthy") and 0.5 < v.confidence <= 1 for v in verdicts)
    assert {frozenset([v.nearest, v.runner_up]) for v in verdicts} == {frozenset(dict(FAULTS))}


def test_a_fault_never_enrolled_is_unknown(site):
    assert said(site, rotor("looseness", seed=9)) == {"unknown"}


@pytest.mark.parametrize("shaft_hz", [10.0, 12.5, 23.0, 27.0, 35.0, 50.0])
def test_with_one_regime_enrolled_another_speed_is_unfamiliar(shaft_hz):
    verdicts = judged(site_of(HEALTHY[1]), rotor(shaft_hz=shaft_hz, seed=9))
    assert {(v.state, v.familiar) for v in verdicts} == {("unfamiliar", False)}


@pytest.mark.parametrize("known", [HEALTHY[1:2], HEALTHY])
def test_a_run_down_is_mostly_unfamiliar(known):
    speeds = np.r_[np.full(2 * RATE_HZ, 25), np.linspace(25, 5, 8 * RATE_HZ)]
    states = [v.state for v in judged(site_of(*known), rotor(seconds=10, shaft_hz=speeds, seed=9))]
    assert states[:2] == ["healthy"] * 2
    assert states[2:].count("unfamiliar") >= 5  # Five abnormal windows would raise an alert.
    assert "healthy" not in states[2:]


def test_impacts_are_abnormal_even_at_a_speed_never_enrolled():
    signal = rotor(shaft_hz=32.0)
    signal[::131] += 1.5
    assert said(site_of(HEALTHY[1]), signal) == {"unknown"}


def test_a_stream_gets_the_same_verdicts_however_it_is_batched(site):
    scenes = ("imbalance", 30), ("healthy", 22), ("looseness", 25), ("healthy", 20)
    mixed = features(np.concatenate([rotor(label, 3, shaft_hz=speed) for label, speed in scenes]))
    memory = Memory()
    singly = [site.judge(Passage.of(window[None], NOT_TOLD), memory)[0] for window in mixed]
    for together, alone in zip(site.judge(Passage.of(mixed, NOT_TOLD), Memory()), singly, strict=True):
        assert (together.state, together.label, together.regime) == (alone.state, alone.label, alone.regime)
        assert (together.distance, together.confidence) == pytest.approx(
            (alone.distance, alone.confidence), abs=1e-2
        )


def test_slight_drift_in_speed_and_gain_is_healthy(site):
    assert said(site, 1.15 * rotor(seconds=20, shaft_hz=25.07, seed=9)) == {"healthy"}


@pytest.mark.parametrize(("rate_hz", "channels"), [(200, 3), (1000, 1), (12_000, 2)])
def test_one_second_is_enough_to_enrol(rate_hz, channels):
    def signal(label, seconds, seed):
        return rotor(label, seconds, seed=seed, rate_hz=rate_hz, channels=channels)

    site = site_of(
        ("healthy", signal("healthy", 1, 0)), ("imbalance", signal("imbalance", 1, 1)), rate_hz=rate_hz
    )
    assert np.mean([v.state == "healthy" for v in judged(site, signal("healthy", 100, 2), rate_hz)]) >= 0.97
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
    site = Site(engine(), supports([*HEALTHY, *FAULTS]) + today, 2, RATE_HZ)
    assert [regime.id for regime in site.regimes] == ["r9"]
    for label in ("healthy", "imbalance", "misalignment"):
        assert said(site, remounted(rotor(label, seed=9))) == {label}


def test_a_thousand_enrolments_leave_a_bounded_site():
    speeds = np.geomspace(10, 50, 100)
    windows = [features(rotor(seconds=1, shaft_hz=speed)) for speed in speeds]
    site = Site(engine(), [Support(n, "healthy", 1, windows[n % 100]) for n in range(1000)], 1, RATE_HZ)
    assert len(site.regimes) <= MAX_CONDITIONS
    assert sum(len(regime.enrolments) for regime in site.regimes) == 1000
    assert said(site, rotor(shaft_hz=speeds[30], seed=9)) == {"healthy"}
