"""Enrolments recorded from the page. The daemon keeps them, so that every reload and browser sees them."""

import threading
import time
from dataclasses import dataclass, field
from typing import Final, Literal

from fsm3.errors import UserError
from fsm3cal.signal.stored import Signal
from fsm3d.operations import Operations
from fsm3d.operations.live import capture
from fsm3d.web.wording import enrolment_outcome

MOST_AT_ONCE: Final = 2
"""Each recording holds one of the server's few threads, and the page must still answer."""
OUTCOME_SHOWN_S: Final = 15 * 60


@dataclass
class LiveEnrolment:
    label: str
    seconds: float
    phase: Literal["recording", "checking", "doubted", "stored", "failed"] = "recording"
    done_s: float = 0.0
    outcome: str = ""
    stored: list[int] = field(default_factory=list)
    signal: Signal | None = None
    """Kept while the user decides about a doubt."""
    ended_at: float = 0.0

    @property
    def under_way(self) -> bool:
        return self.phase in ("recording", "checking")


class LiveEnrolments:
    def __init__(self, operations: Operations, stopping: threading.Event) -> None:
        self._operations = operations
        self._stopping = stopping
        self._lock = threading.RLock()
        self._latest: dict[str, LiveEnrolment] = {}

    def latest(self, asset: str) -> LiveEnrolment | None:
        with self._lock:
            since = time.monotonic() - OUTCOME_SHOWN_S
            self._latest = {
                name: each for name, each in self._latest.items() if each.under_way or each.ended_at > since
            }
            return self._latest.get(asset)

    def record(self, asset: str, label: str, seconds: float) -> LiveEnrolment:
        """Return once it has ended. A doubtful one is held until `confirm` or `dismiss`."""
        enrolment = LiveEnrolment(label, seconds)
        with self._lock:
            under_way = [name for name, each in self._latest.items() if each.under_way]
            if asset in under_way or len(under_way) >= MOST_AT_ONCE:
                raise UserError(f"an enrolment is under way on {' and '.join(under_way)}: wait, or cancel it")
            self._latest[asset] = enrolment
        return self._complete(asset, enrolment, cautious=True)

    def confirm(self, asset: str) -> LiveEnrolment:
        with self._lock:
            enrolment = self.latest(asset)
            if enrolment is None or enrolment.phase != "doubted":
                raise UserError("no recording is waiting to be stored: record it again")
            enrolment.phase = "checking"
        return self._complete(asset, enrolment, cautious=False)

    def dismiss(self, asset: str) -> LiveEnrolment | None:
        """Cancel a recording, discard a doubtful one, or just put its outcome away."""
        with self._lock:
            if (enrolment := self.latest(asset)) and enrolment.phase == "checking":
                raise UserError("it is too late to cancel: wait a moment, and then undo it")
            return self._latest.pop(asset, None)

    def _complete(self, asset: str, enrolment: LiveEnrolment, *, cautious: bool) -> LiveEnrolment:
        try:
            signal = enrolment.signal or self._capture(asset, enrolment)
            summary = self._operations.enrolment.from_signals(
                asset, enrolment.label, [signal], "live", cautious
            )
        except Exception as error:
            enrolment.outcome, enrolment.signal, enrolment.ended_at = str(error), None, time.monotonic()
            enrolment.phase = "failed"
            raise
        enrolment.outcome, enrolment.stored = enrolment_outcome(summary), summary.stored
        enrolment.signal, enrolment.ended_at = None if summary.stored else signal, time.monotonic()
        enrolment.phase = "stored" if summary.stored else "doubted"
        return enrolment

    def _capture(self, asset: str, enrolment: LiveEnrolment) -> Signal:
        def advance(done_s: float, _total_s: float) -> None:
            enrolment.done_s = done_s
            if self._stopping.is_set():
                raise UserError(
                    "nothing was enrolled, because the monitor is stopping: try again when it is back"
                )
            if self._latest.get(asset) is not enrolment:
                raise UserError("the enrolment was cancelled, and nothing was stored")

        signal = capture(self._operations.live.listen(asset), enrolment.seconds, advance)
        with self._lock:  # A cancellation either comes before this, and holds, or is refused.
            advance(signal.seconds, signal.seconds)
            enrolment.phase = "checking"
        return signal
