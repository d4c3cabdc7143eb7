"""The tags that a SCADA system sees for one asset."""

from collections.abc import Mapping
from typing import Final, get_args

from fsm3cal.evidence.types import Severity
from fsm3d.messages import ALL_CLEAR, Alert
from fsm3d.mqtt.sparkplug.payload import DataType, Metric
from fsm3d.operations.live import AssetStatus

_LEVELS: Final = (
    ("Levels/RMS", "rms_g", "g"),
    ("Levels/Peak", "peak_g", "g"),
    ("Levels/Velocity", "velocity_mm_s", "mm/s"),
    ("Levels/Crest Factor", "crest", None),
    ("Levels/Kurtosis", "kurtosis", None),
)
_VERDICT: Final = (("Distance", "distance", None), ("Speed", "speed_rpm", "rpm"), ("Load", "load", None))


def device_metrics(asset: AssetStatus, tags: Mapping[str, str], url: str | None) -> dict[str, Metric]:
    """Always the same names and types, since a birth must list all that may follow."""
    worst = max(asset.alerts, key=_rank, default=None)
    machine = next((alert for alert in asset.alerts if alert.kind == "machine"), None)
    texts = {
        "State": asset.state,
        "Fault": machine and (machine.label or "unidentified"),
        "Alert/Id": worst and worst.id,
        "Alert/Severity": worst and worst.severity,
        "Alert/Text": worst and worst.headline,
        "Page": url,
    } | {f"Tags/{name}": value for name, value in tags.items()}
    flags = {
        "Problem": _has_problem(asset, worst),
        "Alert/Acknowledged": bool(worst and worst.acknowledged),
        "Alert/Shelved": bool(worst and worst.shelved_until),
        "Simulated": asset.simulated,
    }
    metrics = {name: Metric(DataType.STRING, text or "") for name, text in texts.items()}
    metrics |= {name: Metric(DataType.BOOLEAN, flag) for name, flag in flags.items()}
    metrics["Alert/Level"] = Metric(DataType.INT64, _rank(worst) if worst else 0)
    for latest, fields in ((asset.levels, _LEVELS), (asset.verdict, _VERDICT)):
        for name, field, unit in fields:
            value = None if asset.state == "no_data" else getattr(latest, field, None)
            metrics[name] = Metric(DataType.DOUBLE, value, unit)
    return metrics


def is_dead(asset: AssetStatus) -> bool:
    """The alert tells a source that has gone silent from one that is yet to start."""
    return asset.state == "no_data" and any(alert.kind == "sensor" for alert in asset.alerts)


def _rank(alert: Alert) -> int:
    return 1 + get_args(Severity).index(alert.severity)


def _has_problem(asset: AssetStatus, worst: Alert | None) -> bool | None:
    if worst and worst.severity != "advisory":
        return True
    return False if asset.state in ALL_CLEAR else None
