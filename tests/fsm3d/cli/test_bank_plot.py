import json

import numpy as np
import pytest

from fsm3.errors import UserError
from fsm3d.node import open_asset
from fsm3d.sources.simulator import simulate
from support.command import invoke

RATE_HZ = 12_800


@pytest.fixture
def plot(box, tmp_path):
    box.configure({"kind": "simulator"}).teach("healthy")
    open_asset(box.settings, "gearbox").enroll("chip $\\x$", simulate("chipped_tooth", 2, RATE_HZ), RATE_HZ)

    def plot(samples, name="bank.svg"):
        np.save(tmp_path / "today.npy", samples)
        options = "--rate", RATE_HZ, "--unit", "g", "--config", box.config, "--output", tmp_path / name
        return json.loads(invoke("bank", "plot", tmp_path / "today.npy", *options, "--json").stdout)

    return plot


def test_the_picture_shows_each_label_as_text_and_the_recordings_sound_windows(plot, tmp_path):
    samples = simulate("chipped_tooth", 5, RATE_HZ, seed=2)
    samples[100] = np.nan
    points = plot(samples)["points"]
    assert list(points) == ["healthy", "chip $\\x$", "(the recording)"]
    assert points["(the recording)"] == 4
    assert all(label in (tmp_path / "bank.svg").read_text() for label in points)


@pytest.mark.parametrize(
    ("seconds", "name", "cause"),
    [(0.5, "bank.png", "no whole second"), (2, "bank.sqlite", "no picture's name")],
)
def test_what_cannot_be_drawn_is_refused(plot, seconds, name, cause):
    with pytest.raises(UserError, match=cause):
        plot(simulate("healthy", seconds, RATE_HZ), name)
