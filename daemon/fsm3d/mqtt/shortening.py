"""Makes a JSON message fit a broker that takes only small packets. The result still fits its schema."""

import json
from collections.abc import Iterator
from typing import Any

from fsm3d.mqtt.packets import Publication


def shortened(message: Publication, packet_bytes: int) -> Publication:
    """The fullest form that fits, or else the shortest."""
    if message.size > packet_bytes and message.payload.startswith(b"{"):
        for body in _ever_shorter(json.loads(message.payload)):
            payload = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
            message = message._replace(payload=payload)
            if message.size <= packet_bytes:
                break
    return message


def _ever_shorter(body: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if "levels" in body:
        yield body | {"levels": body["levels"] and body["levels"] | {"channels": []}}
        return
    events = body.get("events", [])
    records = [body, *events, *body.get("alerts", [])]

    def without(field: str) -> dict[str, Any]:
        for record in records:
            if field in record:
                record[field] = {} if field == "tags" else None
        return body

    yield from map(without, ("evidence", "verdict"))
    while len(events) > 1:
        del events[0]
        yield body
    yield from map(without, ("note", "reason", "by", "url", "tags"))
