"""Learning leaves out damage and nothing else, on real recordings."""

import csv

import numpy as np
import pytest

from fsm3cal.enrolment.damage import screen_for_damage
from fsm3cal.signal.stored import Signal
from fsm3d import Asset
from support.recordings import IMS_RATE_HZ, first_alert_s, ims, recording


@pytest.fixture(scope="module")
def clean_alert_s(data, tmp_path_factory):
    asset = Asset(tmp_path_factory.mktemp("clean"))
    assert asset.enroll("healthy", ims(data, 0, 500), IMS_RATE_HZ).doubts == []
    return first_alert_s(asset, data)


@pytest.mark.parametrize(("fault_from_s", "is_plain"), [(560, False), (650, True), (710, True), (850, True)])
def test_a_fault_at_the_end_of_a_long_recording_is_left_out(
    data, tmp_path, clean_alert_s, fault_from_s, is_plain
):
    asset = Asset(tmp_path)
    samples = np.concatenate([ims(data, 0, 500), ims(data, fault_from_s, fault_from_s + 32)])
    summary = asset.enroll("healthy", samples, IMS_RATE_HZ)
    assert first_alert_s(asset, data) <= clean_alert_s + (1 if is_plain else 6)
    assert "showed damage" in " ".join(summary.doubts) or not is_plain


@pytest.mark.parametrize("rig", ["cwru", "paderborn", "uestc"])
def test_other_speeds_and_loads_are_no_damage_even_untold(data, tmp_path, rig):
    rows = csv.DictReader((data / rig / "manifest.csv").read_text().splitlines())
    takes = [recording(data, rig, row["path"][:-5]) for row in rows if row["label"] == "healthy"]
    regimes = [[Signal.of([samples[: 4 * rate_hz]], rate_hz)] for samples, rate_hz in takes]
    screened = screen_for_damage(Asset(tmp_path).profile(takes[0][1]), regimes)
    assert (screened.sound, screened.damaged) == (regimes, [])
