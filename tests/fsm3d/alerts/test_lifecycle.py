from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fsm3.errors import UserError
from fsm3cal.evidence.types import Evidence, Levels, LikelyCause
from fsm3cal.verdict import Verdict
from fsm3d.alerts.debounce import rank
from fsm3d.alerts.lifecycle import AlertLifecycle
from fsm3d.config.settings import AssetSettings
from fsm3d.history.cases import Case, Observation

SETTINGS = AssetSettings(source="daq", raise_after_s=5, clear_after_s=30, max_off_s=1000)
WELL = Verdict("healthy", regime="slow", familiar=True)
WELL_ELSEWHERE = Verdict("healthy", regime="fast", familiar=True)
WELL_UNFAMILIAR = Verdict("unfamiliar", regime="slow", familiar=False)
CHIPPED = Verdict("fault", "chipped", regime="slow", familiar=True)
CHIPPED_ELSEWHERE = Verdict("fault", "chipped", regime="fast", familiar=True)
UNKNOWN = Verdict("unknown", regime="slow", familiar=True)
OFF = Verdict("off")
UNPLUGGED = Verdict("no_data", reason="unplugged")
FLAT = Verdict("sensor_fault", reason="flat")


@pytest.fixture
def machine():
    return AlertLifecycle(SETTINGS)


def play(machine, *verdicts, times=1, **more):
    changes = [change for verdict in verdicts * times for change in machine.observe(verdict, 1.0, **more)]
    return [change for change in changes if change.event]


def told(changes):
    return [(change.event, change.case.alert.cause) for change in changes]


def silence(machine, seconds):
    return [change for _ in range(seconds) for change in machine.tick(1.0, UNPLUGGED)]


@pytest.fixture
def raised(machine):
    [change] = play(machine, CHIPPED, times=5)
    return change.case.alert


def test_a_fault_raises_once_when_its_time_is_up(machine):
    assert play(machine, CHIPPED, times=4) == []
    assert told(play(machine, CHIPPED)) == [("raised", "machine")]
    assert play(machine, CHIPPED, times=100) == []
    assert (machine.condition.state, machine.condition.label) == ("fault", "chipped")


def test_a_fault_that_comes_and_goes_raises_and_stays(machine):
    assert told(play(machine, CHIPPED, WELL, WELL, times=100)) == [("raised", "machine")]


def test_rare_knocks_raise_nothing(machine):
    assert play(machine, UNKNOWN, UNKNOWN, *[WELL] * 10, times=100) == []


def test_loss_so_heavy_that_no_window_is_whole_is_a_sensor_fault(machine):
    [change] = machine.tick(5, FLAT)
    assert (change.case.alert.state, machine.condition.state) == ("sensor_fault", "sensor_fault")


def test_raised_carries_the_name_that_most_of_the_time_supports(machine):
    [change] = play(machine, UNKNOWN, CHIPPED, CHIPPED, CHIPPED, UNKNOWN)
    assert (change.case.alert.state, change.case.alert.label) == ("fault", "chipped")


def test_a_new_name_keeps_the_id_and_an_even_contest_changes_nothing(machine, raised):
    assert play(machine, CHIPPED, UNKNOWN, times=50) == []
    [change] = play(machine, UNKNOWN, times=30)
    assert (change.event, change.case.alert.id, change.case.alert.state) == ("updated", raised.id, "unknown")


def test_healthy_running_where_the_fault_showed_clears_it(machine, raised):
    assert play(machine, WELL, times=29) == []
    [change] = play(machine, WELL)
    assert (change.event, change.case.alert.id, change.case.alert.state) == ("cleared", raised.id, "healthy")


@pytest.mark.parametrize("verdict", [OFF, FLAT, WELL_ELSEWHERE, WELL_UNFAMILIAR, Verdict("untrained")])
def test_nothing_else_clears_it(machine, raised, verdict):
    changes = play(machine, verdict, times=500) + silence(machine, 500)
    assert "machine" not in {cause for _, cause in told(changes)}
    assert machine.cases["machine"].alert == raised


def test_a_passing_window_in_another_regime_does_not_let_that_regime_clear_it(machine, raised):
    assert play(machine, CHIPPED_ELSEWHERE, *[WELL_ELSEWHERE] * 100) == []
    play(machine, CHIPPED_ELSEWHERE, times=5)
    assert told(play(machine, WELL_ELSEWHERE, times=30)) == [("cleared", "machine")]


