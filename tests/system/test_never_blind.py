"""The daemon keeps watch through trouble, or says that it cannot. The signal is simulated."""

import os
import signal
import subprocess
import time

import pytest

from fsm3d.sources.simulator import simulate
from support.broker import wait_for
from support.daemon import script

WELL = script(("healthy", 1))
COMING_AND_GOING = script(("chipped_tooth", 5), ("healthy", 6), loop=True)


@pytest.fixture
def disk(box):
    """The state folder, as a small file system of its own."""
    box.state.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m,mode=2770", "tmpfs", box.state]).returncode:
        pytest.skip("mounting needs root")
    yield box.state
    subprocess.run(["umount", "--lazy", box.state], check=True)


def remount(disk, mode):
    subprocess.run(["mount", "-o", f"remount,{mode}", disk], check=True)


def test_on_a_full_disk_events_go_out_from_memory_and_are_kept_once_there_is_room(box, broker, disk):
    heard = broker.start().subscribe()
    box.configure(COMING_AND_GOING, broker=broker).teach("healthy").start()
    before = heard.wait_event(event="cleared")
    subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler"], capture_output=True)

    trouble = heard.wait_event(event="raised", cause="storage")
    assert trouble["store_id"] != before["store_id"]
    from_memory = heard.wait_event(event="raised", kind="machine", store_id=trouble["store_id"])
    (disk / "filler").unlink()
    heard.wait_event(event="cleared", id=trouble["id"], store_id=trouble["store_id"])
    box.stop()
    assert {before["id"], from_memory["id"]} <= {
        each["id"] for each in box.json("alerts", "list", "--limit", 999)
    }


def test_on_a_read_only_disk_an_open_alert_is_remembered_and_new_ones_go_out(box, broker, disk):
    heard = broker.start().subscribe()
    box.configure(script(("chipped_tooth", 1)), broker=broker).teach("healthy").start()
    raised = heard.wait_event(event="raised")
    box.stop()

    remount(disk, "ro")
    box.configure(script(("chipped_tooth", 9), ("healthy", 1)), broker=broker).start()
    trouble = heard.wait_event(event="raised", cause="storage")
    assert (
        heard.wait_event(event="cleared", id=raised["id"])["store_id"]
        == trouble["store_id"]
        != raised["store_id"]
    )
    assert heard.events(event="raised", kind="machine") == [raised]


def test_a_damaged_bank_is_an_alert_is_left_alone_and_stalls_no_other_asset(box, broker):
    heard = broker.start().subscribe()
    both = {name: {"source": "daq", "raise_after_s": 3} for name in ("gearbox", "pump")}
    box.configure(script(("chipped_tooth", 1)), broker=broker, assets=both)
    box.teach("healthy").teach("healthy", asset="pump")
    bank = box.state / "assets/gearbox/bank.sqlite"
    whole = bank.read_bytes()
    bank.write_bytes(whole[:50_000])
    box.start()
    assert "damaged" in heard.wait_event(asset="gearbox", cause="bank", severity="critical")["reason"]
    heard.wait_event(asset="pump", kind="machine")
    assert "damaged" in box.refusal("bank", "list", "--asset", "gearbox")
    assert bank.read_bytes() == whole[:50_000]

    bank.write_bytes(whole)
    heard.wait_event(asset="gearbox", cause="bank", event="cleared")
    heard.wait_event(asset="gearbox", kind="machine")


def test_a_second_daemon_is_refused_and_a_reload_takes_only_a_good_configuration(box, broker):
    heard = broker.start().subscribe()
    box.configure(WELL, broker=broker).teach("healthy").start()
    assert "a daemon already runs" in box.refusal("run")
    assert (box.state / "control.sock").stat().st_mode & 0o777 == 0o660
    assert box.state.stat().st_mode & 0o777 == 0o770

    for bad, complaint in [({"devise": "cpu"}, "did you mean device"), ({"model": "nowhere"}, "nowhere")]:
        box.configure(WELL, broker=broker, **bad).process.send_signal(signal.SIGHUP)
        wait_for(lambda complaint=complaint: complaint in box.log)
        heard.wait_windows(3)
    box.configure(script(("chipped_tooth", 1)), broker=broker).process.send_signal(signal.SIGHUP)
    heard.wait_event(event="raised", kind="machine")
    assert box.json("status")["engine"]["backend"] == "torchscript"
    box.stop()


