"""From verdicts to events with their evidence, with the background work done at once."""

from types import SimpleNamespace

import numpy as np
import pytest

from fsm3cal.verdict import Verdict
from fsm3d.history.store import Store
from fsm3d.node import NodeState
from fsm3d.pipeline.analysis import Analysis, Analysts
from fsm3d.pipeline.windows import Window
from support.daemon import script
from support.indicators import indicators_of, noise, sine

RATE = 8000
HEALTHY = {"slow": sine(23, RATE, 0.02) + noise(RATE, 0.01), "fast": sine(47, RATE, 0.5) + noise(RATE, 0.2)}


@pytest.fixture
def watch(box):
    """Gives the events of a machine that plays these (signal, verdict, seconds)."""

    def events_of(machine, *scenes):
        box.configure(script(("healthy", 1)), asset={"machine": machine, "raise_after_s": 5}).state.mkdir()
        node, events, tasks = NodeState(box.settings, Store(box.state, fall_back=False)), [], []
        node.alert_managers["gearbox"].on_event = events.append
        profile = SimpleNamespace(
            rate_hz=RATE,
            site=SimpleNamespace(regimes=[SimpleNamespace(id=regime) for regime in HEALTHY]),
            healthy_indicators=lambda regime: indicators_of(
                np.stack([signal[None] for name, signal in HEALTHY.items() if regime in (None, name)]), RATE
            ),
        )
        analysts = Analysts(box.settings.assets["gearbox"].machine, profile)
        analysis = Analysis(node, "gearbox", SimpleNamespace(add=tasks.append))
        for signal, verdict, seconds in scenes:
            window, indicators = Window(signal[None], RATE, (), True), indicators_of(signal[None], RATE)
            for _ in range(seconds):
                analysis.observe(window, verdict, indicators, analysts)
                while tasks:
                    tasks.pop()()
        return events

    return events_of


def test_the_cause_is_ready_when_the_alert_is_raised_and_follows_the_told_speed(watch):
    verdict = Verdict("unknown", regime="slow", familiar=True, speed_rpm=1400)
    [raised] = watch({"speed_rpm": 2800}, (HEALTHY["slow"] + sine(23, RATE, 0.08), verdict, 30))
    assert raised.evidence.summary.startswith("Imbalance: velocity ")
    assert raised.evidence.excess.times == pytest.approx(5, rel=0.05)
    assert "balance" in raised.evidence.cause.next_step


@pytest.mark.parametrize("familiar", [True, False])
def test_severity_goes_by_the_windows_own_regime_and_not_the_loudest(watch, familiar):
    [raised] = watch({}, (3 * HEALTHY["slow"], Verdict("unknown", regime="slow", familiar=familiar), 10))
    assert (raised.severity, raised.evidence.excess.times) == ("critical", 3)


def test_a_step_escalates_once_and_a_knock_not_at_all(watch):
    verdict = Verdict("unknown", regime="slow", familiar=True)
    scenes = [
        (gain * HEALTHY["slow"], verdict, seconds)
        for gain, seconds in ((1.2, 20), (9, 2), (1.2, 30), (4, 30))
    ]
    raised, escalated = watch({}, *scenes)
    assert (escalated.event, escalated.severity) == ("escalated", "critical")
    assert escalated.evidence.when_raised == raised.evidence.levels


def test_a_level_alert_escalates_as_it_grows_with_nothing_enrolled(watch):
    scenes = [
        (sine(23, RATE, peak) + noise(RATE, 0.001), Verdict("untrained"), 20) for peak in (0.2, 0.25, 0.4)
    ]
    events = watch({"limits": {"rms_g": {"warning": 0.1}}}, *scenes)
    assert [(each.event, each.evidence.summary) for each in events] == [
        ("raised", "Level too high: RMS acceleration 1.4 times its limit"),
        ("escalated", "Level too high: RMS acceleration 2.8 times its limit"),
    ]
