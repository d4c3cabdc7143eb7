import os
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
import pytest
from pydantic import ValidationError

from fsm3.errors import UserError
from fsm3cal.files.sound import create_wav
from fsm3d.sources import audio, reader, serial
from fsm3d.sources.simulator import simulate
from fsm3d.sources.sound_cards import choose
from support.broker import wait_for
from support.dataq import Dataq
from support.frames import frames
from support.players import AudioPlayer, Port, SerialPlayer
from support.reading import SOURCE_SETTINGS, reading

SIGNAL = np.random.default_rng(0).normal(size=(5000, 2)).round(4).astype(np.float32)


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(reader, "RETRY_S", 0.05)
    monkeypatch.setattr(reader, "SILENCE_S", 0.3)
    monkeypatch.setattr(audio, "STALL_S", 1.5)


@pytest.fixture
def port(tmp_path):
    port = Port(tmp_path / "port")
    yield port
    port.close()


def on_port(port, **more):
    return {"kind": "serial", "port": str(port.path), "rate_hz": 1000, "unit": "g", **more}


def assert_loops(received, played, atol=1e-6):
    """It is an unbroken stretch of `played`, which repeats."""
    start = np.abs(played - received[0]).sum(axis=1).argmin()
    np.testing.assert_allclose(
        received, np.resize(np.roll(played, -start, axis=0), received.shape), atol=atol
    )


def test_text_arrives_whole_at_66_670_hz_and_again_after_a_replug(tmp_path):
    with SerialPlayer(tmp_path, 66_670) as player, reading(player.source) as session:
        session.problem("sends nothing")
        player.play(SIGNAL)
        assert_loops(session.samples(40_000), SIGNAL)
        assert session.blocks[0].gap
        player.unplug()
        session.problem("does not exist: plug the device in")
        assert session.reader.health().failed
        before = len(session.blocks)
        player.replug()
        session.samples(1000, since=before)
        assert session.blocks[before].gap


def test_a_board_that_resets_on_opening_is_waited_for(port):
    with reading(on_port(port, unit="m/s2")) as session:
        session.problem("sends nothing")
        rows = (b"%d, X: %.4f Y: %.4f m/s^2\r\n" % (time, *row) for time, row in enumerate(SIGNAL[:400]))
        os.write(port.device, b"\x00\xfe\r\nAccelerometer test\r\nRange: +/- 16 g\r\n" + b"".join(rows))
        np.testing.assert_allclose(session.samples(400), SIGNAL[:400] / 9.80665, atol=1e-6)
        assert session.reader.health().lost_samples == 0


@pytest.mark.parametrize("name", ["serial_accel_and_gyro.txt", "serial_counts_and_ms2.txt"])
def test_only_the_accelerations_of_a_stock_sketch_are_channels(port, data, name):
    with reading(on_port(port, rate_hz=400, unit="m/s2")) as session:
        session.problem("sends nothing")
        os.write(port.device, b"\n" + (data.parent / "cases" / name).read_bytes())
        assert session.samples(800).std(axis=0) * 9.80665 == pytest.approx([2.0916, 1.0548, 0.72244], 1e-3)


def test_text_that_pauses_is_not_joined(port, monkeypatch):
    monkeypatch.setattr(serial, "PAUSE_S", 0)
    with reading(on_port(port)) as session:
        session.problem("sends nothing")
        os.write(port.device, b"\n" + b"1\n" * 20)
        session.samples(20)
        session.problem("sends nothing")
        os.write(port.device, b"2\n")
        session.samples(21)
        assert session.blocks[-1].gap


@pytest.mark.parametrize(
    ("table", "sent", "words"),
    [
        ({}, b"\xe0\x80\xfe\n" * 30, "check baud and format"),
        ({}, b"X: 0.12  Y: 0.04\r\n" * 6, "too few lines for rate_hz = 1000"),
        ({}, b"1" * 5000, "lines of over 4096 bytes"),
        ({}, (b"1," * 65 + b"\n") * 300, "65 channels, over the limit of 64"),
        ({}, b"Z: 9.81 m/s^2\n" * 30, "calibrated in m/s^2, which contradicts unit = g"),
        ({"unit": ["g", "g"]}, b"1\n" * 30, "2 units for 1 channels"),
        ({}, b"Gyro X: 0.1 Y: 0.2 rad/s\n" * 30, "sends no acceleration"),
        ({}, b"2670 1.60\n-97 -0.06\n" * 150, "raw counts on channel 0"),
        ({}, b"Accel X: 1 Y: 2\nRotation X: 1 Y: 2\nTemperature: 25\n\n" * 4, "each sample on 3 lines"),
        ({}, b"Accelerometer:\n X = 1\n Y = 2\n Z = 3\n" * 4, "each sample on 4 lines"),
        ({"format": "frames"}, b"1,2,3\n" * 30, "no valid frame"),
    ],
    ids=[
        "wrong baud",
        "slow",
        "long line",
        "channels",
        "unit",
        "units",
        "gyro",
        "counts",
        "sensors",
        "axes",
        "format",
    ],
)
def test_what_cannot_be_read_is_explained(port, monkeypatch, table, sent, words):
    monkeypatch.setattr(reader, "RETRY_S", 60)
    monkeypatch.setattr(serial, "PAUSE_S", 60)
    with reading(on_port(port, **table)) as session:
        session.problem("sends nothing")
        os.write(port.device, sent)
        session.problem(words)
        assert not session.blocks


