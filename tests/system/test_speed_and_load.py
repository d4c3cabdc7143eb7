"""A variable-speed gearbox, with its speed and load told by the plant."""

import signal

import numpy as np
import soundfile

from fsm3d.control.client import connect
from fsm3d.node import open_bank
from support.broker import wait_for
from support.daemon import script

RATE_HZ = 66_670
FULL_SCALE_G = 500
PLAYED_S = 18
LOADS = {"low": 40, "high": 80}
CONDITIONS = [(hz, load) for hz in (30, 35, 40, 45, 50) for load in LOADS]


def test_a_gearbox_is_learnt_in_ten_conditions_and_a_chipped_tooth_named_at_another_speed(data, box, broker):
    def play(label, hz, load, take):
        """The plant changes its operating point, and the source goes on with that recording."""
        samples = soundfile.read(data / "phm_helical" / f"{label}_{hz}hz_{load}_{take}.flac")[0]
        path = box.folder / f"{label}_{hz}_{load}_{take}.wav"
        soundfile.write(
            path, np.resize(samples[: 3 * RATE_HZ], PLAYED_S * RATE_HZ) * FULL_SCALE_G, RATE_HZ, "FLOAT"
        )
        heard.client.publish("plc/rpm", 60 * hz, qos=1, retain=True).wait_for_publish()
        heard.client.publish("plc/load", LOADS[load], qos=1, retain=True).wait_for_publish()
        box.configure(
            {"kind": "replay", "path": path.name, "unit": "g", "speed": 10}, broker=broker, asset=told
        )
        before = len(heard.payloads("/metrics"))
        box.process.send_signal(signal.SIGHUP)

        def last():
            ended = (
                each
                for each in heard.payloads("/metrics")[before:]
                if each["counters"]["windows"] == PLAYED_S
            )
            return next(ended, None)

        metrics = wait_for(last, f"the end of {path.name}")
        assert (metrics["speed_rpm"], metrics["load"]) == (60 * hz, LOADS[load])
        path.unlink()
        return metrics["verdict"]

    heard = broker.start().subscribe()
    told = {"speed": {"topic": "plc/rpm"}, "load": {"topic": "plc/load"}}
    box.configure({"kind": "replay", "path": "none.wav"}, broker=broker, asset=told).start()
    with connect(box.settings) as ops:
        ops.enrolment.start_survey(None, (len(CONDITIONS) - 0.3) * PLAYED_S)  # Just before the last ends.
    for hz, load in CONDITIONS:
        play("healthy", hz, load, 1)
    wait_for(lambda: box.json("status")["assets"][0]["survey"]["outcome"], "the end of the learning", 20)
    learnt = {each.point for each in open_bank(box.settings, "gearbox").healthy()}
    assert learnt == {(60 * hz, LOADS[load]) for hz, load in CONDITIONS}
    assert play("healthy", 45, "high", 2)["state"] == "healthy"
    assert [each for each in heard.events() if each["severity"] != "advisory"] == []

    chipped = data / "phm_helical/chipped_tooth_35hz_high_1.flac"
    box.run(
        "enroll",
        "--fault",
        "chipped_tooth",
        "--from",
        chipped,
        "--unit",
        "500g",
        "--speed",
        2100,
        "--load",
        80,
    )
    play("chipped_tooth", 45, "high", 2)
    raised = heard.wait_event(kind="machine", event="raised")
    assert (raised["label"], raised["verdict"]["speed_rpm"]) == ("chipped_tooth", 2700)
    box.stop()


def test_a_tachometer_tells_the_speed_of_verdicts_and_live_enrolments(data, box, broker):
    heard = broker.start().subscribe()
    source = {"kind": "replay", "path": str(data / "phm_tachometer/healthy_30hz.flac"), "loop": True}
    told = {"speed": {"channel": 1, "pulses_per_turn": 10}, "load": {"topic": "plc/amps", "field": "v"}}
    heard.client.publish("plc/amps", '{"v": 55}', retain=True)
    box.configure(
        source | {"unit": "500g", "channels": ["all"], "speed": 3}, broker=broker, asset=told
    ).start()
    assert box.json("enroll", "--healthy", "--seconds", 6)["channels"] == 1
    [enrolment] = open_bank(box.settings, "gearbox").healthy()
    assert (round(enrolment.speed_rpm / 60, 1), enrolment.load) == (29.9, 55)
    heard.wait_state("healthy")
    assert "1,800 rpm, load 55" in box.run("status").stdout
    assert round(heard.payloads("/metrics")[-1]["speed_rpm"] / 60, 1) == 29.9

    heard.client.publish("plc/amps", "offline")
    advisory = heard.wait_event(cause="load", event="raised", severity="advisory", kind="monitor")
    assert "`load` from topic plc/amps" in advisory["reason"]
    assert heard.payloads("/metrics")[-1]["load"] is None
    assert "failed  inputs of gearbox: `load`" in box.run("doctor", ok=False).stdout
    heard.client.publish("plc/amps", '{"v": 55}')
    heard.wait_event(cause="load", event="cleared")
    box.stop()


def test_a_renamed_asset_is_not_left_untrained_in_silence(box, broker):
    heard = broker.start().subscribe()
    source, mqtt = script(("chipped_tooth", 1)), {"home_assistant": True}
    box.configure(source, broker=broker, mqtt=mqtt).teach("healthy").start()
    hidden = heard.wait_event(kind="machine")["id"]
    box.configure(source, broker=broker, mqtt=mqtt, assets={"drive": {"source": "daq"}})
    box.process.send_signal(1)
    reason = heard.wait_event(asset="drive", cause="orphaned_state", severity="advisory")["reason"]
    assert "assets/gearbox" in reason
    assert hidden in reason
    heard.wait_event(asset="drive", cause="untrained", severity="advisory")
    report = box.run("doctor", ok=False).stdout
    assert "failed  state" in report
    assert "failed  bank of drive" in report
    late = broker.subscribe()
    late.wait_windows(2, "drive")
    assert late.texts("/drive/state")
    assert [each.topic for each in late.messages if "gearbox" in each.topic] == []

    box.configure(source, broker=broker, mqtt=mqtt)
    box.process.send_signal(1)
    wait_for(lambda: box.json("status")["orphaned_state"] is None)
    assert box.json("status")["assets"][0]["alerts"][0]["id"] == hidden
    box.stop()


def test_a_named_alert_is_enrolled_with_its_speed_and_load(box, broker):
    heard = broker.start().subscribe()
    for topic, value in (("plc/rpm", 1800), ("plc/load", 55)):
        heard.client.publish(topic, value, qos=1, retain=True).wait_for_publish()
    told = {"speed": {"topic": "plc/rpm"}, "load": {"topic": "plc/load"}}
    source = script(("healthy", 10), ("chipped_tooth", 1))
    box.configure(source, broker=broker, asset=told).teach("healthy").start()
    alert = heard.wait_event(kind="machine")["id"]
    heard.wait_windows(8)
    box.run("enroll", "--fault", "chipped_tooth", "--from-alert", alert)
    assert open_bank(box.settings, "gearbox").enrolments()[-1].point == (1800, 55)
