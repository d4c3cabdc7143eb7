import json
import os
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
import tomli
from rich.console import Console
from serial.tools.list_ports_common import ListPortInfo
from typer.testing import CliRunner

from fsm3.errors import UserError
from fsm3cal.files import open_recording
from fsm3cal.signal.stored import Signal
from fsm3cal.verdict import Verdict
from fsm3d.cli import build_app
from fsm3d.commissioning import devices, listening, recorder, sensitivity
from fsm3d.commissioning.view import LiveView
from fsm3d.operations.live import Chunk
from fsm3d.pipeline.windows import Window
from fsm3d.sources.simulator import simulate
from support.command import invoke
from support.daemon import PROGRAM, script
from support.players import AudioPlayer, SerialPlayer
from support.reading import SOURCE_SETTINGS

NOISE = np.random.default_rng(0).normal(size=(4000, 3))
# One g RMS. Calibrators run at 1000 rad/s, which falls between two bins.
SHAKER = np.sqrt(2) * np.sin(2 * np.pi * 159.25 * np.arange(4000) / 1000)


def report(box, command, *arguments):
    return json.loads(invoke(command, *arguments, "--json", "--config", box.config).stdout)


def doctor(box):
    result = CliRunner().invoke(build_app("doctor"), ["doctor", "--json", "--config", str(box.config)])
    found = json.loads(result.stdout)
    assert found["ok"] == (result.exit_code == 0)
    return {check["name"]: f"{check['result']}: {check['detail']}" for check in found["checks"]}


def test_every_command_works_while_the_daemon_holds_the_device(box, broker, tmp_path):
    healthy = simulate("healthy", 8, 2000)
    with SerialPlayer(tmp_path, 2000) as player:
        player.play(healthy)
        box.configure(player.source, broker=broker.start()).start()
        taken = report(box, "record", tmp_path / "take.wav", "--seconds", 3)
        assert (taken["seconds"], taken["rate_hz"]) == (3, 2000)
        invoke("enroll", "--healthy", "--from", tmp_path / "take.wav", "--config", box.config)
        checks = doctor(box)
        for name in ("config", "permissions", "daemon", "broker", "gpu", "bank", "signal"):
            assert checks[name].startswith("ok"), checks
        assert not checks["rate"].startswith("failed")
        view = report(box, "watch", "--seconds", 1)
        assert view["verdict"]["state"] == "healthy"
        assert view["channels"][0]["rms_g"] == pytest.approx(healthy.std(), rel=0.05)
        assert view["channels"][0]["strongest_hz"] == 667
        player.play(1.25 * SHAKER)
        assert float(report(box, "calibrate", "--shaker", "1g")["unit"][:-1]) == pytest.approx(0.8, rel=0.005)
        box.stop()
    assert "in use" not in box.log


def test_signal_taken_at_half_its_stated_rate_is_refused(box, tmp_path):
    with SerialPlayer(tmp_path, 1000) as player:
        player.play(np.random.default_rng(0).normal(size=5000))
        box.configure(player.source | {"rate_hz": 2000})
        for command in (["enroll", "--healthy"], ["record", tmp_path / "take.wav"]):
            assert "not 2000 Hz: correct rate_hz" in box.run(*command, "--seconds", 2, ok=False).stderr
    assert (box.json("bank", "list")["enrolments"], list(tmp_path.glob("*.wav"))) == ([], [])


def test_doctor_gives_a_remedy_for_each_failure(box, broker, tmp_path):
    with SerialPlayer(tmp_path, 1000, speed=10) as player:
        player.play(NOISE[:, 0].clip(-1, 1))
        checks = doctor(box.configure(player.source, broker=broker, mqtt={"host": "127.0.0.1"}))
    for name, remedy in [
        ("signal", "choose a wider range"),
        ("rate", "correct rate_hz"),
        ("broker", "check that the broker runs"),
    ]:
        assert checks[name].startswith("failed")
        assert remedy in checks[name]
    assert "fsm3d enroll --healthy" in checks["bank"]
    assert "fsm3d run" in checks["daemon"]


