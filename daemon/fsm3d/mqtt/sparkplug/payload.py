"""Sparkplug B's payload, as far as this node uses it.

The message types are built at import, because generated code would tie fsm3d to one version of protobuf.
"""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any, Final, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from fsm3d import clock

REBIRTH: Final = "Node Control/Rebirth"


class DataType(IntEnum):
    INT64 = 4
    DOUBLE = 10
    BOOLEAN = 11
    STRING = 12


class Metric(NamedTuple):
    datatype: DataType
    value: float | bool | str | None
    unit: str | None = None


_VALUE_FIELDS: Final = {
    DataType.INT64: "long_value",
    DataType.DOUBLE: "double_value",
    DataType.BOOLEAN: "boolean_value",
    DataType.STRING: "string_value",
}

# The specification's field numbers and types. A type in brackets is repeated.
_MESSAGES: Final = {
    "Payload": {"timestamp": (1, "uint64"), "metrics": (2, "[Metric]"), "seq": (3, "uint64")},
    "Metric": {
        "name": (1, "string"),
        "timestamp": (3, "uint64"),
        "datatype": (4, "uint32"),
        "is_null": (7, "bool"),
        "properties": (9, "PropertySet"),
        "long_value": (11, "uint64"),
        "double_value": (13, "double"),
        "boolean_value": (14, "bool"),
        "string_value": (15, "string"),
    },
    "PropertySet": {"keys": (1, "[string]"), "values": (2, "[PropertyValue]")},
    "PropertyValue": {"type": (1, "uint32"), "string_value": (8, "string")},
}


def _payload_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto", syntax="proto2")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, written) in fields.items():
            kind = written.strip("[]")
            message.field.add(
                name=name,
                number=number,
                label="LABEL_OPTIONAL" if kind == written else "LABEL_REPEATED",
                type="TYPE_MESSAGE" if kind in _MESSAGES else f"TYPE_{kind.upper()}",
                type_name=kind if kind in _MESSAGES else None,
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


_Payload: Final = _payload_class()


def encode(metrics: Mapping[str, Metric], seq: int | None, *, with_units: bool = False) -> bytes:
    """Every metric states its type, which Eclipse Tahu's decoder needs in data as well as in births."""
    now_ms = int(clock.now().timestamp() * 1000)
    payload = _Payload(timestamp=now_ms, seq=seq)
    for name, (datatype, value, unit) in metrics.items():
        content = {"is_null": True} if value is None else {_VALUE_FIELDS[datatype]: value}
        metric = payload.metrics.add(name=name, timestamp=now_ms, datatype=datatype, **content)
        if unit and with_units:
            metric.properties.keys.append("engUnit")
            metric.properties.values.add(type=DataType.STRING, string_value=unit)
    return payload.SerializeToString()


def asks_for_rebirth(command: bytes) -> bool:
    try:
        return any(
            each.name == REBIRTH and each.boolean_value for each in _Payload.FromString(command).metrics
        )
    except DecodeError:
        return False