def test_a_restart_neither_raises_again_nor_forgets_where_the_fault_showed(machine, raised):
    stored = [Case.model_validate_json(case.model_dump_json()) for case in machine.cases.values()]
    restarted = AlertLifecycle(SETTINGS, stored)
    assert play(restarted, *[CHIPPED] * 10, *[WELL_ELSEWHERE] * 100) == []
    assert told(play(restarted, WELL, times=30)) == [("cleared", "machine")]


def test_getting_worse_cancels_an_acknowledgement_and_a_shelf_and_a_dip_changes_nothing(machine, raised):
    machine.acknowledge(raised.id, "operator", "")
    machine.shelve(raised.id, 3600, "operator", "")
    [change] = play(machine, CHIPPED, times=5, severity="critical")
    alert = change.case.alert
    assert (change.event, alert.id, alert.severity) == ("escalated", raised.id, "critical")
    assert (alert.acknowledged, alert.shelved_until) == (False, None)
    assert play(machine, CHIPPED, times=100) == []


def test_a_second_acknowledgement_keeps_its_name_and_note(machine, raised):
    machine.acknowledge(raised.id, "day shift", "seen")
    [change] = machine.acknowledge(raised.id, "night shift", "bearing ordered")
    assert (change.event, change.by, change.note) == ("acknowledged", "night shift", "bearing ordered")


def test_a_shelf_runs_out_by_ticks(machine, raised):
    machine.shelve(raised.id, 3, "operator", "")
    assert silence(machine, 2) == []
    [change] = silence(machine, 1)
    assert (change.event, change.case.alert.shelved_until) == ("updated", None)


def test_a_fault_that_an_operator_clears_comes_back_as_a_new_alert(machine, raised):
    [change] = machine.clear(raised.id, "operator", "repaired")
    assert (change.event, change.by, change.note) == ("cleared", "operator", "repaired")
    with pytest.raises(UserError, match="not open"):
        machine.acknowledge(raised.id, "operator", "")
    [again] = play(machine, CHIPPED, times=5)
    assert again.case.alert.id != raised.id


def test_silence_is_never_healthy(machine):
    play(machine, WELL)
    [change] = silence(machine, 10)
    assert (change.case.alert.kind, change.case.alert.reason) == ("sensor", "unplugged")
    assert machine.condition.state == "no_data"
    assert told(play(machine, WELL, times=30)) == [("cleared", "sensor")]


def test_a_late_tick_is_not_silence_while_windows_come(machine):
    play(machine, WELL)
    assert machine.tick(60, UNPLUGGED) == []


def test_bad_signal_raises_only_a_sensor_alert(machine):
    assert told(play(machine, FLAT, times=100)) == [("raised", "sensor")]
    assert (machine.condition.state, machine.condition.reason) == ("sensor_fault", "flat")


def test_a_level_alert_needs_no_enrolment_and_outlasts_a_stop(machine):
    untrained = Verdict("untrained")
    assert told(play(machine, untrained, times=9, level_alarm=("warning", "zone C"))) == [("raised", "level")]
    assert play(machine, OFF, times=100) == []
    assert told(play(machine, untrained, times=30)) == [("cleared", "level")]


def test_an_unfamiliar_regime_is_an_advisory_until_it_is_enrolled(machine):
    [change] = play(machine, WELL_UNFAMILIAR, times=100)
    assert (change.case.alert.kind, change.case.alert.severity) == ("monitor", "advisory")
    assert "enroll --healthy" in change.case.alert.reason
    assert change.case.alert.state == machine.condition.state == "unfamiliar"
    assert told(machine.regime_enrolled()) == [("cleared", "unfamiliar_regime")]


def test_a_long_stop_is_an_advisory_and_counts_from_before_a_restart():
    machine = AlertLifecycle(SETTINGS, off_s=900)
    assert play(machine, *[OFF] * 50, UNKNOWN, *[OFF] * 50) == []
    assert told(play(machine, OFF, times=5)) == [("raised", "long_stop")]
    assert told(play(machine, WELL, times=10)) == [("cleared", "long_stop")]


VERDICTS = [WELL, WELL_ELSEWHERE, WELL_UNFAMILIAR, CHIPPED, CHIPPED_ELSEWHERE, UNKNOWN, OFF, FLAT]
STEPS = st.tuples(
    st.sampled_from([*VERDICTS, "silence", "restart", "acknowledge", "shelve", "clear"]),
    st.integers(1, 40),
    st.sampled_from(["warning", "critical"]),
)


def take(machine, what, count, severity):
    if isinstance(what, Verdict):
        return play(machine, what, times=count, severity=severity)
    if what == "silence":
        return silence(machine, count)
    ids = [case.alert.id for case in machine.cases.values()][:1]
    extra = [count] if what == "shelve" else []
    return [change for each in ids for change in getattr(machine, what)(each, *extra, "operator", "")]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(STEPS, max_size=30))
