"""Says on an asset's `state`, `recent` and `metrics` topics how it is doing."""

import time

from fsm3d import clock
from fsm3d.messages import AlertEvent, MetricsMessage, RecentMessage, StateMessage
from fsm3d.mqtt.link import Link
from fsm3d.mqtt.outbox import OutboxPublisher
from fsm3d.mqtt.packets import Publication
from fsm3d.mqtt.shortening import shortened
from fsm3d.node import NodeState
from fsm3d.pipeline.monitor import Latest, Monitor

HEARTBEAT_S = 10
VALID_FOR_S = 3 * HEARTBEAT_S
RECENT_EVENTS = 20


class Announcer:
    def __init__(
        self, node: NodeState, monitor: Monitor, link: Link, publisher: OutboxPublisher, root: str
    ) -> None:
        self._monitor = monitor
        self._link = link
        self._publisher = publisher
        self._log = node.alert_log
        self._simulated = node.is_simulated(monitor.name)
        self._url = node.settings.asset_link(monitor.name)
        self._topic = f"{root}/{monitor.name}"
        self._position = "", 0
        self._has_news = True
        self._told: object = None
        self._told_at = 0.0
        self._measured: Latest | None = None
        monitor.alerts.on_event = self._hear

    def announce(self) -> None:
        latest = self._monitor.latest
        if latest and latest is not self._measured and self._link.connected:
            self._measured = latest
            self._send_metrics(latest)
        if self._has_news:
            self._has_news = False
            self._position = self._log.position(self._monitor.name)
            recent = RecentMessage(events=self._log.recent(self._monitor.name, RECENT_EVENTS))
            self._publisher.retain(f"{self._topic}/recent", recent.model_dump_json())
        self._send_state()

    def _hear(self, event: AlertEvent) -> None:
        self._publisher.event_stored(event.asset)
        self._has_news = True

    def _send_metrics(self, latest: Latest) -> None:
        metrics = MetricsMessage(
            time=clock.now(),
            verdict=latest.verdict,
            speed_rpm=latest.verdict.speed_rpm,
            load=latest.verdict.load,
            levels=latest.levels,
            counters=self._monitor.counters,
            simulated=self._simulated,
        )
        message = Publication(f"{self._topic}/metrics", metrics.model_dump_json().encode())
        self._link.publish(shortened(message, self._link.packet_bytes))

    def _send_state(self) -> None:
        condition, alerts = self._monitor.alerts.snapshot()
        news = condition, alerts, self._position
        if self._has_news or (news == self._told and time.monotonic() - self._told_at < HEARTBEAT_S):
            return
        self._told, self._told_at = news, time.monotonic()
        state = StateMessage(
            time=clock.now(),
            clock_synced=clock.is_synced(),
            valid_for_s=VALID_FOR_S,
            state=condition.state,
            label=condition.label,
            reason=condition.reason,
            alerts=alerts,
            store_id=self._position[0],
            seq=self._position[1],
            simulated=self._simulated,
            tags=self._monitor.settings.tags,
            url=self._url,
        )
        self._publisher.retain(f"{self._topic}/state", state.model_dump_json())
