"""The Python interface. The signal is simulated: accuracy is measured elsewhere, on real recordings."""

import numpy as np
import pytest

from fsm3cal.enrolment import checks as enrolment
from fsm3cal.signal.resampling import resample
from fsm3d import Asset, UserError
from fsm3d.sources.simulator import simulate

RATE = 12_800


def signal(condition, seconds=4, seed=0, rate_hz=RATE, channels=1):
    return simulate(condition, seconds, rate_hz, seed, channels)


def states(asset, samples, rate_hz=RATE):
    return {verdict.label or verdict.state for verdict in asset.diagnose(samples, rate_hz)}


@pytest.fixture
def asset(tmp_path):
    asset = Asset(tmp_path)
    asset.enroll("healthy", signal("healthy", 8, seed=1), RATE)
    asset.enroll("chipped_tooth", signal("chipped_tooth", seed=2), RATE)
    return asset


def test_it_tells_healthy_from_a_fault_a_stranger_and_a_stop(asset, tmp_path):
    reopened = Asset(str(tmp_path))
    told = {
        each: states(reopened, signal(each)[:, 0])
        for each in ("healthy", "chipped_tooth", "broken_tooth", "off")
    }
    assert told == {
        "healthy": {"healthy"},
        "chipped_tooth": {"chipped_tooth"},
        "broken_tooth": {"unknown"},
        "off": {"off"},
    }


def test_a_fault_enrolled_first_is_kept_until_healthy_comes(tmp_path):
    asset = Asset(tmp_path)
    assert "until healthy" in asset.enroll("Chipped Tooth", signal("chipped_tooth", seed=2), RATE).standing
    assert states(asset, signal("chipped_tooth")) == {"untrained"}
    asset.enroll("Healthy", signal("healthy", seed=1), RATE)
    assert states(asset, signal("chipped_tooth")) == {"Chipped Tooth"}


@pytest.mark.parametrize(("rate_hz", "channels"), [(200, 3), (199_999, 1)])
def test_one_second_is_enough_at_any_rate(tmp_path, rate_hz, channels):
    asset = Asset(tmp_path)
    asset.enroll("healthy", signal("healthy", 1, 1, rate_hz, channels), rate_hz)
    assert states(asset, signal("healthy", 1, 2, rate_hz, channels), rate_hz) == {"healthy"}


def test_gravity_is_not_vibration(asset):
    assert states(asset, signal("healthy") + 1) == {"healthy"}


def test_another_rate_is_compared_over_the_band_that_both_hold(asset):
    from scipy.signal import resample_poly

    for up, down in [(2, 1), (3, 4)]:
        for condition in ("healthy", "chipped_tooth"):
            assert states(asset, resample_poly(signal(condition), up, down), RATE * up / down) == {condition}


def test_faults_are_still_named_after_a_rebaseline(asset):
    asset.rebaseline("the sensor was remounted")
    assert states(asset, signal("healthy")) == {"untrained"}
    asset.enroll("healthy", 2 * signal("healthy", 8, seed=3), RATE)
    assert states(asset, 2 * signal("healthy")) == {"healthy"}
    assert states(asset, 2 * signal("chipped_tooth")) == {"chipped_tooth"}


@pytest.mark.parametrize(
    ("label", "condition"),
    [
        ("imbalance", "healthy"),
        ("pitting", "chipped_tooth"),
        ("healthy", "off"),
    ],
)
def test_a_doubtful_enrolment_is_stored_with_its_doubts(asset, label, condition):
    summary = asset.enroll(label, signal(condition, seed=7), RATE)
    assert summary.doubts
    assert summary.stored


@pytest.mark.parametrize(("condition", "doubts"), [("chipped_tooth", 1), ("healthy", 0)])
def test_a_failed_repair_is_doubted_as_the_first_healthy_signal_of_a_baseline(asset, condition, doubts):
    asset.rebaseline("overhaul")
    summary = asset.enroll("healthy", signal(condition, seed=7), RATE, confirm=True)
    assert ["enrolled fault chipped_tooth" in each for each in summary.blinding_doubts] == [True] * doubts


def test_a_baseline_may_have_other_channels_than_the_last(asset):
    asset.rebaseline("a triaxial sensor")
    asset.enroll("healthy", signal("healthy", 35, channels=3), RATE)
    assert states(asset, signal("healthy", seed=7, channels=3)) == {"healthy"}


def test_healthy_signal_that_is_partly_a_fault_is_doubted(asset):
    mixed = np.concatenate([signal("healthy", 6, seed=7), signal("chipped_tooth", 2, seed=7)])
    [doubt] = asset.enroll("healthy", mixed, RATE, confirm=True).blinding_doubts
    assert "enrolled fault chipped_tooth" in doubt


def test_healthy_signal_far_from_all_the_rest_is_doubted(asset):
    [doubt] = asset.enroll("healthy", signal("broken_tooth"), RATE).doubts
    assert "far from all the healthy running" in doubt


def test_a_stop_in_the_very_first_signal_is_doubted(tmp_path):
    [doubt] = (
        Asset(tmp_path).enroll("healthy", np.concatenate([signal("healthy"), signal("off")]), RATE).doubts
    )
    assert "looks stopped" in doubt


