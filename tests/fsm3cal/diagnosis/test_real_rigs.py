"""A quick form of `make accuracy`. The shipped model was fitted on these rigs, so this claims nothing."""

from dataclasses import replace

import numpy as np
import pytest

from fsm3cal.asset import Asset
from fsm3cal.training.manifest import Entry, read_manifest
from fsm3cal.training.rigs import find_lives, load_rig, on_another_day
from fsm3cal.training.scoring import Scorer

LEAST = {
    "hit_mfs": {"same": 99, "named": 90, "again": 80, "stranger": 90},
    "paderborn": {"same": 95, "guess": 80, "stranger": 75},
    "phm_spur": {"same": 95, "guess": 85},
    "adi_mems": {"same": 90},
    "nxp_fan": {},
}
MOST = {"green": 0, "dead": 0, "refused": 0, "false": 5, "missed": 5, "misnamed": 5, "again_wrong": 10}
SUBSETS = {
    "hit_mfs": lambda entry: "8deg" not in entry.label,
    "paderborn": lambda entry: entry.load == "70",
    "phm_spur": lambda entry: entry.speed_rpm in (2100, 2400) and entry.load == "high",
    "adi_mems": lambda entry: entry.speed_rpm > 2000 and entry.load == "0" and "light" not in entry.label,
}


@pytest.mark.parametrize("name", LEAST)
def test_the_protocol_holds(data, name):
    entries = list(filter(SUBSETS.get(name), read_manifest(data / name)))
    rig = load_rig(entries, lambda entry, _: entry.read())
    scores = Scorer(told=name != "adi_mems").score_rig(rig).percentages()
    # At 200 Hz the clogged fan is missed, and the rubbing one is not.
    most = MOST | ({"missed": 55, "misnamed": 10} if name == "nxp_fan" else {})
    assert {column: scores[column] for column, bound in LEAST[name].items() if scores[column] < bound} == {}
    assert {column: scores[column] for column, bound in most.items() if (scores[column] or 0) > bound} == {}


@pytest.fixture(scope="module")
def lives(data):
    return find_lives(data)


def test_a_bearing_is_quiet_for_days_and_then_abnormal_to_its_end(lives):
    plain, drifted = Scorer(told=False).score_life(lives["ims"])
    assert 530 < plain.alert <= 548
    assert max(plain.early, drifted.early) <= 1
    assert min(plain.late, drifted.late) >= 99


def test_bearings_that_run_in_are_mostly_followed(lives):
    scores = [Scorer().score_life(life)[0] for name, life in lives.items() if name.startswith("femto")]
    assert np.mean([each.early for each in scores if each.early is not None]) <= 15
    assert np.mean([each.late for each in scores]) >= 98


def test_the_name_given_to_the_first_signs_holds_as_they_grow(lives, tmp_path):
    life, asset = lives["ims"], Asset(tmp_path)
    rate_hz = life.recording.rate_hz
    for second in life.enrolled:
        asset.enroll("healthy", life.second(second), rate_hz)
    asset.enroll("outer_race", np.concatenate([life.second(560), life.second(561)]), rate_hz)
    verdicts = asset.diagnose(life.recording.samples[: 700 * int(rate_hz)], rate_hz)
    assert {each.state for each in verdicts[144:520]} == {"healthy"}
    assert np.mean([each.label == "outer_race" for each in verdicts[562:]]) > 0.85


def test_a_chipped_tooth_enrolled_once_is_named_and_nobody_is_told_to_call_it_healthy(data, tmp_path):
    def take(label, number):
        return Entry(data / "phm_spur" / f"{label}_40hz_high_{number}.flac", label, full_scale=500).read()

    asset, rate_hz = Asset(tmp_path), take("healthy", 1).rate_hz
    asset.enroll("healthy", take("healthy", 1).samples, rate_hz)
    doubts = asset.enroll("chipped_tooth", take("spur_2", 1).samples, rate_hz).doubts
    # Its tones move as those of another speed would, so with no speed told that is the one doubt.
    assert len(doubts) == 1
    assert doubts[0].startswith("this ran at a speed or load with no healthy enrolment")
    for label, right in (("spur_2", "chipped_tooth"), ("healthy", "healthy")):
        recording = take(label, 2)
        for each in (recording, replace(recording, samples=on_another_day(recording.samples, label))):
            assert {v.label or v.state for v in asset.diagnose(each.samples, rate_hz)} == {right}
