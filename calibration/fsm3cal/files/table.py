"""Delimited text, read twice in pieces: to count its rows and check its clock, then for the samples."""

import math
import unicodedata
from bisect import bisect
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import accumulate, chain, islice
from pathlib import Path

import numpy as np
import webencodings

from fsm3.errors import UserError
from fsm3cal.files.clock import Clock
from fsm3cal.files.contents import MAX_COLUMNS, NO_RATE, Channel, Contents
from fsm3cal.files.table_headings import Heading, read_headings, stated_rate
from fsm3cal.files.table_layout import CLOCK, Layout, find_layout, is_blank, kind_of, split
from fsm3cal.signal.time_column import counts_up
from fsm3cal.signal.units import Unit

MAX_LINE_CHARACTERS = 32_768
_PIECE_BYTES = 1 << 20
_LAYOUT_LINES = 400
_LAYOUT_CHARACTERS = 100_000
_HOUR_S = 3600
_FIELD_TYPES = {"number": "f8", "clock": "U48", "text": "U1", "empty": "U1"}


def open_table(path: Path, _stack: ExitStack) -> Contents:
    head = list(islice(chain.from_iterable(islice(_pieces(path), 2)), _LAYOUT_LINES))
    # Very wide rows must not make this slow.
    head = head[: bisect(list(accumulate(map(len, head))), _LAYOUT_CHARACTERS)]
    layout = find_layout(head)
    if len(layout.kinds) > MAX_COLUMNS:
        raise UserError(f"rows of over {MAX_COLUMNS} numbers: write one sample a line, one channel a column")
    above = head[: layout.first_row]
    headings = read_headings(above, layout)

    first = next(_tables(path, layout), None)
    if first is None:
        raise UserError("the file holds no samples")
    clocks = _time_columns(layout, headings, first)
    kept = [place for place, kind in enumerate(layout.kinds) if kind == "number" and place not in clocks]
    rate_hz, no_rate = stated_rate(above), NO_RATE
    if clocks:
        clock = _read_clock(path, layout, clocks[0], headings[clocks[0]])
        samples, (rate_hz, no_rate) = clock.samples, _agreed_rate(rate_hz, clock)
    else:
        samples = sum(len(rows) for _, _, rows in _rows(path, layout))

    def read(indices: list[int]) -> Iterator[np.ndarray]:
        for table in _tables(path, layout):
            yield np.column_stack([table[f"f{kept[index]}"] for index in indices])

    channels = [
        Channel(heading.name or str(number), samples, rate_hz, Unit(heading.unit) if heading.unit else None)
        for number, heading in enumerate(headings[place] for place in kept)
    ]
    return Contents(channels, read, no_rate=no_rate)


def _time_columns(layout: Layout, headings: list[Heading], first: np.ndarray) -> list[int]:
    """Those that are named for time or only count up, the likeliest to give the rate first."""
    merits = {}
    for place, (kind, heading) in enumerate(zip(layout.kinds, headings, strict=True)):
        rises = kind == "number" and layout.kinds.count("number") > 1 and counts_up(first[f"f{place}"])
        if rises or kind == "clock" or (kind == "number" and heading.is_time):
            merits[place] = (
                rises and bool(heading.seconds_per_tick),
                kind == "clock",
                rises,
                heading.is_time,
            )
    return sorted(merits, key=merits.__getitem__, reverse=True)


def _read_clock(path: Path, layout: Layout, place: int, heading: Heading) -> Clock:
    time_of_day = layout.kinds[place] == "clock"
    clock, previous = Clock(1.0 if time_of_day else heading.seconds_per_tick), 0.0
    for table in _tables(path, layout):
        ticks = table[f"f{place}"]
        if time_of_day:
            ticks = np.unwrap([previous, *map(_seconds_past_the_hour, ticks)], period=_HOUR_S)[1:]
        clock.add(ticks)
        previous = ticks[-1]
    return clock


def _agreed_rate(titled_hz: float | None, clock: Clock) -> tuple[float | None, str]:
    """The rate that the title and the time column leave no doubt of; and what to say if there is none."""
    if titled_hz and clock.rate_hz and not math.isclose(titled_hz, clock.rate_hz, rel_tol=0.02):
        return None, f"the title says {titled_hz:g} Hz and the time column {clock.rate_hz:g} Hz"
    return (titled_hz or clock.rate_hz) if clock.is_even else None, clock.no_rate


