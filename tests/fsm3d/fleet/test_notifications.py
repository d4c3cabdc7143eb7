"""`fsm3d fleet` between a real Mosquitto and local web and mail servers."""

import email
import email.policy
import subprocess
from textwrap import dedent
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller

from fsm3d.config.fleet import FleetSettings, RecipientSettings
from fsm3d.config.settings import MqttSettings
from fsm3d.demo.broker import free_port
from fsm3d.fleet.ledger import Ledger
from fsm3d.fleet.subscriber import FleetSubscriber
from fsm3d.mqtt.link import Link
from support.broker import wait_for
from support.daemon import script
from support.fleet import PlayedAsset

QUICK_RETRIES = (
    "from fsm3d.fleet import recipients; recipients.FIRST_RETRY_S = recipients.LONGEST_RETRY_S = 0.1"
)


@pytest.fixture
def mail():
    received = []

    async def take(_, __, envelope):
        received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    server = Controller(SimpleNamespace(handle_DATA=take), hostname="127.0.0.1", port=free_port())
    server.start()
    url = f"mailto://127.0.0.1:{server.port}?from=fleet@plant.test&to=pat@plant.test"
    yield SimpleNamespace(url=url, received=received)
    server.stop()


def test_a_real_boxs_alert_arrives_by_mail_with_its_tags_and_link(box, broker, fleet, mail):
    fleet.configure({"pat": {"url": mail.url}}).start()
    asset = {"tags": {"area": "<b>Kiln</b> Süd"}}
    box.configure(script(("chipped_tooth", 1)), broker=broker, asset=asset, page_url="http://box.test")
    box.teach("healthy", "chipped_tooth").start()
    [message] = wait_for(lambda: mail.received)
    assert message["Subject"].endswith(" on box/gearbox: fault: chipped_tooth")
    text, html = message.get_body(["plain"]).get_content(), message.get_body(["html"])
    assert f"http://box.test/alerts/{box.json('alerts', 'list')[0]['id']}" in text
    assert "area: <b>Kiln</b> Süd" in text
    assert html is None or "<b>" not in html.get_content()
    wait_for(lambda: "http://box.test/assets/gearbox" in fleet.page())


def test_each_recipient_gets_what_their_severity_and_tags_ask_for(fleet, client, webhook):
    recipients = {
        "all": {"severity": "advisory"},
        "phone": {"severity": "critical", "cleared": False},
        "north": {"tags": {"area": "north"}},
    }
    fleet.configure(
        {name: table | {"url": f"{webhook.url}/{name}"} for name, table in recipients.items()}
    ).start()
    pump, fan = PlayedAsset(client, "a", "pump", area="north"), PlayedAsset(client, "b", "fan", area="south")
    pump.raise_alert("wear", "advisory").clear("wear")
    fan.raise_alert("rub").change("rub", "acknowledged", acknowledged=True).announce()
    fan.change("rub", "escalated", severity="critical", acknowledged=False).clear("rub")
    pump.raise_alert("pit").clear("pit").raise_alert("last", "critical")
    for name in recipients:
        webhook.wait("last", f"/{name}")
    last = "Critical on a/pump: fault: last"
    assert webhook.titles("/phone") == ["Critical on b/fan: fault: rub", last]
    assert webhook.titles("/north") == ["Warning on a/pump: fault: pit", "Cleared on a/pump: pit", last]
    assert [title.split()[0] for title in webhook.titles("/all")] == [
        *("Advisory", "Cleared", "Warning", "Critical", "Cleared", "Warning", "Cleared", "Critical")
    ]


def test_nobody_is_told_twice_or_not_at_all_across_restarts_and_outages(fleet, broker, client, webhook):
    pump = PlayedAsset(client, "a", "pump").raise_alert("history").clear("history").raise_alert("open")
    fleet.configure({"hook": {"url": webhook.url}}).start(QUICK_RETRIES)
    wait_for(lambda: "pump" in fleet.page())
    pump.announce()
    webhook.wait("open")

    webhook.refuses = lambda _: True
    pump.clear("open").raise_alert("unsendable").raise_alert("hook down")
    wait_for(lambda: "Notices to hook do not get through" in fleet.page())
    fleet.kill()
    webhook.refuses = lambda notice: "unsendable" in notice["title"]
    pump.clear("hook down").raise_alert("fleet down").clear("fleet down").repeat()
    fleet.start(QUICK_RETRIES)
    webhook.wait("Cleared on a/pump: fleet down")
    fleet.stop()

    # This time the broker forgets the fleet's session, so only `recent` has the events.
    broker.stop()
    (broker.folder / "mosquitto.db").unlink()
    broker.start()
    wait_for(lambda: client.is_connected() and client.publish("ping", qos=0).rc == 0)
    pump.raise_alert("broker down").clear("broker down")
    wait_for(lambda: broker.subscribe("fsm3d/a/pump/state").messages)
    webhook.refuses = lambda _: False
    fleet.start()
    webhook.wait("Cleared on a/pump: broker down")
    pump.raise_alert("last")
    webhook.wait("last")
    for label in ("open", "hook down", "fleet down", "broker down"):
        assert [title.split()[0] for title in webhook.titles() if title.endswith(label)] == [
            "Warning",
            "Cleared",
        ]
    assert sum("unsendable" in title for title in webhook.titles()) == 1


