"""Long healthy enrolments, on real recordings joined end to end."""

import csv
import subprocess

import numpy as np
import pytest
import soundfile

from fsm3d import Asset
from support.broker import wait_for

RATE_HZ = 20_000
SPEEDS = (800, 1400)


@pytest.fixture
def take(data):
    def read(label, rpm, number):
        rows = csv.DictReader((data / "uestc/manifest.csv").read_text().splitlines())
        [row] = [row for row in rows if row["path"] == f"{label}_{rpm}_{number}.flac"]
        return soundfile.read(data / "uestc" / row["path"])[0] * float(row["full_scale"])

    return read


@pytest.fixture
def shift(take):
    """Two speeds, each followed by a simulated stop."""
    stop = np.random.default_rng(0).normal(0, take("healthy", 800, 1).std() / 100, 6 * RATE_HZ)
    return np.concatenate(
        [part for rpm in SPEEDS for part in (np.resize(take("healthy", rpm, 1), 20 * RATE_HZ), stop)]
    )


def assert_knows_both_speeds(asset, take):
    verdicts = [asset.diagnose(take("healthy", rpm, 2), RATE_HZ) for rpm in SPEEDS]
    assert {(each.state, each.familiar) for found in verdicts for each in found} == {("healthy", True)}
    assert len({found[0].regime for found in verdicts}) == len(asset.profile().site.regimes) == 2
    assert asset.diagnose(take("healthy", 800, 2) / 100, RATE_HZ)[0].state == "off"


def test_the_job_outlives_the_terminal_and_a_crash_and_lists_the_regimes(box, shift, take):
    soundfile.write(box.folder / "shift.wav", shift, RATE_HZ, "FLOAT")
    box.configure({"kind": "replay", "path": "shift.wav", "unit": "g", "loop": True, "speed": 50}).start()

    def survey():
        return box.json("status")["assets"][0]["survey"] or {"done_s": 0}

    with subprocess.Popen(box.command("enroll", "--healthy", "--seconds", 500)) as terminal:
        wait_for(lambda: survey()["done_s"] > 60)
        terminal.kill()
    box.kill()
    box.start()
    assert 20 < survey()["done_s"] < 500
    assert "under way" in box.refusal("enroll", "--healthy", "--seconds", 100)
    assert "regimes now known: 2" in wait_for(lambda: survey()["outcome"])
    assert_knows_both_speeds(Asset(box.settings.asset_folder("gearbox")), take)
    assert "regimes now known: 2" in box.run("enroll", "--healthy", "--seconds", 110).stdout


@pytest.mark.parametrize("jolt_at_s", [1, 2, 3])
def test_one_jolt_makes_no_regime(tmp_path, take, jolt_at_s):
    signal = take("healthy", 1400, 1)
    asset = Asset(tmp_path)
    asset.enroll("healthy", np.roll(signal, jolt_at_s * RATE_HZ)[: 4 * RATE_HZ], RATE_HZ)
    assert len(asset.profile().site.regimes) == 1


def test_a_long_recording_is_surveyed_too(box, shift, take):
    soundfile.write(box.folder / "shift.wav", shift, RATE_HZ, "FLOAT")
    box.configure({"kind": "simulator"}).run(
        "enroll", "--healthy", "--from", box.folder / "shift.wav", "--unit", "g"
    )
    assert_knows_both_speeds(Asset(box.settings.asset_folder("gearbox")), take)
    Asset(box.folder / "python").enroll("healthy", shift, RATE_HZ)
    assert_knows_both_speeds(Asset(box.folder / "python"), take)


def test_the_command_that_follows_the_job_ends_when_the_daemon_stops(box):
    box.configure({"kind": "simulator"}).start()
    command = box.command("enroll", "--healthy", "--for", "7d")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as terminal:
        wait_for(lambda: box.json("status")["assets"][0]["survey"])
        box.stop()
        assert "the daemon has stopped" in terminal.communicate(timeout=30)[1]
        assert terminal.returncode == 1
