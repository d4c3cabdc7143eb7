"""The daemon against a real Mosquitto that goes away, refuses, or wants proof. The signal is simulated."""

import json
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import pytest
import trustme

from fsm3d.commissioning.checks import examine
from fsm3d.node import open_bank
from support.broker import wait_for
from support.daemon import script

COMING_AND_GOING = script(("chipped_tooth", 5), ("healthy", 6), loop=True)
STEADY_FAULT = script(("chipped_tooth", 1))


def outbox(box):
    return box.json("status")["mqtt"]["outbox"]


def assert_whole_and_in_order(events, through):
    firsts = {}
    for event in events:
        assert firsts.setdefault(event["seq"], event) == event, "a repeat differs"
    assert list(firsts)[:through] == list(range(1, through + 1))


@pytest.mark.parametrize(
    "away_s", [0, pytest.param(3600, marks=[pytest.mark.soak, pytest.mark.timeout(4000)])]
)
@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_events_outlast_the_broker_and_the_daemon(box, broker, protocol, away_s):
    heard = broker.start().subscribe("fsm3d/+/+/alert")
    broker.stop()
    box.configure(COMING_AND_GOING, broker=broker, mqtt={"protocol": protocol}).teach("healthy").start()
    wait_for(lambda: outbox(box) >= 2)
    box.kill()
    box.start()
    time.sleep(away_s)
    waiting = outbox(box)
    made = {alert["id"]: alert["raised_at"] for alert in box.json("alerts", "list", "--limit", 100_000)}

    broker.start()
    heard.wait_event(seq=waiting + 1)
    broker.stop()
    broker.start()
    heard.wait_event(seq=waiting + 5)
    assert_whole_and_in_order(heard.events(), waiting + 5)
    assert made.items() <= {event["id"]: event["time"] for event in heard.events(event="raised")}.items()


def test_an_acl_refusal_is_shown_and_loses_nothing(box, broker):
    acl = broker.folder / "acl"
    acl.write_text("topic read #\ntopic write fsm3d/+/status\n")
    heard = broker.start("allow_anonymous true", f"acl_file {acl}").subscribe()
    box.configure(COMING_AND_GOING, broker=broker).teach("healthy").start()
    wait_for(lambda: outbox(box) >= 3)
    assert "ACL" in box.json("status")["mqtt"]["problem"]
    assert heard.events() == []

    acl.write_text("topic readwrite #\n")
    broker.process.send_signal(1)
    heard.wait_event(seq=4)
    assert_whole_and_in_order(heard.events(), 4)


def test_status_tells_a_crash_and_a_shutdown_and_a_late_subscriber_catches_up(box, broker):
    heard = broker.start().subscribe()
    box.configure(STEADY_FAULT, broker=broker, mqtt={"home_assistant": True}).teach("healthy").start()
    raised = heard.wait_event(event="raised")
    heard.wait_state("unknown")
    box.kill()
    wait_for(lambda: heard.texts("/status") == ["online", "offline"])

    late = broker.subscribe()
    assert [alert["id"] for alert in late.wait_state("unknown")["alerts"]] == [raised["id"]]
    assert wait_for(lambda: late.payloads("/recent"))[0]["events"] == [raised]
    assert wait_for(lambda: late.payloads("/config"))[0]["state_topic"] == "fsm3d/box/gearbox/state"
    example = [
        sys.executable,
        "-u",
        Path(__file__).parents[2] / "examples/subscriber.py",
        "127.0.0.1",
        str(broker.port),
    ]
    with subprocess.Popen(example, stdout=subprocess.PIPE, text=True) as subscriber:
        try:
            assert raised["id"] in subscriber.stdout.readline()
        finally:
            subscriber.kill()

    box.start()
    heard.wait_windows(10)
    box.stop()
    wait_for(lambda: heard.texts("/status") == ["online", "offline"] * 2)
    assert {event["id"] for event in heard.events(event="raised")} == {raised["id"]}


