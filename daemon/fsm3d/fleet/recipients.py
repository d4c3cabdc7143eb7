"""Sends notices through Apprise. Each recipient has a thread, so a dead mail server delays no phone."""

import logging
import threading
from typing import Final

from fsm3.errors import UserError
from fsm3cal.storage.database import StorageError
from fsm3d.config.fleet import RecipientSettings
from fsm3d.fleet.ledger import Ledger
from fsm3d.fleet.notices import Notice

log = logging.getLogger(__name__)

POLL_S: Final = 0.25
FIRST_RETRY_S: Final = 2
LONGEST_RETRY_S: Final = 60
STOP_WAIT_S: Final = 20

_NOTIFY_TYPES: Final = ("info", "warning", "failure", "success")
"""Apprise's, by a notice's step."""


class Recipient:
    def __init__(self, name: str, settings: RecipientSettings) -> None:
        try:
            import apprise
        except ModuleNotFoundError:
            raise UserError("[fleet.notify] needs apprise: pip install 'fsm3d[fleet]'") from None
        self.name = name
        self._apprise = apprise.Apprise(asset=apprise.AppriseAsset(app_id="fsm3d", app_desc="fsm3d"))
        key = f"fleet.notify.{name}.url_file: {settings.url_file}"
        try:
            url = settings.url_file.read_text(encoding="utf-8-sig", errors="replace").strip()
        except OSError as error:
            raise UserError(f"{key} cannot be read ({error.strerror}): check the file") from None
        apprise.logger.setLevel(logging.CRITICAL)  # It would log parts of a URL that it cannot read.
        if not self._apprise.add(url):
            raise UserError(f"{key} holds no URL that Apprise knows: write one such as ntfys://ntfy.sh/TOPIC")
        apprise.logger.setLevel(logging.WARNING)
        # Apprise gives one result for them all, so a retry for one would repeat the notice to the others.
        if sum(map(len, self._apprise)) > 1:
            raise UserError(f"{key} names several addresses: give each its own [fleet.notify.NAME]")

    def send(self, notice: Notice) -> bool:
        return bool(
            self._apprise.notify(notice.body, notice.title, _NOTIFY_TYPES[notice.step], body_format="text")
        )


class Sender(threading.Thread):
    """Works through one recipient's notices in the ledger, and never gives one up."""

    def __init__(self, recipient: Recipient, ledger: Ledger) -> None:
        super().__init__(name=f"notify {recipient.name}", daemon=True)
        self._recipient = recipient
        self._ledger = ledger
        self._failing = False
        self._unrecorded: tuple[int, bool] | None = None
        self._stopping = threading.Event()

    @property
    def problems(self) -> list[str]:
        text = f"Notices to {self._recipient.name} do not get through, and wait: see the fleet's log"
        return [text] if self._failing else []

    def stop(self) -> None:
        """A notice that is on its way is seen through, or a restart would send it again."""
        self._stopping.set()
        self.join(STOP_WAIT_S)

    def run(self) -> None:
        pause_s, retry_s = 0.0, FIRST_RETRY_S
        while not self._stopping.wait(pause_s):
            try:
                attempted = self._send_next()
            except StorageError:
                attempted, self._failing = True, True
            if self._failing:
                pause_s, retry_s = retry_s, min(2 * retry_s, LONGEST_RETRY_S)
            else:
                pause_s, retry_s = 0.0 if attempted else POLL_S, FIRST_RETRY_S

    def _send_next(self) -> bool:
        """Nothing more is sent until the last attempt is on record. False if there is nothing to send."""
        name = self._recipient.name
        if self._unrecorded is None:
            if not (unsent := self._ledger.next_unsent(name)):
                self._failing = False
                return False
            number, notice = unsent
            self._unrecorded = number, self._recipient.send(notice)
            log.info("%s %s: %s", "told" if self._unrecorded[1] else "could not tell", name, notice.title)
        number, sent = self._unrecorded
        self._ledger.record_attempt(number, sent=sent)
        self._unrecorded, self._failing = None, not sent
        return True
