"""What a broker allows, and what its reason codes ask of the user."""

from dataclasses import dataclass, replace
from typing import Final

from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

MOST_IN_FLIGHT: Final = 20
LARGEST_PACKET_BYTES: Final = 1 << 28
AMPLE_PACKET_BYTES: Final = 65_536
SHORTENED: Final = "so larger messages are shortened: raise the broker's limit on the size of a packet"
SAME_NAME: Final = "another box probably has this one's name: give each its own `node`"

_LOGIN: Final = "check username and password_file"
_REMEDIES: Final = {
    "Bad user name or password": _LOGIN,
    "Bad authentication method": _LOGIN,
    "Client identifier not valid": "set a shorter `node`, of plain letters and digits",
    "Unsupported protocol version": "remove `protocol` from [mqtt]",
    "Session taken over": SAME_NAME,
    "Server moved": "set `host` to its new address",
    "Use another server": "set `host` to another",
    "Quota exceeded": "raise this client's quota on the broker",
    "Message rate too high": "raise this client's quota on the broker",
    "Topic name invalid": "set another `prefix` in [mqtt]",
}


@dataclass(frozen=True)
class BrokerLimits:
    """The defaults are all that fsm3d would use."""

    mqtt5: bool = True
    qos: int = 1
    retain: bool = True
    wildcards: bool = True
    in_flight: int = MOST_IN_FLIGHT
    packet_bytes: int = LARGEST_PACKET_BYTES

    def as_announced(self, connack: Properties) -> "BrokerLimits":
        return replace(
            self,
            qos=min(self.qos, getattr(connack, "MaximumQoS", 1)),
            retain=self.retain and bool(getattr(connack, "RetainAvailable", True)),
            wildcards=bool(getattr(connack, "WildcardSubscriptionAvailable", True)),
            in_flight=min(self.in_flight, getattr(connack, "ReceiveMaximum", self.in_flight)),
            packet_bytes=getattr(connack, "MaximumPacketSize", self.packet_bytes),
        )

    def after_refusal(self, reason: ReasonCode | None, *, may_fall_back: bool) -> "BrokerLimits":
        """What to try next. A broker refuses the whole connection if it cannot keep the will as it is."""
        if reason is None or reason == "Unsupported protocol version":
            return replace(self, mqtt5=False) if may_fall_back else self
        if reason == "Retain not supported":
            return replace(self, retain=False)
        return replace(self, qos=0) if reason == "QoS not supported" else self

    def warnings(self) -> list[str]:
        """What is lost by keeping within them."""
        losses = {
            "the broker does not offer QoS 1, so a subscriber may miss alerts: allow it there": not self.qos,
            "the broker retains nothing, so a late subscriber cannot catch up: allow retained messages "
            "there": not self.retain,
            f"the broker takes {self.packet_bytes} bytes at most, {SHORTENED}": (
                self.packet_bytes < AMPLE_PACKET_BYTES
            ),
        }
        return [text for text, applies in losses.items() if applies]


def explain(reason: ReasonCode, if_not_authorized: str = "allow it in the broker's ACL") -> str:
    """The broker's own words, and the remedy."""
    remedies = _REMEDIES | {"Not authorized": if_not_authorized, "Unspecified error": if_not_authorized}
    remedy = remedies.get(str(reason), "see the broker's log")
    return f"({reason}): {remedy}"


def explain_refused_connection(reason: ReasonCode) -> str:
    explanation = explain(reason, _LOGIN)
    return f"the broker refused the {'login' if _LOGIN in explanation else 'connection'} {explanation}"
