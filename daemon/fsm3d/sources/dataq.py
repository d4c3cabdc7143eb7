"""DATAQ DI-1100, DI-2108 and DI-4108 in serial (CDC) mode."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from serial import Serial

from fsm3.errors import UserError
from fsm3cal.signal.recording import MIN_RATE_HZ
from fsm3cal.signal.units import Unit, g_per_sample
from fsm3d.config.sources import DataqSettings
from fsm3d.sources.block import PACKET_S, UNIT_SETTING, Block, Run
from fsm3d.sources.chunks import read_chunks
from fsm3d.sources.port import open_port, unplugged
from fsm3d.sources.raw import RawDecoder
from fsm3d.sources.schedule import Schedule

VENDOR_ID = 0x0683
CLOCK_HZ = 60_000_000
MAX_DIVISOR = 65_535
MAX_DECIMATION = 512
OVERFLOW = b"stop 01"
REPLY_S = 2.0
STALL_S = 3.0


@dataclass(frozen=True)
class DataqModel:
    inputs: int
    ranges_v: tuple[float, ...]
    """In the order of their codes."""
    min_divisors: tuple[int, ...]
    """For one input, for two, and so on."""
    decimates: bool
    sample_type: str = "int16"
    counts: int = 2**15


MODELS = {
    # Its converter has 12 bits; two of those below them are digital inputs.
    "1100": DataqModel(4, (10,), (1500, 2000, 2500, 3000), False, "le:s14/16>>2", 2**13),
    "2108": DataqModel(8, (10,), (375,) * 8, True),
    "4108": DataqModel(8, (10, 5, 2, 1, 0.5, 0.2), (375,) * 8, True),
}


class ScanDecoder:
    """Scans, up to the text with which the device reports that its buffer overflowed."""

    def __init__(self, model: DataqModel, inputs: int) -> None:
        self.overflowed = False
        self._raw = RawDecoder(model.sample_type, inputs)
        self._held = b""

    def feed(self, data: bytes) -> Run:
        data, overflow, _ = (self._held + data).partition(OVERFLOW)
        self.overflowed |= bool(overflow)
        # Hold back an ending that may be the start of that text.
        held = 0 if overflow else max(n for n in range(len(OVERFLOW)) if data.endswith(OVERFLOW[:n]))
        self._held = data[len(data) - held :]
        return Run(self._raw.feed(data[: len(data) - held]))


def stream(settings: DataqSettings, schedule: Schedule) -> Iterator[Block | str]:
    with open_port(settings.port, 115_200) as port:
        model, rate_hz = _configure(port, settings)
        volts = Unit("V", settings.range_v / model.counts)
        scale = g_per_sample(settings.unit, [volts] * len(settings.inputs), UNIT_SETTING)
        port.write(b"start\r")
        try:
            yield from _scan(port, schedule, ScanDecoder(model, len(settings.inputs)), rate_hz, scale)
        finally:
            with suppress(OSError):
                port.write(b"stop\r")


def _scan(
    port: Serial, schedule: Schedule, decoder: ScanDecoder, rate_hz: float, scale: tuple[float, ...]
) -> Iterator[Block | str]:
    stalled = f"the DATAQ device on {port.port} has stopped sending: check its cable"
    heard_at = time.monotonic()
    for chunk in read_chunks(port.fileno(), schedule):
        run = decoder.feed(chunk)
        if len(run.raw):
            heard_at = time.monotonic()
            yield Block.of(run, rate_hz, scale)
        if decoder.overflowed:
            raise UserError(f"the DATAQ device on {port.port} overflowed: if this recurs, lower rate_hz")
        if not len(run.raw):
            if time.monotonic() - heard_at > STALL_S:
                raise UserError(stalled)
            yield stalled
    raise unplugged(str(port.port))


def _configure(port: Serial, settings: DataqSettings) -> tuple[DataqModel, float]:
    """Set the device up, and return its model and the rate that its dividers give."""
    # An earlier run may have left it scanning, and it echoes nothing else until it has stopped.
    _command(port, "stop")
    name = _command(port, "info 1")
    if name not in MODELS:
        raise UserError(
            f"{settings.port} is a DI-{name[:20]!r}: only DI-{', DI-'.join(MODELS)} are supported"
        )
    model = MODELS[name]
    _check(settings, model, f"the DI-{name}")
    divisor, decimation = dividers(model, len(settings.inputs), settings.rate_hz)
    # Packets hold 16 × 2^N bytes.
    packet_size = int(math.log2(2 * len(settings.inputs) * settings.rate_hz * PACKET_S / 16))
    code = model.ranges_v.index(settings.range_v)

    commands = ["encode 0", f"ps {min(max(packet_size, 0), 7)}"]
    commands += [f"slist {place} {code << 8 | analog}" for place, analog in enumerate(settings.inputs)]
    if model.decimates:
        # Averaging the decimated samples, not picking the last, limits aliasing.
        commands += [f"filter {analog} 1" for analog in settings.inputs]
        commands += [f"dec {decimation}", "deca 1"]
    for command in [*commands, f"srate {divisor}"]:
        _command(port, command)
    # One stray byte after the last echo would shift every sample.
    time.sleep(0.1)
    port.reset_input_buffer()
    return model, CLOCK_HZ / (divisor * decimation)


def dividers(model: DataqModel, inputs: int, rate_hz: float) -> tuple[int, int]:
    """`srate`, and the largest `dec` that fits, since that is the length of the anti-alias filter."""
    ticks = CLOCK_HZ / rate_hz
    decimation = min(int(ticks / model.min_divisors[inputs - 1]), MAX_DECIMATION) if model.decimates else 1
    # Rounding must not take the rate below the lowest that can be diagnosed.
    return min(round(ticks / decimation), CLOCK_HZ // (MIN_RATE_HZ * decimation)), decimation


def _check(settings: DataqSettings, model: DataqModel, device: str) -> None:
    if max(settings.inputs) >= model.inputs or len(set(settings.inputs)) < len(settings.inputs):
        raise UserError(f"{device} has inputs 0 to {model.inputs - 1}: list each once in inputs")
    if settings.range_v not in model.ranges_v:
        raise UserError(f"{device} takes range_v = {' or '.join(map(str, model.ranges_v))}")
    slowest = 0 if model.decimates else math.ceil(CLOCK_HZ / MAX_DIVISOR)
    fastest = CLOCK_HZ // model.min_divisors[len(settings.inputs) - 1]
    if not slowest <= settings.rate_hz <= fastest:
        limit = f"at most {fastest}" if settings.rate_hz > fastest else f"at least {slowest}"
        raise UserError(
            f"{device} cannot scan these inputs at {settings.rate_hz:g} Hz: set rate_hz to {limit}"
        )


def _command(port: Serial, command: str) -> str:
    """Send a command, wait for its echo, and return what the device added to that."""
    port.timeout = 0.02
    port.write(f"{command}\r".encode())
    deadline = time.monotonic() + REPLY_S
    received = b""
    while time.monotonic() < deadline:
        received = received[-256:] + port.read(max(port.in_waiting, 1)).replace(b"\0", b"")
        _, echo, rest = received.rpartition(command.encode())
        if echo and b"\r" in rest:
            return rest.partition(b"\r")[0].strip().decode("ascii", "replace")
    raise UserError(
        f"{port.port} does not answer `{command}` as a DATAQ device would: check the port, "
        "and that the device's light blinks yellow (serial mode)"
    )
