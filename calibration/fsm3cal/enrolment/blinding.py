"""Whether healthy signal, once stored, would leave the monitor blind."""

from collections.abc import Iterable
from statistics import median_high

import numpy as np

from fsm3.features.columns import KURTOSIS, STRUCTURE
from fsm3cal.bank.store import Enrolment
from fsm3cal.diagnosis.assess import assess_recording
from fsm3cal.diagnosis.embedding import Embedded
from fsm3cal.diagnosis.memory import Memory
from fsm3cal.diagnosis.profile import Profile
from fsm3cal.diagnosis.site import Passage, Site
from fsm3cal.diagnosis.spectrum import LogSpectrum
from fsm3cal.signal.stored import Signal
from fsm3cal.verdict import ABNORMAL, HEALTHY, Verdict

PROBES = 4
"""Windows of each enrolled fault by which it is judged again."""
NOISE_STRUCTURE = 3
NOISE_SALIENCE = 0.8
NOISE_KURTOSIS = 4
"""A machine may be as flat as noise in its spectrum, but then it has impacts."""

_NONE, _ADVISORY, _ALERT = range(3)


def is_noise(embedded: Embedded) -> bool:
    """Whether no channel has tones, resonances or impacts. One second of noise may pass for a machine."""
    typical = np.median(embedded.indicators, axis=0).max(axis=0)
    toneless = LogSpectrum.of(embedded.features).mean().salience.max() < NOISE_SALIENCE
    return bool(toneless and typical[STRUCTURE] < NOISE_STRUCTURE and typical[KURTOSIS] < NOISE_KURTOSIS)


def silenced_faults(before: Profile, after: Profile) -> list[str]:
    """The faults whose own signal causes less concern under the one profile than it did under the other."""
    silenced = []
    for fault, (features, _) in after.supports.items():
        if fault.label == HEALTHY or fault.label in silenced or not after.site:
            continue
        probes = Passage.of(features[:: -(-len(features) // PROBES)], fault.point)
        now = _concern(after.site.judge(probes, Memory()))
        if now < _ALERT:
            site = before.site or _site_of_its_time(before, fault)
            was = _concern(site.judge(probes, Memory())) if site else _ALERT
            # Beside the first healthy signal of a baseline, any older signal may well be unfamiliar.
            if now < (was if before.site else min(was, _ADVISORY)):
                silenced.append(fault.label)
    return silenced


def silences(before: Profile, after: Profile, signal: Signal) -> bool:
    was, now = (
        _concern(
            verdict
            for piece in signal.arrays()
            for *_, (verdicts, _) in assess_recording(profile, [piece], signal.rate_hz, signal.point)
            for verdict in verdicts
        )
        for profile in (before, after)
    )
    return now < was


def _site_of_its_time(profile: Profile, fault: Enrolment) -> Site | None:
    supports = {each: held for each, held in profile.supports.items() if each.baseline == fault.baseline}
    return Profile.fit(profile.engine, supports, fault.baseline, profile.rate_hz).site


def _concern(verdicts: Iterable[Verdict]) -> int:
    return median_high(
        _ALERT if each.state in ABNORMAL else _NONE if each.state == HEALTHY else _ADVISORY
        for each in verdicts
    )
