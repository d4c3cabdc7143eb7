import numpy as np
import pytest

from fsm3cal.diagnosis.embedding import measure
from fsm3cal.enrolment import survey as survey_module
from fsm3cal.enrolment.survey import MAX_RECORDINGS, MAX_REGIMES, Survey
from fsm3cal.signal.windows import cut
from support.rotor import RATE_HZ, engine, rotor, said, site_of


def new_survey():
    return Survey(engine(), RATE_HZ, RATE_HZ)


def feed(survey, *signals):
    for signal in signals:
        windows = cut(signal, RATE_HZ)
        for each in zip(windows, *measure(engine(), windows, RATE_HZ), strict=True):
            survey.add(*each)
    return survey


def shaft_hz(recording):
    return round(abs(np.fft.rfft(recording.samples[:RATE_HZ, 0]))[:60].argmax())


def ramp(start_hz, end_hz):
    return rotor(seconds=8, shaft_hz=np.linspace(start_hz, end_hz, 8 * RATE_HZ))


def test_it_finds_the_regimes_and_leaves_out_stops_and_transients():
    stop = np.random.default_rng(0).normal(0, 1e-3, (100 * RATE_HZ, 1)).astype(np.float32)
    day = rotor(seconds=120), ramp(25, 35), rotor(seconds=60, shaft_hz=35.0), ramp(35, 1), stop, ramp(1, 25)
    found = feed(new_survey(), *day, rotor(seconds=4, shaft_hz=15.0), rotor(seconds=80, seed=1)).regimes()
    for regime, speed in zip(found, (25, 35), strict=True):
        assert all(abs(shaft_hz(each) - speed) <= 1 for each in regime.recordings)
    assert [regime.seconds for regime in found] == pytest.approx([200, 60], abs=8)
    site = site_of(*(("healthy", each.samples) for regime in found for each in regime.recordings))
    assert said(site, rotor(seconds=20, shaft_hz=35.0, seed=9)) == {"healthy"}
    assert said(site, rotor("imbalance", shaft_hz=35.0, seed=9)) == {"unknown"}


def test_what_it_keeps_is_spread_over_the_whole_time():
    signal = rotor(seconds=400)
    [regime] = feed(new_survey(), signal).regimes()
    starts = [np.flatnonzero(signal[:, 0] == each.samples[0, 0])[0] / RATE_HZ for each in regime.recordings]
    assert starts == [0, 128, 256, 384]


@pytest.mark.parametrize("max_bytes", [survey_module.MAX_BYTES, 10 * 4 * 4 * RATE_HZ])
def test_its_size_is_bounded_and_the_usual_regime_survives_many_rare_ones(monkeypatch, max_bytes):
    monkeypatch.setattr(survey_module, "MAX_BYTES", max_bytes)
    rare = [rotor(shaft_hz=speed) for speed in np.geomspace(27, 60, 2 * MAX_REGIMES)]
    survey = feed(new_survey(), rotor(seconds=60), *rare)
    assert len(survey.to_bytes()) < 2 * min(max_bytes, (MAX_REGIMES + MAX_RECORDINGS) * rare[0].nbytes)
    assert shaft_hz(survey.regimes()[0].recordings[0]) == 25


def test_no_recording_spans_an_interruption():
    survey = new_survey()
    for seed in range(4):
        feed(survey, rotor(seconds=3, seed=seed)).interrupt()
    assert survey.regimes() == []


def test_a_restored_survey_goes_on_as_if_never_saved():
    first, second = rotor(seconds=40), [rotor(seconds=40, seed=1), rotor(seconds=20, shaft_hz=30.0)]
    restored = Survey.from_bytes(engine(), feed(new_survey(), first).to_bytes())
    resumed, unbroken = feed(restored, *second).regimes(), feed(new_survey(), first, *second).regimes()
    assert [regime.seconds for regime in resumed] == [80, 20]
    for ours, theirs in zip(resumed, unbroken, strict=True):
        np.testing.assert_array_equal(
            *([each.samples for each in regime.recordings] for regime in (ours, theirs))
        )
