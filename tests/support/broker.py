"""A real Mosquitto, and a subscriber that checks every message against its published schema."""

import json
import shutil
import socket
import subprocess
import time
from functools import cache
from itertools import pairwise
from pathlib import Path

import jsonschema
from paho.mqtt import client as paho

from fsm3d.demo.broker import free_port

SCHEMAS = Path(__file__).parents[2] / "docs" / "schemas"


def wait_for(condition, what="the condition", timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


class Mosquitto:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.process = None
        self.subscribers = []

    def start(self, *lines):
        config = self.folder / "mosquitto.conf"
        base = [
            f"listener {self.port} 127.0.0.1",
            "user root",
            "max_queued_messages 1000000",
            "set_tcp_nodelay true",
        ]
        saved = ["persistence true", f"persistence_location {self.folder}/"]
        config.write_text("\n".join([*base, *saved, *(lines or ["allow_anonymous true"]), ""]))
        program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        self.process = subprocess.Popen([program, "-c", config], stderr=subprocess.DEVNULL)
        wait_for(self._listening, "Mosquitto to listen")
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()

    def close(self):
        for subscriber in self.subscribers:
            subscriber.client.disconnect()
            subscriber.client.loop_stop()
        self.stop()

    def subscribe(self, topic="#", prepare=lambda client: None):
        self.subscribers.append(Subscriber(self.port, topic, f"test-{len(self.subscribers)}", prepare))
        return self.subscribers[-1]

    def _listening(self):
        assert self.process.poll() is None, "Mosquitto ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Subscriber:
    """Its session is persistent, so it misses nothing while the broker restarts."""

    def __init__(self, port, topic, name, prepare):
        self.messages = []
        self._checked = 0
        subscribed = []
        self.client = client = paho.Client(paho.CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.on_message = lambda _, __, message: self.messages.append(message)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.reconnect_delay_set(1, 1)
        prepare(client)
        client.connect("127.0.0.1", port)
        client.subscribe(topic, qos=1)
        client.loop_start()
        wait_for(lambda: subscribed, "the subscription")

    def texts(self, suffix):
        return [message.payload.decode() for message in self.messages if message.topic.endswith(suffix)]

    def payloads(self, suffix):
        for message in self.messages[self._checked :]:
            self._checked += 1
            name = message.topic.rpartition("/")[2]
            if message.payload and name in ("alert", "state", "recent", "metrics", "reply"):
                _validator(name).validate(json.loads(message.payload))
        return [json.loads(text) for text in self.texts(suffix) if text]

    def events(self, **wanted):
        return [event for event in self.payloads("/alert") if wanted.items() <= event.items()]

    def wait_event(self, timeout=60, **wanted):
        return wait_for(lambda: self.events(**wanted), f"an event with {wanted}", timeout)[0]

    def wait_state(self, state, asset="gearbox"):
        def latest():
            return next(
                (each for each in self.payloads(f"/{asset}/state")[-1:] if each["state"] == state), None
            )

        return wait_for(latest, f"the state {state}")

    def wait_windows(self, count, asset="gearbox"):
        """Wait until that many more windows have been judged."""

        def judged():
            counts = [0, *(each["counters"]["windows"] for each in self.payloads(f"/{asset}/metrics"))]
            # The count starts over when the daemon restarts or reloads.
            return sum(now - before if now > before else now for before, now in pairwise(counts))

        target = judged() + count
        wait_for(lambda: judged() >= target, f"{count} more windows")


@cache
def _validator(name):
    return jsonschema.Draft202012Validator(json.loads((SCHEMAS / f"{name}.json").read_text()))
