"""Finds the inputs that must be polled. Only those need pymodbus."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from fsm3.errors import UserError
from fsm3d.pipeline.inputs import Input

if TYPE_CHECKING:
    from fsm3d.pipeline.modbus import ModbusPoller


def pollers_of(inputs: Iterable[Input]) -> list[ModbusPoller]:
    by_server = defaultdict(list)
    for each in inputs:
        if each.settings.modbus:
            by_server[each.settings.endpoint].append(each)
    if not by_server:
        return []
    try:
        from fsm3d.pipeline.modbus import ModbusPoller
    except ModuleNotFoundError:
        raise UserError("`modbus` needs pymodbus: pip install 'fsm3d[modbus]'") from None
    return [ModbusPoller(*each) for each in by_server.items()]
