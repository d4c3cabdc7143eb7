"""The fleet's process: its parts, signals and the watchdog."""

import gc
import signal
import time
from contextlib import ExitStack, closing
from typing import Final

from fsm3.errors import UserError
from fsm3cal.storage.folders import make_folder
from fsm3d.config.fleet import FleetSettings
from fsm3d.config.settings import MqttSettings, Settings
from fsm3d.control.folder import StateFolder
from fsm3d.fleet.ledger import Ledger
from fsm3d.fleet.notices import Notice
from fsm3d.fleet.page import FleetPage
from fsm3d.fleet.recipients import Recipient, Sender
from fsm3d.fleet.subscriber import FleetSubscriber
from fsm3d.mqtt.link import Link
from fsm3d.service.notify import notify
from fsm3d.web.access import PageAccess

STEP_S: Final = 0.25
KEEP_SESSION_S: Final = 7 * 86400
TEST_NOTICE: Final = Notice("test", 0, "A test from fsm3d fleet", "Alerts will reach you this way.")


class Fleet:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings.fleet or FleetSettings()
        self._broker = settings.mqtt or MqttSettings()
        self._node = settings.node
        self._folder = settings.state_dir / "fleet"
        self._stopping = False
        make_folder(settings.state_dir)
        self.access = PageAccess(self._settings, self._folder)

    def test_recipients(self) -> dict[str, bool]:
        if not self._settings.notify:
            raise UserError("there is no recipient: add a table such as [fleet.notify.phone] with a url_file")
        return {recipient.name: recipient.send(TEST_NOTICE) for recipient in self._recipients()}

    def run(self) -> None:
        signal.signal(signal.SIGTERM, self._ask_to_stop)
        signal.signal(signal.SIGINT, self._ask_to_stop)
        with ExitStack() as stack:
            if not stack.enter_context(closing(StateFolder(self._folder))).try_lock():
                raise UserError(f"a fleet already runs on {self._folder}: stop it, or set another state_dir")
            ledger = Ledger(self._folder)
            link = Link(self._broker, f"fsm3d.fleet.{self._node}", keep_session_s=KEEP_SESSION_S)
            subscriber = FleetSubscriber(self._settings, link, self._broker.prefix, ledger)
            senders = [Sender(recipient, ledger) for recipient in self._recipients()]

            def problems() -> list[str]:
                return subscriber.problems + [problem for sender in senders for problem in sender.problems]

            page = FleetPage(self._settings, self.access, subscriber.plant, problems)
            parts: list[FleetPage | Sender | Link] = [page, *senders, link]
            stack.callback(lambda: subscriber.step(time.monotonic()))  # The last events are acknowledged too.
            for part in parts:
                part.start()
                stack.callback(part.stop)
            gc.freeze()  # Or each full collection would hold up the page to go through Apprise's plugins.
            notify("READY=1")
            while not self._stopping:
                time.sleep(STEP_S)
                subscriber.step(time.monotonic())
                if dead := next((part for part in parts if not part.is_alive()), None):
                    raise RuntimeError(f"a thread of the {type(dead).__name__} died")
                notify("WATCHDOG=1", f"STATUS={'; '.join(problems())}")
            notify("STOPPING=1")

    def _recipients(self) -> list[Recipient]:
        return [Recipient(name, settings) for name, settings in self._settings.notify.items()]

    def _ask_to_stop(self, *_: object) -> None:
        self._stopping = True
