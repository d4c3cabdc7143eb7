"""What an engineer does with an alert, through the commands. The signal is simulated."""

import csv
import io
import os
import pty
import subprocess

import pytest
import soundfile

from fsm3d.node import open_bank
from fsm3d.sources.simulator import simulate
from support.broker import wait_for
from support.daemon import script

WELL_THEN_CHIPPED = script(("healthy", 8), ("chipped_tooth", 1))


def test_an_alert_is_acknowledged_shelved_and_named_later_from_its_abnormal_windows(box, broker):
    heard = broker.start().subscribe()
    box.configure(WELL_THEN_CHIPPED, broker=broker).teach("healthy").start()
    raised = heard.wait_event(event="raised", state="unknown")
    evidence = raised["evidence"]
    assert evidence["levels"]["kurtosis"] > evidence["healthy"]["kurtosis"]
    assert raised["simulated"]

    box.run("alerts", "ack", raised["id"], "--reason", "=seen <b>")
    acknowledged = heard.wait_event(event="acknowledged")
    assert (acknowledged["note"], acknowledged["evidence"]) == ("=seen <b>", evidence)
    assert acknowledged["by"]
    assert "limited time" in box.refusal("alerts", "shelve", raised["id"], "--for", "400d")
    box.run("alerts", "shelve", raised["id"], "--for", "1s")
    assert heard.wait_event(event="shelved")["shelved_until"]
    assert heard.wait_event(event="updated", note="the shelf ran out")["shelved_until"] is None
    box.stop()

    box.run("alerts", "clear", raised["id"], "--reason", "inspected")
    summary = box.json("enroll", "--fault", "Chipped Tooth", "--from-alert", raised["id"])
    assert (summary["seconds"], summary["doubts"]) == (3 + 5, [])
    shown = box.run("alerts", "show", raised["id"]).stdout
    assert "inspected" in shown
    assert f"Enrolled as Chipped Tooth from alert {raised['id']}, by " in shown
    trend = list(csv.DictReader(io.StringIO(box.run("trend").stdout)))
    assert float(trend[0]["running_s"]) - float(trend[0]["abnormal_s"]) == 8

    box.start()
    assert heard.wait_event(event="cleared", id=raised["id"])["note"] == "inspected"
    assert heard.wait_event(event="raised", label="Chipped Tooth")["id"] != raised["id"]


def test_an_alert_named_after_an_overhaul_is_measured_from_the_baseline_of_its_time(box, broker):
    heard = broker.start().subscribe()
    box.configure(WELL_THEN_CHIPPED, broker=broker).teach("healthy").start()
    naming = ["enroll", "--fault", "chipped_tooth", "--from-alert", heard.wait_event(event="raised")["id"]]
    box.stop()
    box.run("rebaseline", "--reason", "overhaul")
    box.teach("healthy")
    assert "is on gearbox, not pump" in box.refusal(*naming, "--asset", "pump")
    box.run(*naming)
    enrolled = [(each.label, each.baseline) for each in open_bank(box.settings, "gearbox").enrolments()]
    assert enrolled == [("healthy", 1), ("healthy", 2), ("chipped_tooth", 1)]


def test_a_false_alarm_lists_what_it_would_have_silenced_and_then_stays_quiet(box, broker):
    heard = broker.start().subscribe()
    scenes = [("chipped_tooth", 9), ("healthy", 9), ("broken_tooth", 9), ("healthy", 9), ("chipped_tooth", 1)]
    box.configure(script(*scenes, speed=20), broker=broker).teach("healthy").start()
    wait_for(lambda: len(heard.events(event="raised")) == 3)
    twin, other, latest = (event["id"] for event in heard.events(event="raised"))

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    command = box.command("enroll", "--healthy", "--from-alert", latest)
    declined = subprocess.run(command, stdin=terminal, capture_output=True, text=True)
    assert f"would have silenced alert {twin}" in declined.stderr
    assert other not in declined.stderr
    assert (declined.returncode, len(box.json("bank", "list")["enrolments"])) == (1, 1)

    assert twin in box.run("enroll", "--healthy", "--from-alert", latest).stderr
    assert "false alarm" in heard.wait_event(event="cleared", id=latest)["note"]
    heard.wait_windows(20)
    assert len(heard.events(event="raised")) == 3


