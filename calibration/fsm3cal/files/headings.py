"""A column's name and unit, from the words that head it."""

import re
from dataclasses import dataclass

from fsm3cal.signal import channel_names
from fsm3cal.signal.units import SECONDS_PER_TICK, Unit

# Patterns are matched against no more than this, since some take quadratic time.
LONGEST_CELL = 128
_BRACKETED = re.compile(r"(.*?)\s*[(\[](.+)[)\]]")
_SUFFIXED = re.compile(r"(.+?)(?: in |\s*/\s*|[ _,]+)(.+)")
# These are more often a horizontal axis or a minimum, unless they are the unit of a time.
_LONG_TICKS = ("h", "min")


@dataclass(frozen=True)
class Heading:
    name: str = ""
    unit: str = ""

    @classmethod
    def parse(cls, cell: str) -> "Heading":
        """Such as `X (g)`, `accel_mg`, `timeMs`, `seconds_elapsed` or a bare unit."""
        cell = cell[:LONGEST_CELL]
        if Unit(cell).g or ("/" in cell and Unit(cell).is_known):
            return cls(cell, cell)
        if match := _BRACKETED.fullmatch(cell):
            return cls(match[1], match[2].strip())
        words = channel_names.words_of(cell).split()
        for tick, rest in ((words[-1:], words[:-1]), (words[:1], words[1:])):
            if rest and tick[0] in SECONDS_PER_TICK and channel_names.is_time(" ".join(rest)):
                return cls(cell, tick[0])
        if (match := _SUFFIXED.fullmatch(cell)) and is_unit(match[2], of=match[1]):
            return cls(match[1], match[2])
        name, _, last = cell.replace(" ", "_").rpartition("_")
        return cls(cell[: len(name)], last) if name and is_unit(last) else cls(cell)

    @property
    def seconds_per_tick(self) -> float | None:
        return SECONDS_PER_TICK.get(self.unit.lower() or (self.name.lower() if is_unit(self.name) else ""))

    @property
    def is_time(self) -> bool:
        return channel_names.is_time(self.name) or bool(self.seconds_per_tick)


def is_unit(text: str, of: str = "") -> bool:
    """Leaves out units that are as likely part of a name: `Channel A`, `motor_in`."""
    unit = Unit(text)
    if text.lower() in _LONG_TICKS:
        return channel_names.is_time(of)
    return text.lower() in (*SECONDS_PER_TICK, "rpm") or (unit.is_known and not unit.is_other_quantity)
