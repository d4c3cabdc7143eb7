"""The real `fsm3d` program, on a configuration and a state folder of its own."""

import json
import os
import socket
import subprocess
import sys
import uuid
from pathlib import Path
from textwrap import dedent

import tomli_w

from fsm3d.config.loading import load_settings
from fsm3d.node import open_asset

PROGRAM = Path(sys.executable).with_name("fsm3d")


def script(*scenes, speed=10, **more):
    """A simulator source that goes through these (condition, seconds)."""
    scenes = [{"condition": condition, "seconds": seconds} for condition, seconds in scenes]
    return {"kind": "simulator", "script": scenes, "speed": speed, **more}


class Box:
    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "fsm3d.toml"
        self.state = folder / "state"
        self.process = None
        self.notices = None

    def configure(self, source, *, broker=None, asset=None, mqtt=None, **top):
        gearbox = {"source": "daq", "raise_after_s": 3, "clear_after_s": 3, "no_data_after_s": 30}
        table = {"node": "box", "state_dir": "state", "sources": {"daq": source}}
        table["assets"] = {"gearbox": gearbox | (asset or {})}
        if broker:
            table["mqtt"] = {"port": broker.port, **(mqtt or {})}
        self.config.write_text(tomli_w.dumps(table | top))
        return self

    @property
    def settings(self):
        return load_settings(self.config)

    def teach(self, *conditions, asset="gearbox", rate_hz=12_800):
        """Enrol simulated signal straight into the bank."""
        from fsm3d.sources.simulator import simulate

        taught = open_asset(self.settings, asset)
        for condition in conditions:
            taught.enroll(condition, simulate(condition, 8, rate_hz, seed=1), rate_hz)
        return self

    def start(self, *, patch=None, environment=None, prefix=()):
        """Return once the daemon tells its service manager, played here, that it is ready.

        `patch` is Python to run in the daemon first, to bring about a failure that nothing outside it can.
        """
        program = [sys.executable, "-c", f"{dedent(patch)}\nimport fsm3d.__main__"] if patch else [PROGRAM]
        address = f"@fsm3d-test-{uuid.uuid4()}"
        self.notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.notices.bind(address.replace("@", "\0"))
        self.notices.settimeout(0.2)
        with (self.folder / "daemon.log").open("a") as log:
            self.process = subprocess.Popen(
                [*prefix, *program, "run", "--config", self.config],
                stdin=subprocess.DEVNULL,
                stderr=log,
                env=os.environ | (environment or {}) | {"NOTIFY_SOCKET": address},
            )
        while self.notice() != "READY=1":
            assert self.process.poll() is None, self.log
        return self

    def notice(self):
        try:
            return self.notices.recv(4096).decode()
        except TimeoutError:
            return None

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0, self.log
        assert "Traceback" not in self.log

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.notices.close()

    @property
    def log(self):
        return (self.folder / "daemon.log").read_text()

    def command(self, *arguments):
        return [PROGRAM, *map(str, arguments), "--config", self.config]

    def run(self, *arguments, ok=True):
        result = subprocess.run(
            self.command(*arguments), stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode == 0) == ok, result.stdout + result.stderr
        return result

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def refusal(self, *arguments):
        """The one line that a command fails with."""
        [line] = self.run(*arguments, ok=False).stderr.splitlines()
        return line
