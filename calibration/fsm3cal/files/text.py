"""Delimited text, read twice in pieces: to count its rows and check its clock, then for the samples."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import accumulate, chain, islice
from pathlib import Path

import numpy as np
import webencodings

from fsm3.errors import UserError
from fsm3cal.files.contents import Contents
from fsm3cal.files.table import Table, check_width, table_contents
from fsm3cal.files.text_cells import CLOCK
from fsm3cal.files.text_headings import read_headings
from fsm3cal.files.text_layout import find_layout
from fsm3cal.files.text_rows import parse_rows
from fsm3cal.files.text_titles import stated_rate
from fsm3cal.signal.time_column import counts_up

MAX_LINE_CHARACTERS = 32_768
_PIECE_BYTES = 1 << 20
_LAYOUT_LINES = 400
_LAYOUT_CHARACTERS = 100_000
_HOUR_S = 3600


def open_text(path: Path, _stack: ExitStack) -> Contents:
    return read_lines(lambda: _pieces(path))


def read_lines(pieces: Callable[[], Iterator[list[str]]]) -> Contents:
    """Each call of `pieces` goes through the lines from the start."""
    head = list(islice(chain.from_iterable(islice(pieces(), 2)), _LAYOUT_LINES))
    # Very wide rows must not make this slow.
    head = head[: bisect(list(accumulate(map(len, head))), _LAYOUT_CHARACTERS)]
    layout = find_layout(head)
    check_width(len(layout.kinds), has_headings=True)
    first = next(parse_rows(pieces(), layout), None)
    if first is None:
        raise UserError("the file holds no samples")
    numbers = [place for place, kind in enumerate(layout.kinds) if kind == "number"]
    counters = [place for place in numbers if len(numbers) > 1 and counts_up(first[f"f{place}"])]
    titles = head[: layout.first_row]
    headings = read_headings(titles, layout, counters)
    times_of_day = [place for place, kind in enumerate(layout.kinds) if kind == "clock"]
    # 09:15 may be hours and minutes, or minutes and seconds. It is passed over like a column of words.
    times_of_day = [p for p in times_of_day if re.search(r":\d\d[:.,']\d", first[f"f{p}"][0])]
    for place in times_of_day:
        headings[place] = replace(headings[place], unit="s")

    def read(places: list[int]) -> Iterator[list[np.ndarray]]:
        latest = dict.fromkeys(set(times_of_day) & set(places), 0.0)
        for rows in parse_rows(pieces(), layout):
            columns = {place: rows[f"f{place}"] for place in places}
            for place, previous in latest.items():
                seconds = [previous, *map(_seconds_past_the_hour, columns[place].tolist())]
                columns[place] = np.unwrap(seconds, period=_HOUR_S)[1:]
                latest[place] = columns[place][-1]
            yield [columns[place] for place in places]

    return table_contents(Table(headings, read, stated_rate(titles, layout.separator)))


def plain(text: str) -> str:
    """Typeset spaces, brackets and minus signs become plain ones."""
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-")


def _seconds_past_the_hour(cell: str) -> float:
    if not (match := CLOCK.search(cell)):
        raise UserError(f"the time column has {cell!r}, which is no time: remove that row")
    return 60 * int(match[1]) + float(re.sub("[,']", ".", match[2]))


def _pieces(path: Path) -> Iterator[list[str]]:
    """The file's lines, a megabyte at a time."""
    unfinished = ""
    with path.open("rb") as file:
        texts, _ = webencodings.iter_decode(iter(lambda: file.read(_PIECE_BYTES), b""), "utf-8")
        for text in texts:
            if "\0" in text:
                raise UserError("this is not text, nor a format that is known: export it as WAV or CSV")
            # The last line may be half there, or await the \n of its \r\n.
            *lines, last = (unfinished + plain(text) + "$").splitlines()
            unfinished = last[:-1]
            if text.endswith("\r"):
                unfinished = lines.pop() + "\r"
            if max(map(len, [*lines, unfinished])) > MAX_LINE_CHARACTERS:
                raise UserError(
                    f"a line is over {MAX_LINE_CHARACTERS} characters long: write one sample a line"
                )
            yield lines
    yield unfinished.splitlines()
