"""The real `fsm3d fleet`, boxes played by publishing the daemon's own message types, and a webhook."""

import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

import tomli_w

from fsm3d import clock
from fsm3d.messages import Alert, AlertEvent, RecentMessage, StateMessage
from support.broker import wait_for
from support.daemon import Box


class FleetProcess(Box):
    def __init__(self, folder, broker):
        super().__init__(folder / "office")
        self.folder.mkdir()
        self._broker = broker

    def configure(self, recipients=None, **fleet):
        """`recipients` are by name, each a table with a `url` in place of its file."""
        notify = {name: dict(table, url_file=name) for name, table in (recipients or {}).items()}
        for name, table in notify.items():
            (self.folder / name).write_text(table.pop("url") + "\n")
        table = {"node": "office", "state_dir": "state", "mqtt": {"port": self._broker.port}}
        self.config.write_text(tomli_w.dumps(table | {"fleet": {"port": 0, "notify": notify, **fleet}}))
        return self

    def command(self, *arguments, patch=""):
        """With torch made impossible to import."""
        program = f"import sys; sys.modules['torch'] = None\n{patch}\nimport fsm3d.__main__"
        return [sys.executable, "-c", program, "fleet", *arguments, "--config", self.config]

    def start(self, patch=""):
        with (self.folder / "daemon.log").open("w") as log:
            self.process = subprocess.Popen(self.command(patch=patch), stderr=log)
        wait_for(lambda: "is connected" in self.log or self.process.poll() is not None, "the fleet")
        assert self.process.poll() is None, self.log
        self.url = re.search(r"page is at (\S+)", self.log)[1]
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def page(self, query=""):
        with urlopen(self.url + query) as response:
            return response.read().decode()


class PlayedAsset:
    """Publishes as the daemon does: an event, then `recent`, then the state."""

    def __init__(self, client, node, name, **tags):
        self.state = "healthy"
        self.alerts = {}
        self._client = client
        self._topic = f"fsm3d/{node}/{name}"
        self._page = f"http://{node}.test:8765"
        self._names = {"node": node, "asset": name}
        self._tags = tags
        self._events = []

    def announce(self, **changes):
        fields = {"valid_for_s": 30, "state": "healthy", "label": None, "reason": None, "simulated": False}
        fields |= {"alerts": list(self.alerts.values()), "url": f"{self._page}/assets/{self._names['asset']}"}
        message = StateMessage(**self._stamp(), **fields).model_dump(mode="json")
        self._publish("state", json.dumps(message | {"state": self.state} | changes), retain=True)
        return self

    def raise_alert(self, label, severity="warning"):
        self.alerts[label] = Alert(
            kind="machine", cause="machine", severity=severity, state="fault", label=label
        )
        self.state = "fault"
        return self._event("raised", self.alerts[label])

    def change(self, label, event, **changes):
        self.alerts[label] = self.alerts[label].model_copy(update=changes)
        return self._event(event, self.alerts[label])

    def clear(self, label):
        self.state = "healthy"
        return self._event("cleared", self.alerts.pop(label))

    def repeat(self):
        for event in self._events:
            self._publish("alert", event.model_dump_json())

    def _event(self, name, alert):
        fields = self._stamp() | {"seq": len(self._events) + 1, "url": f"{self._page}/alerts/{alert.id}"}
        self._events.append(AlertEvent(**dict(alert), **self._names, **fields, event=name))
        self._publish("alert", self._events[-1].model_dump_json())
        self._publish("recent", RecentMessage(events=self._events[-20:]).model_dump_json(), retain=True)
        return self.announce(label=alert.label if self.alerts else None)

    def _stamp(self):
        stamp = {"time": clock.now(), "clock_synced": True, "tags": self._tags}
        return stamp | {"seq": len(self._events), "store_id": "one"}

    def _publish(self, name, payload, retain=False):
        self.sent = self._client.publish(f"{self._topic}/{name}", payload, qos=1, retain=retain)


class Webhook(ThreadingHTTPServer):
    """Takes Apprise's JSON, unless `refuses(notice)`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"json://127.0.0.1:{self.server_port}"
        self.notices = []
        self.refuses = lambda notice: False
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def titles(self, path="/"):
        return [notice["title"] for notice in self.notices if notice["path"] == path]

    def wait(self, words, path="/"):
        wait_for(lambda: any(words in title for title in self.titles(path)), words)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"]))) | {"path": self.path}
        refused = self.server.refuses(notice)
        self.send_response(503 if refused else 200)
        self.end_headers()
        if not refused:
            self.server.notices.append(notice)

    def log_message(self, *_):
        pass
