"""Discovery, with its templates run on the real payload types as Home Assistant runs them: in Jinja."""

import json
import re
from typing import get_args

import pytest
from jinja2 import StrictUndefined, Template

from fsm3cal.evidence.types import Levels
from fsm3cal.verdict import State, Verdict
from fsm3d.messages import Alert, Counters, MetricsMessage, StateMessage
from fsm3d.mqtt.home_assistant import discovery

[(_, PAYLOAD)] = discovery("plant/vib", "line3", ["gearbox"], valid_for_s=30)
DEVICE = json.loads(PAYLOAD)
STAMP = {"time": 0, "simulated": False}


def shown(entity, message):
    template = Template(DEVICE["components"][entity]["value_template"], undefined=StrictUndefined)
    return template.render(value_json=json.loads(message.model_dump_json()))


def state_message(state, alerts):
    rest = {"clock_synced": True, "valid_for_s": 30, "label": None, "reason": None, "seq": 0, "store_id": ""}
    return StateMessage(state=state, alerts=alerts, **STAMP, **rest)


def alert(kind, severity="warning", label=None):
    return Alert(
        kind=kind, cause="bank" if kind == "monitor" else kind, severity=severity, state="fault", label=label
    )


@pytest.mark.parametrize(
    ("state", "alerts", "problem", "fault"),
    [
        ("healthy", [], "OFF", "no fault"),
        ("healthy", [alert("monitor", "advisory")], "OFF", "no fault"),
        ("healthy", [alert("level")], "ON", "no fault"),
        ("unknown", [alert("machine")], "ON", "unidentified"),
        ("off", [alert("level"), alert("machine", "critical", "{{ 1 }}")], "ON", "{{ 1 }}"),
        ("no_data", [alert("sensor")], "ON", "None"),
        ("no_data", [], "None", "None"),
        ("untrained", [], "None", "None"),
    ],
)
def test_all_is_well_only_when_the_monitor_can_see_that(state, alerts, problem, fault):
    message = state_message(state, alerts)
    assert [shown(entity, message) for entity in ("problem", "fault")] == [problem, fault]
    assert shown("state", message) == ("unknown_fault" if state == "unknown" else state)
    assert shown("state", message) in DEVICE["components"]["state"]["options"]


def test_levels_come_from_metrics_and_are_unknown_without_sound_signal():
    levels = Levels(rms_g=0.1, peak_g=0.4, crest=4, kurtosis=3)
    sound = MetricsMessage(verdict=Verdict("healthy"), levels=levels, counters=Counters(), **STAMP)
    assert DEVICE["components"]["rms_g"]["state_topic"] == "plant/vib/line3/gearbox/metrics"
    assert [shown(entity, sound) for entity in ("rms_g", "velocity_mm_s")] == ["0.1", "None"]
    assert shown("rms_g", sound.model_copy(update={"levels": None})) == "None"


def test_entities_go_unavailable_with_the_daemon_or_with_age():
    assert DEVICE["availability_topic"] == "plant/vib/line3/status"
    assert {entity["expire_after"] for entity in DEVICE["components"].values()} == {30}


def test_any_names_give_legal_and_distinct_topics_and_ids():
    pairs = discovery("fsm3d", "a_b", ["c", "Lüfter", "Löfter"], 30) + discovery("fsm3d", "a", ["b_c"], 30)
    ids = [each["unique_id"] for _, payload in pairs for each in json.loads(payload)["components"].values()]
    assert len(dict(pairs)) == 4
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(r"homeassistant/device/fsm3d/[A-Za-z0-9_-]+/config", topic) for topic, _ in pairs)


@pytest.mark.parametrize("state", sorted(set(get_args(State)) - {"healthy", "off"}))
def test_no_other_state_is_green_and_an_advisory_is_no_problem(state):
    message = state_message(state, [alert("monitor", "advisory")])
    assert [shown(entity, message) for entity in ("problem", "fault")] == ["None", "None"]
    assert shown("state", message) in DEVICE["components"]["state"]["options"]
