import math

import numpy as np
import pytest

from fsm3d import Asset, UserError
from fsm3d.sources.simulator import simulate


@pytest.mark.parametrize(
    ("told", "words"),
    [
        *(({"speed_rpm": each}, "speed is") for each in (0, -1500, math.nan, math.inf, "1500")),
        *(({"load": each}, "load is") for each in (math.nan, math.inf, "high")),
    ],
)
def test_a_speed_or_load_that_is_no_number_is_refused(tmp_path, told, words):
    asset, signal = Asset(tmp_path), simulate("healthy", 2)
    with pytest.raises(UserError, match=words):
        asset.enroll("healthy", signal, 12_800, **told)
    with pytest.raises(UserError, match=words):
        asset.diagnose(signal, 12_800, **told)
    assert asset.bank.enrolments() == []


@pytest.mark.parametrize("load", [0, -3.5, np.float32(0.5), 1e300])
def test_verdicts_carry_what_was_told_and_else_the_measured_speed(tmp_path, load):
    asset = Asset(tmp_path)
    asset.enroll("healthy", simulate("healthy", 4), 12_800, speed_rpm=np.int64(1740), load=load)
    signal = simulate("healthy", 1, seed=1)
    [told], [untold] = (
        asset.diagnose(signal, 12_800, speed_rpm=1750, load=load),
        asset.diagnose(signal, 12_800),
    )
    assert (told.state, told.speed_rpm, told.load) == ("healthy", 1750, load)
    assert (untold.state, untold.speed_rpm, untold.load) == ("healthy", 1740, None)
