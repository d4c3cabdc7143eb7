import numpy as np
import pytest

from fsm3cal.evidence.analyst import Analyst
from fsm3cal.evidence.limits import unwatched
from fsm3cal.evidence.machine import Machine
from support.indicators import indicators_of, noise, sine

RATE = 12_000


def shaking(velocity_mm_s, frequency_hz=50, rate_hz=RATE):
    """One channel's window with this RMS velocity."""
    peak_g = velocity_mm_s * 2**0.5 * 2 * np.pi * frequency_hz / 9806.65
    return sine(frequency_hz, rate_hz, peak_g)[None]


def levels_and_alarm(machine, window, rate_hz=RATE):
    analyst = Analyst(machine, None, rate_hz)
    levels = analyst.levels(indicators_of(window, rate_hz))
    return levels, analyst.level_alarm(levels)


def explained(analyst, window, rate_hz=RATE):
    indicators = indicators_of(window, rate_hz)
    return analyst.explain(indicators, analyst.excess_over_healthy(indicators))


@pytest.fixture(scope="module")
def analyst():
    """Healthy is noise, loud on channel 0 and quiet on channel 1."""
    return Analyst(Machine(), indicators_of(noise((8, 2, RATE)) * [[1], [0.1]], RATE), RATE)


@pytest.mark.parametrize(
    ("iso_class", "boundaries"),
    [
        ("group2_rigid", (1.4, 2.8, 4.5)),
        ("group2_flexible", (2.3, 4.5, 7.1)),
        ("group1_rigid", (2.3, 4.5, 7.1)),
        ("group1_flexible", (3.5, 7.1, 11.0)),
    ],
)
def test_zones_change_at_the_iso_boundaries_and_alarm_with_no_enrolment(iso_class, boundaries):
    velocities = np.outer(boundaries, [0.99, 1.01]).ravel()
    found = [levels_and_alarm(Machine(iso_class=iso_class), shaking(velocity)) for velocity in velocities]
    assert "".join(levels.zone for levels, _ in found) == "ABBCCD"
    assert [alarm and alarm[0] for _, alarm in found] == [None, None, None, "warning", "warning", "critical"]


def test_a_rate_that_cannot_cover_the_band_gives_no_zone_and_says_so():
    machine = Machine(iso_class="group2_rigid")
    levels, alarm = levels_and_alarm(machine, shaking(20, rate_hz=1600), 1600)
    assert (levels.velocity_mm_s, levels.zone, alarm) == (None, None, None)
    assert "sample faster than 2000 Hz" in unwatched(machine, 1600)
    assert unwatched(machine, 2560) is None
    assert unwatched(Machine(), 1600) is None


def test_a_slow_machine_is_measured_from_two_hertz():
    window = shaking(6, frequency_hz=6)
    assert levels_and_alarm(Machine(iso_class="group2_rigid", speed_rpm=360), window)[0].zone == "D"
    assert levels_and_alarm(Machine(iso_class="group2_rigid", speed_rpm=1500), window)[0].zone == "A"


def test_the_gravest_limit_is_the_one_reported():
    machine = Machine(iso_class="group2_rigid", limits={"peak_g": {"warning": 0.05, "critical": 0.1}})
    assert levels_and_alarm(machine, shaking(3))[1] == (
        "critical",
        "peak acceleration 0.136 g has reached the limit of 0.1 g",
    )


def test_enrolling_healthy_in_zone_c_warns():
    analyst = Analyst(Machine(iso_class="group2_rigid"), None, RATE)
    assert "zone C" in analyst.enrolment_doubt(indicators_of(shaking(3)[None], RATE))
    assert analyst.enrolment_doubt(indicators_of(shaking(2)[None], RATE)) is None


def test_evidence_names_the_channel_and_the_band_that_changed(analyst):
    window = noise((2, RATE), seed=1) * [[1], [0.1]]
    window[1] += sine(1000, RATE, peak=0.2 * 2**0.5)
    evidence = explained(analyst, window)

    assert evidence.channel == 1
    assert (evidence.levels.rms_g, evidence.healthy.rms_g) == pytest.approx((0.05**0.5, 0.1), rel=0.02)
    assert evidence.levels.crest == pytest.approx(np.abs(window[1]).max() / window[1].std(), rel=0.01)
    [band] = evidence.bands
    healthy_power = 0.1**2 * (1122 - 891) / (RATE / 2)
    assert (band.low_hz, band.high_hz) == (891, 1120)
    assert band.change_db == pytest.approx(10 * np.log10(1 + 0.2**2 / healthy_power), abs=0.5)


def test_no_band_is_said_to_change_in_more_of_the_same_signal(analyst):
    windows = noise((20, 2, RATE), seed=2) * [[1], [0.1]]
    assert [explained(analyst, window).bands for window in windows] == [[]] * 20


def test_a_level_alert_shows_the_channel_that_alarms():
    healthy = np.vstack([shaking(5), shaking(0.1)]) + noise((4, 2, RATE), 0.001)
    analyst = Analyst(Machine(iso_class="group2_rigid"), indicators_of(healthy, RATE), RATE)
    window = healthy[0] * [[1], [5]]
    indicators = indicators_of(window, RATE)
    assert analyst.excess_over_limit(indicators).times == pytest.approx(5 / 2.8, rel=0.01)
    assert explained(analyst, window).channel == 1
    assert analyst.explain(indicators, analyst.excess_over_limit(indicators)).levels.zone == "D"


@pytest.mark.parametrize(("gain", "severity"), [(0.5, "warning"), (1.8, "warning"), (2.2, "critical")])
def test_twice_the_healthy_level_on_any_channel_is_critical(analyst, gain, severity):
    window = noise((2, RATE), seed=3) * [[1], [0.1 * gain]]
    assert analyst.severity(indicators_of(window, RATE)) == severity


def test_ringing_is_critical_even_when_the_shaft_hides_it_in_the_overall_level():
    healthy = sine(30, RATE) + noise((4, 1, RATE), 0.01)
    analyst = Analyst(Machine(), indicators_of(healthy, RATE), RATE)
    assert analyst.severity(indicators_of(healthy[0] + sine(3500, RATE, 0.05), RATE)) == "critical"


@pytest.mark.parametrize("rate_hz", [200, 1000, 200_000])
def test_a_flat_line_has_finite_evidence_at_any_rate(rate_hz):
    bearing = {"elements": 9, "element_diameter": 8, "pitch_diameter": 39}
    window = np.zeros((1, rate_hz), np.float32)
    indicators = indicators_of(window, rate_hz)
    analyst = Analyst(Machine(speed_rpm=1800, bearing=bearing), indicators[None], rate_hz)
    evidence = explained(analyst, window, rate_hz)
    assert (evidence.levels.crest, evidence.bands) == (0, [])
    assert analyst.diagnose(window[None], rate_hz, indicators, 1800, familiar=True) is None


def test_levels_are_given_for_each_channel_and_as_the_highest_of_all():
    levels, _ = levels_and_alarm(Machine(iso_class="group2_rigid"), np.vstack([shaking(1), shaking(5)]))
    assert [each.velocity_mm_s for each in levels.channels] == pytest.approx([1, 5], rel=0.01)
    assert [each.zone for each in levels.channels] == ["A", "D"]
    assert (levels.velocity_mm_s, levels.zone) == (levels.channels[1].velocity_mm_s, "D")
