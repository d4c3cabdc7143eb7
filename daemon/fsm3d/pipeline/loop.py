"""The one inference loop. It batches every asset's waiting windows through the network."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fsm3cal.asset import load_engine
from fsm3cal.diagnosis.assess import assess
from fsm3cal.evidence.limits import unwatched
from fsm3d.node import NodeState
from fsm3d.pipeline.background import BackgroundWorker
from fsm3d.pipeline.feed import Feed
from fsm3d.pipeline.monitor import Monitor, Work
from fsm3d.pipeline.orphans import orphaned_state

log = logging.getLogger(__name__)

TICK_S = 0.5
UPKEEP_S = 5
SAVE_DRIFT_S = 900
OUTBOX_FULL = (
    "the outbox is full, so its oldest events are dropped: check the broker; `fsm3d status` counts them"
)


class Pipeline:
    def __init__(self, node: NodeState) -> None:
        settings = node.settings
        self.engine = load_engine(settings.model, settings.device)
        self._node = node
        self._wake = threading.Event()
        self._worker = BackgroundWorker()
        sources = dict.fromkeys(asset.source for asset in settings.assets.values())
        self._feeds = {name: Feed(name, settings.sources[name], self.wake) for name in sources}
        self.monitors = {
            name: Monitor(node, name, self._feeds[asset.source], self._worker)
            for name, asset in settings.assets.items()
        }
        self.inputs = [each for monitor in self.monitors.values() for each in monitor.inputs.each]
        self._ticked_at = self._kept_up_at = self._drift_saved_at = time.monotonic()
        self._lost_events = node.alert_log.outbox()[1]

    def start(self) -> None:
        for monitor in self.monitors.values():
            rate_hz = self._node.settings.sources[monitor.settings.source].rate_hz
            monitor.refit(rate_hz)
            if rate_hz and (advice := unwatched(monitor.settings.machine, rate_hz)):
                log.warning("%s: %s", monitor.name, advice)
        self._worker.start()
        for feed in self._feeds.values():
            feed.start()
        self._ticked_at = time.monotonic()

    def stop(self) -> None:
        for feed in self._feeds.values():
            feed.stop()
        for monitor in self.monitors.values():
            monitor.stop()
        self._worker.finish()
        self._node.trends.flush()

    def is_alive(self) -> bool:
        return self._worker.is_alive()

    def wake(self) -> None:
        self._wake.set()

    def step(self) -> None:
        """Wait for windows or the next tick, and deal with whichever came."""
        self._wake.wait(self._ticked_at + TICK_S - time.monotonic())
        self._wake.clear()
        self._judge([work for monitor in self.monitors.values() if (work := monitor.take())])
        if (now := time.monotonic()) - self._ticked_at >= TICK_S:
            self._tick(now - self._ticked_at)
            self._ticked_at = now

    def _judge(self, works: Sequence[Work]) -> None:
        try:
            assessments = assess(self.engine, [work.batch for work in works])
        except Exception:
            for work in works:  # One at a time, to find the asset at fault and spare the others.
                with _isolated(work.monitor):
                    work.monitor.accept(work, *assess(self.engine, [work.batch]))
        else:
            for work, assessment in zip(works, assessments, strict=True):
                with _isolated(work.monitor):
                    work.monitor.accept(work, assessment)

    def _tick(self, elapsed_s: float) -> None:
        for monitor in self.monitors.values():
            monitor.tick(elapsed_s)
            monitor.report("storage", "warning", self._node.trouble)
            monitor.report("engine", "advisory", self.engine.fallback_reason)
        if self._ticked_at - self._kept_up_at >= UPKEEP_S:
            self._kept_up_at = self._ticked_at
            self._worker.add(self._keep_up)
            for feed in self._feeds.values():
                feed.revive()

    def _keep_up(self) -> None:
        self._node.store.recover()
        waiting, lost = self._node.alert_log.outbox()
        if not waiting:
            self._lost_events = lost
        orphans = orphaned_state(self._node)
        for monitor in self.monitors.values():
            monitor.refit()  # Another process may have changed the bank.
            monitor.report_neglect(orphans)
            monitor.report("outbox", "warning", OUTBOX_FULL if lost > self._lost_events else None)
        if time.monotonic() - self._drift_saved_at >= SAVE_DRIFT_S:
            self._drift_saved_at = time.monotonic()
            for monitor in self.monitors.values():
                monitor.save_drift()
        self._node.trends.flush_if_due()


@contextmanager
def _isolated(monitor: Monitor) -> Iterator[None]:
    """An asset that fails gives no verdicts, and so turns `no_data` with this reason."""
    try:
        yield
    except Exception as error:
        if monitor.failure is None:
            log.exception("%s: a window could not be judged", monitor.name)
        monitor.failure = f"its windows cannot be judged: {error!s:.200}"
