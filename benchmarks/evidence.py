"""How long evidence holds the inference loop, and the worker beside it: python -m benchmarks.evidence"""

from benchmarks.rig import box_and_broker  # isort: skip

import logging
import time
from statistics import median
from types import SimpleNamespace

from fsm3cal.evidence.analyst import Analyst
from fsm3cal.verdict import Verdict
from fsm3d.history.store import Store
from fsm3d.node import NodeState
from fsm3d.pipeline.analysis import Analysis
from fsm3d.pipeline.windows import Window
from support.indicators import indicators_of, noise

RATE_HZ = 25_600
MACHINE = {"speed_rpm": 1800, "bearing": {"bpfo": 3.585, "bpfi": 5.415}}
WINDOWS = 300


def measure(channels: int) -> None:
    with box_and_broker() as (box, _):
        box.configure({"kind": "simulator"}, asset={"machine": MACHINE}).state.mkdir()
        node = NodeState(box.settings, Store(box.state, fall_back=False))
        tasks = []
        analysis = Analysis(node, "gearbox", SimpleNamespace(add=tasks.append))
        window = Window(noise((channels, RATE_HZ)), RATE_HZ, (), follows=True)
        healthy = indicators_of(window.samples, RATE_HZ)
        analyst = Analyst(box.settings.assets["gearbox"].machine, healthy[None], RATE_HZ)
        analysts, verdict = SimpleNamespace(of=lambda _: analyst), Verdict("unknown", speed_rpm=1800)
        with_event, without, background_s = [], [], 0.0
        for second in range(WINDOWS):
            indicators, start = healthy * 1.01**second, time.thread_time()
            changes = analysis.observe(window, verdict, indicators, analysts).changes
            observed = time.thread_time()
            (with_event if any(change.event for change in changes) else without).append(observed - start)
            while tasks:
                tasks.pop()()
            background_s += time.thread_time() - observed
    print(
        f"{channels} channels, CPU time: {1e3 * median(without):.2f} ms a window, "
        f"{1e3 * median(with_event):.1f} ms with an event; "
        f"in the background, {1e3 * background_s / WINDOWS:.1f} ms for each abnormal second"
    )


if __name__ == "__main__":
    logging.disable()
    for count in (1, 64):
        measure(count)
