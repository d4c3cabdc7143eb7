import numpy as np

from fsm3cal.diagnosis.transients import SpeedWatch
from support.rotor import RATE_HZ, features, rotor


def changing(*signals, stopped_s=0):
    watch, seen = SpeedWatch(RATE_HZ), []
    for second, window in enumerate(features(np.concatenate(signals))):
        watch.add(window, stopped=second < stopped_s)
        seen.append(watch.is_changing())
    return seen


def test_a_step_in_speed_is_a_change_for_two_seconds():
    assert changing(rotor(seconds=3), rotor(seconds=4, shaft_hz=33)) == [0, 0, 0, 1, 1, 0, 0]


def test_a_fault_that_brings_new_tones_is_no_change_of_speed():
    assert not any(changing(rotor(), rotor("looseness")))


def test_a_start_is_a_change_for_three_seconds():
    assert changing(rotor(seconds=2, shaft_hz=0.01), rotor(seconds=5), stopped_s=2)[2:] == [1, 1, 1, 0, 0]
