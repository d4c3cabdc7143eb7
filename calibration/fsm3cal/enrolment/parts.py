"""The different things in an alert's signal, such as a harmless change and the fault that followed it."""

from typing import NamedTuple

import numpy as np

from fsm3.features.columns import RMS
from fsm3cal.diagnosis.arrays import squared_distances
from fsm3cal.diagnosis.conditions import Support
from fsm3cal.diagnosis.embedding import embed
from fsm3cal.diagnosis.memory import Memory
from fsm3cal.diagnosis.profile import Profile
from fsm3cal.diagnosis.site import Passage, Site
from fsm3cal.diagnosis.spectrum import LogSpectrum
from fsm3cal.signal.operating_point import NOT_TOLD
from fsm3cal.signal.stored import Signal
from fsm3cal.signal.windows import cut
from fsm3cal.verdict import HEALTHY

LEAST_WINDOWS = 2
"""A window like no other is a knock, or the change from one thing to the next."""
APART = 0.7
"""As a share of the limit of damage. Healthy running at another speed mostly lies nearer."""


class Part(NamedTuple):
    signal: Signal
    start_s: float
    end_s: float
    """Both count only the seconds of the signal that it was taken from."""
    rms_g: float
    change: float
    """How far its spectrum's floor lies from the nearest healthy one."""


def parts_of(profile: Profile, signal: Signal) -> list[Part]:
    """Oldest first. Two are apart if one would come near the limit, were the other healthy."""
    if not profile.site or profile.mismatch(signal.channels):
        return [Part(signal, 0, signal.seconds, 0, 0)]
    pieces = [cut(piece, signal.rate_hz) for piece in signal.arrays()]
    windows, piece_of = np.concatenate(pieces), np.repeat(range(len(pieces)), list(map(len, pieces)))
    features, indicators = embed(profile.engine, windows, signal.rate_hz, profile.rate_hz)
    changes = squared_distances(LogSpectrum.of(features).floor, profile.site.today.floors).min(axis=1)

    # Damage adds to a signal, so it stands out against the mildest windows, and not the other way round.
    left, groups = changes.argsort(), []
    while len(left):
        spectrum = LogSpectrum.of(features[left])
        same = profile.site.today.sorter.alike(spectrum, spectrum.take([0]))
        same[0] = True
        site = Site(profile.engine, [Support(0, HEALTHY, 0, features[left[same]])], 0, profile.rate_hz)
        for index, row in enumerate(left):  # Singly, or their order would pass for a changing speed.
            [verdict] = site.judge(Passage.of(features[[row]], NOT_TOLD), Memory())
            same[index] |= (verdict.distance or 0) < APART
        groups.append(np.sort(left[same]))
        left = left[~same]

    enough, window_s = min(LEAST_WINDOWS, max(map(len, groups))), windows.shape[-1] / signal.rate_hz
    parts = []
    for rows in sorted((each for each in groups if len(each) >= enough), key=min):
        breaks = np.flatnonzero((np.diff(rows) > 1) | (np.diff(piece_of[rows]) > 0)) + 1
        runs = [np.concatenate(windows[run], axis=1).T for run in np.split(rows, breaks)]
        own = Signal.of(runs, signal.rate_hz, signal.wiring, signal.point)
        rms_g, change = np.median(indicators[rows, :, RMS].max(axis=1)), np.median(changes[rows])
        parts.append(Part(own, rows[0] * window_s, (rows[-1] + 1) * window_s, float(rms_g), float(change)))
    return parts