def test_a_stop_is_off_though_one_axis_is_barely_above_its_noise(tmp_path):
    shaft = np.sin(2 * np.pi * 29.5 * np.arange(12_000) / 200)[:, None] * [0.05, 0.04, 0.01]
    running, stopped = np.random.default_rng(0).normal([0, 0, 1], 0.002, (2, 12_000, 3))
    asset = Asset(tmp_path)
    asset.enroll("healthy", np.concatenate([running + shaft, stopped]), 200)
    assert states(asset, stopped, 200) == {"off"}


@pytest.mark.parametrize("overhauled", [False, True])
def test_a_fault_from_a_slow_recording_is_named_and_hides_no_other(asset, overhauled):
    imbalance = 0.2 * np.sin(2 * np.pi * 29 * np.arange(4 * RATE) / RATE)[:, None]
    asset.enroll("imbalance", resample((signal("healthy", seed=3) + imbalance).T, RATE, 400).T, 400)
    if overhauled:
        asset.rebaseline("overhaul")
        asset.enroll("healthy", signal("healthy", 8, seed=4), RATE)
    for condition in ("healthy", "chipped_tooth"):
        assert states(asset, signal(condition, seed=7)) == {condition}
    assert states(asset, signal("healthy", seed=7) + imbalance) == {"imbalance"}
    assert not states(asset, signal("broken_tooth", seed=7)) & {"healthy", "imbalance"}


def test_healthy_signal_that_would_narrow_the_band_is_doubted(asset):
    doubts = asset.enroll("healthy", resample(signal("healthy").T, RATE, 400).T, 400).doubts
    assert "at this lower rate, no fault above 180 Hz would be seen any more" in doubts


def test_a_stopped_machine_is_no_fault(asset):
    with pytest.raises(UserError, match="looks stopped"):
        asset.enroll("seized", signal("off"), RATE)


def test_a_sound_enrolment_raises_no_doubt(asset):
    assert asset.enroll("broken_tooth", signal("broken_tooth"), RATE).doubts == []


@pytest.mark.parametrize(
    ("samples", "rate_hz", "message"),
    [
        (signal("healthy", 0.5), RATE, "too short"),
        (np.empty(0), RATE, "too short"),
        (signal("healthy", channels=2), RATE, "2 channels and the bank 1"),
        (signal("healthy").T, RATE, r"\(n, channels\)"),
        (signal("healthy").astype(complex), RATE, "must be numbers"),
        (signal("healthy"), 50, "outside 200"),
        (signal("healthy"), float("nan"), "outside 200"),
    ],
)
def test_unusable_input_gets_a_clear_error(asset, samples, rate_hz, message):
    with pytest.raises(UserError, match=message):
        asset.diagnose(samples, rate_hz)
    with pytest.raises(UserError, match=message):
        asset.enroll("healthy", samples, rate_hz)
    assert len(asset.bank.enrolments()) == 2


@pytest.mark.parametrize("spoilt", [np.nan, 0.0])
def test_bad_signal_is_never_enrolled_and_spoils_only_its_own_verdict(asset, spoilt):
    samples = signal("healthy", 3)
    samples[RATE + 100 : RATE + 2000] = spoilt
    assert [verdict.state for verdict in asset.diagnose(samples, RATE)] == [
        "healthy",
        "sensor_fault",
        "healthy",
    ]
    with pytest.raises(UserError, match="cannot be trusted"):
        asset.enroll("healthy", samples, RATE)


def test_a_full_bank_drops_a_near_twin_and_keeps_what_is_rare(asset, monkeypatch):
    monkeypatch.setattr(enrolment, "MAX_HEALTHY_ENROLMENTS", 3)
    [rare] = asset.enroll("healthy", signal("broken_tooth"), RATE).stored
    for seed in range(5):
        summary = asset.enroll("healthy", signal("healthy", seed=10 + seed), RATE)
    assert len(summary.dropped) == 1
    assert len(asset.bank.healthy()) == 3
    assert rare in [each.id for each in asset.bank.healthy()]
    assert [each.id for each in asset.bank.undo_remove()] == summary.dropped


def test_it_sees_what_another_writer_enrols(asset, tmp_path):
    assert states(asset, signal("broken_tooth")) == {"unknown"}
    Asset(tmp_path).enroll("broken_tooth", signal("broken_tooth", seed=5), RATE)
    assert states(asset, signal("broken_tooth")) == {"broken_tooth"}


@pytest.mark.soak
@pytest.mark.timeout(1800)
def test_the_bank_stops_growing_long_before_a_thousand_enrolments(asset, tmp_path):
    sizes = []
    for count in range(1000):
        condition = "chipped_tooth" if count % 5 == 0 else "healthy"
        asset.enroll(condition, signal(condition, 2, seed=100 + count), RATE)
        sizes.append((tmp_path / "bank.sqlite").stat().st_size)
    assert (
        len(asset.bank.enrolments()) == enrolment.MAX_HEALTHY_ENROLMENTS + enrolment.MAX_ENROLMENTS_OF_A_FAULT
    )
    assert sizes[-1] < 1.05 * sizes[200]
    assert states(asset, signal("chipped_tooth")) == {"chipped_tooth"}
