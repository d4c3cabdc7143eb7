"""What an enrolment reports. It stands apart so that the command line can show it without torch."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Summary:
    label: str
    seconds: float
    rate_hz: float
    channels: int
    standing: str
    """How the signal stands apart from what was known, or what is still needed."""
    doubts: list[str] = field(default_factory=list)
    """Reasons to think that the label is wrong."""
    stored: list[int] = field(default_factory=list)
    """The new enrolments' ids. Empty if nothing was stored."""
    dropped: list[int] = field(default_factory=list)
    """Earlier enrolments that made room, each a near twin of one that stays."""

    def describe(self) -> str:
        channels = "1 channel" if self.channels == 1 else f"{self.channels} channels"
        what = f"{self.seconds:.1f} s of {self.label} ({channels} at {self.rate_hz:g} Hz)"
        lines = [
            f"Stored {what} as enrolment {_listed(self.stored)}." if self.stored else f"Examined {what}."
        ]
        if self.dropped:
            lines.append(
                f"The bank is full for {self.label}, so near twin {_listed(self.dropped)} was dropped."
            )
        return "\n".join([*lines, self.standing])


def _listed(ids: list[int]) -> str:
    consecutive = len(ids) > 2 and ids == list(range(ids[0], ids[-1] + 1))
    return f"{ids[0]} to {ids[-1]}" if consecutive else ", ".join(map(str, ids))
