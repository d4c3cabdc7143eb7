"""What the fleet reads of a box's messages.

These are looser than `fsm3d.messages`, because a plant's boxes are upgraded one at a time: a state or a
field that this release does not know must not hide a machine.
"""

from datetime import datetime, timezone
from typing import Annotated, Final, get_args

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, FiniteFloat

from fsm3cal.evidence.types import Severity

SEVERITIES: Final[tuple[Severity, ...]] = get_args(Severity)

_STATES: Final = {
    "unknown": "abnormal, like no enrolled fault",
    "unfamiliar": "unfamiliar speed or load",
    "off": "stopped",
    "untrained": "not trained yet",
}

Line = Annotated[str, AfterValidator(lambda text: " ".join(text.split()))]
Moment = Annotated[
    AwareDatetime,
    Field(gt=datetime(1900, 1, 1, tzinfo=timezone.utc), lt=datetime(9000, 1, 1, tzinfo=timezone.utc)),
]
"""Within what any time zone can show."""
WebLink = Annotated[Line, AfterValidator(lambda url: url if url.startswith(("http://", "https://")) else "")]


def in_words(state: str, label: str | None) -> str:
    return f"fault: {label}" if label else _STATES.get(state, state.replace("_", " "))


class AlertReport(BaseModel):
    id: Line
    kind: Line
    severity: Severity
    state: Line
    label: Line | None = None
    reason: Line | None = None
    raised_at: Moment
    acknowledged: bool = False
    shelved_until: Moment | None = None

    @property
    def is_answered(self) -> bool:
        return self.acknowledged or self.shelved_until is not None

    @property
    def headline(self) -> str:
        return self.reason or in_words(self.state, self.label)


class _Hint(BaseModel):
    text: Line


class _Evidence(BaseModel):
    hint: _Hint | None = None


class _AssetMessage(BaseModel):
    seq: int = Field(ge=0, lt=1 << 63)
    store_id: str
    time: Moment
    simulated: bool = False
    tags: dict[Line, Line] = Field(default_factory=dict)
    url: WebLink | None = None


class EventReport(AlertReport, _AssetMessage):
    event: str
    by: Line | None = None
    note: Line | None = None
    evidence: _Evidence | None = None


class RecentReport(BaseModel):
    events: list[EventReport]


class StateReport(_AssetMessage):
    valid_for_s: FiniteFloat
    state: Line
    label: Line | None = None
    reason: Line | None = None
    alerts: list[AlertReport]

    @property
    def page(self) -> str | None:
        """The front page of the asset's box."""
        return self.url and self.url.rpartition("/assets/")[0]

    def link_to(self, alert: AlertReport) -> str | None:
        return self.page and f"{self.page}/alerts/{alert.id}"
