"""The shipped model on real recordings that neither its training nor the enrolment saw."""

import numpy as np
import pytest
import soundfile

from fsm3cal.signal.windows import cut, cut_support
from fsm3cal.site import Site, Support
from fsm3cal.training.manifest import read_manifest
from support.rotor import features

GEARBOX_HZ = 66_670
CAUGHT = 2400, "high"
FAINT = 2400, "low"
FAULTS = ("chipped_tooth", "broken_tooth", "bearings_imbalance")


@pytest.fixture(scope="module")
def gearbox(data):
    """Features by label, condition and take."""
    return {
        (entry.label, entry.condition, entry.take): features(
            entry.read().samples, GEARBOX_HZ, cut_support if entry.take == "1" else cut
        )
        for entry in read_manifest(data / "phm_helical")
        if entry.label == "healthy"
        or (entry.label in FAULTS and (entry.take == "2" or entry.condition == CAUGHT))
    }


def commission(gearbox, wanted):
    known = [
        (label, each) for (label, at, take), each in gearbox.items() if take == "1" and wanted(label, at)
    ]
    return Site(
        [Support(number, label, 1, each) for number, (label, each) in enumerate(known)], 1, GEARBOX_HZ
    )


def verdicts(site, gearbox, label, where=lambda condition: True):
    chosen = [each for (own, at, take), each in gearbox.items() if (own, take) == (label, "2") and where(at)]
    return site.judge(np.concatenate(chosen))


def test_gear_faults_caught_once_are_named_at_all_loads_and_speeds(gearbox):
    site = commission(gearbox, lambda label, at: True)
    assert {(v.state, v.familiar) for v in verdicts(site, gearbox, "healthy")} == {("healthy", True)}
    for fault in FAULTS:
        judged = verdicts(site, gearbox, fault)
        assert all(v.state != "healthy" and v.label in (fault, None) for v in judged)
        assert np.mean([v.label == fault for v in judged]) >= 0.8


def test_a_gear_fault_never_enrolled_is_unknown_everywhere(gearbox):
    site = commission(gearbox, lambda label, at: label != "broken_tooth")
    assert {v.state for v in verdicts(site, gearbox, "broken_tooth")} == {"unknown"}


def test_one_enrolled_regime_takes_the_other_speeds_for_healthy(gearbox):
    site = commission(gearbox, lambda *key: key == ("healthy", CAUGHT))
    judged = verdicts(site, gearbox, "healthy", lambda at: at[0] != CAUGHT[0])
    assert {(v.state, v.familiar) for v in judged} == {("healthy", False)}


def test_a_fault_that_noise_hides_under_the_healthy_limit_is_found_once_it_is_enrolled(data):
    random = np.random.default_rng(0)
    noisy = {}
    for entry in read_manifest(data / "phm_helical"):
        if entry.label in ("healthy", "bearings_imbalance") and entry.condition == FAINT:
            samples = entry.read().samples
            samples = samples + random.normal(0, 0.28, samples.shape).astype(np.float32)
            noisy[entry.label, FAINT, entry.take] = features(samples, GEARBOX_HZ, cut_support)
    blind, told = commission(noisy, lambda label, _: label == "healthy"), commission(noisy, lambda *_: True)
    assert np.mean([v.state == "healthy" for v in verdicts(blind, noisy, "bearings_imbalance")]) > 0.5
    assert {v.label for v in verdicts(told, noisy, "bearings_imbalance")} == {"bearings_imbalance"}
    assert {v.state for v in verdicts(told, noisy, "healthy")} == {"healthy"}


def test_a_bearing_is_quiet_for_days_and_then_abnormal_to_its_end(data):
    samples, rate_hz = soundfile.read(data / "ims" / "bearing_1.flac", dtype="float32", always_2d=True)
    snapshots = features(80 * samples, rate_hz)
    known = [Support(n, "healthy", 1, snapshots[[n]]) for n in range(0, 144, 6)]
    judged = Site([*known, Support(999, "outer_race", 1, snapshots[560:562])], 1, rate_hz).judge(snapshots)
    assert {v.state for v in judged[144:520]} == {"healthy"}
    assert {v.state for v in judged[545:982]} <= {"fault", "unknown"}
    # The name given to the first faint signs holds through a day of growth. Then the spectrum changes.
    assert np.mean([v.label == "outer_race" for v in judged[562:750]]) > 0.95
