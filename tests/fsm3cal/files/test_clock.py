import math

import numpy as np
import pytest

from fsm3cal.files.clock import Clock
from fsm3cal.files.rate import Rate

ROWS = np.arange(20_000)
RANDOM = np.random.default_rng(0)
KEPT = {"at random": RANDOM.random(len(ROWS)) > 0.08, "every tenth": ROWS % 10 < 9, "a run": ROWS // 900 != 7}


def clock(times):
    return Clock(np.array_split(times, 9), seconds_per_tick=1)


def floored(times, tick):
    return np.floor(times / tick + 1e-6) * tick


SOUND = {
    "exact": (ROWS / 400, 400, True),
    "400 Hz in milliseconds": (floored(ROWS / 400, 1e-3), 400, True),
    "jitter": ((ROWS + RANDOM.normal(0, 0.05, len(ROWS))) / 400, 400, True),
    "a free-running loop": (np.cumsum(RANDOM.uniform(0.7, 1.3, len(ROWS))) / 400, 400, True),
    "800 Hz in milliseconds": (floored(ROWS / 800, 1e-3), 800, False),
    "3200 Hz in milliseconds": (floored(ROWS / 3200, 1e-3), 3200, False),
    "bursts of eight": (ROWS // 8 * 0.008 + ROWS % 8 * 2e-5, 1000, False),
    "a clock of 64 Hz": (floored(ROWS / 1000, 1 / 64), 1000, False),
    "whole seconds, from the middle of one": (floored(ROWS / 1600 + 0.7, 1), 1600, False),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_clock_gives_the_rate_and_only_a_fine_one_binds_the_user(name):
    times, hz, is_firm = SOUND[name]
    rate = clock(times).rate
    assert rate.hz == pytest.approx(hz, rel=0.003)
    assert math.isfinite(rate.tolerance) == is_firm


@pytest.mark.parametrize("loss", KEPT)
@pytest.mark.parametrize(
    "times", [ROWS / 400, ROWS / 1000, floored(ROWS / 400, 1e-3)], ids=["2.5", "1", "2 or 3"]
)
def test_lost_rows_are_never_averaged_into_the_rate(times, loss):
    rate = clock(times[KEPT[loss]]).rate
    assert (rate.hz, "jumps" in rate.gaps) == (None, True)


@pytest.mark.parametrize("loss", ["at random", "a run"])
@pytest.mark.parametrize("tick", [1e-3, 1])
def test_a_coarse_clock_that_lost_rows_gives_no_rate(tick, loss):
    assert clock(floored(ROWS / 3200, tick)[KEPT[loss]]).rate.hz is None


def test_a_fine_clock_corrects_a_nominal_rate_and_a_coarse_one_does_not():
    assert clock(ROWS / 785).outranking(Rate(800)).hz == 785
    assert clock(ROWS / 785).outranking(Rate(2000, tolerance=math.inf)).hz == 785
    assert clock(floored(ROWS / 785, 1)).outranking(Rate(800)).hz == 800


@pytest.mark.parametrize(
    "times", [np.zeros(50), np.r_[np.zeros(25), np.ones(25)], np.r_[0:20, np.nan, 21:50]]
)
def test_a_clock_that_gives_no_rate_still_counts_its_rows(times):
    assert (clock(times).rate.hz, clock(times).samples) == (None, 50)
