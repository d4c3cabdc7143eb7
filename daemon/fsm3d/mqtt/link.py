"""The link to the broker. A connection is made in the background, and again whenever one breaks.

Each connection has a paho client of its own. So paho queues and repeats nothing, and whoever publishes
decides what is sent again.
"""

import logging
import socket
import ssl
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from fsm3.errors import UserError
from fsm3d.config.settings import MqttSettings
from fsm3d.mqtt.breaks import BreakAnalysis
from fsm3d.mqtt.connection import Connection
from fsm3d.mqtt.limits import BrokerLimits, explain_refused_connection
from fsm3d.mqtt.packets import Publication, Subscription
from fsm3d.mqtt.troubles import Troubles

log = logging.getLogger(__name__)
_suppressed = log.getChild("paho")  # Of all that paho logs, only a callback's exception is news.
_suppressed.addFilter(lambda record: record.getMessage().startswith("Caught exception"))

KEEPALIVE_S = 20
LONGEST_RETRY_S = 8
GOODBYE_WAIT_S = 2
MAX_INCOMING_BYTES = 1 << 20
CONNECTING = "connecting"
NO_ANSWER = "it does not answer as a broker would: check the broker, and port, tls and cert_file in [mqtt]"
NO_ANSWER_TO_PROTOCOL = "the broker does not answer in MQTT {}: remove `protocol`, or check port and tls"
ONLY_MQTT3 = (
    "the broker speaks only MQTT 3.1.1, in which an alert that it refuses is lost unseen: "
    'use a broker with MQTT 5, or accept this with protocol = "3.1.1"'
)


