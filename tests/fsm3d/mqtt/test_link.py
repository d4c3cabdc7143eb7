"""The link and the outbox against real brokers that throttle, set limits, or speak only MQTT 3.1.1."""

import json
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from fsm3cal.evidence.types import BandChange, Evidence, Levels
from fsm3d import clock
from fsm3d.config.settings import MqttSettings
from fsm3d.demo.broker import start_broker
from fsm3d.history.alerts import AlertLog
from fsm3d.history.cases import Case
from fsm3d.history.store import Store
from fsm3d.messages import Alert, RecentMessage
from fsm3d.mqtt import connection, delivery, link, outbox, subscriptions
from fsm3d.mqtt.packets import Subscription
from support.broker import wait_for
from support.relay import CONNECT, PUBLISH, SUBSCRIBE, Relay

OPEN = "allow_anonymous true"
BAND = BandChange(low_hz=891, high_hz=1122, rms_g=0.2, healthy_g=0.02, change_db=20)


@pytest.fixture
def stack(monkeypatch):
    monkeypatch.setattr(outbox, "RETRY_S", 0.1)
    monkeypatch.setattr(outbox, "DRAIN_S", 0.1)
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def relay(broker, stack):
    def start(answer):
        relay = Relay(broker, answer)
        stack.callback(relay.close)
        return relay

    return start


@pytest.fixture
def sender(tmp_path, stack):
    """Starts a link with an outbox of `events`, the first of them with so many `bands` of evidence."""

    def start(port, *, events=3, bands=0, wanted=(), **settings):
        log = AlertLog(Store(tmp_path, fall_back=False), queue_events=True)
        for number in range(events):
            levels = Levels(rms_g=1, peak_g=4, crest=4, kurtosis=3)
            evidence = Evidence(levels=levels, bands=[] if number else [BAND] * bands)
            alert = Alert(kind="machine", cause="machine", severity="warning", state="unknown")
            fields = {"event": "raised", "time": clock.now(), "clock_synced": True, "node": "box"}
            log.record("pump", Case(alert=alert), fields | {"evidence": evidence})
        line = link.Link(MqttSettings(port=port, **settings), "fsm3d-box")
        line.will = lambda: link.Publication("fsm3d/box/status", b"offline", qos=1, retain=True)
        line.subscriptions += wanted
        publisher = outbox.OutboxPublisher(line, "fsm3d/box", log)
        line.on_connect = publisher.resend
        publisher.retain("fsm3d/box/status", "online")
        for part in (line, publisher):
            part.start()
            stack.callback(part.stop)

        def problem(words):
            return wait_for(lambda: [each for each in line.problems if words in each], words)[0]

        def drained():
            return wait_for(lambda: log.outbox() == (0, 0) and not line.problems, "an empty outbox")

        return SimpleNamespace(link=line, publisher=publisher, log=log, problem=problem, drained=drained)

    return start


def seqs(heard, count=3):
    heard.wait_event(seq=count)
    return list(dict.fromkeys(event["seq"] for event in heard.events()))


@pytest.mark.parametrize("in_flight", [1, 20])
def test_a_message_that_is_never_acknowledged_is_shown_and_sent_again(
    broker, relay, sender, monkeypatch, in_flight
):
    monkeypatch.setattr(delivery, "ACK_DEADLINE_S", 0.3)
    heard = broker.start(OPEN, f"max_inflight_messages {in_flight}").subscribe()
    throttled = [True]
    throttle = relay(lambda kind, body: b"" if throttled and kind == PUBLISH and b'"seq":2' in body else None)
    box = sender(throttle.port)
    box.problem("fsm3d/box/pump/alert got no acknowledgement")
    throttled.clear()
    box.drained()
    assert seqs(heard) == [1, 2, 3]
    assert (throttle.connections > 1) == (in_flight == 1)


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        (["retain_available false"], ["retains nothing"]),
        (["max_qos 0"], ["QoS 1"]),
        (["max_qos 0", "retain_available false"], ["QoS 1", "retains nothing"]),
    ],
)
def test_a_broker_without_retain_or_qos_1_gets_the_alerts_and_is_named(broker, sender, limits, words):
    heard = broker.start(OPEN, *limits).subscribe()
    box = sender(broker.port)
    box.drained()
    assert seqs(heard) == [1, 2, 3]
    assert all(word in warning for word, warning in zip(words, box.link.warnings, strict=True))


