"""How signal stands apart from what a bank knows, and reasons to think that it is not what its label says."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from fsm3cal.diagnosis.conditions import Support
from fsm3cal.diagnosis.memory import Memory
from fsm3cal.diagnosis.profile import Profile
from fsm3cal.diagnosis.site import Passage, Site
from fsm3cal.diagnosis.spectrum import Spectrum
from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.recording import Floats
from fsm3cal.verdict import ABNORMAL, HEALTHY, UNFAMILIAR

TELLING_SHARE = 0.2
"""Healthy signal is doubted if this much of it is an enrolled fault,"""
FAR = 5.0
"""or if it lies this far from healthy."""
PROBES = 4
"""Windows of each enrolled fault by which it is compared with new healthy signal."""


class Review(NamedTuple):
    doubts: list[str]
    standing: str
    """How it stands apart from what is known."""


def review_signals(profile: Profile, label: str, signals: Sequence[tuple[Floats, OperatingPoint]]) -> Review:
    """Each of `signals` is given by its features."""
    if profile.site:
        reviews = [review(profile.site, label, *each) for each in signals]
        doubts = dict.fromkeys(doubt for each in reviews for doubt in each.doubts)
        return Review(list(doubts), "\n".join(each.standing for each in reviews))
    if label == HEALTHY:
        silenced = [_silences("this", fault) for fault in _faults_like(profile, signals)]
        return Review(silenced, "This is the first healthy signal, so the machine is now watched.")
    return Review([], "It is kept, but no verdict is possible until you run `fsm3d enroll --healthy`.")


def review(site: Site, label: str, features: Floats, point: OperatingPoint, subject: str = "this") -> Review:
    """The doubts call the signal `subject`."""
    passage = Passage.of(features, point)
    verdicts = site.judge(passage, Memory())
    [((state, taken_for), _)] = Counter((each.state, each.label) for each in verdicts).most_common(1)
    apart = median(each.distance or 0.0 for each in verdicts)
    distance = f"{apart:.1f} times the healthy limit"
    if label == HEALTHY:
        named = Counter(each.label for each in verdicts if each.label)
        doubts = [
            _silences(subject, fault) for fault, n in named.items() if n >= TELLING_SHARE * len(verdicts)
        ]
        if apart > FAR and not doubts:
            doubts = [f"{subject} is far from all the healthy running so far: check that the machine is well"]
        if state in ABNORMAL:
            return Review(doubts, f"It lies at {distance}, so it widens what counts as healthy.")
        return Review(doubts, "It adds to an enrolled regime." if state == HEALTHY else "It is a new regime.")
    if state == HEALTHY:
        doubt = f"{subject} looks healthy, so it may go unnoticed: check that the fault showed"
        return Review([doubt], f"It lies at only {distance}.")
    if state == UNFAMILIAR:
        known = site.today.locator.locate(Spectrum.of(features), passage.points).familiar.mean() > 0.5
        doubt = (
            f"{subject} ran at a speed or load with no healthy enrolment, so healthy running there "
            "may take its name: once the machine is repaired, enrol healthy at that speed and load"
        )
        return Review([] if known else [doubt], "It differs from healthy, and matches no enrolled fault.")
    if taken_for is None:
        return Review([], f"It lies at {distance}, and matches no enrolled fault.")
    doubt = f"{subject} cannot be told apart from the enrolled fault {taken_for}, so either name may be given"
    return Review([] if taken_for == label else [doubt], f"It lies at {distance}, and matches {taken_for}.")


def _silences(subject: str, fault: str) -> str:
    return f"{subject} looks like the enrolled fault {fault}, which would no longer raise an alert"


def _faults_like(profile: Profile, healthy: Sequence[tuple[Floats, OperatingPoint]]) -> list[str]:
    """With no baseline to judge first signal by, the enrolled faults are judged by it instead."""
    channels = healthy[0][0].shape[1]
    probes = defaultdict(list)
    for enrolment, (features, _) in profile.supports.items():
        if enrolment.label != HEALTHY and enrolment.channels == channels:
            probes[enrolment.label].append(
                Passage.of(features[:: -(-len(features) // PROBES)], enrolment.point)
            )
    if not probes:
        return []
    supports = [Support(index, HEALTHY, 0, *each) for index, each in enumerate(healthy)]
    site = Site(profile.engine, supports, 0, profile.rate_hz)
    return [
        fault
        for fault, passages in probes.items()
        if any(np.mean([v.state == HEALTHY for v in site.judge(each, Memory())]) > 0.5 for each in passages)
    ]