class Link:
    """Add to `subscriptions`, and set `will` and `on_connect`, before `start`."""

    def __init__(
        self,
        settings: MqttSettings,
        client_id: str,
        *,
        keep_session_s: int = 0,
        will_on_goodbye: bool = False,
    ) -> None:
        make_client(settings, client_id)  # A password or certificate that cannot be read shows at once.
        self.subscriptions: list[Subscription] = []
        self.will: Callable[[], Publication | None] = lambda: None
        self.on_connect: Callable[[], None] = lambda: None
        self.connection: Connection | None = None
        self.connects_sent = 0
        self._settings = settings
        self._client_id = client_id
        self._keep_session_s = keep_session_s
        self._will_on_goodbye = will_on_goodbye
        self._last_will: Publication | None = None
        self._outage = CONNECTING
        self._troubles = Troubles()
        self._breaks = BreakAnalysis(self._troubles)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._stay_connected, name="mqtt", daemon=True)

    @property
    def connected(self) -> bool:
        return self.connection is not None

    @property
    def problems(self) -> list[str]:
        """Why messages do not get through. Each ends with its remedy."""
        return ([] if self.connected else [self._outage]) + self._troubles.summary()

    @property
    def warnings(self) -> list[str]:
        """What is given up so that they do."""
        if not (connection := self.connection):
            return []
        limits = connection.limits
        return ([ONLY_MQTT3] if self._fell_back(limits) else []) + limits.warnings() + self._breaks.warnings()

    @property
    def packet_bytes(self) -> int:
        """The size that a message should keep within, if it can."""
        connection = self.connection
        return min(
            self._breaks.safe_bytes, (connection.limits if connection else BrokerLimits()).packet_bytes
        )

    def publish(self, message: Publication) -> None:
        if connection := self.connection:
            connection.publish(message)
        else:
            message.done(False)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if connection := self.connection:
            if self._last_will:  # A broker sends the will only when the connection breaks.
                answered = threading.Event()
                connection.publish(self._last_will._replace(done=lambda _: answered.set()))
                answered.wait(GOODBYE_WAIT_S)
            with_will = ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message")
            connection.close(with_will if self._will_on_goodbye else None)
        self._thread.join(GOODBYE_WAIT_S)

    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def _stay_connected(self) -> None:
        delay_s = 0
        while not self._stopping.wait(delay_s):
            try:
                accepted = self._connect(BrokerLimits(mqtt5=self._settings.protocol != "3.1.1"))
            except (OSError, UnicodeError, UserError) as error:
                accepted = False
                self._breaks.unreachable()
                self._lost(f"{error}: check that the broker runs, and host, port and TLS in [mqtt]")
            delay_s = 1 if accepted else min(2 * delay_s or 1, LONGEST_RETRY_S)

    def _connect(self, limits: BrokerLimits, *, second_round: bool = False) -> bool:
        """Ask for less until the broker accepts. If it does, return when that connection has ended."""
        client = self._dial(limits)
        connection = Connection(client, limits, self._troubles, self._breaks)
        accepted = connection.is_accepted(self._stopping)
        # A broker that was only slow to answer in MQTT 5 gets a second chance, now that it answers.
        if accepted and (second_round or not self._fell_back(limits)) and not self._stopping.is_set():
            outage = connection.run(self.subscriptions, lambda: self._opened(connection))
            _hang_up(client)
            self._lost(outage)
            return True
        client.disconnect()
        _hang_up(client)
        if self._stopping.is_set():
            return False
        if accepted:
            return self._connect(BrokerLimits(), second_round=True)
        answer, protocol = connection.answer, self._settings.protocol
        if (less := limits.after_refusal(answer, may_fall_back=protocol == "auto")) != limits:
            return self._connect(less, second_round=second_round)
        unanswered = NO_ANSWER if protocol == "auto" else NO_ANSWER_TO_PROTOCOL.format(protocol)
        self._lost(unanswered if answer is None else explain_refused_connection(answer))
        return False

    def _fell_back(self, limits: BrokerLimits) -> bool:
        return self._settings.protocol == "auto" and not limits.mqtt5

    def _dial(self, limits: BrokerLimits) -> paho.Client:
        settings = self._settings.model_copy(update={"protocol": "5" if limits.mqtt5 else "3.1.1"})
        clean = not self._keep_session_s
        client = make_client(settings, self._client_id, clean=clean)
        client.suppress_exceptions = True  # Or an error in a callback would end the connection.
        client.enable_logger(_suppressed)
        client.max_inflight_messages = 0  # `Deliveries` keeps to the broker's own limit.
        client.on_socket_open = lambda _, __, line: _send_at_once(line)
        self._last_will = will = self.will()
        if will:
            client.will_set(
                will.topic, will.payload, min(will.qos, limits.qos), will.retain and limits.retain
            )
        if limits.mqtt5:
            properties = Properties(PacketTypes.CONNECT)
            properties.MaximumPacketSize = MAX_INCOMING_BYTES
            properties.SessionExpiryInterval = self._keep_session_s
            client.connect(*settings.address, KEEPALIVE_S, clean_start=clean, properties=properties)
        else:
            client.connect(*settings.address, KEEPALIVE_S)
        self.connects_sent += 1
        return client

    def _opened(self, connection: Connection) -> None:
        self.connection = connection
        log.info("%s is connected to the broker at %s:%d", self._client_id, *self._settings.address)
        for warning in self.warnings:
            log.warning("%s", warning)
        self.on_connect()

    def _lost(self, outage: str) -> None:
        if (self.connected or outage != self._outage) and not self._stopping.is_set():
            log.warning("%s has no broker at %s:%d: %s", self._client_id, *self._settings.address, outage)
        self._outage, self.connection = outage, None


def make_client(settings: MqttSettings, client_id: str, *, clean: bool = True) -> paho.Client:
    """A client with the configured protocol, login and TLS, for one connection."""
    mqtt3 = settings.protocol == "3.1.1"
    client = paho.Client(
        CallbackAPIVersion.VERSION2,
        client_id,
        clean_session=clean if mqtt3 else None,
        protocol=paho.MQTTv311 if mqtt3 else paho.MQTTv5,
        reconnect_on_failure=False,
    )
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


def _hang_up(client: paho.Client) -> None:
    if line := client.socket():
        line.close()


def _send_at_once(line: Any) -> None:
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
