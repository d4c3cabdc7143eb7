import json

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from fsm3d.cli import build_app
from fsm3d.node import open_asset
from fsm3d.sources.simulator import simulate

RATE_HZ = 12_800


def diagnose(box, scenes, *options):
    path = box.folder / "take.wav"
    soundfile.write(path, np.concatenate([simulate(*scene, RATE_HZ) for scene in scenes]), RATE_HZ, "FLOAT")
    arguments = ["diagnose", str(path), "--unit", "g", "--config", str(box.config), *options]
    return CliRunner().invoke(build_app("diagnose"), arguments, catch_exceptions=False).stdout


@pytest.mark.parametrize(
    ("scenes", "state"),
    [
        ([("healthy", 31), ("chipped_tooth", 29)], "fault"),
        ([("healthy", 55), ("chipped_tooth", 5)], "fault"),
        ([("off", 20), ("chipped_tooth", 2)], "fault"),
        ([("healthy", 20), ("chipped_tooth", 1), ("healthy", 20)], "healthy"),
        ([("off", 3)], "off"),
    ],
)
def test_a_file_is_as_bad_as_any_part_that_is_more_than_a_stray(box, scenes, state):
    box.configure({"kind": "simulator"}).teach("healthy", "chipped_tooth")
    report = json.loads(diagnose(box, scenes, "--json"))
    assert report["state"] == state
    assert sum(report["windows"].values()) == sum(seconds for _, seconds in scenes)


def test_a_told_speed_and_load_reach_the_verdicts_and_name_the_regime(box):
    asset = open_asset(box.configure({"kind": "simulator"}).settings, "gearbox")
    for load in (52, 55):
        asset.enroll("healthy", simulate("healthy", 8, RATE_HZ, seed=load), RATE_HZ, 1778.6, load)
    told = [("healthy", 2)], "--speed", "1780", "--load", "54"
    assert "1,780 rpm, load 52 to 55" in diagnose(box, *told)
    verdict = json.loads(diagnose(box, *told, "--json"))["verdicts"][0]
    assert (verdict["speed_rpm"], verdict["load"]) == (1780, 54)
