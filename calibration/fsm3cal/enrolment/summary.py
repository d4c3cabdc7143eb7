"""What an enrolment reports. It stands apart so that the command line can show it without torch."""

from dataclasses import dataclass, field

from fsm3cal.enrolment.doubt import Doubt


@dataclass(frozen=True)
class Summary:
    label: str
    seconds: float
    rate_hz: float
    channels: int
    standing: str
    """How the signal stands apart from what was known, or what is still needed."""
    coded_doubts: list[Doubt] = field(default_factory=list)
    stored: list[int] = field(default_factory=list)
    """The new enrolments' ids. Empty if nothing was stored."""
    dropped: list[int] = field(default_factory=list)
    """Earlier enrolments that made room, each a near twin of one that stays."""

    @property
    def doubts(self) -> list[str]:
        """Reasons to think that the label is wrong."""
        return [each.sentence() for each in self.coded_doubts]

    @property
    def blinding_doubts(self) -> list[str]:
        """Those for which nothing is stored until the user confirms it."""
        return [each.sentence() for each in self.coded_doubts if each.blinds]

    def describe(self) -> str:
        channels = "1 channel" if self.channels == 1 else f"{self.channels} channels"
        what = f"{self.seconds:.1f} s of {self.label} ({channels} at {self.rate_hz:g} Hz)"
        lines = [
            f"Stored {what} as enrolment {_listed(self.stored)}." if self.stored else f"Examined {what}."
        ]
        if self.dropped:
            lines.append(
                f"The bank is full for {self.label}, so near twin {_listed(self.dropped)} was set aside."
            )
        return "\n".join([*lines, self.standing])


def _listed(ids: list[int]) -> str:
    consecutive = len(ids) > 2 and ids == list(range(ids[0], ids[-1] + 1))
    return f"{ids[0]} to {ids[-1]}" if consecutive else ", ".join(map(str, ids))
