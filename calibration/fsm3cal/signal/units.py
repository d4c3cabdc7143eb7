"""From the numbers that a device or a file holds to g.

Users say what a sample stands for in one phrase: a unit (`m/s2`), a multiple of one (`500g`, `3.9mg`),
or the sensor's sensitivity (`100mV/g`, `256counts/g`).
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from fsm3.errors import UserError

STANDARD_GRAVITY = 9.80665
FULL_SCALE = "full scale"

_G = {
    "g": 1.0,
    "gn": 1.0,
    "gs": 1.0,
    "mg": 1e-3,
    "ug": 1e-6,
    "m/s2": 1 / STANDARD_GRAVITY,
    "cm/s2": 1e-2 / STANDARD_GRAVITY,
    "mm/s2": 1e-3 / STANDARD_GRAVITY,
    "in/s2": 0.0254 / STANDARD_GRAVITY,
    "ft/s2": 0.3048 / STANDARD_GRAVITY,
}
_VOLTS = {"v": 1.0, "volt": 1.0, "volts": 1.0, "mv": 1e-3}
_COUNTS = {"count", "counts", "lsb"}
# What else is recorded beside an accelerometer. No scale turns these into g.
_OTHER_QUANTITIES = re.compile(
    r"[hk]?pa|m?bar|db|k?n|nm|lbf|([mu]?m|in)(/s)?|mils?|ips|rpm|hz|(°|deg)[cf]|c|celsius|a|%"
    r"|m?dps|(°|deg|degrees|rad|radians)(/s)?|ut|m?gauss"
)
SECONDS_PER_TICK = {
    **dict.fromkeys(("h", "hours"), 3600.0),
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs", "μs", "usec", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanos", "nanoseconds"), 1e-9),
}
# U+FFFD is what remains of the ² in a file that is not UTF-8.
_SPELLINGS = (
    ("²", "2"),
    ("/s\ufffd", "/s2"),
    ("µ", "u"),
    ("μ", "u"),
    ("sec", "s"),
    ("/s/s", "/s2"),
    ("ms-2", "m/s2"),
)
_AMOUNT = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)?(.*)", re.DOTALL)


@dataclass(frozen=True)
class Unit:
    """What a device or file says of its own samples: a sample of 1.0 is `size` of `symbol`."""

    symbol: str
    size: float = 1.0
    counts: float = 1.0
    """The converter's counts in a sample of 1.0."""

    @property
    def g(self) -> float | None:
        """g in a sample of 1.0, if this is an acceleration."""
        factor = _G.get(_spell(self.symbol))
        return None if factor is None else self.size * factor

    @property
    def volts(self) -> float | None:
        factor = _VOLTS.get(_spell(self.symbol))
        return None if factor is None else self.size * factor

    @property
    def is_other_quantity(self) -> bool:
        return bool(_OTHER_QUANTITIES.fullmatch(_spell(self.symbol)))

    @property
    def is_counts(self) -> bool:
        return _spell(self.symbol) in _COUNTS

    @property
    def is_known(self) -> bool:
        return bool(self.g or self.volts or self.is_other_quantity or self.is_counts)


@dataclass(frozen=True)
class Scale:
    """What the user says of the samples: `g` for each sample of 1.0, each volt or each count."""

    g: float
    per: str

    @classmethod
    def parse(cls, phrase: str) -> "Scale":
        match = _AMOUNT.fullmatch(phrase)
        assert match is not None
        amount, symbol = float(match[1] or 1), _spell(match[2])
        output, _, acceleration = symbol.partition("/")
        if 1e-12 < amount < 1e12:
            if symbol in _G:
                return cls(amount * _G[symbol], "sample")
            if acceleration in _G and match[1] and output in _VOLTS:
                return cls(_G[acceleration] / (amount * _VOLTS[output]), "volt")
            if acceleration in _G and match[1] and output in _COUNTS:
                return cls(_G[acceleration] / amount, "count")
        if symbol in _VOLTS or symbol in _COUNTS:
            example = "100mV/g" if symbol in _VOLTS else "256counts/g"
            raise UserError(f"the unit {phrase!r} needs the sensor's sensitivity: write it like {example}")
        raise UserError(
            f"{phrase!r} is not a unit of acceleration: write g, mg or m/s2, a multiple such as 500g, "
            "or a sensitivity such as 100mV/g or 256counts/g"
        )

    def times(self, factor: float) -> str:
        """The phrase, in the same form, for a scale that is `factor` times this one."""
        g = self.g * factor
        return {"sample": f"{g:.5g}g", "volt": f"{1000 / g:.5g}mV/g", "count": f"{1 / g:.5g}counts/g"}[
            self.per
        ]


def phrases_of(setting: str | Sequence[str]) -> list[str]:
    return setting.split(",") if isinstance(setting, str) else list(setting)


def g_per_sample(
    phrases: str | Sequence[str] | None, stated: Sequence[Unit | None], option: str
) -> tuple[float, ...]:
    """Each channel's scale, from what the user gave as `option` and what the device or file states.

    `phrases` holds one phrase for all channels, or one for each, as a list or with commas between.
    """
    if phrases is None:
        return tuple(_stated_scale(unit, option) for unit in stated)
    each = phrases_of(phrases)
    if len(each) == 1:
        each *= len(stated)
    if len(each) != len(stated):
        raise UserError(
            f"{option} gives {len(each)} units for {len(stated)} channels: give one, or one for each"
        )
    return tuple(_given_scale(phrase, unit, option) for phrase, unit in zip(each, stated, strict=True))


def _stated_scale(unit: Unit | None, option: str) -> float:
    if unit and unit.g:
        return unit.g
    if unit and unit.is_other_quantity:
        raise UserError(
            f"the signal is in {unit.symbol}, which is not an acceleration: choose another channel"
        )
    if unit and unit.volts:
        raise UserError(f"the signal is in volts: give the sensor's sensitivity, such as {option} 100mV/g")
    if unit and unit.symbol == FULL_SCALE:
        raise UserError(f"no unit is stated: give what full scale (±1.0) stands for, such as {option} 50g")
    raise UserError(
        f"no unit is stated: give one, such as {option} g, {option} m/s2, "
        f"{option} 100mV/g for volts or {option} 256counts/g"
    )


def _given_scale(phrase: str, unit: Unit | None, option: str) -> float:
    scale = Scale.parse(phrase)
    if unit is None:
        return scale.g
    if unit.g:
        if scale.per != "sample" or not math.isclose(scale.g, unit.g, rel_tol=1e-3):
            raise UserError(f"the signal is calibrated in {unit.symbol}, which contradicts {option} {phrase}")
        return unit.g
    if unit.volts and scale.per == "volt":
        return scale.g * unit.volts
    if unit.volts or unit.is_other_quantity or (unit.symbol == FULL_SCALE and scale.per == "volt"):
        return _stated_scale(unit, option)
    return scale.g * unit.counts if scale.per == "count" else scale.g


def _spell(symbol: str) -> str:
    """One spelling for m/s², m/s^2, (m/s2), M/S**2, m.s-2 and the like."""
    symbol = re.sub(r"[\s^*().·']", "", symbol.lower())
    for written, plain in _SPELLINGS:
        symbol = symbol.replace(written, plain)
    return symbol
