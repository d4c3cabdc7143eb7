"""One machine's bank and the verdicts that it gives, with no daemon."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, reduce
from pathlib import Path

from numpy.typing import ArrayLike

from fsm3.engine import Engine
from fsm3.errors import UserError
from fsm3cal.bank.labels import resolve_label
from fsm3cal.bank.store import Bank
from fsm3cal.diagnosis.assess import assess_recording
from fsm3cal.diagnosis.cache import SupportCache
from fsm3cal.diagnosis.embedding import common_rate
from fsm3cal.diagnosis.profile import Profile
from fsm3cal.diagnosis.rate_groups import rate_groups
from fsm3cal.enrolment.checks import Candidate, Surveyed, examine, most_redundant, survey
from fsm3cal.enrolment.review import review
from fsm3cal.enrolment.summary import Summary
from fsm3cal.signal.operating_point import NOT_TOLD, OperatingPoint
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.stored import SURVEY_BEYOND_S, Signal, as_samples
from fsm3cal.verdict import HEALTHY, Verdict


def load_engine(model: Path | None, device: str) -> Engine:
    """Compiling takes a while, so assets that use one model file share one engine."""
    written = model.stat().st_mtime_ns if model and model.exists() else None
    return _engine(model and model.absolute(), device, written)


@lru_cache(maxsize=2)
def _engine(model: Path | None, device: str, written: int | None) -> Engine:
    return Engine(model, device)


class Asset:
    """Signal is a float array in g, (n,) or (n, channels). Input that cannot be used raises `UserError`."""

    def __init__(
        self,
        folder: str | os.PathLike[str],
        model: str | os.PathLike[str] | None = None,
        device: str = "auto",
    ) -> None:
        self.engine = load_engine(None if model is None else Path(model), device)
        self.bank = Bank(Path(folder))
        self._cache = SupportCache(self.bank, self.engine)
        self._lock = threading.RLock()
        self._fitted: tuple[int, float | None, Profile] | None = None

    def enroll(
        self,
        label: str,
        samples: ArrayLike,
        rate_hz: float,
        speed_rpm: float | None = None,
        load: float | None = None,
        *,
        confirm: bool = False,
    ) -> Summary:
        """Learn `healthy`, or the fault named `label`. The summary's `doubts` are worth reading.

        The speed is nominal, and may be 3% off. The load is in any unit. Healthy signal that would silence
        an enrolled fault, or is mere noise, is stored only with `confirm`.
        """
        array, point = as_samples(samples, rate_hz), OperatingPoint.checked(speed_rpm, load)
        if len(array) > SURVEY_BEYOND_S * rate_hz and resolve_label(label) == HEALTHY:
            signals, left_out = self.survey([array], rate_hz, point)
            candidate = self.examine(HEALTHY, signals).doubting(left_out)
        else:
            candidate = self.examine(label, [Signal.of([array], rate_hz, point=point)])
        if not confirm and (doubts := candidate.summary.blinding_doubts):
            raise UserError(f"nothing was enrolled: {'; '.join(doubts)}. If you are sure, pass confirm=True")
        return self.store(candidate)

    def diagnose(
        self, samples: ArrayLike, rate_hz: float, speed_rpm: float | None = None, load: float | None = None
    ) -> list[Verdict]:
        """One verdict for each second. It may draw on the seconds before it, but on no earlier call."""
        point = OperatingPoint.checked(speed_rpm, load)
        return list(self.diagnose_blocks([as_samples(samples, rate_hz)], rate_hz, point))

    def rebaseline(self, reason: str) -> None:
        """Start healthy afresh, as after an overhaul. Enrolled faults are still recognised."""
        self.bank.rebaseline(reason)

    def diagnose_blocks(
        self, blocks: Iterable[Floats], rate_hz: float, point: OperatingPoint = NOT_TOLD
    ) -> Iterator[Verdict]:
        """As `diagnose`, for one long recording that comes as consecutive (n, channels) blocks."""
        judged = False
        for start, windows, (verdicts, _) in assess_recording(self.profile(rate_hz), blocks, rate_hz, point):
            for index, verdict in enumerate(verdicts):
                yield replace(verdict, start_s=(start + index * windows.shape[-1]) / rate_hz)
            judged = True
        if not judged:
            raise UserError("the signal is too short: a verdict needs one second")

    def survey(self, blocks: Iterable[Floats], rate_hz: float, point: OperatingPoint = NOT_TOLD) -> Surveyed:
        """Reduce a long healthy recording to a few seconds of each regime in it."""
        return survey(self.profile(rate_hz), blocks, rate_hz, point)

    def examine(self, label: str, signals: Sequence[Signal], baseline: int | None = None) -> Candidate:
        """Check signal for enrolment, and store nothing yet. Each of `signals` becomes one enrolment.

        `baseline` is the one under which it was recorded, if that may not be today's.
        """
        label = resolve_label(label, self.bank.faults())
        return examine(self.profile_of(baseline, signals[0].rate_hz), label, signals)

    def store(self, candidate: Candidate, origin: str = "") -> Summary:
        with self._lock, self.bank.change():
            stored = []
            enrolments = candidate.enrolments(origin)
            for enrolment, signal, embedded in zip(
                enrolments, candidate.signals, candidate.embedded, strict=True
            ):
                stored.append(self.bank.add(enrolment, signal.pieces))
                self._cache.put(stored[-1], candidate.profile.rate_hz, embedded)
            dropped = most_redundant(candidate, stored)
            self.bank.drop(dropped)
        return replace(candidate.summary, stored=stored, dropped=dropped)

    def confusions(self, rate_hz: float) -> list[str]:
        """Doubts about each enrolled fault, as if it were enrolled now."""
        profile = self.profile(rate_hz)
        doubts = []
        for label in sorted({each.label for each in profile.own} - {HEALTHY}):
            same = [each for each in profile.supports if each.label == label]
            latest = [each for each in same if each.baseline == profile.baseline][-1]
            if site := profile.without(same).site:
                found = review(site, label, profile.supports[latest].features, latest.point)
                doubts += [each.sentence(label) for each in found.doubts]
        return doubts

    def profile(self, rate_hz: float | None = None) -> Profile:
        """The bank as it stands, fitted for signal at `rate_hz`. It is fitted again only after a change."""
        with self._lock:
            revision = self.bank.revision
            if self._fitted is None or self._fitted[:2] != (revision, rate_hz):
                self._fitted = revision, rate_hz, self._fit(self.bank.baseline, rate_hz)
            return self._fitted[2]

    def profile_of(self, baseline: int | None, rate_hz: float) -> Profile:
        """As `profile`, under a baseline that may not be today's."""
        if baseline is not None and baseline in self.bank.baselines().keys() - {self.bank.baseline}:
            return self._fit(baseline, rate_hz)
        return self.profile(rate_hz)

    def _fit(self, baseline: int, rate_hz: float | None) -> Profile:
        enrolments = self.bank.enrolments()
        if not (enrolments or rate_hz):
            raise UserError("nothing is enrolled yet: run `fsm3d enroll --healthy`")
        groups = [
            (group, common_rate([each.rate_hz for each in group] + ([rate_hz] if rate_hz else [])))
            for group in rate_groups(enrolments, baseline, rate_hz)
        ]
        with self._lock:
            embedded = self._cache.get(groups)
        fitted = [
            Profile.fit(self.engine, each, baseline, hz)
            for each, (_, hz) in zip(embedded, groups, strict=True)
        ]
        return reduce(lambda narrower, wider: replace(wider, narrower=narrower), reversed(fitted))
