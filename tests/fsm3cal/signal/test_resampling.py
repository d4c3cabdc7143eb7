import numpy as np
import pytest

from fsm3cal.signal.resampling import resample


def tone(hz, rate_hz):
    return np.sin(2 * np.pi * hz * np.arange(rate_hz) / rate_hz).astype(np.float32)


@pytest.mark.parametrize(("from_hz", "to_hz"), [(48_000, 12_000), (66_670, 12_000), (12_000, 25_600)])
def test_the_shared_band_and_gravity_come_through_unchanged(from_hz, to_hz):
    resampled = resample(np.stack([tone(5900, from_hz), tone(50, from_hz) + 1]), from_hz, to_hz)
    np.testing.assert_allclose(resampled, [tone(5900, to_hz), tone(50, to_hz) + 1], atol=1e-4)
    assert resampled.dtype == np.float32


def test_what_the_lower_rate_cannot_hold_does_not_fold_back():
    assert resample(tone(7000.5, 48_000), 48_000, 12_000)[100:-100].std() < 0.002
