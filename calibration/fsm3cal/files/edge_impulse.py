"""Edge Impulse's data acquisition format, as JSON."""

import json
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from fsm3.errors import UserError
from fsm3cal.files.contents import Channel, Contents, check_loadable, from_columns
from fsm3cal.files.rate import Rate
from fsm3cal.signal.units import Unit

# Python's lists take about ten times the memory of the text.
_MAX_BYTES = 64 << 20
_OTHER_JSON = (
    "the only JSON that is read is Edge Impulse's, whose payload has interval_ms, sensors and values: "
    "export this file as CSV"
)


def open_edge_impulse(path: Path, _stack: ExitStack) -> Contents:
    check_loadable(path.stat().st_size, "export it as CSV, which is read in pieces", _MAX_BYTES)
    try:
        document = json.loads(path.read_bytes())
        payload = document.get("payload", document)
        step_s, values = float(payload["interval_ms"]) / 1000, payload["values"]
        sensors = [(str(sensor["name"]), sensor.get("units")) for sensor in payload["sensors"]]
    except json.JSONDecodeError as error:
        raise UserError(f"the JSON is cut off or wrong at line {error.lineno}; {_OTHER_JSON}") from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UserError(_OTHER_JSON) from error
    try:
        rows = np.array(values, np.float64).reshape(len(values), len(sensors))
    except (TypeError, ValueError) as error:
        raise UserError(
            f"each of the values must hold {len(sensors)} numbers, one for each sensor"
        ) from error
    rate = Rate.from_step(step_s)
    channels = [Channel(name, len(rows), rate, Unit(str(unit)) if unit else None) for name, unit in sensors]
    return from_columns(channels, list(rows.T))
