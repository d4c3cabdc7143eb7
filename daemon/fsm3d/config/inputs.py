"""An asset's `running`, `speed` and `load`: where the plant's own values come from."""

from typing import ClassVar, Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat, model_validator

from fsm3cal.signal.recording import MAX_CHANNELS
from fsm3d.config.section import Section
from fsm3d.config.text import Topic

MODBUS_PORT = 502

InputName = Literal["running", "speed", "load"]


class Endpoint(NamedTuple):
    host: str
    port: int


class InputSettings(Section):
    _KEYS_OF_KIND: ClassVar = {
        "topic": {"field", "stale_after_s"},
        "channel": {"pulses_per_turn"},
        "modbus": {"address", "table", "format", "word_order", "device_id", "stale_after_s"},
    }

    topic: Topic | None = Field(default=None, description="An MQTT topic.")
    field: str | None = Field(default=None, min_length=1, description="The value's place in JSON, as a.b.")
    channel: int | None = Field(default=None, ge=0, lt=MAX_CHANNELS, description="Or a source's channel.")
    modbus: str | None = Field(default=None, description="Or a Modbus TCP server, as host:port.")
    # A model's class already has an attribute called `register`.
    address: int | None = Field(
        default=None, alias="register", ge=0, le=0xFFFF, description="The register's address, from 0."
    )
    table: Literal["holding", "input"] = Field(default="holding", description="The kind of register.")
    format: Literal["uint16", "int16", "uint32", "int32", "float32"] = "uint16"
    word_order: Literal["big", "little"] = Field(default="big", description="big has the high word first.")
    device_id: int = Field(default=1, ge=0, le=255, description="The Modbus unit id.")
    scale: float = Field(default=1, description="What the value is multiplied by.")
    offset: float = Field(default=0, description="What is then added to it.")
    stale_after_s: PositiveFloat | None = Field(default=30, description="How long a value holds.")

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> "InputSettings":
        kinds = [kind for kind in self._KEYS_OF_KIND if getattr(self, kind) is not None]
        if len(kinds) != 1:
            raise ValueError("set exactly one of topic, channel and modbus")
        others = set().union(*self._KEYS_OF_KIND.values()) - self._KEYS_OF_KIND[kinds[0]]
        if misplaced := sorted(others & self.model_fields_set):
            key = type(self).model_fields[misplaced[0]].alias or misplaced[0]
            raise ValueError(f"{key} does not go with {kinds[0]}: remove it")
        if self.modbus is not None and self.endpoint and self.address is None:
            raise ValueError("modbus needs the register's address, counted from 0: set register")
        if not self.scale:
            raise ValueError("a scale of 0 would make every value the same: correct it")
        return self

    @property
    def endpoint(self) -> Endpoint:
        url = urlsplit(f"//{self.modbus}")
        if not url.hostname or url.path or url.username:
            raise ValueError(f'modbus is {self.modbus!r}: write it like "10.0.0.7:{MODBUS_PORT}"')
        return Endpoint(url.hostname, url.port or MODBUS_PORT)

    @property
    def origin(self) -> str:
        if self.modbus:
            return f"register {self.address} of {self.modbus}"
        return f"topic {self.topic}" if self.topic else f"channel {self.channel}"


class RunningSettings(InputSettings):
    above: float = Field(default=0.5, description="Running is a number, or a channel's RMS, above this.")
    stale_after_s: PositiveFloat | None = Field(default=None, description="By default a value holds.")


class QuantitySettings(InputSettings):
    min: float | None = Field(default=None, description="A value below this is implausible.")
    max: float | None = Field(default=None, description="A value above this is implausible.")

    @model_validator(mode="after")
    def _has_a_range(self) -> "QuantitySettings":
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("min must be below max")
        return self


class SpeedSettings(QuantitySettings):
    pulses_per_turn: PositiveFloat | None = Field(
        default=None, description="Makes the channel a tachometer, with so many pulses to a turn."
    )
