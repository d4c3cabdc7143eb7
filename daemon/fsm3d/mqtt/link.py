"""The connection to the broker. It is made in the background, and again whenever it breaks."""

import logging
import socket
import ssl
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from fsm3.errors import UserError
from fsm3d.config.settings import MqttSettings

log = logging.getLogger(__name__)
_suppressed = log.getChild("paho")  # Of all that paho logs, only a callback's exception is news.
_suppressed.addFilter(lambda record: record.getMessage().startswith("Caught exception"))

KEEPALIVE_S = 20
LONGEST_RETRY_S = 8
GOODBYE_WAIT_S = 2
MAX_INCOMING_BYTES = 65_536


def make_client(settings: MqttSettings, client_id: str) -> paho.Client:
    """A client with the configured protocol, login and TLS, yet to connect."""
    protocol = paho.MQTTv311 if settings.protocol == "3.1.1" else paho.MQTTv5
    client = paho.Client(CallbackAPIVersion.VERSION2, client_id, protocol=protocol)
    if settings.username:
        client.username_pw_set(
            settings.username, _password(settings.password_file) if settings.password_file else None
        )
    if settings.encrypted:
        client.tls_set_context(_tls_context(settings))
    return client


def _password(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "not UTF-8 text"
        raise UserError(f"mqtt.password_file: cannot read {path} ({cause}): check the file") from None


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    """The default context checks the broker's certificate and host name."""
    key = "ca_file"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        key = "cert_file"
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise UserError(
            f"mqtt.{key}: cannot use {getattr(settings, key)} ({error.strerror}): give unencrypted PEM"
        ) from None
    return context


class Link:
    def __init__(self, settings: MqttSettings, node: str) -> None:
        self.prefix = f"fsm3d/{node}"
        self.problem: str | None = "connecting"
        """None while connected."""
        self.on_connect: Callable[[], None] = lambda: None
        self.on_ack: Callable[[int, str | None], None] = lambda mid, refusal: None
        self._settings = settings
        self._topics: list[str] = []
        self._thread: threading.Thread | None = None
        self._client = client = make_client(settings, f"fsm3d-{node}")
        client.suppress_exceptions = True  # Or an error in a callback would end the network thread.
        client.enable_logger(_suppressed)
        client.reconnect_delay_set(1, LONGEST_RETRY_S)
        client.will_set(f"{self.prefix}/status", "offline", qos=1, retain=True)
        client.on_pre_connect = self._note_thread
        client.on_socket_open = lambda _, __, sock: _send_at_once(sock)
        client.on_connect = self._connected
        client.on_connect_fail = lambda *_: self._lost(_failure())
        client.on_disconnect = lambda *_: self._lost(self.problem or "the connection broke")
        client.on_publish = lambda _, __, mid, reason, ___: self.on_ack(mid, _refusal(reason))

    @property
    def connected(self) -> bool:
        return self.problem is None

    def subscribe(self, topic: str, receive: Callable[[paho.MQTTMessage], None]) -> None:
        """Call this before `start`."""
        self._topics.append(topic)
        self._client.message_callback_add(topic, lambda _, __, message: receive(message))

    def publish(self, topic: str, payload: str, *, qos: int, retain: bool = False) -> int:
        return self._client.publish(topic, payload, qos, retain).mid

    def start(self) -> None:
        properties = None
        if self._client.protocol == paho.MQTTv5:
            properties = Properties(PacketTypes.CONNECT)
            properties.MaximumPacketSize = MAX_INCOMING_BYTES
        self._client.connect_async(*self._settings.address, KEEPALIVE_S, properties=properties)
        self._client.loop_start()

    def stop(self) -> None:
        # A broker sends the will only when the connection breaks, not after a goodbye.
        with suppress(RuntimeError, ValueError):
            farewell = self._client.publish(f"{self.prefix}/status", "offline", qos=1, retain=True)
            farewell.wait_for_publish(GOODBYE_WAIT_S)
        self._client.on_disconnect = None
        self._client.disconnect()
        self._client.loop_stop()

    def is_alive(self) -> bool:
        return self._thread is None or self._thread.is_alive()

    def _note_thread(self, *_: Any) -> None:
        self._thread = threading.current_thread()

    def _connected(self, client: paho.Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self._lost(f"the broker refused the login ({reason}): check username and password_file")
            return
        log.info("connected to the broker at %s:%d", *self._settings.address)
        for topic in self._topics:
            if client.protocol == paho.MQTTv5:  # This way a message that was sent retained always says so.
                client.subscribe(topic, options=SubscribeOptions(qos=1, retainAsPublished=True))
            else:
                client.subscribe(topic, qos=1)
        client.publish(f"{self.prefix}/status", "online", qos=1, retain=True)
        self.problem = None
        self.on_connect()

    def _lost(self, problem: str) -> None:
        if problem != self.problem:
            log.warning(
                "no broker at %s:%d, so alerts wait in the outbox: %s", *self._settings.address, problem
            )
        self.problem = problem


def _send_at_once(sock: Any) -> None:
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)


def _refusal(reason: ReasonCode) -> str | None:
    return str(reason) if reason.is_failure else None


def _failure() -> str:
    """paho passes no cause to `on_connect_fail`, but calls it while handling one."""
    return str(sys.exc_info()[1] or "the connection failed")