def _seconds_past_the_hour(cell: str) -> float:
    if not (match := CLOCK.search(cell)):
        raise UserError(f"the time column has {str(cell)!r}, which is no time: remove that row")
    return 60 * int(match[1]) + float(match[2].replace("'", "."))


def _pieces(path: Path) -> Iterator[list[str]]:
    """The file's lines, a megabyte at a time."""
    unfinished = ""
    with path.open("rb") as file:
        texts, _ = webencodings.iter_decode(iter(lambda: file.read(_PIECE_BYTES), b""), "utf-8")
        for text in texts:
            if "\0" in text:
                raise UserError(
                    "this is not text, nor a WAV, FLAC, NPY, MAT, TDMS or UFF file: export it as one"
                )
            # Typeset spaces, brackets and minus signs become plain ones.
            text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
            # The last line may be half there, or await the \n of its \r\n.
            *lines, last = (unfinished + text + "$").splitlines()
            unfinished = last[:-1]
            if text.endswith("\r"):
                unfinished = lines.pop() + "\r"
            if max(map(len, [*lines, unfinished])) > MAX_LINE_CHARACTERS:
                raise UserError(
                    f"a line is over {MAX_LINE_CHARACTERS} characters long: write one sample a line"
                )
            yield lines
    yield unfinished.splitlines()


def _rows(path: Path, layout: Layout) -> Iterator[tuple[int, list[str], list[str]]]:
    """For each piece of the table: the number of its first line, its lines, and those that are not blank."""
    before = 0
    for piece in _pieces(path):
        titles = max(layout.first_row - before, 0)
        lines = piece[titles:]
        # Nearly every row starts with a digit, a point or a minus, which is quicker to see.
        if rows := [line for line in lines if "-" <= line < ":" or not is_blank(line)]:
            yield before + titles + 1, lines, rows
        before += len(piece)


def _tables(path: Path, layout: Layout) -> Iterator[np.ndarray]:
    """Each piece as a structured array, with fields f0, f1 and so on."""
    for number, lines, rows in _rows(path, layout):
        table = _parse(rows, layout)
        if table is None:
            raise UserError(_first_bad_line(number, lines, layout))
        yield table


def _parse(rows: list[str], layout: Layout) -> np.ndarray | None:
    separator = layout.separator
    if layout.decimal_comma:
        if separator == ",":
            rows, separator = ["\t".join(split(row, ",")) for row in rows], "\t"
        # Beside decimal commas a point marks thousands, and 1.234 must not pass for a little over 1.
        rows = "\n".join(rows).replace(".", "'").replace(",", ".").split("\n")
    fields = [(f"f{place}", _FIELD_TYPES[kind]) for place, kind in enumerate(layout.kinds)]
    try:
        return np.loadtxt(rows, fields, comments=None, delimiter=separator, quotechar='"', ndmin=1)
    except ValueError:
        return None


def _first_bad_line(first_number: int, lines: list[str], layout: Layout) -> str:
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        rows = [line for line in lines[low:middle] if not is_blank(line)]
        low, high = (low, middle) if rows and _parse(rows, layout) is None else (middle, high)
    return f"line {first_number + low} {_fault_in(lines[low], layout)}"


def _fault_in(line: str, layout: Layout) -> str:
    cells = split(line, layout.separator)
    if len(cells) != len(layout.kinds):
        return (
            f"({line[:40]!r}) has {len(cells)} columns, not {len(layout.kinds)}, "
            "so it is cut off or is no sample: remove it"
        )
    mark, grouping = (",", ". '") if layout.decimal_comma else (".", ", '")
    for cell, kind in zip(cells, layout.kinds, strict=True):
        if kind == "number" and kind_of(cell) != "number":
            return f"has {cell[:40]!r} where a number belongs: correct or remove it"
        if kind == "number" and set(cell) & set(grouping):
            return f"has {cell[:40]!r}: write every number like 1234{mark}5, without thousands separators"
    return f"({line[:40]!r}) is no row of numbers: correct or remove it"