def test_doctor_finds_a_changed_sensitivity_and_a_refused_login_and_shows_no_secret(box, broker, tmp_path):
    (tmp_path / "password").write_text("hunter2")
    login = {"username": "box", "password_file": "password"}
    broker.start("allow_anonymous false")
    with SerialPlayer(tmp_path, 1000, speed=10) as player:
        player.play(NOISE[:, 0])
        box.configure(player.source)
        invoke("enroll", "--healthy", "--seconds", 2, "--yes", "--config", box.config)
        checks = doctor(box.configure(player.source | {"unit": "m/s2"}, broker=broker, mqtt=login))
    assert "sensitivity of channel 0 changed" in checks["signal"]
    assert "refused the login" in checks["broker"]
    assert "hunter2" not in str(checks)


def test_doctor_does_not_wait_for_ever_on_a_board_that_trickles(box, tmp_path, monkeypatch):
    monkeypatch.setattr(listening, "PATIENCE_S", 0.5)
    with SerialPlayer(tmp_path, 1000, speed=0.05) as player:
        player.play(NOISE[:, 0])
        assert "not 1000 Hz: correct rate_hz" in doctor(box.configure(player.source))["signal"]


def test_doctor_stops_at_a_bad_config_or_a_state_folder_that_cannot_be_made(box):
    assert list(doctor(box.configure({"kind": "simulator", "sped": 2}))) == ["config"]
    checks = doctor(box.configure({"kind": "simulator"}, state_dir="fsm3d.toml/state"))
    assert checks["permissions"].startswith("failed")


def test_watch_judges_by_itself_when_no_daemon_runs(box):
    box.configure(script(("chipped_tooth", 1))).teach("healthy", "chipped_tooth")
    assert "fault; chipped_tooth; distance" in invoke("watch", "--seconds", 1, "--config", box.config).stdout


def window(samples, scale=1.0):
    samples = np.asarray(samples, np.float32).reshape(len(samples), -1).T
    return Window(samples, 1000, tuple((channel, scale) for channel in range(len(samples))), True)


def test_the_screen_shows_a_tone_where_it_is_and_text_as_text():
    console = Console(width=80, record=True)
    console.print(LiveView.of(window(0.5 * SHAKER[:1000]), Verdict("fault", "[red]x")).screen("pump"))
    lines = console.export_text().splitlines()
    assert lines[1] == "fault; [red]x"
    assert "rms 0.4997 g, peak 0.707 g" in lines[3]
    assert len(lines[4].rstrip()) == len("     1 g ") + int(159.25 / 500 * 64) + 1


def chunks(*lengths):
    for take, length in enumerate(lengths):
        for index in range(length):
            yield Chunk(signal=Signal.of([np.full(100, take)], 1000, ((0, 1.0),)), gap=index == 0)
    raise UserError("unplugged")


@pytest.mark.parametrize(
    ("lengths", "take", "samples", "shortfall"),
    [
        ((5, 30), 1, 2000, None),
        ((5, 15, 3), 1, 1500, "unplugged"),
        ((12, *[8] * 99), 0, 1200, "breaking off"),
    ],
)
def test_a_recording_never_hides_a_gap(tmp_path, lengths, take, samples, shortfall):
    _, why = recorder.record(chunks(*lengths), tmp_path / "a.wav", 2, lambda *_: None)
    assert why is None if shortfall is None else shortfall in why
    with open_recording(tmp_path / "a.wav") as file:
        assert file.read().samples.ravel().tolist() == [take] * samples
    assert list(tmp_path.iterdir()) == [tmp_path / "a.wav"]


def test_a_recording_overwrites_nothing_and_refuses_what_cannot_fit(tmp_path):
    (tmp_path / "a.wav").write_text("precious")
    with pytest.raises(UserError, match="exists"):
        recorder.record(chunks(30), tmp_path / "a.wav", 2, lambda *_: None)
    with pytest.raises(UserError, match="lower --seconds"):
        recorder.record(chunks(30), tmp_path / "b.wav", 1e7, lambda *_: None)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def windows(samples, scale=1.0):
    return [window(second * scale, scale) for second in np.split(samples, 4)]


def corrected(unit, reading):
    table = {"kind": "serial", "port": "p", "rate_hz": 1000, "unit": unit}
    return sensitivity.corrected_unit(SOURCE_SETTINGS.validate_python(table), reading)


