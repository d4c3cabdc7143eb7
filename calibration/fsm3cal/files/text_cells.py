"""One line of a text table: its cells, what they hold, and whether it is a sample at all."""

import csv
import re
from typing import Literal

from fsm3cal.files.headings import LONGEST_CELL

Kind = Literal["number", "clock", "text", "empty"]
Kinds = tuple[Kind, ...]

# Grouped digits count as a number here, so that they are refused by line and not passed over as text.
_NUMBER = re.compile(
    r"[-+]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?|\d{1,3}(?:[., ']\d{3})+(?:[.,]\d+)?)",
    re.IGNORECASE,
)
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?]|#+$)")
_NO_VALUE = re.compile(rf"|n/?a|null|{_SPREADSHEET_ERROR.pattern}", re.IGNORECASE)
_COMMENT = re.compile(r"%|//|;(?=.*[^\W\d]{2})[^;]*$")
_END_COMMENT = re.compile(rf"[ \t,;](?!{_SPREADSHEET_ERROR.pattern})(?:#|//)")
# After a lone number a space will not do to set a remark off, since `1000 Hz` is a title.
_REMARK = re.compile(r"(?<=\d)[\t,;] *\"?(?!k?hz)[^\W\d]", re.IGNORECASE)
_WORD = re.compile(r"(?<!\d)[^\W\d]|^\D+$")
# Minutes and seconds of a time of day. The date is never read, so its order cannot be mistaken.
CLOCK = re.compile(r"(?<![-+\d])(?:\d\d?:)?(\d\d?):(\d\d(?:[.,']\d+)?)")


def split(line: str, separator: str | None) -> list[str]:
    if separator is None and '"' not in line:
        return line.split()
    cells = next(csv.reader([line.strip(" ")], delimiter=separator or " ", skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def is_blank(line: str) -> bool:
    """A comment, or an empty row, which spreadsheets write as a row of separators."""
    if line.startswith("#"):
        return not _SPREADSHEET_ERROR.match(line)
    return not line.strip(' \t,;|"\x1a') or bool(_COMMENT.match(line[:LONGEST_CELL]))


def sample_cells(line: str, separator: str | None, kinds: Kinds) -> list[str]:
    """One cell for each column, where the row differs from the others only by a remark at its end."""
    width, values = len(kinds), count_values(kinds)
    line = _END_COMMENT.split(line)[0]
    cells = split(_REMARK.split(line)[0] if width == 1 else line, separator)
    has_remark = len(cells) > width and values > 1 and kind_of(cells[width]) != "number"
    return (cells + [""] * width)[:width] if has_remark or values <= len(cells) <= width else cells


def is_prose(cells: list[str], kinds: Kinds) -> bool:
    """Whether a line is words, such as `Mean,0.1,0.2` or `End of data`, and not a sample, even a bad one."""
    if len(cells) != len(kinds):
        return any(map(_is_word, cells))
    words = [_is_word(cell) for cell, kind in zip(cells, kinds, strict=True) if kind in ("number", "clock")]
    return words[0] or sum(words) > len(words) / 2


def _is_word(cell: str) -> bool:
    return kind_of(cell) == "text" and bool(_WORD.search(cell)) and not _NO_VALUE.fullmatch(cell)


def kind_of(cell: str) -> Kind:
    if len(cell) > LONGEST_CELL:
        return "text"
    if _NUMBER.fullmatch(cell):
        return "number"
    return "clock" if CLOCK.search(cell) else "text" if cell else "empty"


def count_values(kinds: Kinds) -> int:
    """The columns up to the last that holds numbers or times."""
    return max(place for place, kind in enumerate(kinds) if kind in ("number", "clock")) + 1


def fits(cells: list[str], kinds: Kinds, *, or_blank: bool = False) -> bool:
    return len(cells) == len(kinds) and all(
        kind in ("text", "empty") or kind_of(cell) == kind or (or_blank and _NO_VALUE.fullmatch(cell))
        for cell, kind in zip(cells, kinds, strict=True)
    )
