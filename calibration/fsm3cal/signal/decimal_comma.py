"""Whether 2,815 is one number or two, in files and in streams alike."""

import re
from collections.abc import Sequence

PAIR = r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?"


def commas_are_decimal(pairs: Sequence[str]) -> bool | None:
    """What the digits prove, if anything. Each of `pairs` matches `PAIR`."""
    if any(re.search(r"^-0,|[eE]", pair) for pair in pairs):
        return True
    if any(re.match(r"[-+]?0\d", pair) for pair in pairs):
        return False
    # A whole number begins with 0 only where all are padded to one width, as in 1512,0498.
    widths = {len(number) for pair in pairs for number in re.findall(r"\d+", pair)}
    may_be_padded = len(widths) == 1 and min(widths) > 2
    return True if not may_be_padded and any(re.search(r",0\d", pair) for pair in pairs) else None
