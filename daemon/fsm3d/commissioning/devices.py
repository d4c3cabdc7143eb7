"""The ports and sound cards on this machine, each with a table for the configuration."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

from fsm3cal.signal.digiducer import factory_units
from fsm3d.sources.dataq import VENDOR_ID
from fsm3d.sources.sound_cards import input_devices, lasting_name

# By serial number first. Clones that have none can only be told apart by their socket.
_LASTING_NAMES = (Path("/dev/serial/by-id"), Path("/dev/serial/by-path"))
_SENSITIVITY = ("100mV/g", "from the sensor's data sheet")


@dataclass(frozen=True)
class Device:
    kind: str
    name: str
    description: str
    config: str


def serial_devices() -> list[Device]:
    return [describe_port(port) for port in sorted(comports())]


def audio_devices() -> list[Device]:
    return [describe_card(card) for card in input_devices()]


def describe_port(port: ListPortInfo) -> Device:
    folders = _LASTING_NAMES if port.serial_number else _LASTING_NAMES[::-1]
    links = (link for folder in folders for link in sorted(folder.glob("*")))
    name = next((str(link) for link in links if link.resolve() == Path(port.device)), port.device)
    description = " ".join(filter(None, (port.manufacturer, port.product))) or "serial port"
    if port.vid == VENDOR_ID:
        config = _table(kind="dataq", port=name, inputs=[0], rate_hz=20_000, unit=_SENSITIVITY)
        return Device("dataq", name, description, config)
    config = _table(
        kind="serial",
        port=name,
        baud=115_200,
        format=("text", 'or "frames"'),
        rate_hz=(1000, "the rate that the board samples at"),
        unit=("g", "or mg, m/s2, 256counts/g"),
    )
    return Device("serial", name, description, config)


def describe_card(card: dict[str, Any]) -> Device:
    name, rate_hz = lasting_name(card["name"]), round(card["default_samplerate"])
    keys: dict[str, object] = {"kind": "audio", "device": name, "rate_hz": rate_hz}
    factory = factory_units(name)
    if factory is None:
        description = f"sound card with {card['max_input_channels']} inputs"
        keys["unit"] = ("1g", "what full scale stands for: `fsm3d calibrate` measures it")
    elif factory[0].g:
        description = f"accelerometer, calibrated by its maker, ±{factory[0].g:.3g} g"
    else:
        description = f"two sensor inputs, calibrated by their maker, ±{factory[0].volts:.3g} V"
        keys |= {"channels": 1, "unit": _SENSITIVITY}
    return Device("audio", name, description, _table(**keys))


def _table(**keys: object) -> str:
    """A value may be a pair of itself and a comment."""
    lines = ["[sources.daq]"]
    for key, entry in keys.items():
        value, comment = entry if isinstance(entry, tuple) else (entry, None)
        line = f"{key} = {json.dumps(value, ensure_ascii=False)}"
        lines.append(f"{line}  # {comment}" if comment else line)
    return "\n".join(lines)
