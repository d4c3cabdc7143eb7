import pytest

from fsm3.errors import UserError
from fsm3cal.evidence.types import Levels
from fsm3cal.verdict import Verdict
from fsm3d.history.store import Store
from fsm3d.node import NodeState
from fsm3d.operations import Operations
from support.daemon import script


def operations_of(box):
    settings = box.configure(script(("healthy", 1))).settings
    return Operations(NodeState(settings, Store(box.state, fall_back=True)))


def test_an_answer_that_could_not_be_stored_is_never_reported_as_done(box):
    box.state.mkdir()
    (history := box.state / "history.sqlite").write_text("not a database, " * 100)
    operations = operations_of(box)
    manager = operations.node.alert_managers["gearbox"]
    [raised] = manager.apply(lambda lifecycle: lifecycle.observe(Verdict("unknown"), 5))
    alert_id = raised.case.alert.id
    with pytest.raises(UserError, match=r"NOT stored.*damaged"):
        operations.alerts.acknowledge(alert_id, "day shift", "seen")

    history.unlink()
    operations.alerts.acknowledge(alert_id, "night shift", "bearing ordered")
    after_restart = operations_of(box).alerts.detail(alert_id)
    assert [event.note for event in after_restart.events] == [None, "seen", "bearing ordered"]


def test_the_only_channel_has_a_trend_and_another_is_refused(box):
    operations = operations_of(box)
    operations.node.trends.add(
        "gearbox", Verdict("healthy"), Levels(rms_g=2, peak_g=6, crest=3, kurtosis=3), 60
    )
    assert [point.rms_g for point in operations.alerts.trend(None, 0, 1e10, channel=0)] == [2]
    with pytest.raises(UserError, match="no trend of channel 1"):
        operations.alerts.trend(None, 0, 1e10, channel=1)
