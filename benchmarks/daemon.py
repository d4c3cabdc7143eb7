"""The whole daemon, from bytes to MQTT, in real time: CPU, memory, delay, and the most channels on one core.

python -m benchmarks.daemon [--most]
"""

from benchmarks.rig import RATE_HZ, Rig, box_and_broker  # isort: skip

import json
import statistics
import sys
import time

import numpy as np
import psutil

from benchmarks import harness, peers
from fsm3d.config.settings import MAX_ASSETS

REPEATS = 6
SECONDS = 10


def measure(assets: int, channels_each: int) -> None:
    peer, samples = peers.torchscript(batch=1), assets * channels_each * RATE_HZ * SECONDS
    fresh = harness.signal_source(RATE_HZ, samples)
    ours_s, peer_s, ends = [], [], []
    with box_and_broker() as (box, broker):
        heard = broker.subscribe("fsm3d/+/+/metrics")
        rig = Rig(box, broker, assets, channels_each)
        peer(fresh())
        ends += rig.play(3)
        for _ in range(REPEATS):
            before = rig.cpu_s()
            ends += rig.play(SECONDS)
            time.sleep(0.1)
            ours_s.append(rig.cpu_s() - before)
            signal, before = fresh(), time.thread_time()
            peer(signal)
            peer_s.append(time.thread_time() - before)
        memory_mb = psutil.Process(box.process.pid).memory_info().rss / 1e6
        arrivals = [
            (json.loads(each.payload)["counters"]["windows"], each.timestamp) for each in heard.messages
        ]
    delays_ms = [1000 * (at - ends[window - 1]) for window, at in arrivals if window > 3]
    what = f"Daemon, {assets} × {channels_each} channels at {RATE_HZ} Hz"
    harness.report(what, ours_s, "the paper's network, a window at a time", peer_s, samples)
    print(
        f"  {100 * statistics.median(ours_s) / SECONDS:.2f}% of a core, {memory_mb:.0f} MB; "
        f"last sample to subscriber {np.median(delays_ms):.1f} ms, "
        f"{np.percentile(delays_ms, 99):.1f} ms at the 99th percentile of {len(delays_ms)}"
    )


def sustains(assets: int, channels_each: int, seconds: int = 20) -> bool:
    with box_and_broker() as (box, broker):
        rig = Rig(box, broker, assets, channels_each)
        rig.play(3)
        before = rig.cpu_s()
        ends = rig.play(seconds)
        share = (rig.cpu_s() - before) / seconds
        time.sleep(1.5)
        judged = min(asset["counters"]["windows"] for asset in box.json("status")["assets"])
        memory_mb = psutil.Process(box.process.pid).memory_info().rss / 1e6
    kept_up = judged == 3 + seconds and ends[-1] - ends[0] < seconds - 0.8
    outcome = "no loss" if kept_up else "fell behind"
    print(
        f"{assets} × {channels_each} channels: {outcome}, {share:.0%} of a core, {memory_mb:.0f} MB",
        flush=True,
    )
    return kept_up


if __name__ == "__main__":
    if "--most" in sys.argv:
        sustains(MAX_ASSETS, 1)
        next(assets for assets in (16, 64, 96, 128, 160, 192, 256) if not sustains(assets, 16))
    else:
        for shape in ((1, 1), (1, 16), (16, 1)):
            measure(*shape)
