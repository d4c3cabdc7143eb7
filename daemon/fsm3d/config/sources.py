"""The `[sources.NAME]` tables of the configuration."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from fsm3cal.signal.recording import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ
from fsm3cal.signal.units import Scale, phrases_of
from fsm3d.config.section import ConfigPath, Section

Condition = Literal["healthy", "chipped_tooth", "broken_tooth", "off"]

NAMED_SAMPLE_TYPES = {
    "int16": "le:s16/16",
    "uint16": "le:u16/16",
    "int24": "le:s24/24",
    "int32": "le:s32/32",
    "float32": "le:f32/32",
    "float64": "le:f64/64",
}
IIO_TYPE = re.compile(r"(be|le):([suf])(\d\d?)/(8|16|24|32|64)(?:>>(\d\d?))?")


def _check_unit(unit: str | list[str]) -> str | list[str]:
    for phrase in phrases_of(unit):
        Scale.parse(phrase)
    return unit


def _check_sample_type(name: str) -> str:
    if match := IIO_TYPE.fullmatch(NAMED_SAMPLE_TYPES.get(name, name)):
        bits, storage, shift = int(match[3]), int(match[4]), int(match[5] or 0)
        if 0 < bits <= storage - shift and (match[2] != "f" or bits == storage >= 32):
            return name
    raise ValueError(f"write one of {', '.join(NAMED_SAMPLE_TYPES)}, or an IIO type such as le:s12/16>>4")


UnitPhrase = Annotated[str | list[str], AfterValidator(_check_unit)]
Rate = Annotated[float, Field(ge=MIN_RATE_HZ, le=MAX_RATE_HZ)]
ChannelCount = Annotated[int, Field(ge=1, le=MAX_CHANNELS)]
Speed = Annotated[float, Field(ge=0.1)]
ChannelName = Annotated[str, BeforeValidator(str)]

_RATE = "Samples a second on each channel."
_UNIT = (
    "What a sample stands for: g, mg, m/s2, 3.9mg, 100mV/g or 256counts/g. A list gives one for each channel."
)
_PORT = "The port, best under /dev/serial/by-id/, where its name survives a replug."
_SPEED = "A multiple of real time."


class SerialSettings(Section):
    """A microcontroller that sends lines of text, or binary frames."""

    kind: Literal["serial"]
    port: str = Field(description=_PORT)
    baud: int = Field(default=115_200, gt=0, lt=2**31, description="Boards with native USB ignore it.")
    format: Literal["text", "frames"] = Field(default="text", description="How samples are sent.")
    rate_hz: Rate = Field(description=_RATE)
    unit: UnitPhrase = Field(description=_UNIT)


class DataqSettings(Section):
    """A DATAQ DI-1100, DI-2108 or DI-4108 in serial (CDC) mode."""

    kind: Literal["dataq"]
    port: str = Field(description=_PORT)
    inputs: list[Annotated[int, Field(ge=0, le=7)]] = Field(
        default=[0], min_length=1, max_length=8, description="The analog inputs to scan, from 0."
    )
    range_v: float = Field(default=10, description="±10 V; on a DI-4108 also 5, 2, 1, 0.5 or 0.2.")
    rate_hz: Rate = Field(description="Samples a second on each input. The device's nearest rate is used.")
    unit: UnitPhrase = Field(description="The sensor's sensitivity, such as 100mV/g, or one for each input.")


class AudioSettings(Section):
    """A sound card, or a USB accelerometer that acts as one."""

    kind: Literal["audio"]
    device: str = Field(min_length=1, description="Its name, or part of it, as `fsm3d devices` lists it.")
    channels: ChannelCount = Field(default=1, description="How many of its inputs to read.")
    rate_hz: Rate = Field(default=48_000, description=_RATE)
    unit: UnitPhrase | None = Field(
        default=None,
        description="What full scale stands for, such as 50g. A Digiducer needs none; a 485B39 needs the "
        "sensor's sensitivity, such as 100mV/g.",
    )


class PipeSettings(Section):
    """Raw interleaved samples from another program."""

    kind: Literal["pipe"]
    path: Literal["-"] | ConfigPath = Field(
        default="-", union_mode="left_to_right", description="A FIFO, or - for standard input."
    )
    format: Annotated[str, AfterValidator(_check_sample_type)] = Field(
        description="int16, uint16, int24, int32, float32 or float64, all little-endian; "
        "or an IIO type such as be:s20/32>>4."
    )
    channels: ChannelCount = Field(default=1, description="How many channels are interleaved.")
    rate_hz: Rate = Field(description=_RATE)
    unit: UnitPhrase = Field(description=_UNIT)


class ReplaySettings(Section):
    """A recording, played as if it were live."""

    kind: Literal["replay"]
    path: ConfigPath = Field(description="The recording.")
    loop: bool = Field(default=False, description="Start again at the end.")
    speed: Speed = Field(default=1, description=_SPEED)
    channels: list[ChannelName] | None = Field(
        default=None,
        description="The file's channels to play, by name or number from 0. By default, its accelerations.",
    )
    rate_hz: Rate | None = Field(default=None, description="The rate, if the file states none.")
    unit: UnitPhrase | None = Field(default=None, description="The unit, if the file states none.")


class Scene(Section):
    condition: Condition = Field(description="The state of the simulated gearbox.")
    seconds: float = Field(ge=0.01, description="How long it lasts.")


class SimulatorSettings(Section):
    """A simulated gearbox, for trying the monitor without hardware."""

    kind: Literal["simulator"]
    script: list[Scene] = Field(
        default_factory=lambda: [Scene(condition="healthy", seconds=1)],
        min_length=1,
        description="The conditions to go through. The last one goes on for ever, unless `loop` is set.",
    )
    loop: bool = Field(default=False, description="Start the script again at its end.")
    speed: Speed = Field(default=1, description=_SPEED)
    seed: int = Field(default=0, ge=0, description="The same seed gives the same signal.")
    channels: ChannelCount = Field(default=1, description="How many sensors to simulate.")
    rate_hz: int = Field(default=12_800, ge=MIN_RATE_HZ, le=MAX_RATE_HZ, description=_RATE)


SourceSettings = Annotated[
    SerialSettings | DataqSettings | AudioSettings | PipeSettings | ReplaySettings | SimulatorSettings,
    Field(discriminator="kind"),
]


def is_device(settings: SourceSettings) -> bool:
    """Whether it samples by a clock of its own, and cannot wait."""
    return not isinstance(settings, ReplaySettings | SimulatorSettings)
