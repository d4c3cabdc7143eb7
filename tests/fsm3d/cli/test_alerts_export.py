"""`fsm3d alerts export`, from the pre-trigger buffer to a file that is read back with no options."""

import time
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from fsm3cal.files import open_recording
from fsm3cal.verdict import Verdict
from fsm3d.history.store import Store
from fsm3d.node import NodeState
from fsm3d.pipeline.captures import CaptureWriter
from fsm3d.pipeline.windows import Window
from support.daemon import script
from support.indicators import noise

RATE = 20_480
SIGNAL = noise((2, 15 * RATE), 3)


@pytest.fixture
def alert_id(box):
    """It has two stretches: three seconds, and then twelve that were kept in two goes."""
    box.configure(
        script(("healthy", 1)), asset={"machine": {"channel_names": ["drive end", "côté"]}}
    ).state.mkdir()
    node = NodeState(box.settings, Store(box.state, fall_back=False))
    [raised] = node.alert_managers["gearbox"].apply(
        lambda lifecycle: lifecycle.observe(Verdict("unknown"), 5)
    )
    reel = [
        (second > 5, Window(samples, RATE, (), follows=second not in (0, 3)))
        for second, samples in enumerate(np.split(SIGNAL, 15, axis=1))
    ]
    writer = CaptureWriter(node.captures, SimpleNamespace(add=lambda task: task()))
    for part in (reel[:10], reel[10:]):
        writer.keep(raised.case.alert.id, part, 1, 1780)
    return raised.case.alert.id


@pytest.mark.parametrize("name", ["kept.wav", "kept.uff"])
def test_the_latest_stretch_comes_back_sample_for_sample(box, alert_id, name):
    path = box.folder / name
    assert box.json("alerts", "export", alert_id, path)["stretches"] == 2
    with open_recording(path) as file:
        recording = file.read()
    assert recording.rate_hz == RATE
    np.testing.assert_array_equal(recording.samples, SIGNAL[:, 3 * RATE :].T)
    assert b"gearbox at 1780 rpm" in path.read_bytes()


def test_an_earlier_stretch_is_saved_with_its_time_and_nothing_is_overwritten(box, alert_id):
    box.run("alerts", "export", alert_id, path := box.folder / "first.wav", "--stretch", 1)
    with soundfile.SoundFile(path) as wav:
        assert (wav.frames, wav.date[:4]) == (3 * RATE, time.strftime("%Y"))
    assert "exists" in box.refusal("alerts", "export", alert_id, path)
    assert "its last is 2" in box.refusal("alerts", "export", alert_id, box.folder / "a.wav", "--stretch", 3)
    assert "a.uff" in box.refusal("alerts", "export", alert_id, box.folder / "a.csv")
