"""Which numbers of a line are accelerations, by the labels and units printed around them.

In `Accel X: 1 Y: 2 m/s^2 Gyro X: 3 Y: 4` a label holds for the bare axes after it, and a unit for those
before it. Such a run of numbers is a group.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from fsm3cal.signal import channel_names
from fsm3cal.signal.units import SECONDS_PER_TICK, Unit

_BARE_AXIS = re.compile(r"(?:^| )([xyz])(?: axis)?$")
_RAW = re.compile(r"\b(?:raw|adc)\b")
# As in `A: 1 2 3 G: 4 5 6`, or `a/g: 1 2 3 4 5 6`.
_INITIALS = {"a": "accel", "g": "gyro", "m": "mag"}


class Columns(NamedTuple):
    units: dict[int, Unit | None]
    """The columns that may be accelerations, with the unit that the line states."""
    possible_clocks: list[int]
    """Of the others, those that may be the time."""


@dataclass
class _Group:
    label: str
    unit: Unit | None = None
    columns: list[int] = field(default_factory=list)
    axes: list[str] = field(default_factory=list)

    def goes_on_with(self, axis: str, after_unit: bool) -> bool:
        """Whether the next number is its own, given that it is labelled only with `axis`, if at all."""
        if axis:
            return all(self.axes) and axis not in self.axes
        return not (after_unit or self.is_time or any(self.axes))

    @property
    def is_in_g(self) -> bool:
        return bool(self.unit and self.unit.g)

    @property
    def is_time(self) -> bool:
        names = (self.label, self.unit.symbol if self.unit else "")
        return channel_names.is_time(self.label) or any(len(n) > 1 and n in SECONDS_PER_TICK for n in names)

    @property
    def is_raw(self) -> bool:
        return bool(_RAW.search(self.label) or (self.unit and self.unit.is_counts))


def choose_columns(tokens: tuple[bytes | None, ...]) -> Columns:
    """`tokens` are a line's words and marks, with None for each number."""
    groups = _spell_out_initials(_groups(tokens))
    is_named = any(channel_names.is_acceleration(group.label) for group in groups)
    groups = [group for group in groups if not _is_other_quantity(group, is_named)]
    kept = _accelerations([group for group in groups if not group.is_time])
    # A unit that is printed once, as in `AccX: 1 AccY: 2 g`, is that of them all.
    stated = {group.unit for group in kept if group.is_in_g}
    shared = stated.pop() if len(stated) == 1 else None
    units = {column: group.unit if group.is_in_g else shared for group in kept for column in group.columns}
    return Columns(units, [column for group in groups for column in group.columns if column not in units])


def _accelerations(groups: list[_Group]) -> list[_Group]:
    """Leaves out what only repeats the accelerations, or stands beside a sensor that is named as one."""
    groups = [group for group in groups if not channel_names.is_magnitude(group.label)] or groups
    sure = [g for g in groups if g.is_in_g or (channel_names.is_acceleration(g.label) and not g.is_raw)]
    named = [group for group in sure if channel_names.is_acceleration(group.label)]
    # With fewer axes, the word may head the whole line, as in `Vibration DE: 1 NDE: 2`.
    if sum(len(group.columns) for group in named) >= 3:
        return sure
    # The same axes with and without a unit are one sensor, in counts and in g.
    in_g = [group.axes for group in groups if group.is_in_g and any(group.axes)]
    return [group for group in groups if group in sure or not (sure and (group.is_raw or group.axes in in_g))]


def _is_other_quantity(group: _Group, beside_acceleration: bool) -> bool:
    if group.unit and (group.is_in_g or group.unit.is_other_quantity):
        return not group.is_in_g
    return channel_names.is_other_quantity(group.label, beside_acceleration)


def _groups(tokens: tuple[bytes | None, ...]) -> list[_Group]:
    groups: list[_Group] = []
    places = [-1, *(place for place, token in enumerate(tokens) if token is None), len(tokens)]
    gaps = [_read_gap(tokens[start + 1 : end], start >= 0) for start, end in pairwise(places)]
    for column, ((ended, label, unit_before), (unit_after, _, _)) in enumerate(pairwise(gaps)):
        axis = match[1] if (match := _BARE_AXIS.search(label)) else ""
        is_bare = not (_BARE_AXIS.sub("", label) or unit_before)
        if not (groups and is_bare and groups[-1].goes_on_with(axis, after_unit=bool(ended))):
            groups.append(_Group(label, unit_before))
        groups[-1].columns.append(column)
        groups[-1].axes.append(axis)
        groups[-1].unit = unit_after or groups[-1].unit
    return groups


def _read_gap(tokens: tuple[bytes | None, ...], after_number: bool) -> tuple[Unit | None, str, Unit | None]:
    """What stands between two numbers: the first one's unit, the second one's label, and its unit."""
    text = " ".join(token.decode(errors="replace") for token in tokens if token and token != b"hh:mm:ss")
    # A word before `:` or `=` is a label, even if it is `g`.
    after = re.match(r'(?:[(\[] )?(deg [CF]|[^\s:=,;|"]+)(?![^ ]| [:=])', text) if after_number else None
    unit_after = _unit(after[1]) if after else None
    text = text[after.end() :] if after and unit_after else text
    before = re.search(r"[(\[] (\S+) [)\]]| in (\S+)", text)
    unit_before = _unit(before[1] or before[2]) if before else None
    text = text.replace(before[0], " ") if before and unit_before else text
    return unit_after, "/".join(map(channel_names.words_of, text.split("/"))), unit_before


def _unit(word: str) -> Unit | None:
    # Single letters but these are more often labels: `a 1 b 2 c 3`.
    is_unit = (Unit(word).is_known or word in SECONDS_PER_TICK) and (len(word) > 1 or word in "gGCs%")
    return Unit(word) if is_unit else None


def _spell_out_initials(groups: list[_Group]) -> list[_Group]:
    """Also parts a group whose label lists several sensors, each with three axes."""
    parted = []
    for group in groups:
        labels = group.label.split("/")
        if len(labels) > 1 and len(group.columns) == 3 * len(labels):
            parted += [_Group(name, None, group.columns[3 * n : 3 * n + 3]) for n, name in enumerate(labels)]
        else:
            parted.append(group)
    triples = [group for group in parted if len(group.columns) == 3]
    if {"a", "g"} <= {group.label for group in triples}:
        for group in triples:
            group.label = _INITIALS.get(group.label, group.label)
    return parted
