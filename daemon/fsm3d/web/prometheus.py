"""The daemon's status as Prometheus metrics, read afresh at each scrape."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Final, get_args

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily
from prometheus_client.registry import Collector

from fsm3cal.evidence.types import Severity
from fsm3cal.verdict import State
from fsm3d.messages import Kind
from fsm3d.operations.live import AssetStatus, Status
from fsm3d.web.freshness import is_stale

_Family = type[GaugeMetricFamily | CounterMetricFamily]
_Gauge, _Counter = GaugeMetricFamily, CounterMetricFamily

_BY_ASSET: Final[list[tuple[_Family, str, str, str]]] = [
    (_Gauge, "acceleration_rms_g", "levels.rms_g", "RMS acceleration, highest of the channels."),
    (_Gauge, "acceleration_peak_g", "levels.peak_g", "Peak acceleration."),
    (_Gauge, "crest_factor", "levels.crest", "Peak over RMS."),
    (_Gauge, "kurtosis", "levels.kurtosis", "3 for noise; impacts raise it."),
    (_Gauge, "velocity_rms_mm_per_second", "levels.velocity_mm_s", "RMS velocity up to 1000 Hz."),
    (
        _Gauge,
        "distance_ratio",
        "verdict.distance",
        "The latest window's distance from healthy; 1 is the limit.",
    ),
    (_Gauge, "confidence_ratio", "verdict.confidence", "The probability that its verdict is right."),
    (_Gauge, "regime_familiar", "verdict.familiar", "1 if the machine runs in an enrolled regime."),
    (_Gauge, "speed_rpm", "verdict.speed_rpm", "The shaft speed, where it is known."),
    (_Gauge, "load", "verdict.load", "The load, in the unit in which it is reported."),
    (_Gauge, "signal_age_seconds", "age_s", "Time since the latest window."),
    (_Gauge, "signal_simulated", "simulated", "1 if the signal comes from the simulator."),
    (
        _Gauge,
        "delivered_rate_hertz",
        "delivered_rate_hz",
        "Samples a second that the source really delivers.",
    ),
    (_Gauge, "queued_windows", "counters.queued_windows", "Windows waiting to be judged."),
    (_Counter, "windows", "counters.windows", "Windows judged."),
    (_Counter, "dropped_windows", "counters.dropped_windows", "Windows given up under overload."),
    (_Counter, "lost_samples", "counters.lost_samples", "Samples that the source knows it lost."),
]
"""The type, the name, where an asset's status has the value, and the help text."""


def registry_for(status: Callable[[], Status]) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_StatusCollector(status))
    ProcessCollector(registry=registry)
    return registry


class _StatusCollector(Collector):
    def __init__(self, status: Callable[[], Status]) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        yield from _of_node(status)
        yield from _conditions(status.assets)
        # An old level must leave a gap in a graph, not a calm flat line.
        assets = [
            asset.model_copy(update={"levels": None, "verdict": None}) if is_stale(asset) else asset
            for asset in status.assets
        ]
        for kind, name, path, description in _BY_ASSET:
            family = kind(f"fsm3d_{name}", description, labels=["asset"])
            for asset in assets:
                if (value := _follow(asset, path)) is not None:
                    family.add_metric([asset.name], value)
            yield family


def _follow(asset: AssetStatus, path: str) -> float | None:
    field, _, inner = path.partition(".")
    value = getattr(asset, field)
    return getattr(value, inner) if inner and value else value


def _of_node(status: Status) -> Iterator[Metric]:
    yield InfoMetricFamily(
        "fsm3d", "The node and its engine.", {"node": status.node, **(status.engine or {})}
    )
    yield _Gauge("fsm3d_storage_ok", "0 while alerts go out from memory.", status.storage_trouble is None)
    if mqtt := status.mqtt:
        yield _Gauge("fsm3d_mqtt_ok", "1 while the broker takes everything.", mqtt.problem is None)
        yield _Gauge("fsm3d_outbox_events", "Alert events that the broker has yet to take.", mqtt.outbox)
        yield _Counter("fsm3d_outbox_lost_events", "Events dropped from a full outbox.", mqtt.lost_events)


def _conditions(assets: list[AssetStatus]) -> Iterator[Metric]:
    states = _Gauge("fsm3d_state", "1 for the asset's debounced state.", labels=["asset", "state"])
    alerts = _Gauge("fsm3d_open_alerts", "Alerts that are open.", labels=["asset", "kind", "severity"])
    faults = _Gauge("fsm3d_fault", "1 for the fault that an open alert names.", labels=["asset", "label"])
    for asset in assets:
        for state in get_args(State):
            states.add_metric([asset.name, state], asset.state == state)
        grades = [(alert.kind, alert.severity) for alert in asset.alerts]
        for grade in product(get_args(Kind), get_args(Severity)):
            alerts.add_metric([asset.name, *grade], grades.count(grade))
        for alert in asset.alerts:
            if alert.kind == "machine" and alert.label:
                faults.add_metric([asset.name, alert.label], 1)
    yield from (states, alerts, faults)
