"""The edge node as a SCADA host sees it: through Mosquitto, and decoded by Eclipse Tahu's own code."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from fsm3cal.verdict import State
from fsm3d.messages import Alert
from fsm3d.mqtt.sparkplug.metrics import device_metrics
from fsm3d.operations.live import AssetStatus
from support.broker import wait_for
from support.daemon import script

TAHU = Path(__file__).parents[1] / "support" / "tahu.js"
TAHU_PACKAGE = "sparkplug-payload@1.0.3"


@pytest.fixture(scope="module")
def tahu(pytestconfig):
    if not shutil.which("npm"):
        pytest.skip("Node.js and npm are not installed")
    folder = pytestconfig.cache.mkdir(TAHU_PACKAGE)
    if not (folder / "node_modules").exists():
        subprocess.run(["npm", "install", "--ignore-scripts", "--prefix", folder, TAHU_PACKAGE], check=True)

    def run(*arguments, text=None):
        environment = os.environ | {"NODE_PATH": str(folder / "node_modules")}
        return subprocess.check_output(["node", TAHU, *arguments], input=text, env=environment, text=True)

    return run


def kind(message):
    return message.topic.split("/")[2]


def values(payload):
    return {metric["name"]: metric["value"] for metric in payload["metrics"]}


def follow(messages, payloads):
    """Hold every message to the specification as a host would. Return each session's bdSeq, and all tags."""
    sessions, devices, seen, seq = [], {}, [], None
    for message, payload in zip(messages, payloads, strict=True):
        assert (message.qos, message.retain) == (kind(message) == "NDEATH", False)
        device = message.topic.split("/", 3)[3]
        if kind(message) == "NDEATH":
            assert ("seq" in payload, values(payload)) == (False, {"bdSeq": sessions[-1]})
            assert payload["metrics"][0]["type"] == "Int64"
            seq = None
            continue
        if kind(message) == "NBIRTH":
            assert values(payload)["Node Control/Rebirth"] is False
            sessions.append(values(payload)["bdSeq"])
            devices, seq = {}, -1
        assert payload["seq"] == (seq := (seq + 1) % 256)
        assert all(each["timestamp"] > 1.6e12 for each in [payload, *payload.get("metrics", [])])
        if kind(message).endswith("BIRTH"):
            assert device not in devices
            devices[device] = values(payload)
        elif kind(message) == "DDEATH":
            del devices[device]
        else:
            assert all(devices[device][name] != value for name, value in values(payload).items())
            devices[device] = devices[device] | values(payload)
        seen.append((kind(message), device, devices.get(device)))
    return sessions, seen


def test_a_host_follows_births_data_deaths_and_rebirth(box, broker, tahu):
    host, heard = broker.start().subscribe("spBv1.0/#"), broker.subscribe("fsm3d/#")

    def wait_kind(wanted, count):
        wait_for(lambda: sum(kind(each) == wanted for each in host.messages) >= count, f"{count} {wanted}")

    fifo = box.folder / "fan"
    os.mkfifo(fifo)
    sources = {
        "daq": script(("chipped_tooth", 1), speed=30),
        "pipe": {"kind": "pipe", "path": str(fifo), "format": "float32", "rate_hz": 1000, "unit": "g"},
    }
    assets = {
        "gearbox": {"source": "daq", "tags": {"equipment": 4711}},
        "Lüfter": {"source": "pipe", "no_data_after_s": 2},
    }
    assets |= {f"pump{number}": {"source": "daq"} for number in range(2)}
    box.configure(None, broker=broker, sources=sources, assets=assets, sparkplug={"group": "kiln"})
    box.teach("healthy", "chipped_tooth")
    box.start(patch="from fsm3d.mqtt.sparkplug import edge_node; edge_node.SCAN_S = 0")
    alert = heard.wait_event(event="raised", asset="gearbox")
    wait_kind("DDEATH", 1)
    wait_kind("DDATA", 260)

    rebirth = {
        "timestamp": 1,
        "metrics": [{"name": "Node Control/Rebirth", "type": "Boolean", "value": True}],
    }
    for command in (b"\xff not protobuf", bytes.fromhex(tahu(json.dumps(rebirth)))):
        host.client.publish("spBv1.0/kiln/NCMD/box", command)
    wait_kind("DDEATH", 2)
    with fifo.open("wb") as fan:
        fan.write(np.random.default_rng(0).normal(size=3000).astype("float32").tobytes())
        wait_kind("DBIRTH", 9)
    broker.stop()
    broker.start()
    wait_kind("NBIRTH", 3)
    box.kill()
    box.start()
    wait_kind("NBIRTH", 4)
    box.stop()
    wait_for(lambda: kind(host.messages[-1]) == "NDEATH")

    messages = [each for each in host.messages if kind(each) != "NCMD"]
    payloads = json.loads(tahu(text=json.dumps([each.payload.hex() for each in messages])))
    sessions, seen = follow(messages, payloads)
    # The broker restarts between two attempts to connect, or during one that then uses up a bdSeq.
    assert sessions in ([0, 0, 1, 2], [0, 0, 2, 3])
    gearbox = [tags for _, device, tags in seen if device == "box/gearbox"]
    wanted = {"State": "fault", "Fault": "chipped_tooth", "Problem": True, "Tags/equipment": "4711"}
    wanted |= {"Alert/Id": alert["id"], "Alert/Severity": alert["severity"], "Speed": None}
    assert any(wanted.items() <= tags.items() for tags in gearbox)
    published = {each["levels"]["rms_g"] for each in heard.payloads("/gearbox/metrics")}
    assert len(published & {tags["Levels/RMS"] for tags in gearbox}) > 3
    fan = [(name, tags) for name, device, tags in seen if device == "box/Lüfter"]
    assert [name for name, _ in fan if name != "DDATA"][:5] == ["DBIRTH", "DDEATH"] * 2 + ["DBIRTH"]
    last_words = fan[fan.index(("DDEATH", None)) - 1][1]
    assert (last_words["State"], last_words["Problem"], last_words["Levels/RMS"]) == ("no_data", True, None)
    assert 1 in {tags["Silent Assets"] for _, device, tags in seen if device == "box"}
    velocity = next(each for each in payloads[1]["metrics"] if each["name"] == "Levels/Velocity")
    assert velocity["properties"] == {"engUnit": {"type": "String", "value": "mm/s"}}


@pytest.mark.parametrize("state", get_args(State))
def test_scada_is_told_of_no_problem_only_when_the_monitor_can_see_that(state):
    advisory = Alert(kind="monitor", cause="unfamiliar_regime", severity="advisory", state=state)
    asset = AssetStatus(
        name="pump", source="daq", simulated=False, state=state, label=None, reason=None, alerts=[advisory]
    )
    metrics = device_metrics(asset, {}, None)
    assert metrics["Problem"].value is (False if state in ("healthy", "off") else None)
    assert (metrics["State"].value, metrics["Alert/Level"].value) == (state, 1)


def test_without_protobuf_one_line_names_the_extra(box, broker):
    box.configure(script(("healthy", 1)), broker=broker, sparkplug={})
    with pytest.raises(AssertionError):
        box.start(patch="import sys; sys.modules['google.protobuf'] = None")
    assert box.log == "fsm3d: [sparkplug] needs protobuf: pip install 'fsm3d[sparkplug]'\n"
