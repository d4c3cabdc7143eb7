"""The thread that keeps one source open, and says how it is doing."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from importlib import import_module

from fsm3.errors import UserError
from fsm3d.config.sources import SourceSettings, is_device
from fsm3d.sources.block import Block
from fsm3d.sources.delivery import Delivery
from fsm3d.sources.schedule import Schedule

RETRY_S = 1.0
SILENCE_S = 2.0
STOP_WAIT_S = 3.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Health:
    problem: str | None
    """Why there is no data, with the remedy."""
    failed: bool
    """That problem is an error, not just a wait for the first samples."""
    fault: str | None
    """Why the data that does come cannot be trusted: steady loss, or a wrong rate."""
    delivered_rate_hz: float | None
    """Measured by the host's clock. None for replay and the simulator, which have no clock of their own."""
    lost_samples: int
    simulated: bool


class Reader(threading.Thread):
    """Calls `sink` with each block, and opens the source again whenever it fails."""

    def __init__(self, name: str, settings: SourceSettings, sink: Callable[[Block], None]) -> None:
        super().__init__(name=f"source {name}", daemon=True)
        self.settings = settings
        self._sink = sink
        self._stopping = threading.Event()
        self._is_device = is_device(settings)
        self._delivery = Delivery()
        self._lost_samples = 0
        self._last_block_at = -SILENCE_S
        self._error: str | None = None
        self._waiting = "the source is being opened"

    def stop(self) -> None:
        self._stopping.set()
        if self.is_alive():
            self.join(STOP_WAIT_S)

    def health(self) -> Health:
        silent = time.monotonic() - self._last_block_at >= SILENCE_S
        return Health(
            problem=(self._error or self._waiting) if silent else None,
            fault=None if silent else self._delivery.fault,
            failed=self._error is not None,
            delivered_rate_hz=None if silent else self._delivery.rate_hz,
            lost_samples=self._lost_samples,
            simulated=self.settings.kind == "simulator",
        )

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._read()
            except (UserError, OSError) as error:
                if str(error) != self._error:
                    log.warning("%s: %s", self.name, error)
                self._error, self._last_block_at = str(error), -SILENCE_S
            self._stopping.wait(RETRY_S)

    def _read(self) -> None:
        stream = import_module(f"fsm3d.sources.{self.settings.kind}").stream
        self._delivery = Delivery()
        schedule, began = Schedule(), False
        with closing(stream(self.settings, schedule)) as items:
            for item in items:
                if self._stopping.is_set():
                    return
                if isinstance(item, str):
                    self._waiting, self._error = item, None
                else:
                    block, began = item if began else replace(item, gap=True), True
                    schedule.count(block)
                    self._hand_on(block)

    def _hand_on(self, block: Block) -> None:
        self._last_block_at = time.monotonic()
        self._waiting, self._error = "the source has fallen silent", None
        self._lost_samples += block.lost
        if self._is_device:
            self._delivery.add(self._last_block_at, len(block.samples) + block.lost, block.gap, block.rate_hz)
        self._sink(block)
