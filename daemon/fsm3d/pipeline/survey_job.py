"""A long healthy enrolment, as a job that outlives the terminal and a restart."""

import logging
import threading
from collections.abc import Callable, Sequence

from fsm3.errors import UserError
from fsm3cal.asset import load_engine
from fsm3cal.enrolment.checks import SURVEYED, signals_of
from fsm3cal.enrolment.survey import Survey
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.stored import Wiring
from fsm3cal.verdict import HEALTHY, Verdict
from fsm3d.messages import Record, SurveyStatus
from fsm3d.node import NodeState
from fsm3d.pipeline.background import BackgroundWorker
from fsm3d.pipeline.windows import Window

log = logging.getLogger(__name__)

MAX_SURVEY_S = 31 * 86400
SAVES_PER_JOB = 24


class _Setup(Record):
    """Windows can be compared only while this stays the same."""

    rate_hz: float
    features_hz: float
    wiring: Wiring


class _Job(Record):
    status: SurveyStatus
    setup: _Setup | None = None


class SurveyJob:
    def __init__(
        self, node: NodeState, name: str, worker: BackgroundWorker, on_stored: Callable[[], None]
    ) -> None:
        self.status: SurveyStatus | None = None
        self._node = node
        self._name = name
        self._engine = load_engine(node.settings.model, node.settings.device)
        self._worker = worker
        self._on_stored = on_stored
        self._lock = threading.Lock()
        self._setup: _Setup | None = None
        self._survey: Survey | None = None
        self._saved_at_s = 0.0
        for text, state in node.store.query("SELECT status, state FROM jobs WHERE asset = ?", name):
            job = _Job.model_validate_json(text)
            self.status, self._setup, self._saved_at_s = job.status, job.setup, job.status.done_s
            self._survey = Survey.from_bytes(self._engine, state) if state else None

    def start(self, seconds: float) -> SurveyStatus:
        if not 0 < seconds <= MAX_SURVEY_S:
            raise UserError(f"a long enrolment takes at most {MAX_SURVEY_S} seconds")
        with self._lock:
            if self.status and self.status.outcome is None:
                raise UserError("a long enrolment is under way: wait for it, or run `fsm3d enroll --cancel`")
            self.status, self._saved_at_s = SurveyStatus(seconds=seconds), 0.0
            status = self.status
        self.save()
        return status

    def cancel(self) -> None:
        if not self.status or self.status.outcome:
            raise UserError("no long enrolment is under way")
        self._end(outcome="it was given up, and nothing was stored")

    def add(
        self, window: Window, verdict: Verdict, features: Floats, indicators: Floats, features_hz: float
    ) -> None:
        """On the inference loop."""
        with self._lock:
            status = self.status
            if status is None or status.outcome:
                return
            setup = _Setup(rate_hz=window.rate_hz, features_hz=features_hz, wiring=window.wiring)
            if self._survey is None:
                self._survey, self._setup = Survey(self._engine, window.rate_hz, features_hz), setup
            if status.done_s >= status.seconds or setup != self._setup:
                self._worker.add(self._finish)
                return
            wanted = verdict.state in SURVEYED
            if not (wanted and window.follows):
                self._survey.interrupt()
            if wanted:
                self._survey.add(window.samples, features, indicators)
            self.status = status.model_copy(update={"done_s": status.done_s + window.seconds})
            if self.status.done_s - self._saved_at_s >= status.seconds / SAVES_PER_JOB:
                self._saved_at_s = self.status.done_s
                self._worker.add(self.save)

    def interrupt(self) -> None:
        with self._lock:
            if self._survey:
                self._survey.interrupt()

    def save(self) -> None:
        with self._lock:
            if self.status is None:
                return
            job, state = _Job(status=self.status, setup=self._setup), self._survey and self._survey.to_bytes()
        sql = "INSERT OR REPLACE INTO jobs VALUES (?, ?, ?)"
        self._node.store.query(sql, self._name, job.model_dump_json(), state)

    def _finish(self) -> None:
        with self._lock:
            if not (self._survey and self._setup):
                return
            found, wiring = self._survey.regimes(), self._setup.wiring
        try:
            candidate = self._node.examine(self._name, HEALTHY, signals_of(found, wiring))
            summary = self._node.asset(self._name).store(candidate, "survey")
        except UserError as error:
            self._end(outcome=str(error))
            return
        self._on_stored()
        doubts = [f"warning: {doubt}" for doubt in summary.doubts]
        self._end(outcome="\n".join([summary.describe(), *doubts]), stored=summary.stored)

    def _end(self, outcome: str, stored: Sequence[int] = ()) -> None:
        log.info("%s: the long enrolment ended: %s", self._name, outcome)
        with self._lock:
            assert self.status
            self.status = self.status.model_copy(update={"outcome": outcome, "stored": tuple(stored)})
            self._survey = self._setup = None
        self.save()
