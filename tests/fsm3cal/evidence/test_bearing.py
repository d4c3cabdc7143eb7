"""The likely cause, the shaft speed and severity: on signals with known answers, then on real recordings."""

import numpy as np
import pytest
import soundfile

from fsm3cal.evidence.analyst import Analyst
from fsm3cal.evidence.causes import likely_cause
from fsm3cal.evidence.machine import Bearing, Machine
from fsm3cal.evidence.shaft import shaft_speed
from fsm3cal.evidence.spectra import envelope, spectrum
from fsm3cal.signal.windows import cut
from support.indicators import indicators_of, noise, sine

RATE = 12_000
IMS_RATE = 20_480
IMS_BEARING = Bearing(elements=16, element_diameter=0.331, pitch_diameter=2.815, contact_angle_deg=15.17)
CWRU_BEARING = Bearing(elements=9, element_diameter=0.3126, pitch_diameter=1.537)


def bearing_hint(machine, windows, rate_hz, told_rpm=None):
    found = likely_cause(machine, windows.reshape(-1, *windows.shape[-2:]), rate_hz, told_rpm)
    return found and found.hint


def impacts(frequency_hz, shaft_hz, swell=0.0):
    """One channel of a 3.5 kHz resonance struck at this frequency, on a shaft with a few harmonics."""
    since_impact = np.arange(RATE) / RATE % (1 / frequency_hz)
    ringing = np.exp(-800 * since_impact) * np.sin(2 * np.pi * 3500 * since_impact)
    ringing *= 1 + sine(shaft_hz, RATE, swell)
    shaft = sum(sine(order * shaft_hz, RATE, 0.1) for order in (1, 2, 3, 4))
    return (ringing + shaft + noise(RATE, 0.1)).astype(np.float32)[None]


def windows_of(path):
    samples, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
    return cut(samples, rate_hz), rate_hz


@pytest.fixture(scope="module")
def ims(data):
    return windows_of(data / "ims" / "bearing_1.flac")[0] * 80


def test_geometry_gives_the_published_defect_orders():
    assert list(CWRU_BEARING.defect_orders().values()) == pytest.approx(
        [3.585, 5.415, 4.714, 0.398], abs=0.001
    )


def test_spectra_show_a_tone_and_its_modulation_at_their_true_heights():
    signal = (1 + sine(107, RATE, 0.5)) * sine(3500, RATE, 2) + sine(30, RATE, 5)
    assert spectrum(signal, RATE).at([30, 3500]) == pytest.approx([5, 2], rel=0.001)
    assert spectrum(*envelope(signal, RATE)).at([30, 107]) == pytest.approx([0, 1], abs=0.001)


@pytest.mark.parametrize("bearing", [CWRU_BEARING, IMS_BEARING])
@pytest.mark.parametrize("part", ["outer race", "inner race"])
@pytest.mark.parametrize("true_rpm", [1715, 1885])
def test_the_part_and_true_speed_are_found_from_a_nominal_speed(bearing, part, true_rpm):
    frequency_hz = bearing.defect_orders()[part] * true_rpm / 60
    window = np.vstack(
        [noise((1, RATE)), impacts(frequency_hz, true_rpm / 60, swell=0.6 * (part == "inner race"))]
    )
    hint = bearing_hint(Machine(speed_rpm=1800, bearing=bearing), window, RATE)
    assert (hint.part, hint.channel) == (part, 1)
    assert (hint.frequency_hz, hint.speed_rpm) == pytest.approx((frequency_hz, true_rpm), rel=0.002)


def test_a_tooth_that_strikes_once_a_turn_is_not_taken_for_a_bearing():
    # The seventh and ninth harmonics lie within 1.5% of this bearing's race frequencies.
    assert bearing_hint(Machine(speed_rpm=2000, bearing=IMS_BEARING), impacts(33.3, 33.3), RATE) is None


def test_noise_gives_no_speed():
    assert not shaft_speed(Machine(speed_rpm=1800), noise((4, 1, RATE)), RATE).trusted


def test_a_real_gearbox_shows_its_speed_under_load(data):
    machine = Machine(speed_rpm=3000, gears=[(16, 48), (24, 40)])
    windows, rate_hz = windows_of(data / "phm_helical" / "healthy_50hz_low_1.flac")
    shaft_hz = shaft_speed(machine, windows[:1], rate_hz).hz

    near_mesh = np.arange(760, 840)
    tallest_hz = near_mesh[spectrum(windows[0, 0], rate_hz).at(near_mesh).argmax()]
    assert 16 * shaft_hz == pytest.approx(tallest_hz, abs=1)
    assert tallest_hz != pytest.approx(800, abs=5)


