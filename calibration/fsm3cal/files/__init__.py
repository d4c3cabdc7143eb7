"""One reader for every recording: sound, arrays, measurement formats, spreadsheets and delimited text.

The rate and the unit come from the file or from the user, and are never guessed.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from fsm3.errors import UserError
from fsm3cal.files.choice import choose_channels, listed
from fsm3cal.files.contents import Channel, Contents
from fsm3cal.files.formats import naming, open_contents
from fsm3cal.signal.recording import MAX_CHANNELS, Floats, Recording
from fsm3cal.signal.scaling import to_g
from fsm3cal.signal.units import g_per_sample

MAX_READ_VALUES = 1 << 28

log = logging.getLogger(__name__)


class RecordingFile:
    """Chosen channels of an open file, in g."""

    def __init__(
        self, contents: Contents, indices: list[int], rate_hz: float | None, unit: str | Sequence[str] | None
    ) -> None:
        channels = [contents.channels[index] for index in indices]
        if len(channels) > MAX_CHANNELS:
            raise UserError(f"{len(channels)} channels are over the limit of {MAX_CHANNELS}: pass --channel")
        if len({(channel.samples, channel.rate.hz) for channel in channels}) > 1:
            raise UserError(f"{listed(channels)} differ in length or rate: choose among them with --channel")
        self._contents, self._indices = contents, indices
        self.names = [channel.name for channel in channels]
        self.samples = channels[0].samples
        self.rate_hz, self.scale = _settle(channels, rate_hz, unit)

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
            indices = choose_channels(contents, channels)
            recording = RecordingFile(contents, indices, rate_hz, unit)
        if gaps := contents.channels[indices[0]].rate.gaps:
            log.warning("%s: %s; it is read as if no samples were missing", path, gaps)
        yield recording


def _settle(
    channels: list[Channel], rate_hz: float | None, unit: str | Sequence[str] | None
) -> tuple[float, tuple[float, ...]]:
    """The rate and the scales. Where both are missing, one message asks for both."""
    problems = []
    try:
        rate_hz = channels[0].rate.settle(rate_hz)
    except UserError as error:
        problems.append(str(error))
    try:
        scale = g_per_sample(unit, [channel.unit for channel in channels], "--unit")
    except UserError as error:
        problems.append(str(error))
    if problems or rate_hz is None:
        raise UserError("; and ".join(problems))
    return rate_hz, scale
