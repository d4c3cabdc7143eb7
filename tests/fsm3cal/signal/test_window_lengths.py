import numpy as np
import pytest

from fsm3cal.signal.windows import MAX_SUPPORT_WINDOWS, cut, cut_support, window_length


@pytest.mark.parametrize("rate_hz", [200, 209, 1666.5, 44_100, 66_666.67, 199_999])
def test_a_window_is_nearly_a_second_and_never_more(rate_hz):
    assert 0.93 * rate_hz < window_length(rate_hz) <= rate_hz


def test_windows_hold_every_sample_once_without_a_copy():
    samples = np.arange(1200, dtype=np.float32).reshape(600, 2)
    windows = cut(samples, 200)
    np.testing.assert_array_equal(np.concatenate(windows, axis=1).T, samples)
    assert np.shares_memory(windows, samples)
    assert cut(samples[:199], 200).shape == (0, 2, 200)


@pytest.mark.parametrize(("seconds", "count"), [(1, 1), (2, 5), (3600, MAX_SUPPORT_WINDOWS - 1)])
def test_an_enrolments_windows_are_bounded_and_reach_over_it(seconds, count):
    windows = cut_support(np.arange(200 * seconds, dtype=np.float32)[:, None], 200)
    assert len(windows) == count
    assert windows[-1, 0, -1] > 0.97 * 200 * seconds
