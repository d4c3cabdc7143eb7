"""The edge node's session: births, data by exception, deaths and rebirth.

It has a link of its own, because a connection has only one will, and the daemon's is `status`.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Final

from paho.mqtt.client import MQTTMessage

from fsm3d.config.settings import MqttSettings, SparkplugSettings
from fsm3d.mqtt.connection import Connection
from fsm3d.mqtt.link import Link
from fsm3d.mqtt.packets import Publication, Subscription
from fsm3d.mqtt.sparkplug.metrics import device_metrics, is_dead
from fsm3d.mqtt.sparkplug.payload import REBIRTH, DataType, Metric, asks_for_rebirth, encode
from fsm3d.operations import Operations
from fsm3d.operations.live import AssetStatus

BD_SEQ_FILE: Final = "sparkplug-bdseq"
SEQ_WRAP: Final = 256
SCAN_S: Final = 0.5
_VERSION: Final = version("fsm3d")

_THE_NODE: Final = ""
"""In place of a device's name."""


class EdgeNode:
    """Only `announce` publishes births and data, which keeps `seq` in order."""

    def __init__(self, settings: SparkplugSettings, broker: MqttSettings, operations: Operations) -> None:
        self._operations = operations
        self._settings = operations.node.settings
        self._group = settings.group
        self._name = settings.edge_node or self._settings.node
        self._bd_seq_file = self._settings.state_dir / BD_SEQ_FILE
        self._first_bd_seq = _bd_seq_after(self._bd_seq_file)
        self._bd_seq = self._first_bd_seq
        self._born_on: Connection | None = None
        self._rebirth_wanted = False
        self._seq = 0
        self._scanned_at = 0.0
        self._reported: dict[str, Mapping[str, Metric]] = {}
        self.link = link = Link(broker, f"fsm3d-{self._group}.{self._name}", will_on_goodbye=True)
        link.will = self._next_death
        link.on_connect = self._store_bd_seq
        link.subscriptions.append(Subscription(self._topic("NCMD"), self._hear_command))

    def start(self) -> None:
        self.link.start()

    def stop(self) -> None:
        self.link.stop()

    def is_alive(self) -> bool:
        return self.link.is_alive()

    def announce(self) -> None:
        connection = self.link.connection
        if connection is None or time.monotonic() - self._scanned_at < SCAN_S:
            return
        self._scanned_at = time.monotonic()
        if self._rebirth_wanted or connection is not self._born_on:
            self._born_on, self._rebirth_wanted, self._seq, self._reported = connection, False, 0, {}
        reborn = not self._reported
        assets = [self._operations.live.asset_status(name) for name in self._settings.assets]
        self._report(_THE_NODE, self._node_metrics(assets))
        for asset in assets:
            # A device that is dead at a rebirth is born and dies again, so that the host knows of it.
            if reborn or asset.name in self._reported or not is_dead(asset):
                self._report_device(asset)

    def _node_metrics(self, assets: list[AssetStatus]) -> dict[str, Metric]:
        return {
            "bdSeq": Metric(DataType.INT64, self._bd_seq),
            REBIRTH: Metric(DataType.BOOLEAN, False),
            "Properties/Version": Metric(DataType.STRING, _VERSION),
            "Open Alerts": Metric(DataType.INT64, sum(len(asset.alerts) for asset in assets)),
            "Silent Assets": Metric(DataType.INT64, sum(map(is_dead, assets))),
        }

    def _report_device(self, asset: AssetStatus) -> None:
        tags, url = self._settings.assets[asset.name].tags, self._settings.asset_link(asset.name)
        self._report(asset.name, device_metrics(asset, tags, url))
        if is_dead(asset):
            self._publish("DDEATH", asset.name, {})
            del self._reported[asset.name]

    def _report(self, device: str, metrics: Mapping[str, Metric]) -> None:
        before, self._reported[device] = self._reported.get(device), metrics
        if before is None:
            self._publish("DBIRTH" if device else "NBIRTH", device, metrics)
        elif changed := {name: metric for name, metric in metrics.items() if metric != before[name]}:
            self._publish("DDATA" if device else "NDATA", device, changed)

    def _publish(self, kind: str, device: str, metrics: Mapping[str, Metric]) -> None:
        """On the connection of the births alone: a newer one must begin with its own."""
        assert self._born_on
        payload = encode(metrics, self._seq, with_units=kind.endswith("BIRTH"))
        self._born_on.publish(Publication(self._topic(kind, device), payload))
        self._seq = (self._seq + 1) % SEQ_WRAP

    def _topic(self, kind: str, device: str = _THE_NODE) -> str:
        return "/".join(filter(None, ["spBv1.0", self._group, kind, self._name, device]))

    def _next_death(self) -> Publication:
        self._bd_seq = (self._first_bd_seq + self.link.connects_sent) % SEQ_WRAP
        death = encode({"bdSeq": Metric(DataType.INT64, self._bd_seq)}, seq=None)
        return Publication(self._topic("NDEATH"), death, qos=1)

    def _store_bd_seq(self) -> None:
        with suppress(OSError):  # A full disk must not keep the node off the air.
            self._bd_seq_file.write_text(str(self._bd_seq))

    def _hear_command(self, message: MQTTMessage) -> None:
        if asks_for_rebirth(bytes(message.payload)):
            self._rebirth_wanted = True


def _bd_seq_after(file: Path) -> int:
    """Carrying on across restarts keeps a host from taking the last run's death for this run's."""
    try:
        return int(file.read_text()) + 1
    except (OSError, ValueError):
        return 0
