"""The operating point alone, on a simulated rotor."""

import numpy as np
import pytest

from fsm3.parameters import GAPS
from fsm3cal.diagnosis.spectrum import LogSpectrum
from fsm3cal.signal.operating_point import OperatingPoint
from support.rotor import features, rotor, site_of


def locate(enrolled, shaft_hz, *point, label="healthy"):
    """`enrolled` holds (shaft_hz, told rpm, told load)."""
    site = site_of(
        *(
            ("healthy", rotor(shaft_hz=hz, seed=n), OperatingPoint(*told))
            for n, (hz, *told) in enumerate(enrolled)
        )
    )
    spectrum = LogSpectrum.of(features(rotor(label, 1, shaft_hz=shaft_hz, seed=9)))
    location = site.today.locator.locate(spectrum, [OperatingPoint(*point)]).take(0)
    return location, {name for name, gap in zip(GAPS, location.gaps, strict=True) if gap}


@pytest.mark.parametrize("shaft_hz", [15.0, 22.0, 25.0, 31.0, 44.0])
@pytest.mark.parametrize("label", ["healthy", "imbalance"])
def test_a_speed_is_measured_against_an_enrolment_that_was_told(shaft_hz, label):
    location, _ = locate([(25.0, 1500)], shaft_hz, label=label)
    assert location.speed_rpm == pytest.approx(60 * shaft_hz, rel=0.015)
    assert location.familiar == (shaft_hz == 25)


def test_with_nothing_told_the_change_is_measured_but_no_speed_is_made_up():
    location, gaps = locate([(25.0,)], 50.0)
    assert location.octaves[0] == pytest.approx(1, abs=0.02)
    assert np.isnan(location.speed_rpm)
    assert gaps == {"faster", "unknown_load"}


@pytest.mark.parametrize(("told_rpm", "familiar"), [(1500, True), (1545, True), (1455, True), (1600, False)])
def test_a_nominal_speed_may_be_three_percent_out(told_rpm, familiar):
    assert locate([(25.0, 1500)], 25.0, told_rpm)[0].familiar == familiar


@pytest.mark.parametrize(
    ("load", "nearest", "familiar"), [(43, 0, True), (76, 1, True), (55, 0, False), (0, 0, False)]
)
def test_a_told_load_picks_its_condition(load, nearest, familiar):
    location, gaps = locate([(25.0, 1500, 40), (25.0, 1500, 80)], 25.0, 1500, load)
    assert (location.conditions[0], location.familiar, gaps) == (nearest, familiar, {"load"})


@pytest.mark.parametrize("told", [(1440,), ()])
def test_a_speed_between_two_is_judged_against_both(told):
    location, gaps = locate([(20.0, 1200), (40.0, 2400), (30.0, 1800)], 24.0, *told)
    beyond = location.share if location.conditions[0] == 0 else 1 - location.share
    assert (set(location.conditions), gaps) == ({0, 2}, {"between", "unknown_load"})
    assert beyond == pytest.approx(np.log(24 / 20) / np.log(30 / 20), abs=0.03)


@pytest.mark.parametrize(("shaft_hz", "nearest"), [(20.0, 0), (30.0, 1)])
@pytest.mark.parametrize("told", [True, False])
def test_enrolments_with_and_without_a_speed_mix(shaft_hz, nearest, told):
    location, _ = locate([(20.0, 1200), (30.0,)], shaft_hz, 60 * shaft_hz if told else None)
    assert (location.conditions[0], location.familiar) == (nearest, True)
