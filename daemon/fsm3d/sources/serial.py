"""A microcontroller on a serial port, sending lines of text or binary frames."""

import time
from collections.abc import Iterator

from fsm3.errors import UserError
from fsm3cal.signal.recording import MAX_CHANNELS
from fsm3cal.signal.units import Unit, g_per_sample
from fsm3d.config.sources import SerialSettings
from fsm3d.sources.block import UNIT_SETTING, Block, Run
from fsm3d.sources.chunks import read_chunks
from fsm3d.sources.frames import MAX_PAYLOAD_BYTES, FrameDecoder
from fsm3d.sources.port import open_port, unplugged
from fsm3d.sources.schedule import Schedule
from fsm3d.sources.text import MAX_LINE_BYTES, TextDecoder
from fsm3d.sources.text_channels import TextChannels

# Opening a port resets many boards, which then take seconds to start. It also revives one that hung.
REOPEN_AFTER_S = 10.0
# Text has no counter, so the host's clock must tell when a board paused.
PAUSE_S = 1.0


class _Frames:
    def __init__(self) -> None:
        self.feed = FrameDecoder().feed

    def units(self, channels: int) -> list[Unit | None]:
        return [None] * channels

    def complaint(self) -> str:
        return (
            f"no valid frame of up to {MAX_CHANNELS} channels and {MAX_PAYLOAD_BYTES} bytes: "
            "check baud and format"
        )


class _Text:
    def __init__(self, settings: SerialSettings) -> None:
        self._settings = settings
        self._lines = TextDecoder()
        self._channels: TextChannels | None = None
        self._silent_since: float | None = None
        self._paused = False

    def units(self, _channels: int) -> list[Unit | None]:
        return self._channels.units if self._channels else []

    def feed(self, data: bytes) -> list[Run]:
        if not data:
            self._silent_since = self._silent_since or time.monotonic()
            self._paused |= time.monotonic() - self._silent_since >= PAUSE_S
            return []
        self._silent_since = None
        runs = self._lines.feed(data)
        if not runs or self._lines.shape is None:
            return []
        if self._channels is None or self._channels.shape != self._lines.shape:
            self._channels = TextChannels(self._lines.shape, self._settings)
            # Only the run that sets a shape has a gap with no loss. Any before it have other columns.
            runs = runs[max(at for at, run in enumerate(runs) if run.gap and not run.lost) :]
        runs[0], self._paused = runs[0]._replace(gap=runs[0].gap or self._paused), False
        return self._channels.feed(runs)

    def complaint(self) -> str:
        stray = self._lines.last_stray
        if len(stray) > MAX_LINE_BYTES:
            return f"lines of over {MAX_LINE_BYTES} bytes: check baud and format, and send one sample a line"
        if (count := self._lines.lines_a_sample) > 1:
            return (
                f"each sample on {count} lines (one was {stray[:60]!r}): "
                "have the board print the accelerations on one line, and no other lines"
            )
        if self._lines.is_steady:
            return (
                f"too few lines for rate_hz = {self._settings.rate_hz:g}: "
                "take the delay out of the board's loop, and raise baud"
            )
        return (
            f"no steady run of lines with 1 to {MAX_CHANNELS} numbers (one was {stray[:60]!r}): "
            "check baud and format"
        )


def stream(settings: SerialSettings, schedule: Schedule) -> Iterator[Block | str]:
    decoder = _Text(settings) if settings.format == "text" else _Frames()
    waiting = silent = (
        f"{settings.port} sends nothing: check that the board is running and that this is its port"
    )
    units: list[Unit | None] = []
    scale: tuple[float, ...] = ()
    heard_at = time.monotonic()
    with open_port(settings.port, settings.baud) as port:
        for chunk in read_chunks(port.fileno(), schedule):
            runs = decoder.feed(chunk)
            for run in runs:
                if units != (stated := decoder.units(run.raw.shape[1])):
                    units, scale = stated, _scale(settings, stated)
                yield Block.of(run, settings.rate_hz, scale)
            if chunk:
                heard_at = time.monotonic()
                waiting = silent if runs else f"{settings.port} sends {decoder.complaint()}"
            silent_s = time.monotonic() - heard_at
            if silent_s > REOPEN_AFTER_S:
                raise UserError(silent)
            if not runs:
                yield waiting if silent_s < PAUSE_S else silent
    raise unplugged(settings.port)


def _scale(settings: SerialSettings, stated: list[Unit | None]) -> tuple[float, ...]:
    if len(stated) > MAX_CHANNELS:
        raise UserError(f"{settings.port} sends {len(stated)} channels, over the limit of {MAX_CHANNELS}")
    return g_per_sample(settings.unit, stated, UNIT_SETTING)
