"""Checks signal before it enters the bank, and keeps the bank bounded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform

from fsm3.errors import UserError
from fsm3.features.columns import RMS
from fsm3cal.bank.store import MAX_FAULTS, Enrolment
from fsm3cal.diagnosis.assess import assess_recording
from fsm3cal.diagnosis.embedding import Embedded, embed_support, same_rate
from fsm3cal.diagnosis.gate import stops_among
from fsm3cal.diagnosis.profile import Profile
from fsm3cal.diagnosis.rate_groups import SLOWER
from fsm3cal.enrolment.blinding import is_noise, silenced_faults
from fsm3cal.enrolment.damage import screen_for_damage
from fsm3cal.enrolment.doubt import Doubt
from fsm3cal.enrolment.review import review_signals
from fsm3cal.enrolment.summary import Summary
from fsm3cal.enrolment.survey import Survey
from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.quality import screen
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.stored import Signal, longest_enrolment_s
from fsm3cal.signal.windows import window_length, windows_of
from fsm3cal.verdict import HEALTHY, UNFAMILIAR

MAX_HEALTHY_ENROLMENTS = 128
MAX_ENROLMENTS_OF_A_FAULT = 16
SURVEYED = (HEALTHY, UNFAMILIAR, "unknown", "untrained")
"""What is merely unknown may well be a healthy regime."""
NOTHING_STEADY = "nothing was enrolled: the signal has no steady running that is sound and shows no damage"


class Surveyed(NamedTuple):
    signals: list[Signal]
    doubts: list[Doubt]


@dataclass(frozen=True)
class Candidate:
    """Signal that may be enrolled, as examined against `profile`."""

    label: str
    signals: list[Signal]
    embedded: list[Embedded]
    profile: Profile
    summary: Summary

    def doubting(self, doubts: Iterable[Doubt]) -> "Candidate":
        held = dict.fromkeys([*self.summary.coded_doubts, *doubts])
        for silenced in [each for each in held if each.code == "silences_fault"]:
            held.pop(Doubt("resembles_fault", silenced.about), None)
        return replace(self, summary=replace(self.summary, coded_doubts=list(held)))

    def enrolments(self, origin: str = "") -> list[Enrolment]:
        baseline = self.profile.baseline
        return [
            Enrolment(
                self.label,
                baseline,
                each.rate_hz,
                each.channels,
                each.seconds,
                each.wiring,
                origin,
                speed_rpm=each.point.speed_rpm,
                load=each.point.load,
            )
            for each in self.signals
        ]

    def if_stored(self) -> Profile:
        """The profile as it would be with this in the bank."""
        profile = self.profile
        next_id = 1 + max((each.id for each in profile.supports), default=0)
        numbered = [replace(each, id=id_) for id_, each in enumerate(self.enrolments(), next_id)]
        added = dict(zip(numbered, self.embedded, strict=True))
        known = {
            each: held for each, held in profile.supports.items() if each.channels == numbered[0].channels
        }
        return Profile.fit(profile.engine, known | added, profile.baseline, profile.rate_hz)


def examine(profile: Profile, label: str, signals: Sequence[Signal]) -> Candidate:
    faults = {each.label for each in profile.supports} - {HEALTHY} | profile.slow_faults
    if label not in {HEALTHY, *faults} and len(faults) >= MAX_FAULTS:
        raise UserError(f"the bank holds its limit of {MAX_FAULTS} faults: remove one first")
    usable = [_usable(signal, profile) for signal in signals]
    embedded = [embed_support(profile.engine, signal, profile.rate_hz) for signal in usable]
    gated = profile.gate.judge(np.concatenate([each.indicators for each in embedded]))
    _refuse(verdict.reason for verdict in gated if verdict and verdict.state == "sensor_fault")

    if label != HEALTHY and all(gated):
        raise UserError("nothing was enrolled: the machine looks stopped, and a stopped one is never judged")

    reviewed = [(each.features, signal.point) for each, signal in zip(embedded, usable, strict=True)]
    doubts, standing = review_signals(profile, label, reviewed)
    settings = profile.engine.parameters.settings
    if any(gated) or any(stops_among(each.indicators, settings).any() for each in embedded):
        doubts.append(Doubt("partly_stopped"))
    rate_hz, channels = usable[0].rate_hz, usable[0].channels
    if profile.site and not same_rate(rate_hz, profile.rate_hz):
        standing += f"\nThe bank holds another rate, so this is compared below {profile.rate_hz / 2:g} Hz."
    if label == HEALTHY and rate_hz < SLOWER * min((each.rate_hz for each in profile.healthy()), default=0):
        doubts.append(Doubt("narrows_band", f"{profile.rate_hz / 2:g} Hz"))
    if label == HEALTHY and not profile.site and all(map(is_noise, embedded)):
        doubts.append(Doubt("no_machine"))
    seconds = sum(signal.seconds for signal in usable)
    summary = Summary(label, seconds, rate_hz, channels, standing, doubts)
    candidate = Candidate(label, usable, embedded, profile, summary)
    if label == HEALTHY and faults:
        silenced = silenced_faults(profile, candidate.if_stored())
        candidate = candidate.doubting(Doubt("silences_fault", fault) for fault in silenced)
    if label == HEALTHY and usable[1:]:
        return replace(
            candidate, summary=replace(candidate.summary, standing=list_regimes(candidate.if_stored()))
        )
    return candidate


def most_redundant(candidate: Candidate, new_ids: Sequence[int]) -> list[int]:
    """What to drop to keep a label within its limit: the later of the closest two enrolments, in turn."""
    profile = candidate.profile
    known = {each.id: profile.supports[each] for each in profile.own if each.label == candidate.label}
    known |= dict(zip(new_ids, candidate.embedded, strict=True))
    excess = len(known) - (
        MAX_HEALTHY_ENROLMENTS if candidate.label == HEALTHY else MAX_ENROLMENTS_OF_A_FAULT
    )
    if excess <= 0:
        return []
    ids = sorted(known)
    apart = squareform(pdist(np.stack([known[each].features.mean(axis=0).ravel() for each in ids])))
    apart[np.tril_indices_from(apart)] = np.inf
    dropped = []
    for _ in range(excess):
        later = int(apart.argmin()) % len(ids)
        apart[later] = apart[:, later] = np.inf
        dropped.append(ids[later])
    return dropped


def survey(profile: Profile, blocks: Iterable[Floats], rate_hz: float, point: OperatingPoint) -> Surveyed:
    """A few seconds of each regime in a long recording, without bad signal, stops or damage."""
    found, fault_s = Survey(profile.engine, rate_hz, profile.rate_hz), 0
    for start, windows, (verdicts, embedded) in assess_recording(profile, blocks, rate_hz, point):
        if start % windows.shape[-1]:
            break  # The last window overlaps the one before.
        for window, verdict, features, indicators in zip(windows, verdicts, *embedded, strict=True):
            fault_s += verdict.state == "fault"
            if verdict.state in SURVEYED:
                found.add(window, features, indicators, point)
            else:
                found.interrupt()
    sound, damaged = screen_for_damage(profile, [each.signals() for each in found.regimes()])
    if not sound:
        raise UserError(NOTHING_STEADY)
    damaged_s = fault_s + sum(each.seconds for each in damaged)
    doubts = [Doubt("damage_left_out", f"{damaged_s:.0f} s")] if damaged_s else []
    return Surveyed([signal for signals in sound for signal in signals], doubts)


def _usable(signal: Signal, profile: Profile) -> Signal:
    """The pieces that fill a window, provided that the signal is sound."""
    if mismatch := profile.mismatch(signal.channels, signal.wiring):
        raise UserError(mismatch)
    limit_s = longest_enrolment_s(signal.rate_hz, signal.channels)
    if signal.seconds >= limit_s + 1:
        raise UserError(
            f"{signal.seconds:.0f} s is too much for one enrolment: take at most {limit_s} seconds"
        )
    arrays = signal.arrays()
    whole = [index for index, array in enumerate(arrays) if len(array) >= window_length(signal.rate_hz)]
    if not whole:
        raise UserError("the signal is too short: an enrolment needs one unbroken second")
    for index in whole:
        if not np.isfinite(arrays[index]).all():
            _refuse(["it holds NaN or infinite samples"])
        for _, windows in windows_of([arrays[index]], signal.rate_hz):
            _refuse(finding.reason for finding in screen(windows, signal.rate_hz))
    return replace(signal, pieces=tuple(signal.pieces[index] for index in whole))


def list_regimes(profile: Profile) -> str:
    assert profile.site
    lines = [f"Healthy regimes now known: {len(profile.site.regimes)}"]
    for regime in profile.site.regimes:
        seconds = sum(each.seconds for each in profile.healthy(regime.id))
        rms_g = [
            profile.supports[each].indicators[..., RMS].max(axis=1) for each in profile.healthy(regime.id)
        ]
        low, high = min(map(np.min, rms_g)), max(map(np.max, rms_g))
        speed_rpm, load = regime.point
        told = (f"{speed_rpm:,.0f} rpm, " if speed_rpm else "") + (
            "" if load is None else f"load {load:.3g}, "
        )
        lines.append(f"  {regime.id}: {told}{seconds:.0f} s kept, {low:.3g} to {high:.3g} g RMS")
    return "\n".join(lines)


def _refuse(reasons: Iterable[str | None]) -> None:
    if reason := next(filter(None, reasons), None):
        raise UserError(f"nothing was enrolled, because the signal cannot be trusted: {reason}")
