"""The names and units of a text table's columns, from the lines above it."""

import re
from dataclasses import replace

from fsm3cal.files.headings import LONGEST_CELL, Heading, is_unit
from fsm3cal.files.text_cells import count_values, kind_of, split
from fsm3cal.files.text_layout import Layout
from fsm3cal.files.text_titles import states_rate
from fsm3cal.signal import channel_names
from fsm3cal.signal.units import SECONDS_PER_TICK, Unit

_COMMENT_MARK = re.compile(r"^(?:[#% ]|//)+")
_NAMES_LABEL = re.compile(r"^;?\"?(?:headers?|columns?|fields|format|channels|names)\"?\s*[:=,;\t]\s*", re.I)
_UNITS_LABEL = re.compile(r";?\"?(?:y_?|vertical )?units?(?:_label)?\"?\s*[:=,;|\t]", re.IGNORECASE)
# Headings that instruments write with nothing under them.
_SPARE = re.compile(r"|comments?|notes?|remarks?|start|increment", re.IGNORECASE)
_MOST_SPARE_CELLS = 2

Row = list[str]


def read_headings(titles: list[str], layout: Layout, clocks: list[int]) -> list[Heading]:
    """One for each column. `clocks` are the columns that only count up, which shows how a row lines up."""
    channels = [place for place, kind in enumerate(layout.kinds) if kind == "number" and place not in clocks]
    lines = [_COMMENT_MARK.sub("", line) for line in titles if line.strip(" \t,;|#-=")]
    rows = [row for line in lines if (row := _aligned(line, layout, channels))]
    units_at = next((at for at in reversed(range(1, len(rows))) if _holds_units(rows[at], channels)), None)
    if units_at is None:
        headings = [Heading.parse(cell) for cell in _names(rows, channels) or [""] * len(layout.kinds)]
    else:
        names = _names([*rows[units_at + 1 :], *rows[:units_at]], channels) or rows[units_at - 1]
        units = [cell.strip("[]()") for cell in rows[units_at]]
        headings = [
            Heading(name, unit) if unit else Heading.parse(name)
            for name, unit in zip(names, units, strict=True)
        ]
    return _with_titled_units(headings, lines, channels)


def _aligned(line: str, layout: Layout, channels: list[int]) -> Row | None:
    """The line's cells, one for each column, if it is plain which belongs to which."""
    if states_rate(line) or _UNITS_LABEL.match(line):
        return None
    cells, width = _cells(_NAMES_LABEL.sub("", line), layout), len(layout.kinds)
    filled = count_values(layout.kinds)
    while len(cells) > filled and _SPARE.fullmatch(cells[-1]):
        cells.pop()
    if filled <= len(cells) <= width and layout.kinds[len(cells) - 1] != "empty":
        return cells + [""] * (width - len(cells))
    # A word may stand before the headings or after them, and a first column may have none.
    extra = len(cells) - filled
    if not -min(channels, default=0) <= extra <= _MOST_SPARE_CELLS:
        return None
    starts = range(extra + 1) if extra > 0 else [extra]
    rows = [([""] * -start + cells[max(start, 0) :] + [""] * width)[:width] for start in starts]
    merits = [_merit(row, channels) for row in rows]
    return rows[merits.index(max(merits))] if merits.count(max(merits)) == 1 and max(merits) > 0 else None


def _cells(line: str, layout: Layout) -> Row:
    if layout.separator is not None:
        cells = split(line, layout.separator)
    elif len(layout.kinds) == 1:
        cells = [line.strip().strip('"')]
    else:
        cells = split(line if line.startswith(("(", "[")) else re.sub(r" (?=[(\[])", "", line), None)
    return [cell[:LONGEST_CELL] for cell in cells]


def _merit(row: Row, channels: list[int]) -> int:
    """How many cells suit the column under them."""
    headings = enumerate(map(Heading.parse, row))
    return sum(
        bool(channel_names.is_axis(each.name) or Unit(each.unit or each.name).is_known) - each.is_time
        if place in channels
        else each.is_time
        for place, each in headings
    )


def _holds_units(row: Row, channels: list[int]) -> bool:
    cells = [cell.strip("[]()") for cell in row]
    units = [cells[place] for place in channels if cells[place]]
    if any(map(channel_names.is_time, cells)) or 2 * sum(Unit(unit).is_known for unit in units) < len(units):
        return False
    return any(map(is_unit, units)) or any(
        cell.lower() in SECONDS_PER_TICK and is_unit(cell) for cell in cells
    )


def _names(rows: list[Row], channels: list[int]) -> Row | None:
    """The last row that looks most like names. Others hold settings, such as `dt = 1 ms` or a gain."""

    def merit(row: Row) -> tuple[bool, bool, bool]:
        names = [row[place] for place in channels]
        are_words = all(kind_of(name) == "text" and "=" not in name for name in names)
        names_time = any(channel_names.is_time(Heading.parse(cell).name) for cell in row)
        return len(set(names)) == len(names), are_words, names_time

    return max(reversed(rows), key=merit, default=None)


def _with_titled_units(headings: list[Heading], lines: list[str], channels: list[int]) -> list[Heading]:
    """A line such as `Unit: g` or LabVIEW's `Y_Unit_Label` gives one for all, or one for each."""
    rest = next((line[label.end() :] for line in lines if (label := _UNITS_LABEL.match(line))), "")
    units = [
        unit
        for cell in re.split(r"[\t,;|]", rest)
        if (unit := cell.rpartition(":")[2].strip('" ')[:LONGEST_CELL])
    ]
    places = [place for place in channels if not headings[place].is_time]
    if len(units) == 1:
        places = [
            place for place in places if not channel_names.is_other_quantity(headings[place].name, True)
        ]
        units *= len(places)
    elif len(units) == len(headings):
        places = list(range(len(headings)))
    titled = dict(zip(places, units, strict=True)) if len(units) == len(places) else {}
    return [replace(each, unit=each.unit or titled.get(place, "")) for place, each in enumerate(headings)]
