"""What a client sends to the broker, and what it asks to receive."""

from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

from paho.mqtt.client import MQTTMessage

HEADER_BYTES: Final = 10
"""The most that a PUBLISH packet adds to its topic and payload."""

Receiver = Callable[[MQTTMessage], None]


class Publication(NamedTuple):
    topic: str
    payload: bytes
    qos: int = 0
    retain: bool = False
    done: Callable[[bool], None] = lambda taken: None
    """At QoS 1 it is called exactly once, on any thread, with whether the broker took the message."""

    @property
    def size(self) -> int:
        return HEADER_BYTES + len(self.topic.encode()) + len(self.payload)


class Subscription(NamedTuple):
    topic: str
    receive: Receiver
    qos: int = 1
    retain_as_published: bool = True
    """With it, `retain` on a message says how it was sent. Without, it says that the message is old."""
    narrower: Sequence[str] = ()
    """The topics to ask for instead, if the broker refuses this one."""
