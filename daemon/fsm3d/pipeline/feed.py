"""One source: its reader, the queues of the assets that it feeds, and anyone listening in."""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import replace

from fsm3.errors import UserError
from fsm3d.config.sources import SourceSettings, is_device
from fsm3d.pipeline.inputs import Inputs
from fsm3d.pipeline.windows import Window, Windower
from fsm3d.sources.block import Block
from fsm3d.sources.reader import Health, Reader

log = logging.getLogger(__name__)

QUEUED_WINDOWS = 16
QUEUED_BLOCKS = 500
LISTENER_PATIENCE_S = 10
LISTENER_POLL_S = 0.5


class Inbox:
    """An asset's windows, waiting to be judged. When it is full the oldest goes, and is counted."""

    def __init__(self, inputs: Inputs) -> None:
        self.dropped = 0
        self.problem: str | None = None
        self._inputs = inputs
        self._lock = threading.Lock()
        self._windows: deque[Window] = deque()

    def __len__(self) -> int:
        return len(self._windows)

    @property
    def rate_hz(self) -> float | None:
        with self._lock:
            return self._windows[0].rate_hz if self._windows else None

    def put(self, source_window: Window) -> None:
        try:
            window, self.problem = self._inputs.window_of(source_window), None
        except UserError as error:
            self.problem = str(error)
            return
        with self._lock:
            self._windows.append(window)
            if len(self._windows) > QUEUED_WINDOWS:
                self._windows.popleft()
                self._windows[0] = self._windows[0]._replace(follows=False)
                self.dropped += 1

    def take(self) -> list[Window]:
        """The oldest windows, as far as they are of one kind."""
        with self._lock:
            taken = [self._windows.popleft()]
            kind = taken[0].rate_hz, taken[0].wiring
            while self._windows and (self._windows[0].rate_hz, self._windows[0].wiring) == kind:
                taken.append(self._windows.popleft())
            return taken


class Feed:
    def __init__(self, name: str, settings: SourceSettings, on_window: Callable[[], None]) -> None:
        self.inboxes: list[Inbox] = []
        self._name = name
        self._settings = settings
        self._on_window = on_window
        self._windower = Windower()
        self._listeners: set[_Listener] = set()
        self._stopped = False
        self._reader = Reader(name, settings, self._receive)

    def start(self) -> None:
        self._reader.start()

    def stop(self) -> None:
        self._stopped = True
        self._reader.stop()

    def health(self) -> Health:
        return self._reader.health()

    def revive(self) -> None:
        if not self._reader.is_alive():
            log.error("the reader of source %s died: starting it again", self._name)
            self._reader = Reader(self._name, self._settings, self._receive)
            self._reader.start()

    def listen(self) -> Generator[Block, None, None]:
        """The blocks from now on. A listener that falls behind gets a gap, and delays no one."""
        listener = _Listener()
        self._listeners.add(listener)
        if self._reader.ident is None:  # With no daemon, the first listener opens the source.
            self.start()
        try:
            while True:
                yield self._next_block(listener)
        finally:
            self._listeners.remove(listener)

    def _next_block(self, listener: "_Listener") -> Block:
        for _ in range(round(LISTENER_PATIENCE_S / LISTENER_POLL_S)):
            with suppress(queue.Empty):
                return listener.blocks.get(timeout=LISTENER_POLL_S)
            if self._stopped or self.health().failed:
                break
        problem = "the daemon stopped or reloaded" if self._stopped else self.health().problem
        raise UserError(f"no signal from source {self._name}: {problem}")

    def _receive(self, block: Block) -> None:
        for listener in self._listeners.copy():
            listener.offer(block)
        for window in self._windower.push(block):
            self._wait_for_room()
            for inbox in self.inboxes:
                inbox.put(window)
            self._on_window()

    def _wait_for_room(self) -> None:
        """A recording or a simulation can wait, and so gives the same alerts however fast it is played."""
        if not is_device(self._settings):
            while not self._stopped and any(len(inbox) >= QUEUED_WINDOWS for inbox in self.inboxes):
                time.sleep(0.001)


class _Listener:
    def __init__(self) -> None:
        self.blocks: queue.Queue[Block] = queue.Queue(QUEUED_BLOCKS)
        self._missed = False

    def offer(self, block: Block) -> None:
        missed, self._missed = self._missed, True
        with suppress(queue.Full):
            self.blocks.put_nowait(replace(block, gap=True) if missed else block)
            self._missed = False