def test_a_silent_box_is_told_once_and_a_lost_broker_blames_no_box(broker, client, tmp_path):
    """The subscriber is given the time, so that the test need not wait for it."""
    wanted = {"north": {"area": "north"}, "south": {"area": "south"}}
    settings = FleetSettings(
        notify={name: RecipientSettings(url_file="", tags=tags) for name, tags in wanted.items()}
    )
    ledger, links = Ledger(tmp_path), []

    def start():
        links.append(Link(MqttSettings(port=broker.port), "fleet"))
        subscriber = FleetSubscriber(settings, links[-1], "fsm3d", ledger)
        links[-1].start()
        wait_for(lambda: links[-1].connected)
        return subscriber

    def told(recipient):
        titles = []
        while unsent := ledger.next_unsent(recipient):
            ledger.record_attempt(unsent[0], sent=True)
            titles.append(unsent[1].title)
        return titles

    def hear(asset, node, now):
        def heard():
            asset.announce()
            subscriber.step(now)
            return subscriber.plant.box(node).heard_at == now

        wait_for(heard)

    pump, fan = PlayedAsset(client, "a", "pump", area="north"), PlayedAsset(client, "b", "fan", area="south")
    subscriber = start()
    hear(fan, "b", 0)
    hear(pump, "a", 0)
    hear(pump, "a", 59)
    assert told("south") == []
    hear(pump, "a", 61)
    assert (told("north"), told("south")) == ([], ["Warning: box b is silent"])

    links[-1].stop()
    subscriber = start()
    hear(pump, "a", 100)
    hear(pump, "a", 150)
    hear(pump, "a", 200)
    assert told("south") == []
    hear(fan, "b", 201)
    assert told("south") == ["Cleared: box b is heard again"]

    broker.stop()
    wait_for(lambda: subscriber.problems)
    for now in (210, 300, 400):
        subscriber.step(now)
    broker.start()
    wait_for(lambda: not subscriber.problems)
    subscriber.step(410)
    links[-1].stop()
    outage = ["Warning: the fleet hears no box", "Cleared: the fleet has its broker again"]
    assert told("north") == told("south") == outage


@pytest.mark.parametrize(
    ("url", "patch", "line"),
    [
        ("hunter2://hunter2", "", "holds no URL that Apprise knows"),
        (
            "mailto://u:hunter2@127.0.0.1?from=f@plant.test&to=a@plant.test,b@plant.test",
            "",
            "several addresses",
        ),
        ("json://127.0.0.1", "sys.modules['apprise'] = None", "needs apprise: pip install 'fsm3d[fleet]'"),
    ],
)
def test_a_recipient_that_cannot_work_is_one_line_with_no_secret(fleet, url, patch, line):
    command = fleet.configure({"pat": {"url": url}}).command(patch=patch)
    [refusal] = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert (line in refusal, "hunter2" in refusal) == (True, False)


def test_the_test_message_says_who_was_not_reached(fleet, webhook):
    webhook.refuses = lambda notice: notice["path"] == "/hunter2"
    fleet.configure({"good": {"url": webhook.url}, "bad": {"url": f"{webhook.url}/hunter2"}})
    result = subprocess.run(fleet.command("--test"), capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "good: sent\nbad: failed\n")
    assert ("503" in result.stderr, "hunter2" in result.stderr) == (True, False)
    assert webhook.titles() == ["A test from fsm3d fleet"]


def test_while_the_ledger_cannot_be_written_the_page_says_so_and_nothing_is_lost(fleet, client, webhook):
    full = fleet.folder / "full"
    fleet.configure({"hook": {"url": webhook.url}}).start(
        dedent(f"""
        import os
        from fsm3d.fleet.subscriber import FleetSubscriber
        step = FleetSubscriber.step
        def on_a_full_disk(self, now):
            self._ledger._database.query(f"PRAGMA query_only = {{os.path.exists({str(full)!r})}}")
            step(self, now)
        FleetSubscriber.step = on_a_full_disk
        """)
    )
    pump = PlayedAsset(client, "a", "pump").raise_alert("before").clear("before")
    webhook.wait("Cleared")
    full.touch()
    wait_for(lambda: "Nobody can be notified" in fleet.page())
    pump.raise_alert("during")
    wait_for(lambda: "during" in fleet.page())
    pump.clear("during")
    wait_for(lambda: "during" not in fleet.page())
    full.unlink()
    wait_for(lambda: pump.announce() and len(webhook.notices) == 4)
    assert webhook.titles()[2:] == ["Warning on a/pump: fault: during", "Cleared on a/pump: during"]