def test_a_port_in_use_is_left_to_its_reader(port):
    with reading(on_port(port)) as first:
        first.problem("sends nothing")
        with reading(on_port(port)) as second:
            second.problem("is in use")


def test_frames_are_scaled_by_channel_and_their_loss_is_counted(port):
    counts = (SIGNAL[:200] * 1000).astype(np.int16)
    sent = frames(counts, 20)
    with reading(on_port(port, format="frames", unit=["256counts/g", "4mg"])) as session:
        session.problem("sends nothing")
        os.write(port.device, b"".join([*sent[:3], b"noise", *sent[5:]]))
        kept = np.r_[counts[:60], counts[100:]]
        np.testing.assert_allclose(session.samples(160), kept * [1 / 256, 0.004], rtol=1e-6)
        assert session.reader.health().lost_samples == 40


def on_dataq(device, **more):
    return {"kind": "dataq", "port": str(device.port.path), "rate_hz": 10_000, "unit": "100mV/g", **more}


@pytest.mark.parametrize(
    ("model", "range_v", "rate_hz", "true_hz"),
    [("1100", 10, 10_000, 10_000), ("2108", 10, 400, 400), ("4108", 2, 25_600, 60e6 / (391 * 6))],
)
def test_a_dataq_left_scanning_is_set_up_and_read_in_g(tmp_path, model, range_v, rate_hz, true_hz):
    with Dataq(tmp_path, model, scanning=True) as device:
        with reading(on_dataq(device, inputs=[2, 0], range_v=range_v, rate_hz=rate_hz)) as session:
            samples = session.samples(128)
            assert session.blocks[0].rate_hz == device.rate_hz == pytest.approx(true_hz)
        wait_for(lambda: device.commands[-1] == "stop")
    volts = np.round(np.array([1, -1]) / range_v * 2048) * range_v / 2048
    volts = volts + np.arange(128)[:, None] % 64 * 16 * range_v / 32768
    np.testing.assert_allclose(samples, volts / 0.1, rtol=1e-6)
    assert any(command.startswith("dec") for command in device.commands) == (model != "1100")


@pytest.mark.parametrize(
    ("rate_hz", "srate", "dec"), [(200, 585, 512), (1000, 375, 160), (12_800, 391, 12), (100_000, 600, 1)]
)
def test_a_dataq_filters_over_as_many_samples_as_the_rate_allows(tmp_path, rate_hz, srate, dec):
    with Dataq(tmp_path, "2108") as device, reading(on_dataq(device, rate_hz=rate_hz)):
        wait_for(lambda: "start" in device.commands)
    assert {f"srate {srate}", f"dec {dec}", "filter 0 1"} <= set(device.commands)


def test_a_dataq_is_restarted_after_an_overflow_and_its_rate_is_measured(tmp_path):
    with Dataq(tmp_path, "2108") as device, reading(on_dataq(device, inputs=[1])) as session:
        session.samples(100)
        device.overflow.set()
        wait_for(lambda: sum(block.gap for block in session.blocks) == 2, "a restart")
        wait_for(lambda: session.reader.health().delivered_rate_hz == pytest.approx(10_000, rel=0.2))
    assert max(block.samples.max() for block in session.blocks) < 3.1


