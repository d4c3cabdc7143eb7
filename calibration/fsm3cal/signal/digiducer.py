"""The factory calibration that Digiducer and Modal Shop devices carry in their name and their WAV files."""

import re

from fsm3cal.signal.units import STANDARD_GRAVITY, Unit

_COUNTS = 2**23
# A format digit, the serial number, two sensitivities, then a date that Linux may have cut short.
_ACCELEROMETER = re.compile(r"(?<!\d)[01]\d{6}(\d{5})(\d{5})")
_VOLTAGE_INPUT = re.compile(r"(?<!\d)([23])\d{6}(\d{7})(\d{7})")
_MODEL = re.compile(r"(?:333D|485B|633A|SDC0)\w\w\s(.*)", re.DOTALL)


def factory_units(name: str) -> tuple[Unit, Unit] | None:
    """What full scale stands for on channels A and B, if `name` holds a calibration.

    On an accelerometer (units in g) the channels are one axis at two gains, and A has the wider range.
    On a signal conditioner (units in V) they are separate inputs.
    """
    model = _MODEL.search(name)
    if model is None:
        return None
    if match := _ACCELEROMETER.search(model[1]):
        symbol, per_unit = "g", STANDARD_GRAVITY
    elif match := _VOLTAGE_INPUT.search(model[1]):
        symbol, per_unit = "V", 1 if match[1] == "2" else 20
    else:
        return None
    a, b = (per_unit * int(digits) for digits in match.groups()[-2:])
    return (Unit(symbol, _COUNTS / a), Unit(symbol, _COUNTS / b)) if a and b else None
