"""One reader for every recording: WAV, FLAC, NPY, MAT, TDMS, UFF and delimited text.

The rate and the unit come from the file or from the user, and are never guessed.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from fsm3.errors import UserError
from fsm3cal.files.contents import Channel, Contents
from fsm3cal.files.formats import naming, open_contents
from fsm3cal.signal.recording import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ, Floats, Recording
from fsm3cal.signal.scaling import to_g
from fsm3cal.signal.units import g_per_sample

ALL_CHANNELS = "all"
MAX_READ_VALUES = 1 << 28
_AXIS = re.compile(r"(?:a|acc|accel|acceleration)?[ _.-]?[xyz](?:[ _-]?(?:axis|acc|accel))?", re.IGNORECASE)


class RecordingFile:
    """Chosen channels of an open file, in g."""

    def __init__(
        self, contents: Contents, indices: list[int], rate_hz: float | None, unit: str | Sequence[str] | None
    ) -> None:
        channels = [contents.channels[index] for index in indices]
        if len(channels) > MAX_CHANNELS:
            raise UserError(f"{len(channels)} channels are over the limit of {MAX_CHANNELS}: pass --channel")
        if len({(channel.samples, channel.rate_hz) for channel in channels}) > 1:
            raise UserError(f"{_listed(channels)} differ in length or rate: choose among them with --channel")
        self._contents, self._indices = contents, indices
        self.names = [channel.name for channel in channels]
        self.samples = channels[0].samples
        self.rate_hz, self.scale = _settle(channels, rate_hz, unit, contents.no_rate)

    def blocks(self) -> Iterator[Floats]:
        """The whole recording, as consecutive (n, channels) blocks of bounded size."""
        return (to_g(raw, self.scale) for raw in self._contents.read(self._indices))

    def read(self) -> Recording:
        if self.samples * len(self.names) > MAX_READ_VALUES:
            raise UserError(f"over {MAX_READ_VALUES:,} samples cannot be loaded at once: use a shorter file")
        samples = np.empty((self.samples, len(self.names)), np.float32)
        start = 0
        for block in self.blocks():
            samples[start : start + len(block)] = block
            start += len(block)
        return Recording(samples, self.rate_hz)


@contextmanager
def open_recording(
    path: Path | str,
    rate_hz: float | None = None,
    unit: str | Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
) -> Iterator[RecordingFile]:
    """`unit` is a phrase of `fsm3cal.signal.units`. `channels` are names, numbers from 0, or "all"."""
    path = Path(path)
    with open_contents(path) as contents:
        with naming(path):
            indices = find_channels(contents, channels) if channels else _usual_channels(contents)
            recording = RecordingFile(contents, indices, rate_hz, unit)
        yield recording


def find_channels(contents: Contents, wanted: Sequence[str]) -> list[int]:
    names = [channel.name.casefold() for channel in contents.channels]
    indices: list[int] = []
    for name in map(str.casefold, wanted):
        # Part of a name will do: DE for X105_DE_time.
        found = [index for index, other in enumerate(names) if other == name]
        if not found and name == ALL_CHANNELS:
            indices += range(len(names))
            continue
        if not found and name.isdecimal():
            found = [int(name)] if int(name) < len(names) else []
        elif not found:
            found = [index for index, other in enumerate(names) if name in re.split(r"[\W_]", other)]
        if len(found) != 1:
            problem = "names several channels" if found else "names no channel"
            raise UserError(
                f"--channel {name!r} {problem}: pass one of {_listed(contents.channels)}, or its number"
            )
        indices += found
    return indices


def _usual_channels(contents: Contents) -> list[int]:
    """The channels that are plainly the vibration. Any other might be a tachometer or a temperature."""
    channels = contents.channels
    if contents.usual or len(channels) == 1:
        return contents.usual or [0]
    accelerations = [index for index, channel in enumerate(channels) if channel.unit and channel.unit.g]
    if accelerations and all(channel.unit and channel.unit.is_known for channel in channels):
        return accelerations
    if all(_AXIS.fullmatch(channel.name) for channel in channels):
        return list(range(len(channels)))
    raise UserError(
        f"the file holds {_listed(channels)}: choose with --channel NAME, or pass --channel {ALL_CHANNELS}"
    )


def _settle(
    channels: list[Channel], rate_hz: float | None, unit: str | Sequence[str] | None, no_rate: str
) -> tuple[float, tuple[float, ...]]:
    """The rate and the scales. Where both are missing, one message asks for both."""
    problems = []
    try:
        rate_hz = settle_rate(channels[0].rate_hz, rate_hz, no_rate)
    except UserError as error:
        problems.append(str(error))
    try:
        scale = g_per_sample(unit, [channel.unit for channel in channels], "--unit")
    except UserError as error:
        problems.append(str(error))
    if problems or rate_hz is None:
        raise UserError("; and ".join(problems))
    return rate_hz, scale


def settle_rate(stated: float | None, given: float | None, no_rate: str) -> float:
    """`given` may refine the rounded rate of a header, but not contradict it."""
    rate_hz = stated if given is None else given
    if rate_hz is None:
        raise UserError(f"{no_rate}: pass --rate HZ")
    if stated and not math.isclose(stated, rate_hz, rel_tol=0.01):
        raise UserError(f"the file's rate is {stated:g} Hz, which contradicts --rate {rate_hz:g}")
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise UserError(f"a rate of {rate_hz:g} Hz is outside the limits, {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz")
    return float(rate_hz)


def _listed(channels: Sequence[Channel]) -> str:
    return ", ".join(repr(channel.name) for channel in channels[:12]) + (", …" if channels[12:] else "")
