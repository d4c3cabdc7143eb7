"""How signal stands apart from what a bank knows, and reasons to think that it is not what its label says."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from fsm3cal.diagnosis.memory import Memory
from fsm3cal.diagnosis.profile import Profile
from fsm3cal.diagnosis.site import Passage, Site
from fsm3cal.diagnosis.spectrum import LogSpectrum
from fsm3cal.enrolment.doubt import Doubt
from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.recording import Floats
from fsm3cal.verdict import ABNORMAL, HEALTHY, UNFAMILIAR

TELLING_SHARE = 0.2
"""Healthy signal is doubted if this much of it is an enrolled fault,"""
FAR = 5.0
"""or if it lies this far from healthy."""
CLEAR = 2.0
"""Beyond this distance, at an enrolled speed and told load, a window shows the fault that it is named."""


class Review(NamedTuple):
    doubts: list[Doubt]
    standing: str
    """How it stands apart from what is known."""


def review_signals(profile: Profile, label: str, signals: Sequence[tuple[Floats, OperatingPoint]]) -> Review:
    """Each of `signals` is given by its features."""
    if profile.site:
        reviews = [review(profile.site, label, *each) for each in signals]
        doubts = dict.fromkeys(doubt for each in reviews for doubt in each.doubts)
        return Review(list(doubts), "\n".join(each.standing for each in reviews))
    if label == HEALTHY:
        return Review([], "This is the first healthy signal, so the machine is now watched.")
    return Review([], "It is kept, but no verdict is possible until healthy signal is enrolled.")


def review(site: Site, label: str, features: Floats, point: OperatingPoint) -> Review:
    passage = Passage.of(features, point)
    verdicts = site.judge(passage, Memory())
    [((state, taken_for), _)] = Counter((each.state, each.label) for each in verdicts).most_common(1)
    apart = median(each.distance or 0.0 for each in verdicts)
    distance = f"{apart:.1f} times the healthy limit"
    if label == HEALTHY:
        named, telling = Counter(each.label for each in verdicts if each.label), TELLING_SHARE * len(verdicts)
        # Where the speed or load is new, healthy running too may take a fault's name.
        clear = FAR if point.load is None else CLEAR
        certain = Counter(each.label for each in verdicts if each.familiar and (each.distance or 0) > clear)
        doubts = [
            Doubt("silences_fault" if certain[fault] >= telling else "resembles_fault", fault)
            for fault, count in named.items()
            if count >= telling
        ]
        if apart > FAR and not doubts:
            doubts = [Doubt("far_from_healthy")]
        if state in ABNORMAL:
            return Review(doubts, f"It lies at {distance}, so it widens what counts as healthy.")
        return Review(doubts, "It adds to an enrolled regime." if state == HEALTHY else "It is a new regime.")
    if state == HEALTHY:
        return Review([Doubt("looks_healthy")], f"It lies at only {distance}.")
    if state == UNFAMILIAR:
        known = site.today.locator.locate(LogSpectrum.of(features), passage.points).familiar.mean() > 0.5
        doubts = [] if known else [Doubt("no_healthy_there")]
        return Review(doubts, "It differs from healthy, and matches no enrolled fault.")
    if taken_for is None:
        return Review([], f"It lies at {distance}, and matches no enrolled fault.")
    doubts = [] if taken_for == label else [Doubt("twin_fault", taken_for)]
    return Review(doubts, f"It lies at {distance}, and matches {taken_for}.")
