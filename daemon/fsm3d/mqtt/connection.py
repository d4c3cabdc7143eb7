"""One connection to the broker, from CONNECT until it ends. One thread makes every call to paho."""

import select
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Final

from paho.mqtt.client import Client, DisconnectFlags
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from fsm3d.mqtt.breaks import BreakAnalysis
from fsm3d.mqtt.delivery import Deliveries
from fsm3d.mqtt.limits import BrokerLimits, explain
from fsm3d.mqtt.packets import Publication, Receiver, Subscription
from fsm3d.mqtt.subscriptions import Subscriptions
from fsm3d.mqtt.troubles import Troubles

CONNACK_DEADLINE_S: Final = 5
TICK_S: Final = 0.5


class Connection:
    """Once it is accepted, any thread may call `publish`, `fetch` and `close`."""

    def __init__(
        self, client: Client, limits: BrokerLimits, troubles: Troubles, breaks: BreakAnalysis
    ) -> None:
        self.limits = limits
        self.answer: ReasonCode | None = None
        self._client = client
        self._troubles = troubles
        self._breaks = breaks
        self._ending = "the connection broke"
        self._ended = False
        self._leaving = False
        self._lock = threading.Lock()
        self._inbox: deque[Publication | Callable[[], object]] = deque()
        client.on_connect = self._hear_connack
        client.on_disconnect = self._hear_disconnect

    def is_accepted(self, give_up: threading.Event) -> bool:
        """Wait for the broker's answer to CONNECT."""
        deadline = time.monotonic() + CONNACK_DEADLINE_S
        while self.answer is None and time.monotonic() < deadline and not give_up.is_set() and self._turn():
            pass
        return self.answer is not None and not self.answer.is_failure

    def run(self, wanted: Sequence[Subscription], on_open: Callable[[], None]) -> str:
        """Serve the connection for as long as it lasts, and return why it ended."""
        opened_at = time.monotonic()
        self._subscriptions = Subscriptions(self._client, self.limits, self._troubles, wanted)
        deliveries = Deliveries(self._client, self.limits, self._troubles, self._breaks)
        woken, self._waker = socket.socketpair(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        with woken, self._waker:
            on_open()
            while not deliveries.stalled and self._turn(woken):
                while self._inbox:
                    item = self._inbox.popleft()
                    deliveries.add(item) if isinstance(item, Publication) else item()
                deliveries.advance()
                self._subscriptions.advance()
            with self._lock:
                self._ended = True
        deliveries.abandon()
        for item in self._inbox:
            if isinstance(item, Publication):
                item.done(False)
        if deliveries.stalled:
            return "the broker stopped acknowledging messages: check whether it throttles this box"
        if not self._leaving:
            self._breaks.closed(time.monotonic() - opened_at, deliveries.unacknowledged)
        return self._ending

    def publish(self, message: Publication) -> None:
        if not self._post(message):
            message.done(False)

    def fetch(self, topic: str, receive: Receiver) -> None:
        self._post(lambda: self._subscriptions.fetch(topic, receive))

    def close(self, reason: ReasonCode | None) -> None:
        self._leaving = True
        self._post(lambda: self._client.disconnect(reason))

    def _post(self, item: Publication | Callable[[], object]) -> bool:
        with self._lock:
            if not self._ended:
                self._inbox.append(item)
                with suppress(BlockingIOError):
                    self._waker.send(b"!")
            return not self._ended

    def _turn(self, *woken: socket.socket) -> bool:
        """One turn of paho's network loop. False once the connection is over."""
        client = self._client
        if (line := client.socket()) is None:
            return False
        buffered = isinstance(line, ssl.SSLSocket) and line.pending()
        writers = [line] if client.want_write() else []
        readable, _, _ = select.select([line, *woken], writers, [], 0 if buffered else TICK_S)
        for waker in set(woken).intersection(readable):
            waker.recv(4096)
        try:
            result = client.loop_read() if buffered or line in readable else MQTTErrorCode.MQTT_ERR_SUCCESS
        except Exception as error:  # paho raises many kinds for a packet that it cannot parse.
            self._ending = f"the broker sent what is not valid MQTT ({error!r}): see its log"
            return False
        return not (result or client.loop_write() or client.loop_misc())

    def _hear_connack(
        self, _: Client, __: Any, ___: Any, reason: ReasonCode, connack: Properties | None
    ) -> None:
        self.answer = reason
        if connack:
            self.limits = self.limits.as_announced(connack)

    def _hear_disconnect(
        self, _: Client, __: Any, flags: DisconnectFlags, reason: ReasonCode, ___: Any
    ) -> None:
        if flags.is_disconnect_packet_from_server:
            self._ending = f"the broker closed the connection {explain(reason)}"
