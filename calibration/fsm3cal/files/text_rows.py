"""Parse the rows of a text table in bulk, and name the line that will not parse."""

from collections.abc import Iterator

import numpy as np

from fsm3.errors import UserError
from fsm3cal.files.text_cells import is_blank, is_prose, kind_of, sample_cells
from fsm3cal.files.text_layout import Layout

_FIELD_TYPES = {"number": "f8", "clock": "U48", "text": "U24", "empty": "U1"}
_FOOTER_LINES = 100
# A summary may have a row or two of bare numbers. More than that is signal, after a bad line.
_FOOTER_NUMBER_ROWS = 2


def parse_rows(pieces: Iterator[list[str]], layout: Layout) -> Iterator[np.ndarray]:
    """Each piece as a structured array, with fields f0, f1 and so on."""
    for number, lines in _body(pieces, layout):
        # Nearly every row starts with a digit, a point or a minus, which is quicker to see.
        if rows := [line for line in lines if "-" <= line < "/" or "0" <= line < ":" or not is_blank(line)]:
            table = _parse(rows, layout)
            if table is None:
                raise UserError(_first_bad_line(number, lines, layout))
            yield table


def _body(pieces: Iterator[list[str]], layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """The lines between the titles and any footer, in pieces, each with the number of its first line."""
    titles, number = layout.first_row, layout.first_row + 1
    held: list[str] = []
    for piece in pieces:
        lines, titles = piece[titles:], max(titles - len(piece), 0)
        if len(held) >= _FOOTER_LINES and len(lines) >= _FOOTER_LINES:
            yield number, held
            number, held = number + len(held), []
        held += lines
    yield number, held[: _footer_start(held, layout)]


def _footer_start(lines: list[str], layout: Layout) -> int:
    start, number_rows = len(lines), 0
    for index in reversed(range(max(len(lines) - _FOOTER_LINES, 0), len(lines))):
        if is_blank(lines[index]):
            continue
        if is_prose(sample_cells(lines[index], layout.separator, layout.kinds), layout.kinds):
            start = index
        elif (
            number_rows := number_rows + (_parse([lines[index]], layout) is not None)
        ) > _FOOTER_NUMBER_ROWS:
            break
    return start


def _parse(rows: list[str], layout: Layout) -> np.ndarray | None:
    if not (layout.decimal_comma and layout.separator == ","):
        table = _load(rows, layout.separator, layout)
        if table is not None:
            return table
    # Row by row is slower, but reads remarks and quoted decimal commas.
    cells = (sample_cells(row, layout.separator, layout.kinds) for row in rows)
    return _load(["\t".join(row).replace('"', "") or "?" for row in cells], "\t", layout)


def _load(rows: list[str], separator: str | None, layout: Layout) -> np.ndarray | None:
    if layout.decimal_comma:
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
    cells = sample_cells(line, layout.separator, layout.kinds)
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