@pytest.mark.parametrize(
    ("model", "table", "words"),
    [
        ("1100", {"rate_hz": 500}, "set rate_hz to at least 916"),
        ("1100", {"rate_hz": 30_000, "inputs": [0, 1, 2]}, "set rate_hz to at most 24000"),
        ("1100", {"inputs": [4]}, "inputs 0 to 3"),
        ("2108", {"range_v": 5}, "takes range_v = 10"),
        ("2108", {"unit": "g"}, "give the sensor's sensitivity"),
        ("2008", {}, "only DI-1100, DI-2108, DI-4108"),
    ],
)
def test_what_a_dataq_cannot_do_is_refused(tmp_path, model, table, words):
    with Dataq(tmp_path, model) as device, reading(on_dataq(device, **table)) as session:
        session.problem(words)
    assert "start" not in device.commands


def test_a_replay_leaves_out_a_magnitude(data):
    with reading(
        {"kind": "replay", "path": str(data.parent / "cases" / "phone_with_magnitude.csv")}
    ) as session:
        assert session.samples(10).shape == (10, 3)


def test_a_sound_card_is_found_again_after_a_replug_while_another_goes_on(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with (
        AudioPlayer(tmp_path, 8000, name="left", channels=2) as left,
        AudioPlayer(tmp_path, 8000, name="right") as right,
        reading(left.source) as replugged,
        reading(right.source) as bystander,
    ):
        left.play(SIGNAL)
        right.play(SIGNAL[:, :1])
        assert_loops(replugged.samples(4000), SIGNAL)
        for child in psutil.Process().children():
            if "fsm3d.sources.sound_cards" in child.cmdline():
                assert "torch" not in Path(f"/proc/{child.pid}/maps").read_text()
        left.unplug()
        replugged.problem("no sound card named 'left'")
        before = len(replugged.blocks)
        left.replug()
        assert_loops(replugged.samples(4000, since=before), SIGNAL)
        assert replugged.blocks[before].gap
    assert [block.gap for block in bystander.blocks].count(True) == 1
    assert not [
        child for child in psutil.Process().children() if "fsm3d.sources.sound_cards" in child.cmdline()
    ]


@pytest.mark.parametrize(
    ("name", "unit", "full_scale_g"),
    [
        ("333D01 10544543667971972140623", None, [2**23 / 9.80665 / 36679]),
        ("485B39 200288708050190807212250", "100mV/g", [2**23 / 80501.9, 2**23 / 80721.2]),
    ],
)
def test_a_modal_shop_device_calibrates_itself_from_its_name(tmp_path, monkeypatch, name, unit, full_scale_g):
    monkeypatch.setenv("HOME", str(tmp_path))
    with AudioPlayer(tmp_path, 8000, name=name, channels=2, full_scale_g=10) as player:
        player.play(SIGNAL)
        with reading(player.source | {"device": name[:6], "unit": unit}) as session:
            assert_loops(session.samples(1000), SIGNAL[:, : len(full_scale_g)] / 10 * full_scale_g, atol=1e-4)


def test_an_overflow_of_the_sound_card_is_a_gap():
    """ALSA's file plug-in never reports one, so these packets are made up."""
    settings = SOURCE_SETTINGS.validate_python({"kind": "audio", "device": "x"})
    packets = np.array([[0, 1, 2], [0, 3, 4], [1, 5, 6], [0, 7, 8]], np.float32)
    blocks = islice(audio._blocks(iter([packets.tobytes()]), settings, (1.0,), packet_rows=2), 2)
    assert [(each.gap, each.samples.ravel().tolist()) for each in blocks] == [
        (False, [1, 2, 3, 4]),
        (True, [5, 6, 7, 8]),
    ]


def test_sound_cards_are_chosen_by_name_and_never_by_chance():
    names = [
        "333D01 1: USB Audio (hw:2,0)",
        "333D01 2: USB Audio (hw:3,0)",
        "default",
        "sysdefault",
        "333D01 1 mix",
    ]
    assert [choose(name, names) for name in ("333d01 1", "333D01 2: USB Audio", "default")] == [0, 1, 2]
    with pytest.raises(UserError, match="give more of the name"):
        choose("333D01", names)


def test_a_reader_leaves_a_part_of_a_row_in_the_pipe_for_the_next(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    table = {"kind": "pipe", "path": fifo, "format": "float32", "channels": 2, "rate_hz": 1000, "unit": "g"}
    with fifo.open("r+b", buffering=0) as writer:
        for rows, part in [(SIGNAL[:100], slice(804)), (SIGNAL[100:200], slice(804, 1600))]:
            writer.write(SIGNAL.tobytes()[part])
            with reading(table) as session:
                np.testing.assert_array_equal(session.samples(100), rows)


def test_a_fifo_outlives_its_writers_and_a_half_row_shifts_nothing(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    table = {"kind": "pipe", "path": fifo, "format": "float32", "channels": 2, "rate_hz": 1000, "unit": "g"}
    with reading(table) as session:
        for _ in range(2):
            session.problem("nothing is being written")
            before = len(session.blocks)
            fifo.write_bytes(SIGNAL.tobytes() + b"\1\2\3")
            np.testing.assert_array_equal(session.samples(5000, since=before), SIGNAL)
            assert session.blocks[before].gap
        session.problem("nothing is being written")
        with reading(table) as rival:
            rival.problem("another fsm3d process")


def test_standard_input_is_a_source():
    code = (
        "from fsm3d.config import sources as settings\nfrom fsm3d.sources import pipe, schedule\n"
        "table = settings.PipeSettings(kind='pipe', format='int16', rate_hz=1000, unit='2mg')\n"
        "items = pipe.stream(table, schedule.Schedule())\n"
        "print(next(item for item in items if not isinstance(item, str)).samples.ravel())"
    )
    result = subprocess.run([sys.executable, "-c", code], input=b"\xf4\x01\x18\xfc", capture_output=True)
    assert result.stdout.split() == [b"[", b"1.", b"-2.]"], result.stderr


@pytest.fixture
def replay(tmp_path):
    with create_wav(tmp_path / "take.wav", 1000, 2) as wav:
        wav.write(SIGNAL)
    return {"kind": "replay", "path": tmp_path / "take.wav", "speed": 200}


def test_a_replay_ends_in_silence(replay):
    with reading(replay) as session:
        session.problem("played to its end")
    np.testing.assert_array_equal(np.concatenate([block.samples for block in session.blocks]), SIGNAL)


def test_a_looped_replay_does_not_join_its_end_to_its_start(replay):
    with reading(replay | {"loop": True, "channels": [1]}) as session:
        np.testing.assert_array_equal(session.samples(10_001)[5000:10_000], SIGNAL[:, 1:])
    starts = np.cumsum([0, *(len(block.samples) for block in session.blocks)])
    assert [start for start, block in zip(starts, session.blocks, strict=False) if block.gap][:3] == [
        0,
        5000,
        10_000,
    ]


def test_a_replay_asks_for_settings_and_not_for_options(tmp_path):
    np.save(tmp_path / "bare.npy", SIGNAL)
    with reading({"kind": "replay", "path": tmp_path / "bare.npy"}) as session:
        problem = session.problem("rate_hz =")
    assert "unit = g" in problem
    assert "--" not in problem.partition("bare.npy")[2]


def test_the_simulator_follows_its_script_and_says_what_it_is():
    script = [{"condition": "healthy", "seconds": 1.5}, {"condition": "off", "seconds": 0.5}]
    with reading({"kind": "simulator", "script": script, "speed": 100, "seed": 3}) as session:
        samples = session.samples(3 * 12_800)
        assert session.reader.health().simulated
    np.testing.assert_array_equal(samples[:19_200], simulate("healthy", 1.5, seed=3))
    assert samples[19_200:].std() < 0.02 * samples[:19_200].std()


@pytest.mark.parametrize(
    "change",
    [{"rate_hz": 199}, {"rate_hz": 200_001}, {"channels": 65}, {"unit": "V"}, {"format": "le:s16/16>>4"}],
)
def test_settings_beyond_the_limits_are_refused(change):
    table = {"kind": "pipe", "format": "int16", "channels": 64, "rate_hz": 200_000, "unit": "g"}
    SOURCE_SETTINGS.validate_python(table)
    with pytest.raises(ValidationError, match=next(iter(change))):
        SOURCE_SETTINGS.validate_python(table | change)


class NoisyLine(SerialPlayer):
    def _encode(self, samples):
        data, offsets = super()._encode(samples)
        return b"\xfe" + data[1:], offsets


@pytest.mark.soak
@pytest.mark.parametrize(
    ("line", "speed", "words"), [(SerialPlayer, 0.8, "not 2000 Hz"), (NoisyLine, 1, "being lost")]
)
def test_a_wrong_rate_or_steady_loss_is_a_sensor_alert(box, broker, tmp_path, line, speed, words):
    with line(tmp_path, 2000, speed=speed) as player:
        player.play(simulate("healthy", 2, 2000))
        box.configure(player.source, broker=broker.start()).teach("healthy", rate_hz=2000)
        subscriber = broker.subscribe()
        box.start()
        subscriber.wait_event(kind="sensor", state="sensor_fault", timeout=90)
        assert words in box.json("status")["assets"][0]["reason"]
        assert not subscriber.events(kind="machine")
