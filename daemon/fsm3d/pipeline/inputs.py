"""What the plant says of a machine: whether it runs, how fast, and under what load.

Wherever a value comes from, it is checked here and joins the window that has just ended.
"""

import math
import time
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fsm3cal.signal.operating_point import MAX_RPM, OperatingPoint
from fsm3cal.signal.recording import Floats
from fsm3d.config.inputs import InputName, InputSettings, QuantitySettings
from fsm3d.config.settings import AssetSettings
from fsm3d.messages import InputTrouble
from fsm3d.pipeline.tachometer import ShaftAngle
from fsm3d.pipeline.windows import Window, channels_of

FIRST_VALUE_S = 30
SPEED_RANGE = 8
"""So many times faster or slower than every known speed is a wrong scale or an error code."""
MAX_LOAD = 1e15

NO_PULSES = InputTrouble("standstill", "no even pulses come: if the shaft turns, check the tachometer")

Heard = bool | float | InputTrouble


class _Latest(NamedTuple):
    value: Heard
    at: float
    """Monotonic seconds."""


class Input:
    """One value. A topic's or a register's is handed to `hear`, from any thread."""

    def __init__(self, name: InputName, settings: InputSettings) -> None:
        self.name = name
        self.settings = settings
        self._latest: _Latest | None = None
        self._since = time.monotonic()

    def hear(self, value: Heard) -> None:
        self._latest = _Latest(value, time.monotonic())

    def latest(self) -> Heard | None:
        """None while the first value is awaited."""
        latest, stale_after_s = self._latest, self.settings.stale_after_s
        if latest is None:
            if time.monotonic() - self._since < min(FIRST_VALUE_S, stale_after_s or math.inf):
                return None
            return InputTrouble("stale", "no value has come: check its name, and that it is sent or retained")
        if isinstance(latest.value, InputTrouble) or time.monotonic() - latest.at < (
            stale_after_s or math.inf
        ):
            return latest.value
        return InputTrouble(
            "stale",
            f"it is stale, with no value for {stale_after_s:g} s: check its sender, or raise stale_after_s",
        )


class Inputs:
    """An asset's."""

    def __init__(self, asset: AssetSettings) -> None:
        self.each = [Input(name, settings) for name, settings in asset.inputs.items()]
        self._asset = asset
        self.expect_speeds(())

    def expect_speeds(self, enrolled_rpm: Iterable[float | None]) -> None:
        known = [rpm for rpm in (*enrolled_rpm, self._asset.machine.speed_rpm) if rpm]
        self._plausible_rpm = (
            (min(known) / SPEED_RANGE, max(known) * SPEED_RANGE) if known else (1.0, float(MAX_RPM))
        )

    def window_of(self, source: Window) -> Window:
        """The asset's own channels of a source's window, with what is told of it."""
        channels = channels_of(self._asset, len(source.wiring))
        samples, wiring = source.samples[channels], tuple(source.wiring[channel] for channel in channels)
        speed = self._asset.speed
        pulses = speed.channel if speed and speed.pulses_per_turn else None
        angle = None if pulses is None else ShaftAngle.of(source.samples[pulses])
        values: dict[InputName, float] = {}
        troubles: dict[InputName, InputTrouble] = {}
        for each in self.each:
            heard = self._read(each, source, angle)
            value = heard if heard is None or isinstance(heard, InputTrouble) else self._checked(each, heard)
            if isinstance(value, InputTrouble):
                text = f"`{each.name}` from {each.settings.origin} goes unused, since {value.text}"
                troubles[each.name] = value._replace(text=text)
            elif value is not None:
                values[each.name] = value
        return source._replace(
            samples=samples,
            wiring=wiring,
            running=bool(values["running"]) if "running" in values else None,
            point=OperatingPoint(values.get("speed"), values.get("load")),
            troubles=troubles,
            tracked=angle.tracked(samples) if angle and "speed" in values else None,
        )

    def _read(self, each: Input, source: Window, angle: ShaftAngle | None) -> Heard | None:
        speed = self._asset.speed
        if each.settings.channel is None:
            return each.latest()
        if each.name == "speed" and speed and speed.pulses_per_turn:
            if angle is None:
                return NO_PULSES
            return 60 * angle.pulses_per_sample * source.rate_hz / speed.pulses_per_turn
        return _level(source.samples[each.settings.channel], as_rms=each.name == "running")

    def _checked(self, each: Input, heard: bool | float) -> float | InputTrouble:
        """In the user's unit. `running` comes out as true or false."""
        value = heard * each.settings.scale + each.settings.offset
        if not math.isfinite(value):
            return InputTrouble("unreadable", f"it reads {value}: check what sends it")
        if not isinstance(each.settings, QuantitySettings):
            assert self._asset.running
            return heard if isinstance(heard, bool) else value > self._asset.running.above
        if isinstance(heard, bool):
            return InputTrouble("unreadable", "it is on or off, and not a number: check what sends it")
        is_speed = each.name == "speed"
        low, high = self._plausible_rpm if is_speed else (-MAX_LOAD, MAX_LOAD)
        low = low if each.settings.min is None else each.settings.min
        high = high if each.settings.max is None else each.settings.max
        if (
            is_speed
            and abs(value) < self._plausible_rpm[0]
            and not (abs(value) >= 1 and low <= value <= high)
        ):
            remedy = "if the shaft turns, check its scale, or set min"
            return InputTrouble("standstill", f"it reads only {value:g} rpm: {remedy}")
        if not low <= value <= high or (is_speed and abs(value) > MAX_RPM):
            remedy = "check its scale, or set min and max"
            return InputTrouble(
                "implausible",
                f"it reads {value:g}, which is implausible beyond {low:g} to {high:g}: {remedy}",
            )
        return round(abs(value), 1) if is_speed else value


def _level(channel: Floats, *, as_rms: bool) -> float:
    samples = channel.astype(np.float64)
    return float(f"{np.sqrt(np.square(samples).mean()) if as_rms else samples.mean():.7g}")
