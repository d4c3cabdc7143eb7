"""What the monitor concludes from one window of signal."""

from dataclasses import dataclass
from typing import Final, Literal

State = Literal["healthy", "unfamiliar", "fault", "unknown", "off", "sensor_fault", "no_data", "untrained"]

SensorCause = Literal["bad_samples", "stuck", "clipped", "hum", "swell", "quiet", "noise"]

HEALTHY: Final = "healthy"
UNFAMILIAR: Final = "unfamiliar"
ABNORMAL: Final = ("fault", "unknown")


@dataclass(frozen=True)
class Verdict:
    state: State
    label: str | None = None
    """The enrolled fault, when the state is `fault`."""
    nearest: str | None = None
    """The likeliest enrolled fault, whatever the state."""
    runner_up: str | None = None
    """The second likeliest enrolled fault."""
    confidence: float | None = None
    """The probability that `state` and `label` are right."""
    distance: float | None = None
    """How far the window lies from healthy; 1 is the limit."""
    regime: str | None = None
    """The nearest enrolled healthy regime."""
    familiar: bool = False
    """Whether the machine runs in that regime, rather than at a speed or load that was never enrolled."""
    reason: str | None = None
    """Why the state is `sensor_fault` or `no_data`."""
    clipped: bool = False
    """A few samples hit the sensor's limit: too few to withhold the verdict."""
    start_s: float = 0.0
    """Where the window starts in the signal."""
    speed_rpm: float | None = None
    """As told, or else as measured against an enrolment whose speed was told."""
    load: float | None = None
    """As told, in any unit."""
    cause: SensorCause | None = None
    """The `reason` as a code, where the signal itself shows it."""