def test_tls_checks_the_broker_and_shows_a_certificate_and_a_secret_password(box, broker):
    folder, authority = broker.folder, trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(folder / "broker.pem")
    authority.issue_cert("box").private_key_and_cert_chain_pem.write_to_path(folder / "box.pem")
    (folder / "password").write_text("hunter2\r\n")
    (folder / "wrong").write_text("hunter3")
    subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "users", "box", "hunter2"], check=True)
    pem = {"cafile": "ca.pem", "certfile": "broker.pem", "keyfile": "broker.pem", "password_file": "users"}
    broker.start("require_certificate true", *(f"{key} {folder / name}" for key, name in pem.items()))
    good = {"host": "localhost", "ca_file": "ca.pem", "cert_file": "box.pem"}
    good |= {"username": "box", "password_file": "password"}
    box.configure(STEADY_FAULT, broker=broker, mqtt=good).start()

    for change, problem in [
        ({"ca_file": "other-ca.pem"}, "certificate verify failed"),
        ({"host": "127.0.0.1"}, "mismatch"),
        ({"password_file": "wrong"}, "refused the login"),
    ]:
        box.configure(STEADY_FAULT, broker=broker, mqtt=good | change).process.send_signal(1)
        wait_for(lambda problem=problem: problem in str(box.json("status")["mqtt"]["problem"]), problem)
    box.configure(STEADY_FAULT, broker=broker, mqtt=good).process.send_signal(1)
    wait_for(lambda: box.json("status")["mqtt"]["problem"] is None)
    doctor = subprocess.run(box.command("doctor"), capture_output=True, text=True)
    assert "broker" in doctor.stdout
    assert "hunter" not in box.log + box.run("status", "--json").stdout + doctor.stdout + doctor.stderr


def test_commands_are_obeyed_verb_by_verb_once_each_and_never_when_retained(box, broker):
    heard = broker.start().subscribe()
    topic = "fsm3d/box/gearbox/command/"

    def send(verb, retain=False, **fields):
        heard.client.publish(topic + verb, json.dumps(fields), qos=1, retain=retain).wait_for_publish()

    def reply(command_id, nth=1):
        def replies():
            return [each for each in heard.payloads("/reply") if each["id"] == command_id]

        return wait_for(lambda: replies()[nth - 1 :], f"reply {nth} to {command_id}")[0]

    send("enroll", retain=True, id="stale", label="stale", seconds=2)
    box.configure(STEADY_FAULT, broker=broker, mqtt={"commands": ["enroll", "shelve"]}).teach(
        "healthy"
    ).start()
    alert = heard.wait_event(event="raised")["id"]
    send("ack", id="not-enabled", alert=alert)
    send("shelve", retain=True, id="retained", alert=alert, seconds=60)
    send("shelve", id="for-ever", alert=alert, seconds=1e12)
    send("shelve", id="huge", alert=alert, seconds=60, note="x" * 5000)
    assert "seconds" in reply("for-ever")["message"]
    assert "at most 4096 bytes" in reply(None)["message"]
    send("reboot", id="unheard-of")
    for refused in (reply("not-enabled"), reply("unheard-of")):
        assert (refused["ok"], "obeys only enroll, shelve" in refused["message"]) == (False, True)

    for nth in (1, 2):
        send("shelve", id="s1", alert=alert, seconds=60, by="night shift", note="part on order")
        send("enroll", id="e1", label="chipped_tooth", seconds=2)
        assert (reply("s1", nth)["ok"], reply("e1", nth)["ok"]) == (True, True)
    [shelved] = heard.events(event="shelved")
    assert (shelved["by"], shelved["note"]) == ("night shift over MQTT", "part on order")
    assert heard.events(event="acknowledged") == []
    assert [each["label"] for each in box.json("bank", "list")["enrolments"]] == ["healthy", "chipped_tooth"]


