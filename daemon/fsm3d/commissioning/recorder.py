"""Save an asset's live signal as a WAV file, in bounded memory."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from fsm3.errors import UserError
from fsm3cal.files.sound import create_wav
from fsm3cal.signal.stored import BYTES_PER_SAMPLE, Signal
from fsm3cal.storage.folders import written_whole
from fsm3d.operations.live import Chunk

MAX_WAV_BYTES = 2**32 - 4096
# After a gap the recording starts again, until this many times its length has gone by.
PATIENCE = 3


@dataclass(frozen=True)
class Take:
    """An unbroken stretch of signal, in a file."""

    path: Path
    rate_hz: float
    channels: int
    samples: int = 0

    @property
    def seconds(self) -> float:
        return self.samples / self.rate_hz


def record(
    chunks: Iterator[Chunk], path: Path, seconds: float, progress: Callable[[float, float], None]
) -> tuple[Take, str | None]:
    """A file cannot show a gap, so it gets the longest unbroken take. Also returns why that is short."""
    if path.exists():
        raise UserError(f"{path} exists: give another name, or remove it")
    if not path.parent.is_dir():
        raise UserError(f"there is no folder {path.parent}: make it first")
    with (
        written_whole(path, replace=False) as draft,
        tempfile.TemporaryDirectory(dir=draft.parent) as scratch,
    ):
        recorder = _Recorder(Path(scratch), seconds)
        try:
            shortfall = recorder.run(chunks, progress)
        except (KeyboardInterrupt, UserError) as stop:
            if recorder.best is None:
                raise
            shortfall = str(stop) or "it was interrupted"
        if recorder.trouble:
            raise UserError(f"nothing was saved, because the signal cannot be trusted: {recorder.trouble}")
        assert recorder.best is not None
        recorder.best.path.rename(draft)
    return replace(recorder.best, path=path), shortfall


class _Recorder:
    def __init__(self, folder: Path, seconds: float) -> None:
        self.best: Take | None = None
        self.trouble: str | None = None
        self._folder, self._seconds = folder, seconds

    def run(self, chunks: Iterator[Chunk], progress: Callable[[float, float], None]) -> str | None:
        take, form, heard_s = None, None, 0.0
        with ExitStack() as open_file:
            for chunk in chunks:
                signal, self.trouble = chunk.signal, chunk.trouble
                if take is None or chunk.gap or form != (signal.rate_hz, signal.wiring):
                    if heard_s > PATIENCE * self._seconds:
                        break
                    open_file.close()
                    take, form = self._begin(signal), (signal.rate_hz, signal.wiring)
                    wav = open_file.enter_context(create_wav(take.path, take.rate_hz, take.channels))
                wanted = round(self._seconds * take.rate_hz)
                samples = signal.arrays()[0][: wanted - take.samples]
                wav.write(samples)
                take = replace(take, samples=take.samples + len(samples))
                if self.best is None or take.seconds > self.best.seconds:
                    self.best = take
                heard_s += signal.seconds
                progress(take.seconds, self._seconds)
                if take.samples == wanted:
                    return None
        return "the signal keeps breaking off: see `fsm3d doctor`"

    def _begin(self, signal: Signal) -> Take:
        """Two files take turns: the best so far, and the one being written."""
        path = self._folder / ("b.wav" if self.best and self.best.path.name == "a.wav" else "a.wav")
        path.unlink(missing_ok=True)
        bytes_per_s = signal.rate_hz * signal.channels * BYTES_PER_SAMPLE
        room = min(MAX_WAV_BYTES, shutil.disk_usage(self._folder).free)
        if self._seconds * bytes_per_s > room:
            holder = "a WAV file" if room == MAX_WAV_BYTES else "this disk"
            raise UserError(
                f"{holder} holds at most {int(room / bytes_per_s)} s of this signal: lower --seconds"
            )
        return Take(path, signal.rate_hz, signal.channels)
