"""The rate that the titles above a text table state."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise

from fsm3cal.files.headings import LONGEST_CELL
from fsm3cal.files.rate import REFINEMENT, Rate, agreed
from fsm3cal.files.text_cells import kind_of, split
from fsm3cal.signal.channel_names import is_other_quantity
from fsm3cal.signal.units import SECONDS_PER_TICK, Unit

# A key, perhaps a unit in brackets, a number, and perhaps a unit. The words before the key may name a sensor.
_STATEMENT = (
    r"(?:^|(?<=[\t,;|]))(?P<before>[^\t,;|]*?)(?<![a-z])(?P<key>{keys})"
    r"(?:[\s_]*[(\[]?(?P<unit>{units})[)\]]?)?[\s:=,;|\"]*"
    r"(?P<number>\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)(?![\d.]|[ ']\d{{3}})[\s,;|\"]*(?P<after>[^\s\d,;|\")\]]*)"
)
_HERTZ = r"[km]?(?:hz|s/s|sa/s|sps|samples/s\w*)|k"
_FIRM_KEYS = r"(?:sampl(?:e|ing)|scan|data)[ _]?(?:rate|freq(?:uency)?)|abtast(?:rate|frequenz)|odr"
_RATE = re.compile(_STATEMENT.format(keys=f"{_FIRM_KEYS}|fs|rate", units=_HERTZ), re.IGNORECASE)
_STEP = re.compile(
    _STATEMENT.format(
        keys=r"delta[ _]?[xt]|dt|[xt]?[ _]?inc(?:rement)?|(?:sampl(?:e|ing)[ _]?)?(?:interval|period)",
        units="|".join(sorted(SECONDS_PER_TICK, key=len, reverse=True)),
    ),
    re.IGNORECASE,
)


def stated_rate(titles: list[str], separator: str | None) -> Rate:
    """A rate outranks a step, which is often rounded."""
    statements = [_plain(line[:LONGEST_CELL]) for line in (*titles, *_stacked(titles, separator))]
    for pattern, read in ((_RATE, _rate), (_STEP, _step)):
        found = [read(match) for line in statements for match in pattern.finditer(line)]
        if rates := [rate for rate in found if rate and (rate.hz is None or rate.is_within_limits)]:
            return agreed(rates, "the titles")
    return Rate()


def states_rate(line: str) -> bool:
    return bool(_RATE.search(line[:LONGEST_CELL]))


def _plain(line: str) -> str:
    """Where a comma parts the key from its value, as in `Rate,1000,1000`, no comma is a decimal mark."""
    return line.replace(",", "\t") if re.search(r"[^\d\s],\s*\d", line) else line


def _stacked(titles: list[str], separator: str | None) -> Iterator[str]:
    """Statements with the key on one line and the value under it, as Rigol oscilloscopes write them."""
    for keys, values in pairwise(split(line, separator) for line in titles):
        if "number" not in map(kind_of, keys):
            yield from (f"{key}={value}" for key, value in zip(keys, values, strict=False))


def _rate(match: re.Match[str]) -> Rate | None:
    before, after = match["before"].strip('#%/* "'), match["after"]
    unit = match["unit"] or (after if re.fullmatch(_HERTZ, after, re.IGNORECASE) else "")
    is_firm = bool(re.fullmatch(_FIRM_KEYS, match["key"], re.IGNORECASE))
    # `Gyro FS: 2000` is a full scale, and `Baud rate: 9600` no rate of ours.
    if is_other_quantity(before) or (before and not is_firm and not (unit and match["key"].lower() == "fs")):
        return None
    if not unit and (Unit(after).is_known or after.lower() in SECONDS_PER_TICK):
        return None
    # 12,800 and 12.800 mean different rates in different countries.
    multiple = {"k": 1e3, "m": 1e6}.get(unit[:1].lower(), 1)
    if multiple == 1 and re.fullmatch(r"\d{1,3}[.,]\d{3}", match["number"]):
        return Rate(doubt=f"the title's rate, {match['number']}, may have a thousands separator")
    return Rate(_number(match) * multiple, REFINEMENT if is_firm or unit else math.inf)


def _step(match: re.Match[str]) -> Rate | None:
    unit = (match["unit"] or match["after"]).lower()
    if re.search(r"[^\W\d]", match["before"]) or (Unit(unit).is_known and unit not in SECONDS_PER_TICK):
        return None
    step = _number(match)
    step_s = step * SECONDS_PER_TICK.get(unit, 1)
    # LabVIEW rounds its step to microseconds, which can be several percent.
    rounding = 5e-7 / step if re.fullmatch(r"0[.,]\d{6}", match["number"]) and step else 0
    if rounding > REFINEMENT:
        return Rate(doubt=f"the title's step of {match['number']} s is too rounded to give the rate")
    return Rate.from_step(step_s, rounding, math.inf)


def _number(match: re.Match[str]) -> float:
    return float(match["number"].replace(",", "."))