@pytest.mark.parametrize(
    ("limit", "protocol"),
    [("max_packet_size", "5"), ("max_packet_size", "3.1.1"), ("message_size_limit", "5")],
)
def test_a_large_message_is_shortened_and_keeps_no_alert_in(broker, sender, limit, protocol):
    heard = broker.start(OPEN, f"{limit} 2048").subscribe()
    box = sender(broker.port, bands=25, protocol=protocol)
    box.drained()
    assert seqs(heard) == [1, 2, 3]
    assert [bool(heard.wait_event(seq=seq)["evidence"]) for seq in (1, 2)] == [False, True]
    assert "larger messages are shortened" in box.link.warnings[0]

    recent = RecentMessage(events=box.log.recent("pump", 3) * 3)
    box.publisher.retain("fsm3d/box/pump/recent", recent.model_dump_json())
    kept = [event["seq"] for event in wait_for(lambda: heard.payloads("/recent"))[0]["events"]]
    assert kept in ([2, 3], [1, 2, 3], [3, 1, 2, 3])


def test_what_cannot_be_shortened_is_named_and_the_rest_goes_on(broker, sender):
    heard = broker.start(OPEN, "max_packet_size 2048").subscribe()
    box = sender(broker.port)
    box.publisher.retain("homeassistant/config", json.dumps({"name": "x" * 3000}))
    box.problem("homeassistant/config is larger than the broker's limit of 2048 bytes")
    assert seqs(heard) == [1, 2, 3]


def test_two_boxes_with_one_name_are_both_told(broker, sender):
    broker.start()
    for box in [sender(broker.port, events=0), sender(broker.port, events=0)]:
        box.problem("give each its own `node`")


@pytest.mark.parametrize(
    ("packet", "answer", "words"),
    [
        (PUBLISH, b"\xe0\x01\x8e", "closed the connection (Session taken over): another box"),
        (PUBLISH, b"\xe0\x01\x96", "(Message rate too high): raise this client's quota"),
        (CONNECT, b"\x20\x03\x00\x89\x00", "refused the connection (Server busy): see the broker's log"),
        (CONNECT, b"\x20\x03\x00\x86\x00", "refused the login (Bad user name or password): check username"),
        (CONNECT, b"HTTP/1.1 400 Bad Request\r\n" * 9, "does not answer as a broker would"),
    ],
)
def test_the_brokers_reason_is_passed_on_with_a_remedy(broker, relay, sender, packet, answer, words):
    broker.start()
    box = sender(relay(lambda kind, _: answer if kind == packet else None).port)
    box.problem(words)
    assert box.log.outbox() == (3, 0)


def test_a_refused_subscription_is_narrowed_shown_and_asked_for_again(broker, relay, sender, monkeypatch):
    monkeypatch.setattr(subscriptions, "ASK_AGAIN_S", 0.5)
    plc, refused, received = broker.start().subscribe(), [b"plc/+", b"plc/run"], []

    def acl(kind, body):
        if kind == SUBSCRIBE and any(topic in body for topic in refused):
            return b"\x90\x04" + body[:2] + b"\x00\x87"
        return None

    plc.client.publish("plc/run", "on", qos=1, retain=True).wait_for_publish()
    box = sender(relay(acl).port, wanted=[Subscription("plc/+", received.append, narrower=("plc/run",))])
    box.problem("refuses a subscription to plc/run (Not authorized): allow it in the broker's ACL")
    refused.pop()
    box.drained()
    assert wait_for(lambda: received)[0].payload == b"on"


def test_a_broker_that_speaks_only_3_1_1_is_used_unless_5_is_demanded(sender, monkeypatch):
    monkeypatch.setattr(connection, "CONNACK_DEADLINE_S", 0.5)
    port = start_broker()
    box = sender(port)
    box.drained()
    assert "speaks only MQTT 3.1.1" in box.link.warnings[0]
    sender(port, protocol="5").problem("remove `protocol`")


def test_a_broker_that_was_only_slow_is_not_taken_for_an_old_one(broker, relay, sender, monkeypatch):
    monkeypatch.setattr(connection, "CONNACK_DEADLINE_S", 0.5)
    broker.start()
    slow = relay(lambda *_: b"" if slow.connections == 1 else None)
    box = sender(slow.port)
    box.drained()
    assert (slow.connections, box.link.warnings) == (3, [])
