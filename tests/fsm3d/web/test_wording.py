from datetime import timedelta
from typing import get_args

from fsm3cal.verdict import State
from fsm3d import clock
from fsm3d.messages import Alert, AlertEvent
from fsm3d.operations.live import AssetStatus
from fsm3d.web import wording
from fsm3d.web.rendering import render_part


def asset(state, *severities):
    alerts = [Alert(kind="level", cause="level", severity=each, state="healthy") for each in severities]
    fields = {"name": state, "source": "daq", "simulated": False, "label": None, "reason": None}
    return AssetStatus.model_construct(state=state, alerts=alerts, **fields)


def event(name, cause, **fields):
    alert = {"kind": cause, "cause": cause, "severity": "warning", "state": "healthy"}
    place = {"seq": 1, "store_id": "a", "node": "box", "asset": "pump"}
    return AlertEvent(event=name, time=clock.now(), clock_synced=True, **alert, **place, **fields)


def test_every_state_has_its_words():
    assert set(get_args(State)) <= set(wording.STATES)


def test_unfamiliar_has_its_own_colour_between_healthy_and_a_warning():
    worst_first = [
        asset("healthy", "critical"),
        asset("fault", "warning"),
        asset("no_data"),
        asset("unfamiliar", "advisory"),
        asset("off", "advisory"),
        asset("untrained"),
        asset("healthy"),
    ]
    assert wording.worst_first(worst_first[::-1]) == worst_first
    summary = render_part("asset_summary", asset("unfamiliar", "advisory"))
    assert 'class="card unfamiliar"' in summary
    assert "Unfamiliar speed or load" in summary
    assert wording.tone(asset("unfamiliar", "warning")) == "warning"


def test_events_say_why_an_alert_cleared_and_for_how_long_it_was_shelved():
    assert wording.event_detail(event("cleared", "sensor")) == "by itself, because good signal came back"
    assert wording.event_detail(event("cleared", "sensor", by="fitter")) == ""
    shelved = event("shelved", "machine", by="fitter", shelved_until=clock.now() + timedelta(days=7))
    assert wording.event_detail(shelved) == "for 7 days"
