"""While healthy running is being learnt: what is merely new, and what shows damage."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fsm3.parameters import SCORES
from fsm3cal.diagnosis.conditions import Support
from fsm3cal.diagnosis.embedding import embed_support
from fsm3cal.diagnosis.memory import Memory
from fsm3cal.diagnosis.profile import Profile
from fsm3cal.diagnosis.site import Site
from fsm3cal.diagnosis.spectrum import LogSpectrum
from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.stored import Signal
from fsm3cal.verdict import HEALTHY

# Each is a distance, where 1 is the detector's limit. They were set on the public recordings.
NEW_POINT = 1.5
"""What a new speed or told load may account for, while few of them are known,"""
UNTOLD_LOAD = 2.6
"""and a load that nobody tells, at a known speed."""
FALLEN = 0.3
"""Another load lowers some part of the floor by more than this. Damage only adds,"""
ADDED = 0.8
"""so a floor that has risen and nowhere fallen shows damage from here on,"""
RESHAPED = 1.3
"""provided that it rose so many times more than its shape changed."""


class Screened(NamedTuple):
    sound: list[list[Signal]]
    """By regime."""
    damaged: list[Signal]


def screen_for_damage(profile: Profile, regimes: Sequence[Sequence[Signal]]) -> Screened:
    """Each regime is judged by the bank and by the regimes before it, so the most trusted must come first.

    Only its first sound signal joins what the others are judged by, lest slow damage be learnt step by step.
    """
    known = [
        Support(each.id, HEALTHY, 0, profile.supports[each].features, each.point)
        for each in profile.healthy()
    ]
    screened, site = Screened([], []), None
    for signals in regimes:
        sound: list[Signal] = []
        for signal in signals:
            features = embed_support(profile.engine, signal, profile.rate_hz).features
            support = Support(
                1 + max((each.enrolment for each in known), default=0), HEALTHY, 0, features, signal.point
            )
            if known and not site:
                site = Site(profile.engine, known, 0, profile.rate_hz)
            if site and shows_damage(site, features, signal.point):
                screened.damaged.append(signal)
                continue
            if not sound:
                known, site = [*known, support], None
            sound.append(signal)
        if sound:
            screened.sound.append(sound)
    return screened


def shows_damage(site: Site, features: Floats, point: OperatingPoint) -> bool:
    """Whether (windows, channels, F) differ from healthy by more than a speed or load accounts for."""
    spectrum = LogSpectrum.of(features)
    location = site.locate(spectrum, [point] * spectrum.windows, Memory())
    ratios = np.median(site.today.detector.detect(spectrum, location, {}).ratios, axis=0)
    if location.familiar.mean() <= 0.5:
        return bool(ratios.max() > NEW_POINT)
    score = dict(zip(SCORES, ratios, strict=True))
    only_rose = score["fall"] < FALLEN
    if only_rose and max(score["rise"], score["ringing"]) > max(ADDED, RESHAPED * score["shape"]):
        return True
    return bool(ratios.max() > (1 if point.load is not None else NEW_POINT if only_rose else UNTOLD_LOAD))
