"""Everyday commands and operations, at a usual size and at ten times that."""

from benchmarks.rig import RATE_HZ, Box, box_and_broker  # isort: skip

import logging
import statistics
import subprocess
import time
from collections.abc import Callable

import psutil
import soundfile

from benchmarks import harness
from fsm3cal.evidence.types import Evidence, Levels
from fsm3cal.signal.stored import Signal
from fsm3cal.verdict import Verdict
from fsm3d.control.client import connect
from fsm3d.history.cases import Observation
from fsm3d.history.store import Store
from fsm3d.node import NodeState

LEVELS = Levels(rms_g=1, peak_g=4, crest=4, kurtosis=3)


def show(what: str, work: Callable[[], object], repeats: int = 5) -> None:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    print(f"  {what}: {statistics.median(once() for _ in range(repeats)):.3f} s", flush=True)


def fill(box: Box, enrolments: int, alerts: int, trend_days: int) -> None:
    node = NodeState(box.settings, Store(box.state, fall_back=False))
    fresh = harness.signal_source(RATE_HZ, 10 * RATE_HZ)
    for _ in range(enrolments):
        node.asset("gearbox").enroll("healthy", fresh(), RATE_HZ)
    unknown = Verdict("unknown")
    witness, manager = (
        Observation(unknown, Evidence(levels=LEVELS, healthy=LEVELS)),
        node.alert_managers["gearbox"],
    )
    with node.store.run(lambda database: database.transaction()):
        for _ in range(alerts):
            manager.apply(lambda machine: machine.observe(unknown, 5), lambda _: witness)
            manager.apply(lambda machine: machine.clear(machine.cases["machine"].alert.id, "operator", ""))
        for _ in range(trend_days):
            for _ in range(1440):
                node.trends.add("gearbox", unknown, LEVELS, 60)
            node.trends.flush()


def measure(scale: int) -> None:
    print(
        f"{4 * scale} assets, {10 * scale} enrolments, {1000 * scale} alerts, "
        f"{36 * scale} days, {6 * scale} min file"
    )
    with box_and_broker() as (box, _):
        path = box.folder / "long.wav"
        soundfile.write(path, harness.signal_source(RATE_HZ, 360 * scale * RATE_HZ)(), RATE_HZ, "FLOAT")
        assets = {name: {"source": "daq"} for name in ["gearbox", *(f"a{n}" for n in range(1, 4 * scale))]}
        box.configure({"kind": "replay", "path": str(path), "unit": "g", "loop": True}, assets=assets)
        box.state.mkdir()
        fill(box, 10 * scale, 1000 * scale, 36 * scale)
        one = ["--asset", "gearbox"]
        show("--help", lambda: subprocess.run([box.command()[0], "--help"], capture_output=True, check=True))
        show("status, with no daemon", lambda: box.run("status"))
        show("diagnose the file", lambda: box.run("diagnose", path, "--unit", "g", *one), repeats=1)
        show("start the daemon", box.start, repeats=1)
        for command in (["status"], ["bank", "list", *one], ["alerts", "list"], ["trend", *one]):
            show(" ".join(command[:2]).removesuffix(" --asset"), lambda command=command: box.run(*command))
        show("bank export", lambda: box.run("bank", "export", box.folder / "bank.zip", *one), repeats=1)
        fresh = harness.signal_source(RATE_HZ, 10 * RATE_HZ, "chipped_tooth")
        signals = [Signal.of([fresh()], RATE_HZ) for _ in range(5)]
        with connect(box.settings) as operations:
            enrol = operations.enrolment.from_signals
            show("enrol 10 s, once captured", lambda: enrol("gearbox", "chipped_tooth", [signals.pop()], ""))
        assert not any(asset["counters"]["dropped_windows"] for asset in box.json("status")["assets"])


def idle_day() -> None:
    """What one asset writes in its third day, when thinning has begun."""
    with box_and_broker() as (box, _):
        trends = NodeState(
            box.configure({"kind": "simulator"}).settings, Store(box.state, fall_back=False)
        ).trends
        for _day in range(3):
            before = psutil.Process().io_counters().write_chars
            for _minute in range(1440):
                trends.add("gearbox", Verdict("healthy"), LEVELS, 60)
                trends.flush_if_due()
    print(f"An idle day writes {(psutil.Process().io_counters().write_chars - before) / 1e6:.1f} MB")


if __name__ == "__main__":
    logging.disable()
    measure(1)
    measure(10)
    idle_day()
