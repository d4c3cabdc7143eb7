"""The demo's steps, through the commands and topics that a user would use."""

import json
import os
import queue
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from fsm3.errors import UserError
from fsm3d.config.settings import MqttSettings
from fsm3d.demo.broker import free_port, start_broker
from fsm3d.mqtt.link import make_client

TIMEOUT_S = 120
ALERTS = "fsm3d/demo/gearbox/alert"
METRICS = "fsm3d/demo/gearbox/metrics"


def run_demo(*, stay: bool) -> None:
    _say("Starting a broker and the daemon. The gearbox is simulated, and plays at twice real time.")
    with tempfile.TemporaryDirectory(prefix="fsm3d-demo-") as folder:
        broker_port, page_port = start_broker(), free_port()
        config = Path(folder, "fsm3d.toml")
        template = Template(files("fsm3d.demo").joinpath("demo.toml").read_text(encoding="utf-8"))
        config.write_text(template.substitute(broker_port=broker_port, page_port=page_port), encoding="utf-8")
        with _daemon(config) as daemon:
            walkthrough = _Walkthrough(config, daemon, broker_port)
            walkthrough.run()
            if not stay:
                _say("`fsm3d demo --stay` also serves the live page, and `fsm3d init` starts your own.")
                return
            _say("The tooth stays chipped. This link opens the page, and Ctrl-C ends the demo.")
            walkthrough.command("page")
            print(f"Commands reach this daemon after: export FSM3D_CONFIG={config}", flush=True)
            while True:
                event = walkthrough.receive(ALERTS, timeout_s=float("inf"))
                print(f"{ALERTS}: {event['event']} {event['label'] or event['state']}", flush=True)


class _Walkthrough:
    def __init__(self, config: Path, daemon: "subprocess.Popen[bytes]", broker_port: int) -> None:
        self._config = config
        self._daemon = daemon
        self._messages: queue.SimpleQueue[tuple[str, bytes | bytearray]] = queue.SimpleQueue()
        self._client = client = make_client(MqttSettings(protocol="3.1.1"), "demo-subscriber")
        client.on_message = lambda _, __, message: self._messages.put((message.topic, message.payload))
        client.connect("127.0.0.1", broker_port)
        client.subscribe([(ALERTS, 1), (METRICS, 0)])
        client.loop_start()

    def run(self) -> None:
        self.receive(METRICS)
        _say("1. The gearbox runs well, so teach the monitor what healthy is.")
        self.command("enroll", "--healthy", "--seconds", "6")
        _say("2. Soon a tooth chips. The monitor has never met that, but sees that something is wrong.")
        alert = self._machine_event("raised")
        print(f"{ALERTS}: raised, state {alert['state']}, id {alert['id']}", flush=True)
        self._machine_event("cleared")
        _say("3. The gear is changed, and the alert clears. Name the fault from the signal that it kept.")
        self.command("enroll", "--fault", "chipped_tooth", "--from-alert", alert["id"])
        _say(f"4. Another tooth chips. This is what a subscriber to {ALERTS} receives:")
        print(json.dumps(self._machine_event("raised"), indent=2), flush=True)

    def receive(self, topic: str, timeout_s: float = TIMEOUT_S) -> dict[str, Any]:
        deadline = time.monotonic() + timeout_s
        while self._daemon.poll() is None and time.monotonic() < deadline:
            try:
                heard, payload = self._messages.get(timeout=1)
            except queue.Empty:
                continue
            if heard == topic:
                return json.loads(payload)
        last_line = self._config.with_suffix(".log").read_text(encoding="utf-8").splitlines()[-1:]
        raise UserError(f"nothing came on {topic}; the daemon's log ends: {''.join(last_line)}")

    def _machine_event(self, name: str) -> dict[str, Any]:
        while (event := self.receive(ALERTS))["event"] != name or event["kind"] != "machine":
            pass
        return event

    def command(self, *arguments: str) -> None:
        print("$ fsm3d", *arguments, flush=True)
        if _fsm3d(self._config, *arguments).wait():
            raise UserError("the demo cannot go on without that command")


@contextmanager
def _daemon(config: Path) -> Iterator["subprocess.Popen[bytes]"]:
    with config.with_suffix(".log").open("wb") as log, _fsm3d(config, "run", stderr=log) as daemon:
        try:
            yield daemon
        finally:
            daemon.terminate()


def _fsm3d(config: Path, *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    environment = os.environ | {"FSM3D_CONFIG": str(config)}
    command = [sys.executable, "-m", "fsm3d", *arguments]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, env=environment, cwd=config.parent, **options)


def _say(text: str) -> None:
    print(f"\n{text}", flush=True)
