import pytest

from fsm3.errors import UserError
from fsm3cal.signal.digiducer import factory_units
from fsm3cal.signal.units import FULL_SCALE, Scale, Unit, g_per_sample

PCM = Unit(FULL_SCALE, counts=32768)


@pytest.mark.parametrize(
    ("phrase", "stated", "g"),
    [
        ("g", None, 1),
        ("mg", None, 0.001),
        ("m/s²", None, 1 / 9.80665),
        ("M/S^2", Unit("m/s2"), 1 / 9.80665),
        ("in/sec^2", None, 1 / 386.0886),
        ("500g", PCM, 500),
        ("3.9 mg", Unit("LSB"), 0.0039),
        ("100mV/g", None, 10),
        ("0.1 V/g", Unit("mV"), 0.01),
        ("10.2 mV/(m/s²)", Unit("V"), 1 / 0.0102 / 9.80665),
        ("256counts/g", None, 1 / 256),
        ("256 LSB/g", PCM, 128),
        ("g", Unit("EU"), 1),
        (None, Unit("mg"), 0.001),
    ],
)
def test_everything_becomes_g(phrase, stated, g):
    assert g_per_sample(phrase, [stated], "--unit") == pytest.approx((g,))


def test_each_channel_may_have_its_own_sensitivity():
    assert g_per_sample("100mV/g, 10mV/g", [None, None], "--unit") == pytest.approx((10, 100))


@pytest.mark.parametrize(
    ("phrase", "stated", "words"),
    [
        (None, None, "--unit g"),
        (None, PCM, "full scale.*--unit 50g"),
        ("100mV/g", PCM, "full scale"),
        (None, Unit("V"), "--unit 100mV/g"),
        ("g", Unit("V"), "--unit 100mV/g"),
        ("V", None, "sensitivity"),
        ("counts", None, "256counts/g"),
        ("g", Unit("m/s²"), "contradicts"),
        ("g", Unit("Pa"), "not an acceleration"),
        ("g", Unit("mm/s"), "not an acceleration"),
        ("0g", None, "not a unit"),
        ("mV/g", None, "not a unit"),
        ("9,81g", None, "2 units for 1"),
    ],
)
def test_no_unit_is_guessed(phrase, stated, words):
    with pytest.raises(UserError, match=words):
        g_per_sample(phrase, [stated], "--unit")


@pytest.mark.parametrize(
    ("phrase", "doubled"), [("mg", "0.002g"), ("0.1V/g", "50mV/g"), ("256LSB/g", "128counts/g")]
)
def test_a_corrected_scale_keeps_its_form(phrase, doubled):
    assert Scale.parse(phrase).times(2) == doubled


def test_a_factory_calibration_is_read_from_the_name():
    a, b = factory_units("333D01 10544543667971972140623: USB Audio (hw:1,0)")
    assert (a.g, b.g) == pytest.approx((2**23 / 9.80665 / 36679, 2**23 / 9.80665 / 71972))
    assert factory_units("485B39 200288708050190807212250")[1].volts == pytest.approx(2**23 / 807212)
    assert factory_units("485B39 300288700402500040360250")[0].volts == pytest.approx(2**23 / 20 / 40250)
    assert factory_units("TMS 333D") is None
