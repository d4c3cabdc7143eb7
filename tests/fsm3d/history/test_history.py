import time

import pytest

from fsm3.errors import UserError
from fsm3cal.evidence.types import Levels
from fsm3cal.signal.stored import Signal
from fsm3cal.storage.database import StorageError
from fsm3cal.verdict import Verdict
from fsm3d import clock
from fsm3d.history import readings as readings_module
from fsm3d.history import trends as trends_module
from fsm3d.history.alerts import AlertLog
from fsm3d.history.captures import Captures
from fsm3d.history.cases import Case
from fsm3d.history.readings import Reading, Readings
from fsm3d.history.store import Store
from fsm3d.history.trends import Trends
from fsm3d.messages import Alert

WELL = Verdict("healthy", distance=0.5)


def levels(rms_g):
    return Levels(rms_g=rms_g, peak_g=3 * rms_g, crest=3, kurtosis=3)


def new_case():
    return Case(alert=Alert(kind="machine", cause="machine", severity="warning", state="unknown"))


def record(log, case, event, asset="pump"):
    return log.record(asset, case, {"event": event, "time": clock.now(), "clock_synced": True, "node": "box"})


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path, fall_back=True)


def test_seq_rises_by_one_for_each_asset_across_restarts(tmp_path, store):
    log, case = AlertLog(store, queue_events=True), new_case()
    first = record(log, case, "raised")
    assert record(log, new_case(), "raised", asset="fan").seq == 1
    reopened = AlertLog(Store(tmp_path, fall_back=False), queue_events=True)
    assert reopened.open_cases("pump") == [case]
    second = record(reopened, case, "cleared")
    assert (second.seq, second.store_id) == (2, first.store_id)
    assert reopened.open_cases("pump") == []
    assert [each.seq for each in reopened.pending("pump", 10)] == [1, 2]


def test_a_full_outbox_drops_the_oldest_updates_first_and_counts_them(store):
    log, case = AlertLog(store, queue_events=True, outbox_limit=4), new_case()
    for event in ["raised", "updated", "updated", "escalated", "updated", "cleared"]:
        record(log, case, event)
    assert [each.seq for each in log.pending("pump", 10)] == [1, 4, 5, 6]
    assert log.outbox() == (4, 2)


@pytest.mark.soak
def test_the_outbox_holds_100_000_events(store):
    log, case = AlertLog(store, queue_events=True), new_case()
    with store.run(lambda database: database.transaction()):
        for event in ["raised", *["updated"] * 100_009]:
            record(log, case, event)
    assert log.outbox() == (100_000, 10)
    assert [each.seq for each in log.pending("pump", 2)] == [1, 12]


def test_without_a_broker_nothing_waits(store):
    log = AlertLog(store, queue_events=False)
    record(log, new_case(), "raised")
    assert log.outbox() == (0, 0)
    assert len(log.alerts(None, only_open=True, limit=10)) == 1


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda whole: b"x" * 100 + whole[100:], lambda whole: whole[:9000]]
)
def test_a_damaged_history_is_left_alone_while_alerts_go_on_from_memory(tmp_path, store, damage):
    before = record(AlertLog(store, queue_events=True), new_case(), "raised")
    path = tmp_path / "history.sqlite"
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(StorageError, match="damaged"):
        Store(tmp_path, fall_back=False).query("SELECT * FROM alerts")

    fallen = Store(tmp_path, fall_back=True)
    log = AlertLog(fallen, queue_events=True)
    after = record(log, new_case(), "raised")
    fallen.recover()
    assert "damaged" in fallen.trouble
    assert after.store_id != before.store_id
    assert path.read_bytes() == damaged

    path.rename(tmp_path / "aside")
    fallen.recover()
    assert fallen.trouble is None
    assert AlertLog(Store(tmp_path, fall_back=False), queue_events=True).events(after.id) == [after]


def test_the_capture_budget_never_evicts_an_open_alert(store):
    log, captures = AlertLog(store, queue_events=False), Captures(store, budget_bytes=10_000)
    signal = Signal((bytes(4000),), 1000, 1)
    still_open, *cleared = cases = [new_case() for _ in range(4)]
    for case in cases:
        record(log, case, "raised")
        captures.add(case.alert.id, [(True, signal)], baseline=1)
        if case in cleared:
            record(log, case, "cleared")
    assert captures.alert_ids("pump") == [still_open.alert.id, cleared[-1].alert.id]
    with pytest.raises(UserError, match="no signal is kept"):
        captures.signal(cleared[0].alert.id, only_abnormal=True)


def test_trends_thin_with_age_and_keep_their_peaks(store, monkeypatch):
    monkeypatch.setattr(trends_module, "TIERS", ((10, 10), (6, 6), (3, 1)))
    trends = Trends(store)
    for minute in range(400):
        trends.add("pump", WELL, levels(9 if minute == 200 else 1), 60)
    trends.flush()
    points = trends.points("pump", 0, time.time(), most=1000)
    assert [point.running_s / 60 for point in points] == [60] * 3 + [10] * 9 + [1] * 10
    assert [point.rms_max_g for point in points[:3]] == [1, 9, 1]
    assert points[1].rms_g == pytest.approx(68 / 60)


