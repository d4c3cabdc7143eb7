"""Enrolling from an alert that holds two things: a louder healthy bearing, and then a damaged one."""

import time

import numpy as np
import pytest

from fsm3.errors import UserError
from fsm3cal.signal.stored import Signal
from fsm3cal.verdict import Verdict
from fsm3d.history.store import Store
from fsm3d.node import NodeState
from fsm3d.operations import Operations
from support.recordings import recording

RAISED_AT = 1_700_000_000


@pytest.fixture
def takes(data):
    names = {"well": "healthy_0hp", "outer": "outer_007_0hp"}
    found = {key: recording(data, "cwru", name) for key, name in names.items()}
    rate_hz = found["well"][1]
    found = {key: samples[: 2 * rate_hz] for key, (samples, _) in found.items()}
    return found | {"loud": 1.6 * found["well"]}, rate_hz


@pytest.fixture
def ops(box, takes):
    (signals, rate_hz), settings = takes, box.configure({"kind": "simulator"}).settings
    settings.state_dir.mkdir()
    node = NodeState(settings, Store(settings.state_dir, fall_back=False))
    node.asset("gearbox").enroll("healthy", signals["well"], rate_hz)
    return Operations(node)


@pytest.fixture
def alert(ops, takes):
    signals, rate_hz = takes
    [raised] = ops.node.alert_managers["gearbox"].apply(lambda each: each.observe(Verdict("unknown"), 5))
    both = np.concatenate([signals["loud"], signals["outer"]])
    runs = [(False, Signal.of([signals["well"]], rate_hz)), (True, Signal.of([both], rate_hz))]
    ops.node.captures.add(raised.case.alert.id, runs, 1, RAISED_AT)
    return raised.case.alert.id


def said(ops, takes, name):
    signals, rate_hz = takes
    return {each.label or each.state for each in ops.node.asset("gearbox").diagnose(signals[name], rate_hz)}


def test_a_false_alarm_shows_both_with_their_times_and_learns_only_the_milder(ops, alert, takes):
    asked = ops.enrolment.from_alert(alert, "healthy", "me", cautious=True)
    assert not asked.stored
    [doubt] = asked.blinding_doubts
    for part, after_s in ("1 (taken)", 2), ("2", 4):
        assert (
            f"part {part} is 2 s from {time.strftime('%F %T', time.localtime(RAISED_AT + after_s))}" in doubt
        )
    ops.enrolment.from_alert(alert, "healthy", "me")
    assert (said(ops, takes, "loud"), said(ops, takes, "outer")) == ({"healthy"}, {"unknown"})
    assert ops.alerts.detail(alert).alert.cleared_at is None


@pytest.mark.parametrize(("part", "named", "other"), [(None, "outer", "loud"), (1, "loud", "outer")])
def test_a_name_goes_to_the_latest_or_to_the_chosen_part(ops, alert, takes, part, named, other):
    assert ops.enrolment.from_alert(alert, "wear", "me", part=part).seconds == 2
    assert said(ops, takes, named) == {"wear"}
    assert "wear" not in said(ops, takes, other)
    with pytest.raises(UserError, match="its last is 2"):
        ops.enrolment.from_alert(alert, "wear", "me", part=3)


def test_signal_that_would_silence_part_of_an_open_alert_is_held_back(ops, alert, takes):
    signals, rate_hz = takes
    outer, well = ([Signal.of([signals[name]], rate_hz)] for name in ("outer", "well"))
    summary = ops.enrolment.from_signals(None, "healthy", outer, "test", cautious=True)
    assert ("silences_alert" in [each.code for each in summary.coded_doubts], summary.stored) == (True, [])
    assert ops.enrolment.from_signals(None, "healthy", well, "test", cautious=True).stored


def test_a_false_alarm_from_before_a_rebaseline_promises_nothing(ops, alert):
    ops.bank.rebaseline(None, "overhaul")
    with pytest.raises(UserError, match="before a rebaseline"):
        ops.enrolment.from_alert(alert, "healthy", "me")


@pytest.mark.parametrize("cleared", [False, True])
def test_naming_renames_an_alert_whose_machine_has_stopped_or_which_has_cleared(ops, alert, cleared):
    if cleared:
        ops.alerts.clear(alert, "me")
    ops.enrolment.from_alert(alert, "wear", "me")
    assert [(each.state, each.label) for each in ops.alerts.listing()] == [("fault", "wear")]


def test_after_a_rebaseline_the_alert_stays_open_but_the_asset_is_untrained(ops, alert):
    ops.node.alert_managers["gearbox"].apply(lambda each: each.observe(Verdict("untrained"), 5))
    status = ops.live.asset_status(None)
    assert (status.state, [each.id for each in status.alerts]) == ("untrained", [alert])
