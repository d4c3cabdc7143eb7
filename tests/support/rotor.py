"""A simulated rotor, and the features of signal, for tests of the site's behaviour."""

from functools import cache

import numpy as np

from fsm3.engine import Engine
from fsm3cal.diagnosis.conditions import Support
from fsm3cal.diagnosis.embedding import embed
from fsm3cal.diagnosis.memory import Memory
from fsm3cal.diagnosis.site import Passage, Site
from fsm3cal.signal.operating_point import NOT_TOLD
from fsm3cal.signal.windows import cut, cut_support

RATE_HZ = 3200
ORDERS = {1: 0.05, 2: 0.02, 3: 0.01, 17: 0.04}
FAULTS = {"healthy": {}, "imbalance": {1: 0.25}, "misalignment": {2: 0.15}, "looseness": {3: 0.08, 5: 0.08}}

engine = cache(Engine)


def rotor(label="healthy", seconds=4, *, shaft_hz=25.0, seed=0, rate_hz=RATE_HZ, channels=1):
    """(n, channels) in g. `shaft_hz` may be one speed for each sample."""
    random = np.random.default_rng(seed)
    speed = np.broadcast_to(shaft_hz, round(seconds * rate_hz))[:, None]
    angle = 2 * np.pi * np.cumsum(speed, axis=0) / rate_hz
    signal = random.normal(0, 0.01, (len(speed), channels))
    for order, peak in (ORDERS | FAULTS[label]).items():
        if order * speed.max() < rate_hz / 2:
            signal += peak * np.sin(order * angle + random.uniform(0, 6, channels))
    return (signal * speed / 25).astype(np.float32)


def features(signal, rate_hz=RATE_HZ, cutter=cut):
    return embed(engine(), cutter(signal, rate_hz), rate_hz, rate_hz).features


def supports(enrolments, rate_hz=RATE_HZ, baseline=1, first=1):
    """Of (label, signal) or (label, signal, point), numbered in order."""
    return [
        Support(number, label, baseline, features(signal, rate_hz, cut_support), *point)
        for number, (label, signal, *point) in enumerate(enrolments, first)
    ]


def site_of(*enrolments, rate_hz=RATE_HZ):
    return Site(engine(), supports(enrolments, rate_hz), 1, rate_hz)


def judged(site, signal, rate_hz=RATE_HZ, point=NOT_TOLD):
    return site.judge(Passage.of(features(signal, rate_hz), point), Memory())


def said(site, signal, rate_hz=RATE_HZ):
    """The set of labels, or else states, that the signal's windows get."""
    return {verdict.label or verdict.state for verdict in judged(site, signal, rate_hz)}
