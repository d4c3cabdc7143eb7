"""Naming, on simulated bearings whose resonances differ from part to part."""

import numpy as np
import pytest
from scipy.signal import lfilter

from fsm3cal.signal.operating_point import OperatingPoint
from support.rotor import judged, rotor, site_of

RATE_HZ = 12_800
ORDERS = {"outer": 3.58, "inner": 5.42, "other": 2.37}


def bearing(kind, ringing_hz, shaft_hz, seed):
    signal = rotor(seconds=3, shaft_hz=shaft_hz, seed=seed, rate_hz=RATE_HZ)
    times = np.arange(0, 3, 1 / (ORDERS[kind] * shaft_hz))
    blows = np.zeros(len(signal))
    blows[(times * RATE_HZ).astype(int)] = 0.3
    poles = [1, -1.9 * np.cos(2 * np.pi * ringing_hz / RATE_HZ), 0.9025]
    return signal + lfilter([1], poles, blows)[:, None].astype(np.float32)


def point(shaft_hz, told):
    return OperatingPoint(60 * shaft_hz if told else None)


@pytest.fixture(scope="module", params=[True, False], ids=["told", "measured"])
def name(request):
    told = request.param
    healthy = [("healthy", rotor(shaft_hz=hz, rate_hz=RATE_HZ), point(hz, told)) for hz in (20.0, 30.0)]
    faults = [
        (kind, bearing(kind, hz, 20.0, 1), point(20, told)) for kind, hz in (("outer", 2500), ("inner", 4200))
    ]
    site = site_of(*healthy, *faults, rate_hz=RATE_HZ)

    def name(kind, ringing_hz, shaft_hz):
        verdicts = judged(site, bearing(kind, ringing_hz, shaft_hz, 9), RATE_HZ, point(shaft_hz, told))
        return {each.label or each.state for each in verdicts}

    return name


@pytest.mark.parametrize("kind", ["outer", "inner"])
@pytest.mark.parametrize(("ringing_hz", "shaft_hz"), [(3300, 20.0), (3300, 30.0), (1600, 30.0)])
def test_another_part_with_the_same_damage_gets_its_name(name, kind, ringing_hz, shaft_hz):
    assert name(kind, ringing_hz, shaft_hz) == {kind}


@pytest.mark.parametrize("shaft_hz", [20.0, 30.0])
def test_damage_with_another_rhythm_is_a_stranger(name, shaft_hz):
    assert name("other", 3300, shaft_hz) == {"unknown"}
