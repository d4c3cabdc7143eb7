"""Reasons to think that signal is not what its label says."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fsm3.features.columns import RMS
from fsm3cal.diagnosis.profile import Embedded, Profile
from fsm3cal.signal.quality import Gate
from fsm3cal.site import Site, Support
from fsm3cal.site.review import silences
from fsm3cal.verdict import HEALTHY

PROBES = 4
"""Windows of each enrolled fault by which it is compared with new healthy signal."""


def review_signal(profile: Profile, label: str, embedded: Sequence[Embedded]) -> tuple[str, list[str]]:
    """How it stands apart from what is known, and the doubts."""
    if profile.site:
        reviews = [profile.site.review(label, each.features) for each in embedded]
        doubts = dict.fromkeys(doubt for review in reviews for doubt in review.doubts)
        return "\n".join(review.summary for review in reviews), list(doubts)
    if label == HEALTHY:
        doubts = dict.fromkeys(map(silences, _faults_like(profile, embedded)))
        return "This is the first healthy signal, so the machine is now watched.", list(doubts)
    return "It is kept, but no verdict is possible until you run `fsm3d enroll --healthy`.", []


def holds_a_stop(embedded: Embedded, rate_hz: float) -> bool:
    """Whether some windows are a stop beside the loudest, which needs nothing enrolled."""
    loudest = embedded.indicators[[embedded.indicators[..., RMS].sum(axis=1).argmax()]]
    return any(each and each.state == "off" for each in Gate(loudest, rate_hz).judge(embedded.indicators))


def _faults_like(profile: Profile, healthy: Sequence[Embedded]) -> list[str]:
    """With no baseline to judge first signal by, the enrolled faults are judged by it instead."""
    channels = healthy[0].features.shape[1]
    probes = defaultdict(list)
    for enrolment, (features, _) in profile.supports.items():
        if enrolment.label != HEALTHY and enrolment.channels == channels:
            probes[enrolment.label].append(features[:: -(-len(features) // PROBES)])
    if not probes:
        return []
    supports = [Support(index, HEALTHY, 0, each.features) for index, each in enumerate(healthy)]
    site = Site(supports, 0, profile.rate_hz)
    return [
        fault
        for fault, enrolments in probes.items()
        if any(
            np.mean([v.state == HEALTHY and v.familiar for v in site.judge(each)]) > 0.5
            for each in enrolments
        )
    ]
