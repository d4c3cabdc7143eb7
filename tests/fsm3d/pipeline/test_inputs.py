import asyncio
import threading
import time

import numpy as np
import pytest
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from fsm3.errors import UserError
from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.stored import Signal
from fsm3cal.verdict import Verdict
from fsm3d.config.settings import AssetSettings
from fsm3d.demo.broker import free_port
from fsm3d.mqtt.inputs import read_payload
from fsm3d.operations.live import Chunk, capture
from fsm3d.pipeline.input_watch import InputWatch
from fsm3d.pipeline.inputs import Inputs
from fsm3d.pipeline.polling import pollers_of
from fsm3d.pipeline.pretrigger import runs_of
from fsm3d.pipeline.windows import Window
from support.broker import wait_for

RATE = 2000
TIME = np.arange(RATE) / RATE
SOURCE = Window(
    np.float32([np.sin(900 * TIME), 50 * TIME % 1 < 0.5, 0 * TIME + 12]),
    RATE,
    tuple(enumerate([1.0] * 3)),
    True,
)


def asset(**keys):
    return AssetSettings(source="daq", machine={"speed_rpm": 1500}, **keys)


def told(name, payload, **keys):
    inputs = Inputs(asset(**{name: {"topic": "plc/x", **keys}}))
    inputs.each[0].hear(read_payload(payload, keys.get("field")))
    return inputs.window_of(SOURCE)


def test_channels_give_the_speed_and_load_and_are_not_judged_as_vibration():
    four_to_twenty = {"channel": 2, "scale": 6.25, "offset": -25}
    inputs = Inputs(asset(speed={"channel": 1, "pulses_per_turn": 2}, load=four_to_twenty))
    window = inputs.window_of(SOURCE)
    assert window.point == pytest.approx((1500, 50), rel=1e-3)
    np.testing.assert_array_equal(window.samples, SOURCE.samples[:1])


@pytest.mark.parametrize(
    ("payload", "keys"),
    [
        (b"1780\r\n", {}),
        (b'"1.78e3"', {}),
        (b"17800", {"scale": 0.1}),
        (b"-1780", {"min": -3000}),
        (b'{"a": {"b": 1780}}', {"field": "a.b"}),
        (b'{"values": [{"PLC.rpm": "1780"}]}', {"field": "values.0.PLC.rpm"}),
    ],
)
def test_a_speed_is_read_as_gateways_send_it(payload, keys):
    assert told("speed", payload, **keys).point == (1780, None)


@pytest.mark.parametrize(
    ("payload", "keys", "said"),
    [
        (b"", {}, "'' is not a number"),
        (b"\xff\x00\n1", {}, "is not a number"),
        (b"1,780", {}, "'1,780' is not a number"),
        (b"NaN", {}, "reads nan"),
        (b"true", {}, "not a number"),
        (b"0", {}, "only 0 rpm"),
        (b"0", {"min": 0}, "only 0 rpm"),
        (b"25", {}, "only 25 rpm"),
        (b"-1780", {}, "implausible"),
        (b"65535", {}, "implausible"),
        (b"1780", {"max": 1600}, "implausible"),
        (b'{"rpm": 1780}', {}, 'field = "value"'),
        (b'{"rpm": null}', {"field": "rpm"}, "is not a number"),
        (b"1780", {"field": "rpm"}, "not JSON with the field rpm"),
        (b"[" * 100_000, {"field": "rpm"}, "not JSON with the field rpm"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_bad_speed_goes_untold_and_is_named(payload, keys, said):
    window = told("speed", payload, **keys)
    text = window.troubles["speed"].text
    assert window.point == (None, None)
    assert text.startswith("`speed` from topic plc/x")
    assert said in text
    assert text.isprintable()


def test_running_comes_by_the_same_route():
    assert told("running", b'{"value": false}', field="value").running is False
    assert told("running", b"ON", above=100).running is True
    assert told("running", b"40", above=100).running is False
    assert 'field = "value"' in told("running", b'{"value": false}').troubles["running"].text


def test_a_speed_goes_stale_and_running_holds(monkeypatch):
    inputs = Inputs(asset(running={"topic": "run"}, speed={"topic": "rpm"}, load={"topic": "never"}))
    inputs.each[0].hear(True)
    inputs.each[1].hear(1500.0)
    assert inputs.window_of(SOURCE).troubles == {}
    later = time.monotonic() + 31
    monkeypatch.setattr(time, "monotonic", lambda: later)
    window = inputs.window_of(SOURCE)
    assert (window.running, window.point) == (True, (None, None))
    assert {name: each.kind for name, each in window.troubles.items()} == {"speed": "stale", "load": "stale"}


def test_an_advisory_needs_lasting_trouble_on_a_running_machine_and_keeps_its_text():
    watch = InputWatch(asset(speed={"topic": "plc/x"}), [])

    def play(state, payloads):
        return [watch.observe(told("speed", b"%d" % each), Verdict(state))["speed"] for each in payloads]

    assert not any(
        play("off", [0] * 20) + play("untrained", [0] * 20) + play("healthy", [0] * 4 + [1500] * 20)
    )
    assert len(set(play("healthy", range(60_000, 60_020)))) == 2
    assert [bool(each) for each in play("healthy", [1500] * 30)[-2:]] == [True, False]


def test_a_live_enrolment_has_the_median_point_and_needs_a_steady_speed():
    def point_of(*speeds):
        signals = (Signal.of([TIME], RATE, point=OperatingPoint(rpm, 40)) for rpm in speeds)
        return capture((Chunk(signal=each, gap=False) for each in signals), len(speeds)).point

    assert point_of(None, 1490, 1500, 1510) == (1500, 40)
    with pytest.raises(UserError, match="between 1,500 and 1,800 rpm"):
        point_of(1500, 1500, 1800, 1800)


def test_a_capture_is_split_where_the_speed_changes():
    reel = [(True, told("speed", rpm)) for rpm in (b"1500", b"1510", b"1800", b"?")]
    runs = [(signal.seconds, signal.point.speed_rpm) for _, signal in runs_of(reel)]
    assert runs == [(2, 1500), (1, 1800), (1, None)]


class Drive:
    """A Modbus TCP server."""

    def __init__(self):
        self.port, self._server = free_port(), None

    def __enter__(self):
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._thread.start()
        wait_for(lambda: self._server and self._server.transport)

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._server.loop)
        self._thread.join()
        self._server = None

    async def _serve(self):
        registers = [
            SimData(3, values=17_800, datatype=DataType.UINT16),
            SimData(4, values=42.5, datatype=DataType.FLOAT32),
        ]
        self._server = ModbusTcpServer(SimDevice(1, registers), address=("127.0.0.1", self.port))
        await self._server.serve_forever()


def test_registers_are_polled_through_a_restart_of_the_drive():
    drive = Drive()
    server = {"modbus": f"127.0.0.1:{drive.port}"}
    inputs = Inputs(
        asset(
            running=server | {"register": 900},
            speed=server | {"register": 3, "scale": 0.1},
            load=server | {"register": 4, "format": "float32", "table": "input"},
        )
    )
    [poller] = pollers_of(inputs.each)
    poller.start()
    for _ in range(2):
        wait_for(lambda: "does not answer" in str(inputs.window_of(SOURCE).troubles.get("speed")), timeout=10)
        with drive:
            wait_for(lambda: inputs.window_of(SOURCE).point == (1780, 42.5), timeout=10)
            wait_for(lambda: "refuses" in inputs.window_of(SOURCE).troubles["running"].text, timeout=10)
    poller.stop()
    poller.join()
