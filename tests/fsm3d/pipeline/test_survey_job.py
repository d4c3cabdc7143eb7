"""Learning, a window at a time."""

import io
import json
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from fsm3cal.diagnosis.assess import assess_recording
from fsm3cal.signal.operating_point import NOT_TOLD, OperatingPoint
from fsm3cal.signal.resampling import resample
from fsm3d.history.jobs import SavedJob
from fsm3d.history.store import Store
from fsm3d.node import NodeState
from fsm3d.pipeline.survey_job import SurveyJob
from fsm3d.pipeline.windows import Window
from support.recordings import recording
from support.rotor import RATE_HZ, rotor

WIRING = ((0, 1.0),)


@pytest.fixture
def node(box):
    settings = box.configure({"kind": "simulator"}).settings
    settings.state_dir.mkdir()
    return NodeState(settings, Store(settings.state_dir, fall_back=False))


def open_job(node):
    return SurveyJob(node, "gearbox", SimpleNamespace(add=lambda task: task()), lambda: None)


def started(node, seconds):
    (job := open_job(node)).start(seconds, confirmed=False)
    return job


def play(node, job, signal, point=NOT_TOLD, rate_hz=RATE_HZ):
    """The states that the alerts would be given."""
    states = []
    for second in signal.reshape(-1, rate_hz, 1):
        profile = node.asset("gearbox").profile(rate_hz)
        _, [samples], ([verdict], embedded) = next(assess_recording(profile, [second], rate_hz, point))
        states.append((verdict := job.excuse(verdict, point, embedded.features[0], profile)).state)
        window = Window(samples, rate_hz, WIRING, follows=True, point=point)
        job.add(window, verdict, *(each[0] for each in embedded), profile)
    return states


def test_each_regime_counts_once_found_and_keeps_its_speed_and_load_across_a_restart(node):
    job, slow, fast = started(node, 60), OperatingPoint(1500, 40), OperatingPoint(2100, 80)
    assert play(node, job, rotor(seconds=14), slow) == ["untrained"] * 12 + ["healthy"] * 2
    assert play(node, job, rotor(seconds=14, shaft_hz=35.0), fast) == ["unfamiliar"] * 12 + ["healthy"] * 2
    job.save()
    play(node, job := open_job(node), rotor(seconds=33, seed=1), slow)
    assert "regimes now known: 2" in job.status.outcome
    assert "2,100 rpm, load 80" in job.status.outcome
    points = [each.point for each in node.bank("gearbox").healthy()]
    assert (set(points), len(points)) == ({slow, fast}, len(job.status.stored))
    assert points.count(slow) > 1


@pytest.mark.parametrize("told", [True, False])
def test_a_real_gearbox_is_learnt_at_ten_conditions_with_no_warning(node, data, told):
    job = started(node, 86400)
    for hz, load in product((30, 35, 40, 45, 50), ("low", "high")):
        samples, rate_hz = recording(data, "phm_helical", f"healthy_{hz}hz_{load}_1")
        point = OperatingPoint(60 * hz, 40 if load == "low" else 80) if told else NOT_TOLD
        *learning, learnt = play(node, job, np.resize(samples, 13 * rate_hz), point, rate_hz)
        assert (set(learning) <= {"untrained", "unfamiliar"}, learnt) == (True, "healthy"), (hz, load)


def test_damage_still_warns_and_is_left_out(node):
    job = started(node, 50)
    play(node, job, rotor(seconds=20))
    assert set(play(node, job, rotor("imbalance", 31))) == {"unknown"}
    assert "30 s showed damage" in job.status.outcome
    assert play(node, job, rotor("imbalance", 1, seed=3)) == ["unknown"]


def test_it_survives_a_fault_enrolled_at_another_rate(node):
    job = started(node, 40)
    play(node, job, rotor(seconds=14))
    node.asset("gearbox").enroll("imbalance", resample(rotor("imbalance").T, RATE_HZ, 3000).T, 3000)
    assert node.asset("gearbox").profile(RATE_HZ).rate_hz < RATE_HZ
    play(node, job, rotor(seconds=14, shaft_hz=35.0))
    assert job.status.outcome is None
    play(node, job, rotor(seconds=13, seed=1))
    assert "regimes now known: 2" in job.status.outcome


def test_it_starts_afresh_at_a_rebaseline(node):
    job = started(node, 30)
    play(node, job, rotor("looseness", 28))
    node.bank("gearbox").rebaseline("a new bearing")
    play(node, job, rotor(seconds=29))
    assert job.status.outcome is None
    play(node, job, rotor(seconds=2, seed=1))
    assert "regimes now known: 1" in job.status.outcome
    assert play(node, job, rotor("looseness", 1, seed=3)) == ["unknown"]


def test_a_machine_that_never_runs_is_not_learnt(node):
    job = started(node, 20)
    play(node, job, np.random.default_rng(0).normal(0, 1e-3, 21 * RATE_HZ).astype(np.float32))
    assert ("no machine in it" in job.status.outcome, node.bank("gearbox").healthy()) == (True, [])


def test_a_job_of_the_first_release_carries_on(node):
    setup = {"rate_hz": RATE_HZ, "features_hz": RATE_HZ, "wiring": WIRING}
    state = io.BytesIO()
    np.savez(state, rates=[float(RATE_HZ)] * 2, samples0=rotor()[None], counts0=[10, 16])
    status = json.dumps({"status": {"seconds": 41, "done_s": 40}, "setup": setup})
    node.jobs.save("gearbox", SavedJob(status, state.getvalue()))
    play(node, job := open_job(node), rotor(seconds=2, seed=1))
    assert "regimes now known: 1" in job.status.outcome
