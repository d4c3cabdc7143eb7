import numpy as np
import pytest

from fsm3cal.evidence.growth import LevelTrend
from fsm3cal.evidence.machine import Machine
from fsm3cal.evidence.summary import summarise
from fsm3cal.evidence.types import ChannelLevels, Evidence, Excess, Growth, LikelyCause

HOURS = np.arange(0, 48, 1 / 60)


def growth_of(levels, seed=0):
    trend = LevelTrend()
    for level in levels * np.random.default_rng(seed).lognormal(0, 0.1, len(levels)):
        trend.add(level, 60)
    return trend.growth()


@pytest.mark.parametrize("doubling_h", [0.5, 14, 100])
def test_a_steady_rise_gives_its_rate_at_any_scale(doubling_h):
    growth = growth_of(2 ** (HOURS / doubling_h))
    assert growth.doubling_h == pytest.approx(doubling_h, rel=0.3)
    assert growth.fastest_h < doubling_h < growth.slowest_h


@pytest.mark.parametrize(
    "levels",
    [np.ones(len(HOURS)), 1 + 3 * (HOURS > 40), 2 ** (-HOURS / 14), 2 ** (np.minimum(HOURS, 20) / 7)],
    ids=["steady", "a step", "falling", "a rise that ended"],
)
def test_no_rate_is_given_unless_the_level_keeps_rising(levels):
    assert [growth_of(levels, seed) for seed in range(5)] == [None] * 5


def test_the_sentence_says_what_where_how_much_and_how_fast():
    evidence = Evidence(
        levels=ChannelLevels(rms_g=1, peak_g=3, crest=3, kurtosis=3),
        cause=LikelyCause(name="outer race", component=None, channel=1, finding="", next_step=""),
        excess=Excess(quantity="envelope_g", channel=1, times=5.31, of="healthy"),
        growth=Growth(doubling_h=14, fastest_h=2.8, slowest_h=70),
    )
    figures = "envelope level 5.3 times healthy, doubling in about 14 hours (3 to 70)"
    machine = Machine(channel_names=["fan end", "drive end"])
    assert summarise(evidence, machine, None, 2) == f"Outer race, drive end: {figures}"
    assert summarise(evidence, Machine(), "wear", 1) == f"wear: {figures}"
