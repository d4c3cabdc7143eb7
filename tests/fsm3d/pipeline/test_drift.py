import numpy as np
import pytest
from scipy.signal import lfilter

from fsm3cal.diagnosis.assess import Batch, assess
from fsm3cal.diagnosis.memory import Memory
from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.windows import cut
from fsm3d import Asset
from fsm3d.pipeline.drift import DRIFT_FILE, load_drift, save_drift
from fsm3d.sources.simulator import simulate

RATE_HZ = 12_800
QUIETER = 0.62
POINT = OperatingPoint(1740, 1)


def gearbox(seconds, seed=0):
    """With resonances, in proportion to which it may drift."""
    return lfilter([1], [1, 0, 0, 0, 0, 0, 0.8], simulate("healthy", seconds, seed=seed), axis=0).astype("f4")


def states(asset, gains, memory):
    windows = cut(gearbox(len(gains), seed=1), RATE_HZ) * np.float32(gains)[:, None, None]
    batch = Batch(asset.profile(RATE_HZ), windows, RATE_HZ, [POINT] * len(gains), memory)
    return {each.state for each in assess(asset.engine, [batch])[0].verdicts}


@pytest.fixture
def drifted(tmp_path):
    asset, memory = Asset(tmp_path), Memory()
    asset.enroll("healthy", gearbox(8), RATE_HZ, *POINT)
    assert states(asset, np.geomspace(1, QUIETER, 30), memory) == {"healthy"}
    save_drift(tmp_path, asset.profile(RATE_HZ), memory)
    return asset


def test_a_restart_carries_on_from_the_drift_that_was_followed(drifted, tmp_path):
    assert states(drifted, [QUIETER] * 3, Memory()) == {"unknown"}
    assert states(drifted, [QUIETER] * 3, load_drift(tmp_path, drifted.profile(RATE_HZ))) == {"healthy"}


def test_drift_does_not_outlive_its_baseline(drifted, tmp_path):
    drifted.rebaseline("overhaul")
    drifted.enroll("healthy", gearbox(8), RATE_HZ, *POINT)
    assert load_drift(tmp_path, drifted.profile(RATE_HZ)).drift == {}


@pytest.mark.parametrize("kept_bytes", [0, 10, 500])
def test_a_damaged_file_is_passed_over(drifted, tmp_path, kept_bytes):
    (tmp_path / DRIFT_FILE).write_bytes((tmp_path / DRIFT_FILE).read_bytes()[:kept_bytes])
    assert load_drift(tmp_path, drifted.profile(RATE_HZ)).drift == {}
