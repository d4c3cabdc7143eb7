"""Obeys the MQTT commands that the configuration allows, each at most once."""

import json
import logging
import threading
from contextlib import suppress

from paho.mqtt.client import MQTTMessage
from pydantic import ValidationError

from fsm3.errors import UserError
from fsm3d.config.settings import Verb
from fsm3d.history.commands import CommandLog
from fsm3d.messages import PAYLOADS, AckCommand, Command, EnrollCommand, Reply, ShelveCommand
from fsm3d.mqtt.link import Link
from fsm3d.operations import Operations

log = logging.getLogger(__name__)

MAX_COMMAND_BYTES = 4096
MAX_AT_ONCE = 16


class Commands:
    def __init__(self, link: Link, operations: Operations, verbs: list[Verb]) -> None:
        self._link = link
        self._operations = operations
        self._log = CommandLog(operations.node.store)
        self._slots = threading.Semaphore(MAX_AT_ONCE)
        self._under_way: set[str] = set()
        self._lock = threading.Lock()
        for verb in set(verbs):
            link.subscribe(f"{link.prefix}/+/command/{verb}", self._receive)

    def _receive(self, message: MQTTMessage) -> None:
        """On the network thread, which must never wait for a command."""
        if message.retain or not message.payload:
            log.warning("ignored a retained or empty command on %r", message.topic)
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
            reply = self._obey(asset, command)
            self._log.answer(key, reply)
            return reply
        finally:
            self._under_way.discard(key)

    def _obey(self, asset: str, command: Command) -> Reply:
        by = f"{command.by} over MQTT".strip()
        operations = self._operations
        try:
            if isinstance(command, EnrollCommand):
                summary = operations.enrolment.from_live(asset, command.label, command.seconds)
                return Reply(id=command.id, ok=True, message="\n".join([summary.describe(), *summary.doubts]))
            assert isinstance(command, AckCommand)
            # A broker's ACL grants commands asset by asset.
            if operations.alerts.detail(command.alert).alert.asset != asset:
                raise UserError(f"alert {command.alert} belongs to another asset")
            if isinstance(command, ShelveCommand):
                alert = operations.alerts.shelve(command.alert, command.seconds, by, command.note)
            else:
                alert = operations.alerts.acknowledge(command.alert, by, command.note)
            return Reply(id=command.id, ok=True, message=alert.describe())
        except UserError as error:
            return Reply(id=command.id, ok=False, message=str(error))

    def _reply(self, message: MQTTMessage, reply: Reply) -> None:
        self._link.publish(f"{message.topic}/reply", reply.model_dump_json(), qos=1)


def _id_in(message: MQTTMessage) -> str | None:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return Command(id=json.loads(message.payload)["id"]).id
    return None