def test_a_shaker_gives_the_sensitivity_of_the_channel_on_it():
    volts = 0.002 * NOISE + [0, 2.5, 0] + np.outer(SHAKER, [0, 0.0987, 0])
    reading = sensitivity.from_shaker(windows(volts, scale=10), 1.0, None)
    assert (reading.channel, reading.tone_hz) == (1, 159)
    unit = corrected(["1g", "100mV/g", "1g"], reading)
    assert float(unit.removesuffix("mV/g")) == pytest.approx(98.7, rel=1e-3)


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        (NOISE[:, 0], "start the shaker"),
        ((SHAKER + 0.01 * NOISE[:, 0]).clip(-1.3, 1.3), "clipped"),
        (SHAKER * np.linspace(1, 1.2, 4000), "not steady"),
        (np.outer(SHAKER, [1, 0.8]), "--channel"),
    ],
)
def test_a_doubtful_shaker_signal_gives_no_figure(samples, words):
    with pytest.raises(UserError, match=words):
        sensitivity.from_shaker(windows(samples), 1.0, None)


def test_gravity_gives_the_sensitivity_whatever_the_zero_offset():
    up, down = (windows(2048 + NOISE + [5, -9, 410 * way], scale=1 / 256) for way in (1, -1))
    assert corrected("256counts/g", sensitivity.from_gravity(up, down, None)) == "410counts/g"
    with pytest.raises(UserError, match="hold the sensor still"):
        sensitivity.from_gravity(up, up, 2)


def test_calibrate_waits_for_the_sensor_to_be_turned_over(box, tmp_path, monkeypatch, capsys):
    with SerialPlayer(tmp_path, 1000, speed=10) as player:
        poses = iter([0.1 + 0.98, 0.1 - 0.98])

        class Operator:
            def readline(self):
                player.play(next(poses) + 0.01 * NOISE[:, 0])
                return "\n"

        monkeypatch.setattr(sys, "stdin", Operator())
        arguments = ["calibrate", "--gravity", "--config", str(box.configure(player.source).config)]
        build_app("calibrate")(arguments, standalone_mode=False)
    assert 'unit = "1.020' in capsys.readouterr().out


def source_of(device):
    return SOURCE_SETTINGS.validate_python(tomli.loads(device["config"])["sources"]["daq"])


def test_devices_gives_a_working_table_for_each_sound_card(tmp_path):
    names = ["333D01 10544543667971972140623", "485B39 200288708050190807212250", "line in"]
    with ExitStack() as stack:
        players = [stack.enter_context(AudioPlayer(tmp_path, 8000, name=name)) for name in names]
        listing = subprocess.check_output(
            [PROGRAM, "devices", "--json"], env=os.environ | players[0].environment
        )
    sources = {device["name"]: source_of(device) for device in json.loads(listing)["devices"]}
    assert [(sources[name].device, sources[name].unit) for name in names] == list(
        zip(names, [None, "100mV/g", "1g"], strict=True)
    )


@pytest.mark.parametrize(("vendor", "kind"), [(0x0683, "dataq"), (0x2341, "serial")])
def test_a_port_is_offered_under_the_name_that_survives_a_replug(tmp_path, monkeypatch, vendor, kind):
    (lasting := tmp_path / "by-id" / 'usb-"Maker"').parent.mkdir()
    lasting.symlink_to(tmp_path / "ttyACM3")
    monkeypatch.setattr(devices, "_LASTING_NAMES", (lasting.parent,))
    port = ListPortInfo(str(tmp_path / "ttyACM3"))
    port.vid = vendor
    source = source_of(vars(devices.describe_port(port)))
    assert (source.kind, source.port) == (kind, str(lasting))


def test_inspect_needs_no_rate_or_unit_and_converts_when_given_them(tmp_path):
    np.save(tmp_path / "a.npy", 1e6 + NOISE)
    bare = json.loads(invoke("inspect", tmp_path / "a.npy", "--json").stdout)
    assert (bare["rate_hz"], bare["samples"]) == (None, 4000)
    assert [each["rms"] for each in bare["channels"]] == pytest.approx(NOISE.std(axis=0))
    options = ["--rate", 500, "--unit", "100mV/g", "--channel", 2, "--json"]
    given = json.loads(invoke("inspect", tmp_path / "a.npy", *options).stdout)
    [channel] = given["channels"]
    assert (given["rate_hz"], channel["name"], channel["rms"]) == (
        500,
        "2",
        pytest.approx(10 * NOISE[:, 2].std()),
    )
    assert "need --rate" in invoke("inspect", tmp_path / "a.npy").stdout


def test_a_files_channel_names_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "a.csv").write_text("\x1bc,y\n" + "1.5,2.5\n" * 5)
    assert "'\\x1bc'" in invoke("inspect", tmp_path / "a.csv").stdout
