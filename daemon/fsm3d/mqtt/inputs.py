"""Reads `running`, `speed` and `load` from the plant's topics."""

import json
from collections.abc import Iterable
from functools import partial
from typing import Any

from paho.mqtt.client import MQTTMessage

from fsm3d.messages import InputTrouble
from fsm3d.mqtt.link import Link
from fsm3d.mqtt.packets import Subscription
from fsm3d.pipeline.inputs import Heard, Input

NO_BROKER = InputTrouble(
    "stale", "no value has come since the broker was lost: check both, or retain the topic"
)
_WORDS = {"on": True, "true": True, "running": True, "off": False, "false": False, "stopped": False}


class TopicInputs:
    def __init__(self, link: Link, inputs: Iterable[Input]) -> None:
        self._link = link
        self._inputs = []
        for each in inputs:
            if each.settings.topic:
                self._inputs.append(each)
                link.subscriptions.append(Subscription(each.settings.topic, partial(_hear, each)))

    def forget_if_disconnected(self) -> None:
        """A change would go unheard, and a stale "stopped" would blind the monitor."""
        for each in self._inputs:
            if each.latest() is not None and not self._link.connected:
                each.hear(NO_BROKER)


def _hear(listener: Input, message: MQTTMessage) -> None:
    listener.hear(read_payload(bytes(message.payload), listener.settings.field))


def read_payload(payload: bytes, field: str | None) -> Heard:
    text = payload.decode("utf-8-sig", "replace")
    try:
        value = _field_of(json.loads(text), field) if field else text
    except (ValueError, LookupError, TypeError, RecursionError):
        return InputTrouble("unreadable", f"{text!r:.60} is not JSON with the field {field}: correct `field`")
    word = str(value).strip(' \t\r\n\0"').lower()
    try:
        return _WORDS[word] if word in _WORDS else float(word)
    except ValueError:
        remedy = (
            'name the value, as in field = "value"' if word.startswith(("{", "[")) else "check its sender"
        )
        return InputTrouble("unreadable", f"{str(value)!r:.60} is not a number, on or off: {remedy}")


def _field_of(document: Any, field: str) -> object:
    """Gateways often put a whole dotted tag name in one key."""
    while isinstance(document, list) or field not in document:
        key, dot, field = field.partition(".")
        document = document[int(key)] if isinstance(document, list) else document[key]
        if not dot:
            return document
    return document[field]
