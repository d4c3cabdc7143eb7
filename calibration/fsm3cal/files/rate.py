"""What a file says of its rate, and how far that binds the user."""

import math
from dataclasses import dataclass

from fsm3.errors import UserError
from fsm3cal.signal.recording import MAX_RATE_HZ, MIN_RATE_HZ

REFINEMENT = 0.01
"""How far `--rate` may move a rate for which the evidence is firm."""


@dataclass(frozen=True)
class Rate:
    hz: float | None = None
    tolerance: float = REFINEMENT
    """How far `--rate` may differ, as a share. Infinite where the evidence is weak."""
    doubt: str = "no rate is stated"
    """Why `hz` is None."""
    gaps: str = ""
    """Where samples seem to be missing."""

    @classmethod
    def from_step(cls, step_s: float, rounding: float = 0.0, tolerance: float = REFINEMENT) -> "Rate":
        """A whole number of Hz, where the step's error (six digits, or the share `rounding`) allows."""
        if not 1e-12 < step_s < math.inf:
            return cls()
        hz = 1 / float(step_s)
        is_whole = math.isclose(hz, round(hz), rel_tol=max(rounding, 4e-6))
        return cls(float(round(hz)) if is_whole else hz, tolerance)

    @property
    def is_within_limits(self) -> bool:
        return self.hz is not None and MIN_RATE_HZ <= self.hz <= MAX_RATE_HZ

    @property
    def why_none(self) -> str:
        if self.gaps:
            return f"{self.gaps}, so split the file there or record it again; or, if no samples are missing"
        return self.doubt

    def settle(self, given_hz: float | None) -> float:
        """The rate to use, given what the user passed as `--rate`."""
        hz = self.hz if given_hz is None else given_hz
        if hz is None:
            raise UserError(f"{self.why_none}: pass --rate HZ")
        if self.hz and not math.isclose(self.hz, hz, rel_tol=self.tolerance):
            raise UserError(f"the file's rate is {self.hz:g} Hz, which contradicts --rate {hz:g}")
        if not MIN_RATE_HZ <= hz <= MAX_RATE_HZ:
            raise UserError(f"a rate of {hz:g} Hz is outside the limits, {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz")
        return float(hz)


NO_RATE = Rate()


def agreed(rates: list[Rate], sources: str) -> Rate:
    """The first of several rates, unless another contradicts it."""
    found = [rate for rate in rates if rate.hz]
    hz = [rate.hz for rate in rates if rate.hz]
    if hz and max(hz) > min(hz) * (1 + REFINEMENT):
        return Rate(doubt=f"{sources} give both {min(hz):g} Hz and {max(hz):g} Hz")
    return next(iter(found + rates), NO_RATE)
