"""Polls the registers of one Modbus TCP server. It only ever reads."""

import logging
import threading
from collections.abc import Sequence

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from fsm3d.config.inputs import Endpoint, InputSettings
from fsm3d.messages import InputTrouble
from fsm3d.pipeline.inputs import Heard, Input

# It logs each failed poll, where the advisory says it once.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)

POLL_S = 0.5
TIMEOUT_S = 2
NO_ANSWER = InputTrouble("stale", "the server does not answer: check its address, device_id and the network")
REFUSED = InputTrouble("unreadable", "the server refuses to read it: check register, table and device_id")


class ModbusPoller(threading.Thread):
    """One connection serves every input, since many drives accept only a few."""

    def __init__(self, endpoint: Endpoint, inputs: Sequence[Input]) -> None:
        super().__init__(name=f"modbus {endpoint.host}", daemon=True)
        self._client = ModbusTcpClient(endpoint.host, port=endpoint.port, timeout=TIMEOUT_S, retries=0)
        self._inputs = inputs
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            for each in self._inputs:
                each.hear(self._read(each.settings))
            self._stopping.wait(POLL_S)
        self._client.close()

    def _read(self, settings: InputSettings) -> Heard:
        client, kind = self._client, ModbusTcpClient.DATATYPE[settings.format.upper()]
        read = client.read_holding_registers if settings.table == "holding" else client.read_input_registers
        assert settings.address is not None
        try:
            reply = read(settings.address, count=kind.value[1], device_id=settings.device_id)
            if reply.isError():
                return REFUSED
            value = client.convert_from_registers(reply.registers, kind, settings.word_order)
        except (ModbusException, OSError, UnicodeError):
            client.close()  # Or a late answer could be taken for the next one.
            return NO_ANSWER
        if isinstance(value, int | float):
            return value
        return InputTrouble("unreadable", "the server's answer has the wrong length: check format")
