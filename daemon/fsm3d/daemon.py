"""The process: one lock, signals, the watchdog, and a service that a reload replaces."""

from __future__ import annotations

import logging
import signal
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from fsm3.errors import UserError
from fsm3d.config.settings import NO_ASSET, Settings
from fsm3d.control.folder import StateFolder
from fsm3d.control.server import ControlServer
from fsm3d.history.store import Store
from fsm3d.service.configuration import ConfigurationError, load_configuration
from fsm3d.service.notify import notify

if TYPE_CHECKING:
    from fsm3d.service.assembly import Service

log = logging.getLogger(__name__)

WATCHDOG_PING_S = 0.5


class Daemon:
    service: Service

    def __init__(self, config: Path | None) -> None:
        self._config = config
        self._stopping = False
        self._reloading = False
        self._control: ControlServer | None = None

    def run(self) -> None:
        signal.signal(signal.SIGTERM, self._ask_to_stop)
        signal.signal(signal.SIGINT, self._ask_to_stop)
        signal.signal(signal.SIGHUP, self._ask_to_reload)
        settings = self._load_settings()
        with ExitStack() as stack:
            folder = stack.enter_context(closing(StateFolder(settings.state_dir)))
            if not folder.lock_or_find_daemon():
                raise UserError(f"a daemon already runs on {folder.path}: stop it, or set another state_dir")
            self._store = Store(folder.path, fall_back=True)
            self._start(settings)
            stack.callback(self._stop)
            if not self._open_control(folder):
                log.error("commands cannot reach the daemon until %s can be written", folder.path)
            notify("READY=1")
            self._watch(folder)
            notify("STOPPING=1")

    def _load_settings(self) -> Settings:
        settings = load_configuration(self._config)
        if not settings.assets:
            raise ConfigurationError(NO_ASSET)
        return settings

    def _watch(self, folder: StateFolder) -> None:
        pinged_at = 0.0
        while not self._stopping:
            if self._reloading:
                self._reloading = False
                self._reload()
            self.service.step()
            # Only here, after a whole step, so that a pipeline that hangs is restarted.
            if time.monotonic() - pinged_at >= WATCHDOG_PING_S:
                pinged_at = time.monotonic()
                notify("WATCHDOG=1")
                self._open_control(folder)

    def _open_control(self, folder: StateFolder) -> bool:
        if self._control is None:
            try:
                self._control = ControlServer(folder, self.service.operations)
            except OSError:
                return False
            self._control.start()
        if not self._control.is_alive():
            raise RuntimeError("the control socket's thread died")
        return True

    def _start(self, settings: Settings) -> None:
        # Imported late: a bad configuration or a second daemon is refused before torch loads.
        import torch

        from fsm3d.service.assembly import Service

        torch.set_num_threads(1)  # Batches are small, and idle workers would spin on a box with other work.
        self.service = Service(settings, self._store)
        if self._control:
            self._control.operations = self.service.operations
        device = self.service.pipeline.engine.device
        log.info(
            "watching %s as node %s, on the %s", ", ".join(settings.assets), settings.node, device.upper()
        )

    def _stop(self) -> None:
        if self._control:
            self._control.stop()
        self.service.stop()

    def _reload(self) -> None:
        from fsm3cal.asset import load_engine

        old = self.service.settings
        try:
            new = self._load_settings()
            if new.state_dir != old.state_dir:
                raise UserError("state_dir changes only with a restart")
            load_engine(new.model, new.device)  # The likeliest failure, found before anything stops.
            self.service.stop()
            try:
                self._start(new)
            except (UserError, OSError):
                self._start(old)
                raise
        except (UserError, OSError) as error:
            log.error("the old configuration stays in use: %s", error)
            notify(f"STATUS=the old configuration stays in use: {error}")
        else:
            notify("STATUS=")

    def _ask_to_stop(self, *_: object) -> None:
        self._stopping = True

    def _ask_to_reload(self, *_: object) -> None:
        self._reloading = True
