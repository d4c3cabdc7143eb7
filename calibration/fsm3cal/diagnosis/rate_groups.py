"""Keeps a fault that was recorded at a low rate from narrowing the band in which a machine is watched.

The widest group holds today's healthy signal and every fault recorded about as fast. Each narrower one adds
slower faults, compares everything over their band, and is heeded only where it names one of them.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from fsm3cal.bank.store import Enrolment
from fsm3cal.verdict import ABNORMAL, HEALTHY, UNFAMILIAR, Verdict

SLOWER = 0.8
"""A rate under this share of another loses enough of the band to matter."""


def rate_groups(
    enrolments: Sequence[Enrolment], baseline: int, rate_hz: float | None
) -> Iterator[list[Enrolment]]:
    """The enrolments of each group, widest first, for signal at `rate_hz`.

    Another baseline takes part only for its faults, and only if it has as many channels.
    """
    own = [each for each in enrolments if each.baseline == baseline]
    channels = next((each.channels for each in own or reversed(enrolments)), None)
    enrolments = [each for each in enrolments if each.channels == channels]
    slowest: dict[int, float] = {}
    for each in enrolments:
        if each.label == HEALTHY:
            slowest[each.baseline] = min(each.rate_hz, slowest.get(each.baseline, math.inf))
    # A fault is known only over the band that its own baseline holds too.
    faults = {
        each: min(each.rate_hz, slowest.get(each.baseline, math.inf))
        for each in enrolments
        if each.label != HEALTHY
    }
    floor_hz = min(filter(None, [slowest.get(baseline), rate_hz]), default=0.0)
    while True:
        left_out = {each: hz for each, hz in faults.items() if hz < SLOWER * floor_hz}
        kept = [each for each in enrolments if each not in left_out]
        baselines = {baseline, *(each.baseline for each in kept if each.label != HEALTHY)}
        yield [each for each in kept if each.baseline in baselines]
        if not left_out:
            return
        floor_hz = max(left_out.values())


def merge(wide: Verdict, narrow: Verdict, slow_faults: Collection[str]) -> Verdict:
    """One window's verdict, from those of a rate group and of the next narrower, which adds `slow_faults`."""
    if narrow.nearest not in slow_faults or wide.state not in (HEALTHY, UNFAMILIAR, *ABNORMAL):
        return wide
    if narrow.label and (not wide.label or (narrow.confidence or 0.0) > (wide.confidence or 0.0)):
        distance = max(wide.distance or 0.0, narrow.distance or 0.0)
        return replace(narrow, distance=distance, regime=wide.regime, familiar=wide.familiar)
    return wide if wide.label else replace(wide, nearest=narrow.nearest, runner_up=wide.nearest)
