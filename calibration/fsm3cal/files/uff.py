"""Universal File Format: each time response in a dataset 58 or 58b is a channel."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyuff

from fsm3.errors import UserError
from fsm3cal.files.clock import Clock
from fsm3cal.files.contents import CUT_OFF, Channel, Contents, check_loadable, from_columns
from fsm3cal.files.rate import Rate
from fsm3cal.signal.units import Unit

_FUNCTION = 58
_TIME_RESPONSE = 1
_GENERAL = 0
_TIME_AXIS = 17


def open_uff(path: Path, _stack: ExitStack) -> Contents:
    check_loadable(path.stat().st_size, "export it as WAV or TDMS, which are read in pieces")
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 256, 0))
        if not file.read().rstrip(b" \r\n\0\x1a")[1:].endswith(b"    -1"):
            raise UserError(CUT_OFF)
    uff = pyuff.UFF(str(path))
    functions = [uff.read_sets(int(index)) for index in np.flatnonzero(uff.get_set_types() == _FUNCTION)]
    responses = [function for function in functions if _is_time_response(function)]
    if not responses:
        raise UserError("it holds no time response (dataset 58): export the waveform, not a spectrum")
    return from_columns(list(map(_describe, responses)), [response["data"] for response in responses])


def _is_time_response(function: dict[str, Any]) -> bool:
    kind = (function["func_type"], function["abscissa_spec_data_type"])
    return (kind[0] == _TIME_RESPONSE or kind == (_GENERAL, _TIME_AXIS)) and np.isrealobj(function["data"])


def _describe(response: dict[str, Any]) -> Channel:
    samples = len(response["data"])
    if samples < response["num_pts"]:
        raise UserError(f"the file is cut off: {samples} of {response['num_pts']} samples are there")
    if response["abscissa_spacing"]:
        rate = Rate.from_step(response["abscissa_inc"])
    else:
        rate = Clock([response["x"]], seconds_per_tick=1).rate
    unit = response["ordinate_axis_units_lab"].strip()
    # Some writers pad the last row with zeros.
    return Channel(
        response["id1"].strip(), response["num_pts"], rate, None if unit in ("", "NONE") else Unit(unit)
    )