def test_an_alert_clears_once_its_signal_is_enrolled_as_healthy_which_needs_yes(box, broker):
    heard = broker.start().subscribe()
    box.configure(script(("broken_tooth", 1)), broker=broker).teach("healthy").start()
    raised = heard.wait_event(event="raised")
    refused = box.run("enroll", "--healthy", "--seconds", 6, ok=False).stderr
    assert f"would silence the open alert {raised['id']}" in refused
    assert (len(box.json("bank", "list")["enrolments"]), heard.events(event="cleared")) == (1, [])
    box.run("enroll", "--healthy", "--seconds", 6, "--yes")
    assert heard.wait_event(event="cleared", id=raised["id"])["by"] is None


def test_files_are_enrolled_and_diagnosed_with_no_daemon_and_a_bank_is_lent(box):
    for seed, condition in enumerate(["healthy", "chipped_tooth"]):
        soundfile.write(box.folder / f"{condition}.flac", simulate(condition, 5, seed=seed) / 4, 12_800)
    soundfile.write(box.folder / "new.wav", simulate("chipped_tooth", 3, seed=9), 12_800, "FLOAT")
    box.configure(script(("healthy", 1)))
    assert "--unit" in box.refusal("enroll", "--healthy", "--from", box.folder / "healthy.flac")

    early = box.run(
        "enroll", "--fault", "chipped_tooth", "--from", box.folder / "chipped_tooth.flac", "--unit", "4g"
    )
    assert "Stored 5.0 s of chipped_tooth" in early.stdout
    assert "until you run `fsm3d enroll --healthy`" in early.stdout
    told = "--speed", 1780, "--load", 0
    box.run("enroll", "--healthy", "--from", box.folder / "healthy.flac", "--unit", "4g", *told)
    assert open_bank(box.settings, "gearbox").healthy()[0].point == (1780, 0)
    box.run("bank", "export", box.folder / "lent.zip")

    box.configure(script(("healthy", 1), seed=5), state_dir="other")
    box.run("enroll", "--healthy", "--seconds", 4)
    box.run("bank", "import", box.folder / "lent.zip")
    box.run("bank", "rename", "chipped tooth", "pitting")
    assert "borrowed from box/gearbox" in box.run("bank", "list").stdout
    report = box.json("diagnose", box.folder / "new.wav", "--unit", "g")
    assert [verdict["label"] for verdict in report["verdicts"]] == ["pitting"] * 3
    assert "rebaseline --undo" in box.run("bank", "import", box.folder / "lent.zip", "--restore").stderr
    assert "folder nowhere does not exist" in box.refusal("bank", "export", "nowhere/bank.zip")


@pytest.mark.parametrize(
    "origin", [["--seconds", 6], ["--unit", "g", "--from", "well.wav"]], ids=["live", "file"]
)
def test_a_changed_unit_gives_no_verdict_until_a_rebaseline(box, broker, origin):
    heard = broker.start().subscribe()
    soundfile.write(box.folder / "well.wav", simulate("healthy", 20), 12_800, "FLOAT")
    source = {"kind": "replay", "path": "well.wav", "loop": True, "speed": 10}
    box.configure(source | {"unit": "g"}, broker=broker).start()
    heard.wait_state("untrained")
    box.run("enroll", "--healthy", *(box.folder / each if each == "well.wav" else each for each in origin))
    heard.wait_state("healthy")
    wait_for(lambda: open_bank(box.settings, "gearbox").healthy()[0].wiring)

    box.configure(source | {"unit": "m/s2"}, broker=broker).process.send_signal(1)
    assert "unit or sensitivity of channel 0 changed" in heard.wait_event(kind="sensor")["reason"]
    assert "rebaseline" in box.run("enroll", "--healthy", "--seconds", 2, ok=False).stderr
    box.run("rebaseline", "--reason", "the unit was wrong")
    box.run("enroll", "--healthy", "--seconds", 6)
    heard.wait_state("healthy")
    assert heard.events(kind="machine") == []
