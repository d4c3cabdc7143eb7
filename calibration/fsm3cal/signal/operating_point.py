"""The speed and load at which a machine runs, as a drive, a PLC or a user tells them."""

import math
from numbers import Real
from typing import NamedTuple

from fsm3.errors import UserError

MAX_RPM = 1_000_000
SAME_WITHIN = (0.03, 0.1)
"""In speed, and in load."""


class OperatingPoint(NamedTuple):
    speed_rpm: float | None = None
    """Nominal: the true speed may be 3% off."""
    load: float | None = None
    """In any unit, so long as one asset keeps to one."""

    @classmethod
    def checked(cls, speed_rpm: float | None, load: float | None) -> "OperatingPoint":
        if speed_rpm is not None and not (isinstance(speed_rpm, Real) and 0 < speed_rpm <= MAX_RPM):
            raise UserError(f"the speed is {speed_rpm!r}: give it in rpm, above 0 and up to {MAX_RPM:,}")
        if load is not None and not (isinstance(load, Real) and math.isfinite(load)):
            raise UserError(f"the load is {load!r}: give a number, in any unit")
        return cls(*(None if each is None else float(each) for each in (speed_rpm, load)))

    def shared_with(self, other: "OperatingPoint") -> "OperatingPoint":
        """Without the speed or the load in which `other` differs."""
        return OperatingPoint(
            *(
                own
                if own is not None and its is not None and math.isclose(own, its, rel_tol=within)
                else None
                for own, its, within in zip(self, other, SAME_WITHIN, strict=True)
            )
        )


NOT_TOLD = OperatingPoint()
