"""What the daemon makes of a bearing's whole life, of limits, of a running channel and of another engine."""

import numpy as np
import pytest
import soundfile
import torch

from fsm3d.node import open_asset
from fsm3d.sources.simulator import simulate
from support.broker import wait_for
from support.daemon import script

IMS_RATE_HZ = 20_480
IMS_BEARING = {"elements": 16, "element_diameter": 0.331, "pitch_diameter": 2.815, "contact_angle_deg": 15.17}


def test_a_real_bearing_run_to_failure_gives_one_alert_that_escalates_and_never_flaps(data, box, broker):
    def replay(first, last):
        soundfile.write(box.folder / "life.wav", snapshots[first:last].ravel(), IMS_RATE_HZ, "FLOAT")
        box.start()
        wait_for(lambda: box.json("status")["assets"][0]["counters"]["windows"] == last - first)
        box.stop()
        return [(event["event"], event["severity"]) for event in heard.events()]

    heard = broker.start().subscribe()
    snapshots = soundfile.read(data / "ims/bearing_1.flac", dtype="float32")[0].reshape(-1, IMS_RATE_HZ) * 80
    asset = {"raise_after_s": 5, "clear_after_s": 30, "machine": {"speed_rpm": 2000, "bearing": IMS_BEARING}}
    box.configure(
        {"kind": "replay", "path": "life.wav", "unit": "g", "speed": 1e6}, broker=broker, asset=asset
    )
    taught = open_asset(box.settings, "gearbox")
    for snapshot in snapshots[:144:6]:
        taught.enroll("healthy", snapshot, IMS_RATE_HZ)

    assert replay(144, 520) == []
    assert replay(520, 600)[0] == ("raised", "warning")
    replay(600, 750)
    box.run("alerts", "shelve", alert_id := heard.events()[0]["id"], "--for", "7d")
    before_the_last_ten_hours = replay(750, 922).count(("escalated", "critical"))
    life = replay(922, 984)
    names = [event for event, _ in life]
    assert (names.count("raised"), names.count("cleared")) == (1, 0)
    assert (
        1
        <= before_the_last_ten_hours
        < life.count(("escalated", "critical"))
        <= names.count("escalated")
        <= 8
    )

    alert = box.json("alerts", "show", alert_id)["alert"]
    evidence = alert["evidence"]
    assert alert["shelved_until"] is None
    assert evidence["when_raised"]["rms_g"] < 0.1 < 0.3 < evidence["levels"]["rms_g"]
    assert evidence["hint"]["part"] == "outer race"
    assert evidence["summary"].startswith("Outer race: ")


def test_an_iso_zone_alerts_with_nothing_enrolled_and_casts_doubt_on_healthy(box, broker):
    heard = broker.start().subscribe()
    # 0.09 g at 25 Hz is 4 mm/s RMS: zone C for this class.
    shaking = simulate("healthy", 20)[:, 0] / 4 + 0.09 * np.sin(2 * np.pi * 25 * np.arange(256_000) / 12_800)
    soundfile.write(box.folder / "shaking.wav", shaking, 12_800, "FLOAT")
    source = {"kind": "replay", "path": "shaking.wav", "unit": "g", "loop": True, "speed": 10}
    box.configure(source, broker=broker, asset={"machine": {"iso_class": "group2_rigid"}}).start()
    raised = heard.wait_event(event="raised")
    assert (raised["kind"], raised["state"], raised["evidence"]["levels"]["zone"]) == (
        "level",
        "untrained",
        "C",
    )
    assert "zone C" in box.run("enroll", "--healthy", "--seconds", 3).stderr
    assert "zone C" in box.run("enroll", "--healthy", "--seconds", 35).stdout


def test_a_running_channel_decides_whether_the_machine_is_off(box, broker):
    heard = broker.start().subscribe()
    vibration = np.concatenate([simulate(condition, 10) for condition in ("chipped_tooth", "healthy", "off")])
    running = np.repeat([0, 5, 5], 128_000)
    soundfile.write(box.folder / "both.wav", np.c_[vibration, running], 12_800, "FLOAT")
    source = {"kind": "replay", "path": "both.wav", "unit": "g", "speed": 10}
    box.configure(source, broker=broker, asset={"running": {"channel": 1}}).teach("healthy").start()
    assert "sensor is quiet" in heard.wait_event(event="raised")["reason"]
    states = dict.fromkeys(each["state"] for each in heard.payloads("/state"))
    assert [state for state in states if state in ("off", "healthy", "unknown")] == ["off", "healthy"]


def test_a_new_model_that_is_blind_to_the_fault_says_so_and_clears_no_alert(box, broker):
    heard = broker.start().subscribe()
    box.configure(script(("chipped_tooth", 1)), broker=broker).teach("healthy", "chipped_tooth").start()
    raised = heard.wait_event(event="raised")
    box.stop()
    blind = """
        import numpy as np
        from fsm3.engine import Engine
        from fsm3cal.asset import load_engine
        from fsm3d.sources.simulator import simulate
        engine, noise = load_engine(None, "auto"), np.random.default_rng(0)
        engine.model_id = "blind"
        well = Engine.measure(engine, simulate("healthy", 50).reshape(50, -1), 12_800)
        engine.measure = lambda windows, _: [part[noise.integers(50, size=len(windows))] for part in well]
        """
    box.start(patch=blind)
    assert "with the new model, chipped_tooth looks healthy" in heard.wait_event(cause="bank")["reason"]
    box.stop()
    box.start(patch=blind)
    wait_for(lambda: box.json("status")["assets"][0]["counters"]["windows"] > 20)
    assert heard.payloads("/metrics")[-1]["verdict"]["state"] == "healthy"
    assert heard.events(id=raised["id"]) == [raised]
    assert [event["event"] for event in heard.events(cause="bank")] == ["raised"]


def test_a_fall_back_from_the_gpu_is_an_advisory(box, broker):
    heard = broker.start().subscribe()
    patch = (
        "from fsm3cal.asset import load_engine; load_engine(None, 'auto').fallback_reason = 'out of memory'"
    )
    box.configure(script(("healthy", 1)), broker=broker).start(patch=patch)
    assert "out of memory" in heard.wait_event(cause="engine")["reason"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_cuda_the_daemon_names_a_fault(box, broker):
    heard = broker.start().subscribe()
    box.configure(script(("chipped_tooth", 1)), broker=broker, device="cuda")
    box.teach("healthy", "chipped_tooth").start()
    assert heard.wait_event(event="raised")["label"] == "chipped_tooth"
    assert box.json("status")["engine"]["device"] == "cuda"
