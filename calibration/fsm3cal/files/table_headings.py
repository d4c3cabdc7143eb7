"""What the lines above a text table say: the columns' names and units, and the rate."""

import re
from dataclasses import dataclass

from fsm3cal.files.contents import rate_from_step
from fsm3cal.files.table_layout import LONGEST_CELL, Layout, split
from fsm3cal.signal.recording import MAX_RATE_HZ, MIN_RATE_HZ
from fsm3cal.signal.units import Unit

SECONDS_PER_TICK = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs", "μs", "usec", "micros", "microseconds"), 1e-6),
    "ns": 1e-9,
}
_TIME_NAME = re.compile(r"t|(?:.*\W)?(?:date_?)?time(?:_?stamps?)?|zeit|temps|tiempo|x_value", re.IGNORECASE)
_BRACKETED = re.compile(r"(.*?)\s*[(\[](.+)[)\]]")
_SUFFIXED = re.compile(r"(.+?)(?: in |\s*/\s*|[ _,]+)(.+)")
_NUMBER = r"(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)(?![\d.]|[ ,']\d)"
_RATE = re.compile(
    rf"(?:\bfs|sampl(?:e|ing)[ _]?(?:rate|freq\w*)|rate_hz|abtastrate)"
    rf"[\s_(\[]*(k?hz)?[\s)\]:=,;|\"]*{_NUMBER}[\s,;|\"]*([kM]?(?:hz|s/s))?",
    re.IGNORECASE,
)
_STEP = re.compile(rf"^(?:delta_x|delta t|dt)[\s:=,;|]+{_NUMBER}\s*s?\s*(?:$|[\t,;|])", re.IGNORECASE)
_UNIT = re.compile(r"^[#%\s\"]*units?\"?\s*[:=,;\t]\s*([^\t,;]+)[\t,;\s]*$", re.IGNORECASE)


@dataclass(frozen=True)
class Heading:
    name: str = ""
    unit: str = ""

    @property
    def seconds_per_tick(self) -> float | None:
        return SECONDS_PER_TICK.get(self.unit.lower() or self.name.lower())

    @property
    def is_time(self) -> bool:
        return bool(_TIME_NAME.fullmatch(self.name) or self.seconds_per_tick)


def read_headings(above: list[str], layout: Layout) -> list[Heading]:
    """One for each column, from a row of names with their units, or a row of names and a row of units."""
    lines = [line.lstrip("#% ") for line in above if line.strip(" \t,;|#-=")]
    rows = [_cells(line, layout) for line in lines[-2:]]
    if not rows or rows[-1] is None:
        headings = [Heading()] * len(layout.kinds)
    else:
        units = [cell.strip("[]()") for cell in rows[-1]]
        if len(rows) == 2 and rows[0] is not None and any(map(_is_unit, units)) and not _has_names(units):
            headings = [Heading(name, unit) for name, unit in zip(rows[0], units, strict=True)]
        else:
            headings = list(map(_heading, rows[-1]))
    shared = next((match[1].strip('" ') for line in above if (match := _UNIT.match(line[:LONGEST_CELL]))), "")
    return [Heading(each.name, each.unit or ("" if each.is_time else shared)) for each in headings]


def stated_rate(above: list[str]) -> float | None:
    """Only a rate within the limits counts: `FS: 16 g` is a full scale."""
    rates = (_rate_in(line[:LONGEST_CELL]) for line in above)
    return next((rate for rate in rates if rate and MIN_RATE_HZ <= rate <= MAX_RATE_HZ), None)


def _rate_in(line: str) -> float | None:
    # 12,800 and 12.800 mean different rates in different countries.
    if (match := _RATE.search(line)) and not re.fullmatch(r"\d{1,3}[.,]\d{3}", match[2]):
        prefix = (match[1] or match[3] or "")[:1].lower()
        return float(match[2].replace(",", ".")) * {"k": 1e3, "m": 1e6}.get(prefix, 1)
    if match := _STEP.search(line):
        # LabVIEW rounds this step to six decimals, which can be several percent.
        digits = len(re.sub(r"\D", "", match[1].lower().partition("e")[0]).lstrip("0"))
        return rate_from_step(float(match[1].replace(",", "."))) if digits >= 4 else None
    return None


def _cells(line: str, layout: Layout) -> list[str] | None:
    """The line's cells, if it has one for each column."""
    if layout.separator is not None:
        cells = split(line, layout.separator)
    elif len(layout.kinds) == 1:
        cells = [line.strip().strip('"')]
    else:
        cells = split(re.sub(r" (?=[(\[])", "", line) if line[0] not in "([" else line, None)
    # A row may end in a separator, or lack an empty comment, where the heading does not.
    filled = max(place for place, kind in enumerate(layout.kinds) if kind != "empty") + 1
    is_title = _RATE.search(line[:LONGEST_CELL]) or _UNIT.match(line[:LONGEST_CELL])
    if is_title or not filled <= len(cells) <= len(layout.kinds) + 1:
        return None
    return [cell[:LONGEST_CELL] for cell in [*cells, *[""] * len(layout.kinds)][: len(layout.kinds)]]


def _heading(cell: str) -> Heading:
    if Unit(cell).g or ("/" in cell and Unit(cell).is_known):
        return Heading(cell, cell)
    if match := _BRACKETED.fullmatch(cell):
        return Heading(match[1], match[2].strip())
    if (match := _SUFFIXED.fullmatch(cell)) and _is_unit(match[2]):
        return Heading(match[1], match[2])
    name, _, last = cell.replace(" ", "_").rpartition("_")
    return Heading(cell[: len(name)], last) if name and _is_unit(last) else Heading(cell)


def _is_unit(text: str) -> bool:
    """Leaves out units that are as likely part of a name: `Channel A`, `motor_in`."""
    unit = Unit(text)
    return text.lower() in (*SECONDS_PER_TICK, "rpm") or (unit.is_known and not unit.is_other_quantity)


def _has_names(cells: list[str]) -> bool:
    return any(_TIME_NAME.fullmatch(cell) for cell in cells)
