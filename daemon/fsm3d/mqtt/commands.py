"""Takes in MQTT commands, has those obeyed that the configuration allows, once each, and replies."""

import json
import logging
import threading
from contextlib import suppress

from paho.mqtt.client import MQTTMessage
from pydantic import ValidationError

from fsm3d.config.settings import Verb
from fsm3d.history.commands import CommandLog
from fsm3d.messages import PAYLOADS, Command, Reply
from fsm3d.mqtt.link import Link
from fsm3d.mqtt.packets import Publication, Subscription
from fsm3d.mqtt.verbs import obey
from fsm3d.operations import Operations

log = logging.getLogger(__name__)

MAX_COMMAND_BYTES = 4096
MAX_TOPIC_LENGTH = 1024
MAX_AT_ONCE = 16


class Commands:
    def __init__(self, link: Link, operations: Operations, verbs: list[Verb]) -> None:
        self._link = link
        self._operations = operations
        self._log = CommandLog(operations.node.store)
        self._slots = threading.Semaphore(MAX_AT_ONCE)
        self._under_way: set[str] = set()
        self._lock = threading.Lock()
        self._verbs = tuple(dict.fromkeys(verbs))

    def subscription(self, root: str) -> Subscription:
        """To every verb, so that a wrong one is answered, or to the listed ones if the ACL allows no more."""
        listed = tuple(f"{root}/+/command/{verb}" for verb in self._verbs)
        return Subscription(f"{root}/+/command/+", self._receive, narrower=listed)

    def _receive(self, message: MQTTMessage) -> None:
        """On the network thread, which must never wait for a command."""
        if message.retain or not message.payload or len(message.topic) > MAX_TOPIC_LENGTH:
            log.warning("ignored a retained, empty or misaddressed command on %.200r", message.topic)
        elif len(message.payload) > MAX_COMMAND_BYTES:
            self._reply(
                message, Reply(id=None, ok=False, message=f"a command has at most {MAX_COMMAND_BYTES} bytes")
            )
        elif self._slots.acquire(blocking=False):
            threading.Thread(target=self._serve, args=[message], name="command", daemon=True).start()
        else:
            self._reply(
                message, Reply(id=_id_in(message), ok=False, message="too many commands at once: try again")
            )

    def _serve(self, message: MQTTMessage) -> None:
        try:
            if reply := self._answer(message):
                self._reply(message, reply)
        finally:
            self._slots.release()

    def _answer(self, message: MQTTMessage) -> Reply | None:
        *_, asset, _, verb = message.topic.split("/")
        if verb not in self._verbs:
            obeyed = f"this box obeys only {', '.join(self._verbs)}: see `commands` in its [mqtt]"
            return Reply(id=_id_in(message), ok=False, message=f"{verb!r:.40} is refused, because {obeyed}")
        try:
            command = PAYLOADS[verb].model_validate_json(message.payload)
        except ValidationError as error:
            problem = error.errors()[0]
            return Reply(
                id=_id_in(message), ok=False, message=": ".join([*map(str, problem["loc"]), problem["msg"]])
            )
        assert isinstance(command, Command)
        key = f"{asset}/{verb}/{command.id}"
        with self._lock:
            if key in self._under_way:
                return None  # The first delivery will be answered.
            if not self._log.claim(key):
                cut_short = Reply(
                    id=command.id, ok=False, message="it was interrupted: check, then use a new id"
                )
                return self._log.reply(key) or cut_short
            self._under_way.add(key)
        try:
            reply = obey(self._operations, asset, command)
            self._log.answer(key, reply)
            return reply
        finally:
            self._under_way.discard(key)

    def _reply(self, message: MQTTMessage, reply: Reply) -> None:
        self._link.publish(Publication(f"{message.topic}/reply", reply.model_dump_json().encode(), qos=1))


def _id_in(message: MQTTMessage) -> str | None:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return Command(id=json.loads(message.payload)["id"]).id
    return None
