"""Home Assistant discovery: each asset is a device that reads the ordinary topics."""

import hashlib
import json
import math
import re
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any, Final, get_args

from fsm3cal.verdict import State
from fsm3d.messages import ALL_CLEAR

BIRTH_TOPIC: Final = "homeassistant/status"
"""Home Assistant says `online` here when it starts, and then wants the discovery and the state again."""

# Home Assistant shows a template's `None` as unknown. So it is while the monitor cannot vouch for a machine,
# as in the state `unfamiliar`.
_CAN_SEE: Final = f"value_json.state in {list(ALL_CLEAR)}"
_PROBLEM: Final = (
    "{{ 'ON' if value_json.alerts | rejectattr('severity', 'eq', 'advisory') | list"
    " else 'OFF' if " + _CAN_SEE + " else None }}"
)
# From the alert, because the fault is still there while the machine stands.
_FAULT: Final = (
    "{% set alert = value_json.alerts | selectattr('kind', 'eq', 'machine') | list %}"
    "{{ (alert[0].label or 'unidentified') if alert else 'no fault' if " + _CAN_SEE + " else None }}"
)
# To Home Assistant, a state of `unknown` means that there is no value.
_ABNORMAL: Final = "unknown_fault"
_LEVELS: Final = (
    ("rms_g", "RMS acceleration", "g", 3),
    ("peak_g", "Peak acceleration", "g", 2),
    ("velocity_mm_s", "RMS velocity", "mm/s", 2),
    ("crest", "Crest factor", None, 1),
    ("kurtosis", "Kurtosis", None, 1),
)


def discovery(prefix: str, node: str, assets: Iterable[str], valid_for_s: float) -> list[tuple[str, str]]:
    """The retained (topic, payload) pairs. A value older than `valid_for_s` shows as unavailable."""
    return [
        (discovery_topic(node, asset), json.dumps(_device(prefix, node, asset, valid_for_s)))
        for asset in assets
    ]


def discovery_topic(node: str, asset: str) -> str:
    # Home Assistant takes only ASCII here. The digest keeps apart the names that this would merge.
    readable = re.sub(r"[^A-Za-z0-9_-]", "_", f"{node}_{asset}")
    digest = hashlib.sha256(f"{node}/{asset}".encode()).hexdigest()[:8]
    return f"homeassistant/device/fsm3d/{readable}_{digest}/config"


def _device(prefix: str, node: str, asset: str, valid_for_s: float) -> dict[str, Any]:
    root = f"{prefix}/{node}/{asset}"
    identity = f"fsm3d/{node}/{asset}"  # A new prefix must not make a new device.
    entities: dict[str, dict[str, Any]] = {
        "problem": {"platform": "binary_sensor", "device_class": "problem", "value_template": _PROBLEM},
        "state": {
            "name": "State",
            "device_class": "enum",
            "options": [_ABNORMAL if state == "unknown" else state for state in get_args(State)],
            "value_template": f"{{{{ value_json.state | replace('unknown', '{_ABNORMAL}') }}}}",
        },
        "fault": {"name": "Fault", "value_template": _FAULT},
    }
    for field, name, unit, decimals in _LEVELS:
        entities[field] = {
            "name": name,
            "state_topic": f"{root}/metrics",
            "state_class": "measurement",
            "suggested_display_precision": decimals,
            "value_template": f"{{{{ value_json.levels.{field} if value_json.levels else None }}}}",
        } | ({"unit_of_measurement": unit} if unit else {})
    shared = {"platform": "sensor", "expire_after": math.ceil(valid_for_s)}
    return {
        "device": {"identifiers": [identity], "name": f"{node} {asset}", "model": "Vibration monitor"},
        "origin": {"name": "fsm3d", "sw_version": version("fsm3d")},
        "availability_topic": f"{prefix}/{node}/status",
        "state_topic": f"{root}/state",
        "components": {
            key: shared | {"unique_id": f"{identity}/{key}"} | entity for key, entity in entities.items()
        },
    }
