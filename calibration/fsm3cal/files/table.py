"""What tables share, whether text, a spreadsheet or Parquet: one sample a row, and perhaps a time column."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fsm3.errors import UserError
from fsm3cal.files.clock import Clock
from fsm3cal.files.contents import MAX_COLUMNS, Channel, Contents
from fsm3cal.files.headings import Heading
from fsm3cal.files.rate import NO_RATE, Rate
from fsm3cal.signal.channel_names import is_axis
from fsm3cal.signal.recording import MAX_CHANNELS
from fsm3cal.signal.time_column import CLOCK_SAMPLES, counts_up
from fsm3cal.signal.units import Unit

_MOST_AXES = 6
_NAMES_A_CHANNEL = re.compile(r"(?:axis|channel|chan|ch|sensor|variable)(?:[ _]?(?:id|name|type))?", re.I)


@dataclass(frozen=True)
class Table:
    headings: list[Heading]
    read: Callable[[list[int]], Iterator[list[np.ndarray]]]
    """Yields these columns piece by piece, as numbers or as strings. No piece is empty."""
    rate: Rate = NO_RATE
    """What the file states apart from its time column."""


def table_contents(table: Table) -> Contents:
    headings = table.headings
    check_width(len(headings), has_headings=any(heading.name for heading in headings))
    first = next(table.read(list(range(len(headings)))), None)
    if first is None:
        raise UserError("the file holds no samples")
    numeric = [place for place, column in enumerate(first) if column.dtype.kind in "iuf"]
    for place in set(range(len(first))) - set(numeric):
        _refuse_signal_in_words(headings[place], first[place])
    clocks = [p for p in numeric if headings[p].is_time or (len(numeric) > 1 and counts_up(first[p]))]
    kept = [place for place in numeric if place not in clocks]
    keys = [place for place in range(len(first)) if _may_name_channels(headings[place], first[place], kept)]

    def pieces(place: int) -> Iterator[np.ndarray]:
        for column, *key_columns in table.read([place, *keys]):
            for key, values in zip(keys, key_columns, strict=True):
                _refuse_stacked_channels(headings[key], first[key][0], values)
            yield column

    if clocks:
        best = max(clocks, key=lambda place: _merit(headings[place], first[place]))
        clock = Clock(pieces(best), headings[best].seconds_per_tick)
        samples, rate = clock.samples, clock.outranking(table.rate)
    else:
        samples, rate = sum(map(len, pieces(0))), table.rate

    def read(indices: list[int]) -> Iterator[np.ndarray]:
        return map(np.column_stack, table.read([kept[index] for index in indices]))

    channels = [
        Channel(heading.name or str(number), samples, rate, Unit(heading.unit) if heading.unit else None)
        for number, heading in enumerate(headings[place] for place in kept)
    ]
    return Contents(channels, read)


def check_width(columns: int, has_headings: bool) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"rows of over {MAX_COLUMNS} numbers: write one sample a line, one channel a column")
    if columns > MAX_CHANNELS + 1 and not has_headings:
        raise UserError(
            f"each row has {columns} numbers, so it seems to be a buffer of many samples: write one sample "
            "a line; or, if they are channels, give the columns headings"
        )


def _merit(heading: Heading, times: np.ndarray) -> tuple[bool, ...]:
    """An exact time outranks a coarse one, and either outranks a count of rows."""
    clock = Clock([times], heading.seconds_per_tick)
    gives_rate = bool(clock.rate.hz or (clock.rate.gaps and heading.is_time))
    return gives_rate and not clock.is_coarse, gives_rate, bool(heading.seconds_per_tick), not clock.is_coarse


def _may_name_channels(heading: Heading, column: np.ndarray, numeric_channels: list[int]) -> bool:
    """Whether this column may say which channel each row belongs to, as in rows of `time,axis,value`."""
    column = column[:CLOCK_SAMPLES]
    is_named = bool(_NAMES_A_CHANNEL.fullmatch(heading.name))
    kinds = len(set(column.tolist()))
    changes = int(np.count_nonzero(column[1:] != column[:-1])) / len(column)
    if column.dtype.kind not in "iuf":
        return (is_named and all(column.tolist())) or (
            changes > 0.2 and kinds <= min(MAX_CHANNELS, len(column) / 4)
        )
    repeats = np.array_equal(column[kinds:], column[:-kinds])
    goes_round = repeats and 1 < kinds <= min(_MOST_AXES, len(column) / 8)
    is_an_index = bool(np.isin(column, range(MAX_CHANNELS + 1)).all())
    return is_an_index and len(numeric_channels) > 1 and (is_named or goes_round)


def _refuse_signal_in_words(heading: Heading, column: np.ndarray) -> None:
    """Columns of words are passed over, which must not lose an axis whose cells are like `0.12 g`."""
    if (Unit(heading.unit).g or is_axis(heading.name)) and (cell := next(filter(None, column.tolist()), "")):
        raise UserError(
            f"the column {heading.name!r} has {cell!r}: write a plain number in each of its cells"
        )


def _refuse_stacked_channels(heading: Heading, first: object, values: np.ndarray) -> None:
    if len(others := values[values != first]):
        where = f"the column {heading.name!r}" if heading.name else "one column"
        raise UserError(
            f"rows are marked {str(first)[:20]!r} and {str(others[0])[:20]!r} in {where}, so they belong to "
            "different channels: give each channel a column of its own, with one sample a line"
        )
