"""Learning healthy running over days, as a job that outlives the terminal and a restart."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

from fsm3.errors import UserError
from fsm3cal.asset import load_engine
from fsm3cal.diagnosis.profile import Profile
from fsm3cal.enrolment.checks import NOTHING_STEADY, SURVEYED, list_regimes
from fsm3cal.enrolment.damage import screen_for_damage, shows_damage
from fsm3cal.enrolment.doubt import Doubt
from fsm3cal.enrolment.survey import Survey
from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.stored import Signal, Wiring
from fsm3cal.verdict import ABNORMAL, HEALTHY, UNFAMILIAR, Verdict
from fsm3d.history.jobs import SavedJob
from fsm3d.messages import Record, SurveyStatus
from fsm3d.node import NodeState
from fsm3d.pipeline.background import BackgroundWorker
from fsm3d.pipeline.windows import Window

log = logging.getLogger(__name__)

MAX_SURVEY_S = 31 * 86400
SAVES_PER_JOB = 24
MAX_WARNINGS = 8


class _Setup(Record):
    """Windows can be compared only while this stays the same."""

    rate_hz: float
    wiring: Wiring


class _Job(Record):
    status: SurveyStatus
    confirmed: bool = False
    """Whether to store even what would blind the monitor. Damage is left out all the same."""
    setup: _Setup | None = None
    baseline: int | None = None
    damaged_s: float = 0.0
    warnings: tuple[str, ...] = ()


class SurveyJob:
    """Each regime is stored as soon as it is found, and how it varied over the time is stored at the end."""

    def __init__(
        self, node: NodeState, name: str, worker: BackgroundWorker, on_stored: Callable[[], None]
    ) -> None:
        self._node = node
        self._name = name
        self._engine = load_engine(node.settings.model, node.settings.device)
        self._worker = worker
        self._on_stored = on_stored
        self._lock = threading.RLock()
        saved = node.jobs.load(name)
        self._job = _Job.model_validate_json(saved.status) if saved else None
        self._survey = Survey.from_bytes(self._engine, saved.state) if saved and saved.state else None
        self._saved_at_s = self._job.status.done_s if self._job else 0.0

    @property
    def status(self) -> SurveyStatus | None:
        return self._job.status if self._job else None

    def start(self, seconds: float, confirmed: bool) -> SurveyStatus:
        if not 0 < seconds <= MAX_SURVEY_S:
            raise UserError(f"a long enrolment takes at most {MAX_SURVEY_S // 86400} days")
        with self._lock:
            if self._under_way():
                raise UserError("a long enrolment is under way: wait for it, or cancel it")
            status = self._begin(seconds, confirmed).status
        self.save()
        return status

    def cancel(self) -> None:
        if not self._under_way():
            raise UserError("no long enrolment is under way")
        self._end("it was given up, and the regimes that it had stored stay in the bank")

    def excuse(self, verdict: Verdict, point: OperatingPoint, features: Floats, profile: Profile) -> Verdict:
        """What is merely new is about to be learnt, and raises no warning. An open alert is left alone."""
        if not (verdict.state == "unknown" and self._under_way() and profile.site):
            return verdict
        if self._node.alert_managers[self._name].case("machine") or shows_damage(
            profile.site, features[None], point
        ):
            return verdict
        return replace(verdict, state=UNFAMILIAR, familiar=False)

    def add(
        self, window: Window, verdict: Verdict, features: Floats, indicators: Floats, profile: Profile
    ) -> None:
        """On the inference loop, after `excuse`. `profile` is the one that the window was judged by."""
        with self._lock:
            if not (job := self._under_way()):
                return
            if job.baseline not in (None, profile.baseline):
                log.info("%s: the long enrolment starts afresh, for the new baseline", self._name)
                job = self._begin(job.status.seconds, job.confirmed)
            setup = _Setup(rate_hz=window.rate_hz, wiring=window.wiring)
            if self._survey is None or setup != job.setup:
                self._survey = Survey(self._engine, window.rate_hz, profile.rate_hz)
            self._survey.compare_at(profile.rate_hz)
            self._update(setup=setup, baseline=profile.baseline)
            if job.status.done_s >= job.status.seconds:
                self._worker.add(self._finish)
                return
            damaged = verdict.state in ABNORMAL
            wanted = verdict.state in SURVEYED and not damaged
            if not (wanted and window.follows):
                self._survey.interrupt()
            if wanted:
                self._survey.add(window.samples, features, indicators, window.point)
            done_s = job.status.done_s + window.seconds
            self._update(
                status=job.status.model_copy(update={"done_s": done_s}),
                damaged_s=job.damaged_s + damaged * window.seconds,
            )
            if verdict.state != HEALTHY and self._survey.has_new:
                self._worker.add(self._store_new)
            if done_s - self._saved_at_s >= job.status.seconds / SAVES_PER_JOB:
                self._saved_at_s = done_s
                self._worker.add(self.save)

    def interrupt(self) -> None:
        with self._lock:
            if self._survey:
                self._survey.interrupt()

    def save(self) -> None:
        with self._lock:
            if self._job is None:
                return
            saved = SavedJob(self._job.model_dump_json(), self._survey.to_bytes() if self._survey else None)
        self._node.jobs.save(self._name, saved)

    def _under_way(self) -> _Job | None:
        return self._job if self._job and self._job.status.outcome is None else None

    def _begin(self, seconds: float, confirmed: bool) -> _Job:
        self._job = _Job(status=SurveyStatus(seconds=seconds), confirmed=confirmed)
        self._survey, self._saved_at_s = None, 0.0
        return self._job

    def _update(self, **fields: object) -> None:
        assert self._job
        self._job = self._job.model_copy(update=fields)

    def _store_new(self) -> None:
        with self._lock:
            if not (self._survey and (job := self._under_way()) and job.setup):
                return
            regimes = [each.signals(job.setup.wiring) for each in self._survey.take_new()]
        self._store(job, regimes)
        self.save()

    def _finish(self) -> None:
        with self._lock:
            job = self._under_way()
            if not (self._survey and job and job.setup and job.status.done_s >= job.status.seconds):
                return
            regimes = [each.signals(job.setup.wiring) for each in self._survey.regimes()]
        self._store(job, regimes)
        profile = self._node.asset(self._name).profile(job.setup.rate_hz)
        if (job := self._under_way()) and job.baseline == profile.baseline:
            left_out = [Doubt("damage_left_out", f"{job.damaged_s:.0f} s").sentence()] * (job.damaged_s > 0)
            result = list_regimes(profile) if job.status.stored and profile.site else NOTHING_STEADY
            self._end("\n".join([result, *(f"warning: {each}" for each in (*left_out, *job.warnings))]))

    def _store(self, job: _Job, regimes: Sequence[Sequence[Signal]]) -> None:
        assert job.setup
        stored, warnings, damaged_s = list[int](), list[str](), 0.0
        try:
            asset = self._node.asset(self._name)
            screened = screen_for_damage(asset.profile(job.setup.rate_hz), regimes)
            damaged_s = sum(each.seconds for each in screened.damaged)
            for signals in screened.sound:
                candidate = self._node.examine(self._name, HEALTHY, signals)
                if candidate.profile.baseline != job.baseline:
                    return
                if candidate.summary.blinding_doubts and not job.confirmed:
                    warnings += [
                        f"a regime was left out: {each}" for each in candidate.summary.blinding_doubts
                    ]
                else:
                    stored += asset.store(candidate, "survey").stored
                    warnings += candidate.summary.doubts
        except UserError as error:
            warnings.append(str(error))
        if stored:
            self._on_stored()
        with self._lock:
            if (now := self._under_way()) and now.baseline == job.baseline:
                self._update(
                    status=now.status.model_copy(update={"stored": (*now.status.stored, *stored)}),
                    damaged_s=now.damaged_s + damaged_s,
                    warnings=tuple(dict.fromkeys([*now.warnings, *warnings]))[:MAX_WARNINGS],
                )

    def _end(self, outcome: str) -> None:
        log.info("%s: the long enrolment ended: %s", self._name, outcome)
        with self._lock:
            assert self._job
            self._update(status=self._job.status.model_copy(update={"outcome": outcome}))
            self._survey = None
        self.save()
