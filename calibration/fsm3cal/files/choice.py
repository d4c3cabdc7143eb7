"""Which of a file's channels to read."""

import re
from collections.abc import Sequence

import numpy as np

from fsm3.errors import UserError
from fsm3cal.files.contents import Channel, Contents
from fsm3cal.signal import channel_names
from fsm3cal.signal.time_column import CLOCK_SAMPLES

ALL_CHANNELS = "all"


def choose_channels(contents: Contents, wanted: Sequence[str] | None) -> list[int]:
    if indices := find_channels(contents, wanted) if wanted else usual_channels(contents):
        return indices
    raise UserError(
        f"the file holds {listed(contents.channels)}: choose with --channel NAME, "
        f"or pass --channel {ALL_CHANNELS}"
    )


def find_channels(contents: Contents, wanted: Sequence[str]) -> list[int]:
    names = [channel.name for channel in contents.channels]
    indices: list[int] = []
    for name in map(str.casefold, wanted):
        found = [index for index, other in enumerate(names) if other.casefold() == name]
        if not found and name == ALL_CHANNELS:
            indices += range(len(names))
            continue
        if not found and name.isdecimal():
            found = [int(name)] if int(name) < len(names) else []
        elif not found:
            found = [index for index, other in enumerate(names) if name in _parts(other)]
        if len(found) != 1:
            problem = "names several channels" if found else "names no channel"
            raise UserError(
                f"--channel {name!r} {problem}: pass one of {listed(contents.channels)}, or its number"
            )
        indices += found
    return indices


def usual_channels(contents: Contents) -> list[int]:
    """The channels that are plainly the vibration. None are, if one might be a tachometer or the like."""
    channels = contents.channels
    indices = _possible_vibration(channels) if contents.usual is None else contents.usual
    magnitudes = _magnitudes(contents, indices)
    indices = [index for index in indices if index not in magnitudes]
    is_plain = (
        contents.usual is not None
        or len(channels) == 1
        or all(_is_in_g(channels[index]) for index in indices)
        or all(channel_names.is_axis(channels[index].name) for index in indices)
    )
    return indices if is_plain else []


def listed(channels: Sequence[Channel]) -> str:
    return ", ".join(repr(channel.name) for channel in channels[:12]) + (", …" if channels[12:] else "")


def _parts(name: str) -> list[str]:
    """Part of a name will do: DE for X105_DE_time, and X for accX."""
    return [part.casefold() for part in re.split(r"[\W_]|(?<=[a-z])(?=[XYZ]$)", name)]


def _is_in_g(channel: Channel) -> bool:
    return bool(channel.unit and channel.unit.g)


def _possible_vibration(channels: list[Channel]) -> list[int]:
    """All but those whose unit or name says that they are something else."""
    any_in_g = any(map(_is_in_g, channels))
    any_named = any(channel_names.is_acceleration(channel.name) for channel in channels)

    def is_other(channel: Channel) -> bool:
        if channel.unit and channel.unit.is_known:
            return not channel.unit.g if any_in_g else channel.unit.is_other_quantity
        return channel_names.is_other_quantity(channel.name, any_named)

    return [index for index, channel in enumerate(channels) if len(channels) == 1 or not is_other(channel)]


def _magnitudes(contents: Contents, indices: list[int]) -> set[int]:
    """Phones and loggers add √(x² + y² + z²) beside the axes. It never goes below zero, as a sensor would."""
    channels = [contents.channels[index] for index in indices]
    if len(channels) < 3 or len({channel.samples for channel in channels}) > 1:
        return set()
    rows = next(contents.read(indices))[:CLOCK_SAMPLES].astype(np.float64)
    found = set()
    with np.errstate(all="ignore"):
        for place, column in enumerate(rows.T):
            beside = (rows[:, max(place - 3, 0) : place], rows[:, place + 1 : place + 4])
            errors = [
                np.abs(np.linalg.norm(axes, axis=1) - column).mean() for axes in beside if len(axes.T) > 1
            ]
            fits = min(errors, default=np.inf) < 0.05 * column.std()
            if column.min() >= 0 and (fits or channel_names.is_magnitude(channels[place].name)):
                found.add(indices[place])
    return found
