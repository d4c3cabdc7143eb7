"""`fsm3d fleet` on a real Mosquitto, hearing 200 boxes of 50 assets, of which one in twenty has an alert.

The boxes are played by one publisher, which sends each asset's state every 10 s as the daemon does.
"""

import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fsm3d.mqtt.announcer import HEARTBEAT_S
from support.broker import Mosquitto, wait_for
from support.fleet import FleetProcess, PlayedAsset, Webhook

BOXES = 200
ASSETS_EACH = 50
ALERT_EVERY = 20
REPEATS = 40
QUERIES = {"the page": "", "its last page": "?page=100", "a search": "?q=area=3+worn"}


def keep_announcing(assets: list[PlayedAsset], stopping: threading.Event) -> None:
    started = time.monotonic()
    for number, asset in enumerate(cycle(assets)):
        if stopping.wait(max(0.0, started + number * HEARTBEAT_S / len(assets) - time.monotonic())):
            return
        asset.announce()


def show(what: str, seconds: list[float]) -> None:
    print(
        f"{what}: median {statistics.median(seconds):.3f} s, slowest {max(seconds):.3f} s of {len(seconds)}"
    )


def measure(fleet: FleetProcess, assets: list[PlayedAsset], webhook: Webhook) -> None:
    process = psutil.Process(fleet.process.pid)
    started, used = time.monotonic(), sum(process.cpu_times()[:2])
    time.sleep(2 * HEARTBEAT_S)
    print(f"listening: {(sum(process.cpu_times()[:2]) - used) / (time.monotonic() - started):.0%} of a core")
    for what, query in QUERIES.items():
        seconds = []
        for _ in range(REPEATS):
            time.sleep(0.2)
            started = time.monotonic()
            fleet.page(query)
            seconds.append(time.monotonic() - started)
        show(what, seconds)
    seconds = []
    for number, asset in enumerate(assets[1:ALERT_EVERY]):
        started = time.monotonic()
        asset.raise_alert(f"new {number}.")
        webhook.wait(f"new {number}.")
        seconds.append(time.monotonic() - started)
    show("from an alert to the webhook", seconds)
    assert " stale</a>" not in fleet.page(), "the fleet or the publisher fell behind"
    assert len(webhook.titles()) == len(assets) // ALERT_EVERY + len(seconds)
    status = Path(f"/proc/{process.pid}/status").read_text()
    print(f"peak memory: {int(status.partition('VmHWM:')[2].split()[0]) * 1024 / 1e6:.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Webhook() as webhook, ExitStack() as stack:
        broker = Mosquitto(Path(folder)).start()
        stack.callback(broker.close)
        client = broker.subscribe("nothing", lambda client: client.max_inflight_messages_set(0)).client
        assets = [
            PlayedAsset(client, f"box{box}", f"pump{number}", area=str(box % 10), equipment=f"{box}-{number}")
            for box in range(BOXES)
            for number in range(ASSETS_EACH)
        ]
        for asset in assets[::ALERT_EVERY]:
            asset.raise_alert("worn bearing")
        for asset in assets:
            asset.announce()
        assets[-1].sent.wait_for_publish()
        fleet, stopping = FleetProcess(Path(folder), broker), threading.Event()
        stack.callback(fleet.kill)
        stack.callback(stopping.set)
        threading.Thread(target=keep_announcing, args=[assets, stopping]).start()
        started = time.monotonic()
        fleet.configure({"hook": {"url": webhook.url}}).start()
        while f"{len(assets)} assets" not in fleet.page():
            time.sleep(0.5)
        print(f"from the start until all {len(assets)} assets show: {time.monotonic() - started:.1f} s")
        wait_for(lambda: len(webhook.notices) == len(assets) // ALERT_EVERY, "the open alerts", 120)
        measure(fleet, assets, webhook)


if __name__ == "__main__":
    main()
