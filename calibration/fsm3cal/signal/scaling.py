"""Apply the scales that `units` works out. It is apart so that reading settings needs no numpy."""

import numpy as np

from fsm3cal.signal.recording import Floats


def to_g(raw: np.ndarray, scale: tuple[float, ...]) -> Floats:
    """raw: (n, channels), of any real type."""
    # numpy multiplies by one number many times faster than by a short row.
    factor = scale[0] if len(set(scale)) == 1 else np.array(scale, np.float32)
    # Values too large for float32 become infinite, which the quality gate reports.
    with np.errstate(over="ignore", invalid="ignore"):
        return np.multiply(raw, factor, dtype=np.float32, order="C")
