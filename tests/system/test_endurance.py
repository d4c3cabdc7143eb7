"""Crashes at random moments, and a long run. The signal is simulated."""

import multiprocessing
import random
import threading
import time
from contextlib import closing, suppress
from itertools import groupby

import psutil
import pytest

from fsm3.errors import UserError
from fsm3cal.bank.archive import export_bank
from fsm3cal.bank.store import Bank, Enrolment
from fsm3cal.signal.stored import Signal
from fsm3d.control.client import connect
from fsm3d.control.folder import StateFolder
from fsm3d.history.store import Store
from fsm3d.node import open_bank
from fsm3d.sources.simulator import simulate
from support.broker import wait_for
from support.daemon import script

LONG = [pytest.mark.soak, pytest.mark.timeout(3600)]
RATE_HZ = 12_800
BROKEN = Signal.of([simulate("broken_tooth", 2)], RATE_HZ)

RUN = "from fsm3d.daemon import Daemon; Daemon(config).run()"
IMPORT_AGAIN_AND_AGAIN = """
from fsm3cal.bank.archive import import_bank
from fsm3cal.bank.store import Bank
bank = Bank(folder)
while import_bank(bank, archive, restore=False) or True:
    bank.remove("lent")
"""


def lend(box):
    lender = Bank(box.folder / "lender")
    for _ in range(3):
        lender.add(Enrolment("lent", lender.baseline, RATE_HZ, 1, 2), BROKEN.pieces)
    export_bank(lender, box.folder / "lent.zip", "elsewhere")
    return box.folder / "lent.zip"


def enrol_until_killed(operations, confirmed):
    with suppress(UserError, OSError):
        while True:
            confirmed.append(operations.enrolment.from_signals(None, "broken_tooth", [BROKEN], "test"))


def assert_bank_is_whole(bank):
    bank.database.verify()
    enrolments = bank.enrolments()
    assert all(bank.signal(each).seconds == each.seconds for each in enrolments)
    assert sum(each.label == "lent" for each in enrolments) in (0, 3)


@pytest.mark.parametrize("kills", [8, pytest.param(200, marks=LONG)])
def test_kill_9_at_any_moment_loses_nothing_and_raises_nothing_twice(box, broker, kills):
    heard = broker.start().subscribe("fsm3d/+/+/alert")
    box.configure(script(("healthy", 4), ("chipped_tooth", 4), loop=True, speed=60), broker=broker).teach(
        "healthy"
    )
    settings, chance, confirmed = box.settings, random.Random(0), []
    importing = {"folder": settings.asset_folder("gearbox"), "archive": lend(box)}
    forks = multiprocessing.get_context("forkserver")  # So that torch is imported once, not at each start.
    forks.set_forkserver_preload(["fsm3d.service", "fsm3d.daemon", "fsm3cal.bank.archive"])
    for _ in range(kills):
        daemon = forks.Process(target=exec, args=(RUN, {"config": box.config}), daemon=True)
        importer = forks.Process(target=exec, args=(IMPORT_AGAIN_AND_AGAIN, importing), daemon=True)
        daemon.start()
        with closing(StateFolder(box.state)) as folder:
            wait_for(folder.has_daemon)
        with connect(settings) as operations:
            enroller = threading.Thread(target=enrol_until_killed, args=(operations, confirmed))
            enroller.start()
            time.sleep(chance.uniform(0, 0.4))
            importer.start()
            time.sleep(chance.uniform(0, 0.2))
            for victim in (daemon, importer):
                assert victim.is_alive()
                victim.kill()
                victim.join()
            enroller.join()
        assert_bank_is_whole(open_bank(settings, "gearbox"))

    bank = open_bank(settings, "gearbox")
    assert confirmed
    assert (
        bank.database.value("SELECT seq FROM sqlite_sequence WHERE name = 'enrolments'")
        >= confirmed[-1].stored[0]
    )
    store = Store(box.state, fall_back=True)
    assert store.trouble is None
    stored = [row[0] for row in store.query("SELECT payload FROM events ORDER BY number")]
    box.configure(script(("off", 1)), broker=broker).start()
    wait_for(lambda: set(stored) <= set(heard.texts("/alert")), "every stored event")
    events = list({each["seq"]: each for each in heard.events()}.values())
    assert len(set(heard.texts("/alert"))) == len(events) > kills
    assert [each["seq"] for each in events] == list(range(1, len(events) + 1))
    turns = [
        each["event"]
        for each in events
        if each["kind"] == "machine" and each["event"] in ("raised", "cleared")
    ]
    assert turns == [event for event, _ in groupby(turns)]


@pytest.mark.parametrize("days", [0.15, pytest.param(7, marks=LONG)])
def test_a_long_run_holds_memory_threads_descriptors_and_disk_flat(box, broker, days):
    def usage_at(share):
        with connect(box.settings) as operations:
            while operations.live.asset_status(None).counters.windows < share * days * 86400:
                time.sleep(0.5)
        time.sleep(0.2)  # For that last connection's thread to end.
        disk = sum(path.stat().st_size for path in box.state.rglob("*.sqlite"))
        return process.memory_info().rss / 1e6, process.num_threads(), process.num_fds(), disk / 1e6

    shift = [("healthy", 1500), ("broken_tooth", 60), ("healthy", 1500), ("off", 540)]
    source = script(*shift, loop=True, speed=1e6, rate_hz=2000)
    box.configure(source, broker=broker.start(), capture_budget_mb=0.3).teach("healthy", rate_hz=2000).start()
    process = psutil.Process(box.process.pid)
    early, late = usage_at(0.4), usage_at(1)
    print("MB of memory, threads, descriptors, MB of disk:", early, late)
    assert len(box.json("alerts", "list", "--limit", 999)) >= int(24 * days)
    growth = [after - before for before, after in zip(early, late, strict=True)]
    assert all(grown <= allowed for grown, allowed in zip(growth, (10, 0, 2, 1.5), strict=True)), growth
