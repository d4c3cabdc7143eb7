"""`fsm3d backup` beside a running daemon, and `fsm3d restore`: a usual box, then one ten times as large."""

from benchmarks.rig import RATE_HZ, Box, box_and_broker  # isort: skip

import logging
import subprocess
import time

from benchmarks.interfaces import fill, show
from fsm3d.control.client import connect
from fsm3d.history.store import Store


def measure(enrolments: int, alerts: int, days: int, captures_mb: int) -> None:
    with box_and_broker() as (box, _):
        box.configure({"kind": "simulator", "rate_hz": RATE_HZ}).state.mkdir()
        fill(box, enrolments, alerts, days)
        store = Store(box.state, fall_back=False)
        for _ in range(captures_mb):
            store.query("INSERT INTO captures VALUES (NULL, 'old', 1, 1000, 1, '[]', 1, randomblob(1000000))")
        path, spare = box.start().folder / "box.zip", Box(box.folder / "spare")
        box.run("backup", path)
        print(f"A backup of {path.stat().st_size / 1e6:.0f} MB")
        show("fsm3d backup", lambda: box.run("backup", path, "--yes"), repeats=3)
        show("fsm3d restore", lambda: spare.run("restore", path), repeats=1)

        waits = []
        command = box.command("backup", path, "--yes")
        with connect(box.settings) as operations, subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
            while run.poll() is None:
                time.sleep(0.2)
                started = time.perf_counter()
                operations.alerts.save_history()
                waits.append(time.perf_counter() - started)
        print(f"  the daemon's longest write meanwhile, of five tries a second: {max(waits):.3f} s")


if __name__ == "__main__":
    logging.disable()
    measure(enrolments=10, alerts=1000, days=36, captures_mb=50)
    measure(enrolments=100, alerts=10_000, days=366, captures_mb=500)