def test_a_work_order_finds_its_asset_and_teaches_the_monitor(box, broker):
    heard, numbers = broker.start().subscribe("plant7/vib/#"), count()

    def command(verb, **fields):
        fields["id"] = name = str(next(numbers))
        heard.client.publish(f"plant7/vib/box/gearbox/command/{verb}", json.dumps(fields), qos=1)
        reply = wait_for(lambda: [each for each in heard.payloads("/reply") if each["id"] == name])[0]
        return reply["ok"], reply["message"]

    def enrolled():
        return [each.label for each in open_bank(box.settings, "gearbox").enrolments()]

    mqtt = {"prefix": "plant7/vib", "commands": ["clear", "false_alarm", "name", "rebaseline"]}
    asset = {"tags": {"equipment": 10004711, "area": "Kiln 2"}}
    box.configure(STEADY_FAULT, broker=broker, mqtt=mqtt, asset=asset, page_url="https://plant.test/box/")
    box.teach("healthy").start()
    raised, state = heard.wait_event(event="raised"), heard.wait_state("unknown")
    alert = raised["id"]
    assert raised["tags"] == state["tags"] == {"equipment": "10004711", "area": "Kiln 2"}
    assert raised["url"] == f"https://plant.test/box/alerts/{alert}"
    assert state["url"] == "https://plant.test/box/assets/gearbox"

    heard.wait_windows(10)
    assert not command("name", alert=alert, label="Healthy")[0]
    assert command("name", alert=alert, label="chipped_tooth")[0]
    heard.wait_state("fault")
    ok, message = command("false_alarm", alert=alert)
    assert (ok, '"confirm": true' in message, enrolled()) == (False, True, ["healthy", "chipped_tooth"])

    assert command("clear", alert=alert, by="CMMS", note="order 88")[0]
    cleared = heard.wait_event(event="cleared")
    assert (cleared["id"], cleared["by"], cleared["note"]) == (alert, "CMMS over MQTT", "order 88")
    again = wait_for(lambda: heard.events(event="raised")[1:])[0]["id"]
    heard.wait_windows(10)
    assert command("false_alarm", alert=again, confirm=True)[0]
    heard.wait_event(event="cleared", id=again)
    assert enrolled() == ["healthy", "chipped_tooth", "healthy"]

    assert not command("rebaseline", reason=" ")[0]
    assert command("rebaseline", reason="new gear")[0]
    heard.wait_state("untrained")


def test_status_and_doctor_show_the_brokers_limits_with_or_without_a_daemon(box, broker):
    def doctor():
        return next(check for check in examine(box.config, None) if check.name == "broker")

    broker.start("allow_anonymous true", "retain_available false", "max_packet_size 2048")
    box.configure(STEADY_FAULT, broker=broker, mqtt={"home_assistant": True})
    alone = doctor()
    assert (alone.result, "retains nothing" in alone.detail) == ("warning", True)
    box.start()
    wait_for(lambda: "limit of 2048 bytes" in box.run("status").stdout)
    assert "retains nothing" in box.run("status").stdout
    beside = doctor()
    assert (beside.result, "homeassistant/device" in beside.detail) == ("failed", True)


def test_a_running_topic_decides_whether_the_machine_is_off(box, broker):
    heard = broker.start().subscribe()
    source = script(("healthy", 1))
    box.configure(source, broker=broker, asset={"running": {"topic": "plc/run"}}).teach("healthy").start()
    heard.wait_state("healthy")
    heard.client.publish("plc/run", "OFF", retain=True)
    heard.wait_state("off")
    heard.client.publish("plc/run", "1480", retain=True)
    heard.wait_state("healthy")

    box.configure(script(("off", 1)), broker=broker, asset={"running": {"topic": "plc/run"}})
    box.process.send_signal(1)
    assert "running but the sensor is quiet" in heard.wait_event(kind="sensor")["reason"]
