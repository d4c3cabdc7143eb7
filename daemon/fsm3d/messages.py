"""The MQTT payloads. The schemas in docs/schemas are generated from these types."""

import secrets
from typing import Annotated, Final, Literal, NamedTuple

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from fsm3cal.evidence.types import Evidence, Levels, Severity
from fsm3cal.verdict import State, Verdict
from fsm3d import clock

MAX_SHELF_S = 30 * 86400

ALL_CLEAR: Final[tuple[State, ...]] = ("healthy", "off")
"""The only states that another system may show as well. In any other, the monitor cannot vouch for that."""

Kind = Literal["machine", "level", "sensor", "monitor"]
MonitorCause = Literal[
    "unfamiliar_regime",
    "long_stop",
    "storage",
    "bank",
    "overload",
    "engine",
    "outbox",
    "running",
    "speed",
    "load",
    "untrained",
    "orphaned_state",
]
Cause = Literal["machine", "level", "sensor", MonitorCause]
EventName = Literal["raised", "updated", "escalated", "acknowledged", "shelved", "cleared"]


class Record(BaseModel):
    """Data that crosses a socket or rests in the history."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,
        ser_json_bytes="base64",
        val_json_bytes="base64",
    )


class Message(Record):
    schema_version: Literal[1] = Field(
        default=1, alias="schema", description="Rises if a field changes meaning."
    )


class Alert(Record):
    id: str = Field(default_factory=lambda: secrets.token_hex(5), description="One for the alert's life.")
    kind: Kind
    cause: Cause = Field(description="The kind or, for a monitor alert, what it is about.")
    severity: Severity
    state: State = Field(description="The asset's state that the alert reports.")
    label: str | None = Field(default=None, description="The enrolled fault, when the state is fault.")
    reason: str | None = Field(default=None, description="What is wrong, and the remedy where there is one.")
    raised_at: AwareDatetime = Field(default_factory=clock.now)
    acknowledged: bool = False
    shelved_until: AwareDatetime | None = None

    @property
    def headline(self) -> str:
        return self.label or self.reason or self.state


class AlertEvent(Alert, Message):
    event: EventName
    seq: int = Field(description="Rises by one with each event of this asset. A repeat has the same seq.")
    store_id: str = Field(description="Changes when seq starts over.")
    time: AwareDatetime
    clock_synced: bool = Field(description="Whether `time` can be trusted.")
    node: str
    asset: str
    simulated: bool = Field(default=False, description="The signal came from the simulator.")
    tags: dict[str, str] = Field(default={}, description="The asset's tags, from the configuration.")
    url: str | None = Field(default=None, description="This alert on the box's page.")
    by: str | None = Field(default=None, description="The operator who acted.")
    note: str | None = Field(default=None, description="Why they did.")
    verdict: Verdict | None = Field(default=None, description="The window that the evidence comes from.")
    evidence: Evidence | None = None

    def describe(self) -> str:
        parts = [f"{self.asset}: {self.event} {self.kind} alert {self.id}, {self.severity}", self.headline]
        parts += [self.evidence.hint.text] if self.evidence and self.evidence.hint else []
        parts += [f"by {self.by}"] if self.by else []
        parts += [self.note] if self.note else []
        return "; ".join(parts) + (" (simulated signal)" if self.simulated else "")


class StateMessage(Message):
    time: AwareDatetime
    clock_synced: bool
    valid_for_s: float = Field(description="Treat the state as unknown if no newer one comes in this time.")
    state: State
    label: str | None
    reason: str | None = Field(description="Why the state is sensor_fault or no_data.")
    alerts: list[Alert] = Field(description="All that are open.")
    seq: int = Field(description="The asset's latest event, or 0.")
    store_id: str
    simulated: bool
    tags: dict[str, str] = Field(default={}, description="The asset's tags, from the configuration.")
    url: str | None = Field(default=None, description="This asset on the box's page.")


class RecentMessage(Message):
    events: list[AlertEvent] = Field(description="The latest events, oldest first.")


class Counters(Record):
    windows: int = Field(default=0, description="Windows judged since the start.")
    dropped_windows: int = Field(default=0, description="Windows given up under overload.")
    queued_windows: int = Field(default=0, description="Windows waiting to be judged.")
    lost_samples: int = Field(default=0, description="Samples that the source knows it lost.")


class SurveyStatus(Record):
    seconds: float
    done_s: float = 0.0
    stored: tuple[int, ...] = ()
    outcome: str | None = None
    """The regimes found or what went wrong, once it has ended."""


class InputTrouble(NamedTuple):
    """Why an asset's `running`, `speed` or `load` cannot be used."""

    kind: Literal["stale", "unreadable", "implausible", "standstill"]
    text: str


class MetricsMessage(Message):
    time: AwareDatetime
    verdict: Verdict = Field(description="The latest window's, before any debouncing.")
    speed_rpm: float | None = Field(default=None, description="As told or measured. Null when unknown.")
    load: float | None = Field(default=None, description="As told, in the plant's unit. Null when unknown.")
    levels: Levels | None = Field(description="Null where the signal cannot be trusted.")
    counters: Counters
    simulated: bool


class Command(Record):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    id: str = Field(min_length=1, max_length=100, description="Unique: a repeated id takes effect once.")
    by: str = Field(default="", description="Who sends it.")


class TeachingCommand(Command):
    confirm: bool = Field(default=False, description="Store the signal even if the monitor doubts it.")


class AlertCommand(Command):
    alert: str = Field(description="The alert's id.")


class EnrollCommand(TeachingCommand):
    label: str = Field(description="healthy, or a fault's name.")
    seconds: float = Field(default=10, description="How much live signal to take.")


class AckCommand(AlertCommand):
    note: str = ""


class ShelveCommand(AlertCommand):
    note: str = ""
    seconds: Annotated[float, Field(gt=0, le=MAX_SHELF_S)]


class ClearCommand(AlertCommand):
    note: str = ""


class FalseAlarmCommand(AlertCommand, TeachingCommand):
    """Enrols the alert's signal as healthy, and clears the alert."""


class NameCommand(AlertCommand, TeachingCommand):
    label: str = Field(description="The fault that was found. The alert's signal is enrolled under it.")


class RebaselineCommand(Command):
    reason: str = Field(pattern=r"\S", description="What changed, such as a new bearing.")


class Reply(Message):
    id: str | None = Field(description="The command's id, if it could be read.")
    ok: bool
    message: str


PAYLOADS: dict[str, type[Record]] = {
    "alert": AlertEvent,
    "state": StateMessage,
    "recent": RecentMessage,
    "metrics": MetricsMessage,
    "enroll": EnrollCommand,
    "ack": AckCommand,
    "shelve": ShelveCommand,
    "clear": ClearCommand,
    "false_alarm": FalseAlarmCommand,
    "name": NameCommand,
    "rebaseline": RebaselineCommand,
    "reply": Reply,
}
"""By the last level of the topic."""


def json_schema(name: str) -> dict[str, object]:
    payload = PAYLOADS[name]
    schema = payload.model_json_schema(mode="validation" if issubclass(payload, Command) else "serialization")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