@pytest.mark.parametrize("nominal_rpm", [2000, 2100])
def test_ims_hint_is_silent_then_outer_race(ims, nominal_rpm):
    machine = Machine(speed_rpm=nominal_rpm, bearing=IMS_BEARING)
    hints = {start: bearing_hint(machine, ims[start : start + 4], IMS_RATE) for start in range(0, 900, 50)}
    assert {hint for start, hint in hints.items() if start < 530} == {None}
    assert {hint and hint.part for start, hint in hints.items() if start >= 600} == {"outer race"}
    assert hints[700].text == "matches outer race, 236 Hz"


@pytest.mark.parametrize("nominal_rpm", [1000, 1500, 1600, 1650, 1800, 2400, 3000, 4000])
def test_a_wrong_nominal_speed_gives_silence_and_the_told_speed_the_right_part(ims, nominal_rpm):
    machine = Machine(speed_rpm=nominal_rpm, bearing=IMS_BEARING)
    for start in (600, 700, 950):
        assert bearing_hint(machine, ims[start : start + 4], IMS_RATE) is None
    assert bearing_hint(machine, ims[700:704], IMS_RATE, told_rpm=2000).part == "outer race"


def test_of_several_bearings_the_damaged_one_is_named():
    fan = {"name": "fan", "ratio": 0.7, "bearings": [{"name": "fan end", "bpfo": 4.1, "bpfi": 5.9}]}
    machine = Machine(speed_rpm=1800, shafts=[{"name": "motor", "bearings": [CWRU_BEARING]}, fan])
    for frequency_hz, component in ((30 * 3.585, "motor"), (21 * 4.1, "fan end")):
        cause = likely_cause(machine, impacts(frequency_hz, 30)[None], RATE).cause
        assert (cause.name, cause.component) == ("outer race", component)


@pytest.mark.parametrize(
    ("label", "expected"), [("imbalance_heavy", "imbalance"), ("misalignment", None), ("bent_shaft", None)]
)
def test_real_imbalance_is_told_against_healthy_running_at_the_same_speed(data, label, expected):
    healthy, rate_hz = windows_of(data / "adi_mems" / "healthy_1800_0.flac")
    windows, _ = windows_of(data / "adi_mems" / f"{label}_1800_0.flac")
    analyst = Analyst(Machine(speed_rpm=1800), indicators_of(healthy, rate_hz), rate_hz)
    indicators = indicators_of(windows[-1], rate_hz)
    found = analyst.diagnose(windows, rate_hz, indicators, None, familiar=True)
    assert (found and found.cause.name) == expected
    assert analyst.diagnose(windows, rate_hz, indicators, None, familiar=False) is None


@pytest.mark.parametrize(
    ("label", "part"),
    [
        ("healthy", None),
        ("inner_007", "inner race"),
        ("inner_014", "inner race"),
        ("inner_021", "inner race"),
        ("outer_007", "outer race"),
        ("outer_021", "outer race"),
    ],
)
@pytest.mark.parametrize(("nominal_rpm", "channels"), [(1800, 1), (1725, 2)])
def test_cwru_hint_is_right_at_every_load_from_one_nominal_speed(data, label, part, nominal_rpm, channels):
    machine = Machine(speed_rpm=nominal_rpm, bearing=CWRU_BEARING)
    for load in range(4):
        windows, rate_hz = windows_of(data / "cwru" / f"{label}_{load}hp.flac")
        hint = bearing_hint(machine, windows[:4, :channels], rate_hz)
        assert (hint and hint.part) == part


@pytest.mark.parametrize("label", ["outer_014", "ball_007", "ball_014", "ball_021"])
def test_cwru_faults_without_a_clear_line_never_get_the_wrong_part(data, label):
    machine = Machine(speed_rpm=1800, bearing=CWRU_BEARING)
    right = "outer race" if label.startswith("outer") else "rolling element"
    for load in range(4):
        windows, rate_hz = windows_of(data / "cwru" / f"{label}_{load}hp.flac")
        hint = bearing_hint(machine, windows[:4, :1], rate_hz)
        assert hint is None or hint.part == right


@pytest.mark.parametrize("enrolled", [slice(0, 10), slice(400, 500)])
def test_ims_is_steadily_critical_by_snapshot_750_and_not_at_the_first_damage(ims, enrolled):
    analyst = Analyst(Machine(iso_class="group2_rigid"), indicators_of(ims[enrolled], IMS_RATE), IMS_RATE)
    indicators = indicators_of(ims[530:750], IMS_RATE)
    severities = [analyst.severity(row) for row in indicators]

    assert set(severities[: 700 - 530]) == {"warning"}
    assert set(severities[702 - 530 : 730 - 530]) == {"critical"}
    assert {analyst.levels(row).zone for row in indicators} == {"A"}
