"""WAV and FLAC. Integer samples are read as ±1.0 at full scale; float samples as they stand."""

import re
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import soundfile

from fsm3.errors import UserError
from fsm3cal.files.contents import Channel, Contents, spans
from fsm3cal.files.rate import Rate
from fsm3cal.signal.digiducer import factory_units
from fsm3cal.signal.units import FULL_SCALE, Unit

# A WAV header has no unit and only a whole rate, so our own files put both in the comment.
_COMMENT = re.compile(r"unit=g rate_hz=(\d+\.?\d*)")
# Writers that cannot seek back leave about this much, or more, as the length.
_UNKNOWN_LENGTH = 0x7FFF0000
_MAX_CHUNKS = 100


def open_sound(path: Path, stack: ExitStack) -> Contents:
    calibration = factory_units(_check_chunks(path))
    sound = stack.enter_context(soundfile.SoundFile(path))
    if sound.frames:
        # A FLAC header promises a length that only its last frame can confirm.
        sound.seek(-1, soundfile.SEEK_END)
        sound.read(1)

    rate_hz = float(sound.samplerate)
    units: list[Unit | None] = [None] * sound.channels
    usual = list(range(sound.channels))
    if calibration and sound.channels <= 2:
        units = list(calibration[: sound.channels])
        usual = [0] if calibration[0].g else usual
    elif ours := _COMMENT.fullmatch(sound.comment):
        units = [Unit("g")] * sound.channels
        # An editor that resamples the file keeps the comment.
        rate_hz = float(ours[1]) if round(float(ours[1])) == sound.samplerate else rate_hz
    elif bits := re.fullmatch(r"PCM_[SU]?(\d+)", sound.subtype):
        units = [Unit(FULL_SCALE, counts=2 ** (int(bits[1]) - 1))] * sound.channels

    def read(indices: list[int]) -> Iterator[np.ndarray]:
        sound.seek(0)
        for span in spans(sound.frames, sound.channels):
            block = sound.read(span.stop - span.start, dtype="float32", always_2d=True)
            yield block if indices == list(range(sound.channels)) else block[:, indices]

    channels = [Channel(str(index), sound.frames, Rate(rate_hz), unit) for index, unit in enumerate(units)]
    return Contents(channels, read, usual)


def create_wav(path: Path, rate_hz: float, channels: int) -> soundfile.SoundFile:
    """A file for float samples in g, which `open_sound` reads back with no options."""
    sound = soundfile.SoundFile(path, "w", round(rate_hz), channels, "FLOAT", format="WAV")
    sound.comment = f"unit=g rate_hz={rate_hz}"
    return sound


def _check_chunks(path: Path) -> str:
    """Refuse a cut-off WAV file, which libsndfile would read in silence. Return its `CAL1` text, if any."""
    calibration = ""
    with path.open("rb") as file:
        if file.read(12)[:4] != b"RIFF":
            return calibration
        for _ in range(_MAX_CHUNKS):
            if len(header := file.read(8)) < 8:
                break
            name, length = struct.unpack("<4sI", header)
            start = file.tell()
            missing = start + length - path.stat().st_size
            if name == b"data" and missing > 0 and length < _UNKNOWN_LENGTH:
                raise UserError(f"the file is cut off, {missing} bytes short: copy or export it again")
            if name == b"CAL1":
                calibration = file.read(min(length, 256)).decode("ascii", "replace")
            file.seek(start + length + length % 2)
    return calibration
