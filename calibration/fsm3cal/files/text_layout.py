"""Work out, from a text file's first lines, where its table starts and how it is written."""

import re
from collections import Counter
from dataclasses import dataclass

from fsm3.errors import UserError
from fsm3cal.files.headings import Heading, is_unit
from fsm3cal.files.text_cells import Kind, Kinds, fits, is_blank, is_prose, kind_of, sample_cells, split
from fsm3cal.signal.decimal_comma import PAIR, commas_are_decimal

_SEPARATORS = ("\t", ";", "|", ",", None)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_TITLE_ROWS = 8


@dataclass(frozen=True)
class Layout:
    separator: str | None
    """None stands for any run of spaces."""
    decimal_comma: bool
    kinds: Kinds
    first_row: int
    """The index of the first line of samples. Titles and headings come before it."""


def find_layout(lines: list[str]) -> Layout:
    rows = {index: line for index, line in enumerate(lines) if not is_blank(line)}
    separator, kinds = _best_split(list(rows.values()))
    cells = {index: sample_cells(line, separator, kinds) for index, line in rows.items()}
    first_row = _first_row(cells, kinds)
    body = [row for index, row in cells.items() if index >= first_row and fits(row, kinds)]
    heading = next((line for line in reversed(lines[:first_row]) if line.strip(" \t,;|")), "")
    if separator == "," and kinds == ("number", "number") and _commas_are_decimal(body, heading):
        return Layout(None, True, ("number",), first_row)
    columns = [
        column for column, kind in zip(zip(*body, strict=True), kinds, strict=False) if kind == "number"
    ]
    for column in columns:
        _refuse_thousands(column, separator)
    # Where a number has both marks, the last is the decimal one.
    marks = Counter(re.sub(r"[^.,]", "", cell)[-1:] for column in columns for cell in column)
    return Layout(separator, marks[","] > marks["."], kinds, first_row)


def _best_split(lines: list[str]) -> tuple[str | None, Kinds]:
    """The separator that gives the most rows of numbers of one width, and what each column mostly holds."""
    candidates = []
    for separator in _SEPARATORS:
        shapes = [tuple(map(kind_of, split(line, separator))) for line in lines]
        shapes = [shape for shape in shapes if "number" in shape and (len(shape) > 1 or separator is None)]
        for width, count in Counter(map(len, shapes)).most_common(1):
            columns = zip(*(shape for shape in shapes if len(shape) == width), strict=True)
            kinds = tuple(map(_usual_kind, columns))
            if "number" in kinds:
                candidates.append((count, separator, kinds))
    if not candidates:
        raise UserError("no rows of numbers were found: give a recording, with one sample a line")
    most = max(count for count, _, _ in candidates)
    # "1,5 2,5" splits at its commas too, but leaves text behind. Among equals, the earlier separator wins.
    _, separator, kinds = min(
        (candidate for candidate in candidates if candidate[0] >= 0.9 * most),
        key=lambda candidate: candidate[2].count("text"),
    )
    return separator, kinds


def _usual_kind(column: Kinds) -> Kind:
    # A channel with many bad cells is still a channel, to be refused rather than left out.
    return "number" if column.count("number") > len(column) / 4 else Counter(column).most_common(1)[0][0]


def _first_row(cells: dict[int, list[str]], kinds: Kinds) -> int:
    """The first line that is a sample, or is meant as one. A damaged one must be an error, not a title."""
    indices, rows = list(cells), list(cells.values())
    fitting = [place for place, row in enumerate(rows) if fits(row, kinds)]
    # A line or two of numbers among the titles, such as a count or a step, is not the table.
    starts = [place for place in fitting if place + 1 in fitting] or fitting or [0]
    prose = [is_prose(row, kinds) for row in rows]
    first = next((place for place in starts if not any(prose[place : place + _TITLE_ROWS])), starts[0])
    while first and _is_damaged_row(rows[first - 1], kinds):
        first -= 1
    # pandas heads unnamed columns 0, 1, 2.
    names = [cell for cell in rows[first] if cell]
    return indices[first] + (len(rows[first]) > 1 and names == list(map(str, range(len(names)))))


def _is_damaged_row(cells: list[str], kinds: Kinds) -> bool:
    """Unlike `Gain,100,100` or `Units,,`, which are titles."""
    if len(cells) != len(kinds) or is_prose(cells, kinds):
        return False
    right = [kind_of(cell) == kind != "text" and bool(cell) for cell, kind in zip(cells, kinds, strict=True)]
    if right[0] or sum(right) > len(kinds) / 2:
        return True
    return (any(right) or len(kinds) == 1) and fits(cells, kinds, or_blank=True)


def _commas_are_decimal(body: list[list[str]], heading: str) -> bool:
    """Whether lines like 12,345 are one number or two."""
    lines = [",".join(row) for row in body]
    if not lines or not all(re.fullmatch(PAIR, line) for line in lines):
        return False
    proven, names = commas_are_decimal(lines), split(heading.lstrip("#% "), ",")
    # `x,y` heads two columns. `Acceleration, g` and `Pump 3, drive end` may head one.
    if len(names) == 2 and not any(line.startswith("-0,") for line in lines):
        if is_unit(names[1]) and not is_unit(names[0]) and not Heading.parse(names[0]).is_time:
            return proven is not False
        if not proven or all(" " not in Heading.parse(name).name for name in names):
            return False
    if proven is not None:
        return proven
    raise UserError(
        f"{lines[0]!r} may be one number with a decimal comma, or two: "
        "save it with decimal points, or give the two columns a heading"
    )


def _refuse_thousands(column: tuple[str, ...], separator: str | None) -> None:
    """Among whole numbers under a thousand, 1.234 and 1,234 are more likely whole numbers too."""
    marked = [cell for cell in column if "," in cell or ("." in cell and separator != ",")]
    whole = [cell for cell in column if re.fullmatch(r"[-+]?[1-9]\d{1,2}", cell)]
    if marked and len(whole) > len(column) / 20 and all(map(_MAYBE_THOUSANDS.fullmatch, marked)):
        raise UserError(
            f"{marked[0]!r}, in a column with {whole[0]!r}, may have a decimal mark or a thousands "
            "separator: save the file without thousands separators"
        )
