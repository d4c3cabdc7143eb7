"""Named arrays in a tree, as MATLAB and HDF5 files hold them.

Every numeric vector is a channel. The variables around it may give its name, unit and rate.
"""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsm3cal.files.clock import Clock
from fsm3cal.files.contents import Channel, Contents, count_columns, from_columns, spans
from fsm3cal.files.headings import Heading
from fsm3cal.files.rate import Rate, agreed
from fsm3cal.signal.time_column import CLOCK_SAMPLES, counts_up
from fsm3cal.signal.units import Unit

Place = tuple[str, ...]
"""A variable's path through the structs or groups that hold it. An item of a list is named by its index."""
Variables = dict[Place, Any]
"""Each is an array or a text."""

_RATE = re.compile(
    r"f_?s|sr|sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)(?:_?hz)?|rate(?:_?hz)?", re.IGNORECASE
)
_STEP = re.compile(r"dt|delta_?t|(?:x_?|wf_)?increment|(?:t|sample_?)interval", re.IGNORECASE)
_UNIT = re.compile(r"units?", re.IGNORECASE)
_NAME = re.compile(r"(?:channel_?)?(?:name|label)|title", re.IGNORECASE)
_NAMES = re.compile(r"(?:channel_?|column_?)?(?:names|labels)|channels|columns", re.IGNORECASE)
_NAMELESS = re.compile(r"data|values?|samples|signal", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    """One line of an array along its longer axis. Slicing an HDF5 one reads only that part of the file."""

    place: Place
    array: Any
    index: int

    def __len__(self) -> int:
        return max(self.array.shape)

    def __getitem__(self, span: slice) -> np.ndarray:
        if self.array.ndim == 1:
            return self.array[span]
        rows, columns = self.array.shape
        return self.array[span, self.index] if rows >= columns else self.array[self.index, span]


class _Tree:
    """Finds what the variables around a column say of it."""

    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self._children: dict[Place, dict[str, None]] = defaultdict(dict)
        for place in variables:
            for depth, name in enumerate(place):
                if any(pattern.fullmatch(name) for pattern in (_RATE, _STEP, _UNIT, _NAME, _NAMES)):
                    self._children[place[:depth]][name] = None

    def number(self, pattern: re.Pattern[str], column: Column) -> float | None:
        value = self._variables.get(self._nearest(pattern, column.place), "")
        return None if isinstance(value, str) or value.size != 1 else float(np.asarray(value).item())

    def text(self, pattern: re.Pattern[str], column: Column, outermost: int = 0) -> str:
        """A text, or this column's item in a list that has one for each column of its array."""
        at, count = self._nearest(pattern, column.place, outermost), count_columns(column.array.shape)
        if at and (*at, str(count - 1)) in self._variables and (*at, str(count)) not in self._variables:
            at = (*at, str(column.index))
        return value if isinstance(value := self._variables.get(at), str) else ""

    def _nearest(self, pattern: re.Pattern[str], place: Place, outermost: int = 0) -> Place:
        """What has such a name in the innermost struct around `place`, or ()."""
        for depth in range(len(place), outermost - 1, -1):
            if name := next(filter(pattern.fullmatch, self._children.get(place[:depth], ())), None):
                return (*place[:depth], name)
        return ()


def variable_contents(variables: Variables) -> Contents:
    tree = _Tree(variables)
    columns = [
        Column(place, array, index)
        for place, array in variables.items()
        if not isinstance(array, str) and array.dtype.kind in "iuf" and array.ndim <= 2 and array.size > 1
        for index in range(count_columns(array.shape))
    ]
    kept = []
    # The rates of the time vectors inside each struct, by their length.
    timed: dict[tuple[Place, int], list[Rate]] = defaultdict(list)
    for column in columns:
        if len(columns) > 1 and counts_up(column[:CLOCK_SAMPLES]):
            rate = _clock_rate(column, tree)
            for around in _around(column):
                timed[around].append(rate)
        else:
            kept.append(column)
    channels = [
        Channel(_name(each, tree), len(each), _rate(each, tree, timed), _unit(each, tree)) for each in kept
    ]
    # The columns of one array are all signal, unless they have names of their own to be chosen by.
    is_one_array = len({column.place for column in kept}) == 1 and not tree.text(_NAMES, kept[0])
    return from_columns(channels, kept, list(range(len(kept))) if is_one_array else None)


def _around(column: Column) -> list[tuple[Place, int]]:
    """The structs that hold a column, innermost first, each with the column's length."""
    return [(column.place[:depth], len(column)) for depth in range(len(column.place), -1, -1)]


def _name(column: Column, tree: _Tree) -> str:
    place, is_vector = column.place, column.array.size == len(column)
    if not is_vector and (listed := tree.text(_NAMES, column)):
        return Heading.parse(listed).name
    # A struct such as {Name: "vibration_1", Data: [...]} names its own vector.
    own = tree.text(_NAME, column, max(len(place) - 1, 1)) if _NAMELESS.fullmatch(place[-1]) else ""
    return (own or ".".join(place)) + ("" if is_vector else f"[{column.index}]")


def _unit(column: Column, tree: _Tree) -> Unit | None:
    unit = tree.text(_UNIT, column) or Heading.parse(tree.text(_NAMES, column)).unit
    return Unit(unit) if unit else None


def _rate(column: Column, tree: _Tree, timed: dict[tuple[Place, int], list[Rate]]) -> Rate:
    if hz := tree.number(_RATE, column):
        return Rate(hz)
    # A step names no unit, and may be in milliseconds.
    by_step = Rate.from_step(tree.number(_STEP, column) or 0, tolerance=math.inf)
    if by_step.is_within_limits:
        return by_step
    return agreed(
        next((timed[around] for around in _around(column) if around in timed), []), "the time vectors"
    )


def _clock_rate(times: Column, tree: _Tree) -> Rate:
    unit = tree.text(_UNIT, times, outermost=len(times.place) - 1)
    tick_s = Heading(unit=unit).seconds_per_tick or Heading.parse(times.place[-1]).seconds_per_tick
    return Clock((times[span] for span in spans(len(times), 1)), tick_s).rate
