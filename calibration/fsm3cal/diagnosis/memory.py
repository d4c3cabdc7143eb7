"""What a stream of windows carries from one verdict to the next."""

from dataclasses import dataclass, field

from fsm3cal.diagnosis.spectrum import LogSpectrum
from fsm3cal.signal.recording import Floats

START_WINDOWS = 3
"""A machine that has only just started has no tones yet by which to see it speed up."""


@dataclass
class Memory:
    """It belongs to one stream and one rate. A new one knows nothing but the bank."""

    drift: dict[str, Floats] = field(default_factory=dict)
    """By regime, the bands of recent healthy running."""
    previous: LogSpectrum | None = None
    """The last few windows that were judged."""
    starting: int = 0
    """How many of the next windows still belong to a start."""
    suspects: list[Floats] = field(default_factory=list)
    """The features of the latest windows, as long as they were all alike and none was healthy."""
    narrower: "Memory | None" = None
    """That of the next rate group."""

    def interrupt(self, stopped: bool) -> None:
        """The next window does not carry on from the last."""
        self.previous, self.suspects = None, []
        self.starting = START_WINDOWS if stopped else self.starting