def test_a_dead_reader_is_started_again_and_an_asset_that_fails_says_so(box, broker):
    heard = broker.start().subscribe()
    assets = {name: {"source": "daq", "no_data_after_s": 2} for name in ("gearbox", "pump")}
    box.configure(WELL, broker=broker, assets=assets).start(
        patch="""
        import itertools
        from fsm3d.pipeline import feed, monitor
        calls, receive, accept = itertools.count(), feed.Feed._receive, monitor.Monitor.accept
        feed.Feed._receive = lambda *args: receive(*args) if next(calls) else 1 / 0
        monitor.Monitor.accept = lambda self, *args: accept(self, *args) if self.name != "pump" else 1 / 0
        """
    )
    heard.wait_windows(5)
    wait_for(lambda: "cannot be judged" in heard.wait_state("no_data", "pump")["reason"])
    assert "starting it again" in box.log


def test_a_dead_mqtt_thread_ends_the_process(box, broker):
    broker.start()
    patch = "from fsm3d.mqtt.outbox import OutboxPublisher; OutboxPublisher._acknowledged = lambda *_: 1 / 0"
    box.configure(WELL, broker=broker).start(patch=patch)
    assert box.process.wait(30) == 1


def test_the_watchdog_is_fed_only_while_the_pipeline_advances(box):
    stall = box.folder / "stall"
    box.configure(WELL).start(
        patch=f"""
        import os, time
        from fsm3d.pipeline import loop
        assess = loop.assess
        def stalling(*args):
            if os.path.exists({str(stall)!r}):
                os.unlink({str(stall)!r})
                time.sleep(1000)
            return assess(*args)
        loop.assess = stalling
        """
    )
    wait_for(lambda: box.notice() == "WATCHDOG=1")
    stall.touch()
    wait_for(lambda: not stall.exists() and box.notice() is None)
    assert [box.notice() for _ in range(8)] == [None] * 8


def test_overload_drops_windows_and_says_how_many(box, broker):
    heard = broker.start().subscribe()
    os.mkfifo(box.folder / "samples")
    source = {
        "kind": "pipe",
        "path": str(box.folder / "samples"),
        "format": "float32",
        "rate_hz": 1000,
        "unit": "g",
    }
    box.configure(source, broker=broker).start()
    with (box.folder / "samples").open("wb") as pipe:
        pipe.write(simulate("healthy", 3000, 1000).tobytes())
        assert heard.wait_event(cause="overload")["kind"] == "monitor"

        def accounted_for():
            counters = heard.payloads("/metrics")[-1]["counters"]
            return counters["dropped_windows"] and counters["windows"] + counters["dropped_windows"] == 3000

        wait_for(accounted_for)


def test_a_clock_that_starts_in_1970_and_steps_changes_no_alert(box, broker):
    heard = broker.start().subscribe()
    offset = box.folder / "offset"
    offset.symlink_to(str(60 - time.time()))
    box.configure(script(("chipped_tooth", 1)), broker=broker).teach("healthy").start(
        patch=f"""
        import datetime, os, time
        from fsm3d import clock
        true_time = time.time
        time.time = lambda: true_time() + float(os.readlink({str(offset)!r}))
        clock.now = lambda: datetime.datetime.fromtimestamp(time.time(), datetime.timezone.utc)
        """
    )
    raised = heard.wait_event(event="raised")
    assert raised["time"].startswith("1970")
    box.run("alerts", "shelve", raised["id"], "--for", "1h")
    for step_s in (3e8, -3e8):
        (box.folder / "next").symlink_to(str(step_s))
        (box.folder / "next").replace(offset)
        heard.wait_windows(15)
    assert [event["event"] for event in heard.events()] == ["raised", "shelved"]
    assert len(box.json("trend")) >= 1