def test_every_alert_has_an_orderly_life(steps):
    machine, lives = AlertLifecycle(SETTINGS), {}
    for what, count, severity in steps:
        if what == "restart":
            machine = AlertLifecycle(SETTINGS, machine.cases.values())
            continue
        for change in take(machine, what, count, severity):
            lives.setdefault(change.case.alert.id, []).append(change)
            if told([change]) == [("cleared", "machine")]:
                assert what in (WELL, WELL_ELSEWHERE, "clear")
            if told([change]) == [("raised", "machine")]:
                assert what.state in ("fault", "unknown")
        still_open = [life[-1].case.alert for life in lives.values() if life[-1].event != "cleared"]
        assert Counter(alert.cause for alert in still_open) == Counter(machine.cases.keys())
    for life in lives.values():
        events = [change.event for change in life]
        assert events[0] == "raised"
        assert "raised" not in events[1:]
        assert "cleared" not in events[:-1]
        for before, after in pairwise(life):
            rise = rank(after.case.alert.severity) - rank(before.case.alert.severity)
            assert (rise > 0 or after.note) if after.event == "escalated" else rise == 0


def test_the_reason_follows_the_sensor_fault_but_not_its_figures(machine):
    play(
        machine,
        *(
            Verdict("sensor_fault", reason=f"{share}% clipped: less gain", cause="clipped")
            for share in (30, 31)
        ),
    )
    assert machine.condition.reason == "30% clipped: less gain"
    play(machine, FLAT)
    assert machine.condition.reason == "flat"


def test_each_growth_by_half_escalates_once_and_ends_a_shelf_even_across_a_restart(machine):
    [change] = play(machine, CHIPPED, times=5, excesses={"machine": 2})
    machine.shelve(change.case.alert.id, 3600, "operator", "")
    machine = AlertLifecycle(SETTINGS, [Case.model_validate_json(machine.cases["machine"].model_dump_json())])
    events = {
        step: change.case.alert
        for step, excess in enumerate([2.9, 1, 3.1, 2, 3.2, 1.5, 4.6, 4.7])
        for change in play(machine, CHIPPED, excesses={"machine": excess})
        if change.event == "escalated"
    }
    assert list(events) == [2, 7]
    assert (events[2].shelved_until, events[2].severity) == (None, "warning")


@pytest.mark.parametrize("other", [UNKNOWN, replace(CHIPPED, label="outer race")])
def test_a_different_fault_ends_a_shelf_but_only_the_first_time(machine, raised, other):
    machine.shelve(raised.id, 3600, "operator", "")
    [change] = play(machine, other, times=30)
    assert (change.event, change.case.alert.shelved_until) == ("escalated", None)
    machine.shelve(raised.id, 3600, "operator", "")
    changes = play(machine, *[CHIPPED] * 30, *[other] * 30)
    assert [(each.event, bool(each.case.alert.shelved_until)) for each in changes] == [("updated", True)] * 2


def test_naming_a_shelved_alert_leaves_it_shelved(machine):
    [raised] = play(machine, UNKNOWN, times=5)
    machine.shelve(raised.case.alert.id, 3600, "operator", "")
    machine.relocate(raised.case.places)
    [change] = play(machine, CHIPPED, times=30)
    assert (change.event, bool(change.case.alert.shelved_until)) == ("updated", True)


def test_a_first_likely_cause_is_an_update_and_another_ends_a_shelf(machine, raised):
    machine.shelve(raised.id, 3600, "operator", "")
    [change] = machine.diagnosed("imbalance")
    assert change.event == "updated"
    levels = Levels(rms_g=1, peak_g=3, crest=3, kurtosis=3)
    cause = LikelyCause(name="imbalance", component=None, channel=0, finding="", next_step="")
    machine.remember(change, Observation(CHIPPED, Evidence(levels=levels, cause=cause), levels))
    assert machine.diagnosed("imbalance") == []
    assert told(machine.diagnosed("outer race")) == [("escalated", "machine")]


@pytest.mark.parametrize(
    ("faulty_rpm", "well_rpm", "clears"), [(2400, 3000, 0), (None, None, 0), (2400, 2420, 1)]
)
def test_a_fault_at_an_unenrolled_speed_clears_only_at_that_speed(machine, faulty_rpm, well_rpm, clears):
    play(machine, replace(UNKNOWN, familiar=False, speed_rpm=faulty_rpm), times=5, severity="critical")
    changes = play(machine, replace(WELL_UNFAMILIAR, speed_rpm=well_rpm), times=50)
    assert told(changes).count(("cleared", "machine")) == clears