def test_a_step_of_the_clock_prunes_no_trend(store, monkeypatch):
    trends = Trends(store)
    for now in (100.0, 4e9, 1.8e9):
        monkeypatch.setattr(time, "time", lambda now=now: now)
        trends.add("pump", WELL, levels(1), 60)
        trends.flush()
    assert [point.time for point in trends.points("pump", 0, 5e9, most=10)] == [100, 1.8e9, 4e9]


def test_the_length_of_a_stop_is_remembered(store):
    trends = Trends(store)
    for verdict in [Verdict("off"), WELL, Verdict("off"), Verdict("off")]:
        trends.add("pump", verdict, levels(1), 60)
    trends.flush()
    assert Trends(store).off_s("pump") == 120


def watch(trends, monkeypatch, start, seconds, rms_g, step=1):
    for now in range(start, start + seconds, step):
        monkeypatch.setattr(time, "time", lambda now=now: now)
        trends.add("pump", WELL, levels(rms_g), step)


@pytest.mark.parametrize("resumed", [1030, 90_000, 500])
def test_a_level_after_an_outage_is_dated_after_it(store, monkeypatch, resumed):
    trends = Trends(store)
    watch(trends, monkeypatch, 1000, 20, rms_g=1)
    watch(trends, monkeypatch, resumed, 20, rms_g=5)
    assert {point.time: point.rms_g for point in trends.points("pump", 0, 1e6, 10)} == {1000: 1, resumed: 5}


def test_thinning_merges_nothing_across_an_outage(store, monkeypatch):
    monkeypatch.setattr(trends_module, "TIERS", ((10, 10), (6, 6), (100, 1)))
    trends = Trends(store)
    watch(trends, monkeypatch, 0, 180, rms_g=1, step=60)
    watch(trends, monkeypatch, 86_400, 4 * 3600, rms_g=5, step=60)
    trends.flush()
    points = [(each.time, each.running_s, each.rms_g) for each in trends.points("pump", 0, 1e6, 1000)]
    assert points[:3] == [(0, 180, 1), (86_400, 3600, 5), (90_000, 3600, 5)]


def test_a_source_that_keeps_dropping_out_does_not_shorten_the_trend(store, monkeypatch):
    monkeypatch.setattr(trends_module, "TIERS", ((10, 10), (6, 6), (3, 1)))
    trends = Trends(store)
    for start in range(0, 3 * 3600, 20):
        watch(trends, monkeypatch, start, 2, rms_g=1)
        trends.flush_if_due()
    assert trends.points("pump", 0, 1e6, 1000)[0].time == 0


def test_each_channel_has_a_trend_of_its_own(store):
    trends = Trends(store)
    trends.add("pump", WELL, levels(4).model_copy(update={"channels": [levels(1), levels(4)]}), 60)
    trends.add("pump", Verdict("off"), levels(0).model_copy(update={"channels": [levels(0)] * 2}), 60)
    for _unwritten_then_written in range(2):
        assert trends.channels("pump") == 2
        assert [trends.points("pump", 0, 1e10, 10, each)[0].rms_g for each in (None, 0, 1)] == [4, 1, 4]
        trends.flush()
    assert trends.off_s("pump") == 60


def test_a_trend_is_filtered_by_regime_even_after_thinning(store, monkeypatch):
    monkeypatch.setattr(trends_module, "TIERS", ((10, 10), (6, 6), (100, 1)))
    trends = Trends(store)
    for now in range(0, 4 * 3600, 30):
        monkeypatch.setattr(time, "time", lambda now=now: now)
        regime, speed_rpm, rms_g = ("r2", 3000, 3) if now % 60 else ("r1", 1500, 1)
        trends.add(
            "pump", Verdict("healthy", regime=regime, familiar=True, speed_rpm=speed_rpm), levels(rms_g), 30
        )
    for _unwritten_then_written in range(2):
        assert [(each.id, each.speed_rpm) for each in trends.regimes("pump")] == [("r1", 1500), ("r2", 3000)]
        for regime, rms_g, running_s in ((None, 2, 4 * 3600), ("r1", 1, 2 * 3600), ("r2", 3, 2 * 3600)):
            points = trends.points("pump", 0, 1e6, 1000, regime=regime)
            assert ({each.rms_g for each in points}, sum(each.running_s for each in points)) == (
                {rms_g},
                running_s,
            )
        trends.flush()
    assert len(points) < 30


def test_old_readings_are_kept_by_the_hour_and_within_the_budget(store, monkeypatch):
    for name, count in {"KEPT_MINUTES": 2, "KEPT_HOURS": 4, "MOST_SPECTRA": 6}.items():
        monkeypatch.setattr(readings_module, name, count)
    readings = Readings(store)

    def fill(asset):
        for now in range(20):
            spectrum = None if now % 4 else b"spectrum"
            readings.add(
                asset, [Reading(time=now, regime=None, speed_rpm=1, lines={"1×": now}, spectrum=spectrum)]
            )
        readings.flush()

    def times(spectra):
        return [each.lines["1×"] for each in readings.between("pump", 0, 0, 99, 99, None, spectra=spectra)]

    fill("pump")
    assert (times(spectra=False), times(spectra=True)) == ([4, 8, 12, 16, 18, 19], [4, 8, 12, 16])
    fill("fan")
    assert times(spectra=True) == [12, 16]
