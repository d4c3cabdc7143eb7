"""What a channel's name says that it measures, in files and in streams alike."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_ACCELERATION = r"acc\w*|acl|ac|beschl\w*|vib|vibration"
_NAMED_ACCELERATION = re.compile(rf"\b(?:{_ACCELERATION})\b|^a ?[xyz]$")
_AXIS = re.compile(
    rf"(?:(?:linear|lin|user) )?(?:(?:{_ACCELERATION}|a|g f|axis) ?)?[xyz](?: ?(?:axis|{_ACCELERATION}))?"
)
_OTHER_QUANTITY = re.compile(
    r"\b(?:gyr\w*|gy [xyz]|angular|angle|euler|quat\w*|magnet\w*|compass|temp|tmp|temperat\w*|humidity"
    r"|rpm|tach\w*|v?bat|v?batt|battery|rssi)\b"
    # These name a sensor's place too, as in `pitch bearing`, so they count only by themselves.
    r"|^(?:rot|rotation|roll|pitch|yaw|heading|orientation|mag|mg|speed|pressure|altitude)(?: ?[xyz])?$"
)
# Beside ax, ay and az these are a gyroscope and a magnetometer. Alone, gx may be the x axis in g.
_OTHER_AXIS = re.compile(r"[gmw] ?[xyz]")
_MAGNITUDE = re.compile(r"\b(?:abs|absolute|magnitude|mag$|norm|resultant|total|svm|betrag)\b|^a t$")
_TIME = re.compile(r"t|(?:.* )?(?:date ?)?time(?: ?stamps?)?|elapsed|zeit|temps|tiempo|x value")


def words_of(name: str) -> str:
    """One spelling for AccelX, accel_x and `Accel. X`."""
    return " ".join(_WORD.findall(name[:128])).lower()


def is_acceleration(name: str) -> bool:
    return bool(_NAMED_ACCELERATION.search(words_of(name)))


def is_axis(name: str) -> bool:
    return bool(_AXIS.fullmatch(words_of(name)))


def is_magnitude(name: str) -> bool:
    return bool(_MAGNITUDE.search(words_of(name)))


def is_time(name: str) -> bool:
    # T1 and T2 are more likely sensors.
    return bool(_TIME.fullmatch(words_of(name))) and not re.fullmatch(r"[tT]\W?\d+", name)


def is_other_quantity(name: str, beside_acceleration: bool = False) -> bool:
    """Whether it names what boards and loggers record beside vibration, such as rotation or temperature."""
    words = words_of(name)
    return bool(_OTHER_QUANTITY.search(words) or (beside_acceleration and _OTHER_AXIS.fullmatch(words)))
