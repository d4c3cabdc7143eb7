"""No enrolment blinds the monitor, on real recordings."""

import numpy as np
import pytest

from fsm3d import Asset, UserError
from support.recordings import IMS_RATE_HZ, first_alert_s, ims, recording


@pytest.mark.parametrize("knock", ["blow", "one sample"])
def test_a_knock_does_not_delay_the_alert(data, tmp_path, knock):
    t = np.arange(IMS_RATE_HZ // 20) / IMS_RATE_HZ
    blow = 2 * np.exp(-200 * t) * np.sin(2 * np.pi * 3000 * t) if knock == "blow" else 16 * (t == 0)
    clean, knocked = ims(data, 20, 30), ims(data, 20, 30)
    knocked[90_000 : 90_000 + len(t)] += blow
    alerts = []
    for name, samples in ("clean", clean), ("knocked", knocked):
        (asset := Asset(tmp_path / name)).enroll("healthy", samples, IMS_RATE_HZ)
        alerts.append(first_alert_s(asset, data))
    assert alerts[1] <= alerts[0] + 2


@pytest.mark.parametrize(("rate_hz", "channels"), [(200, 3), (3200, 1), (48_000, 1)])
def test_noise_is_no_first_healthy_signal(tmp_path, rate_hz, channels):
    noise, asset = np.random.default_rng(0).normal(0, 0.01, (10 * rate_hz, channels)), Asset(tmp_path)
    with pytest.raises(UserError, match="no machine in it"):
        asset.enroll("healthy", noise, rate_hz)
    assert asset.bank.enrolments() == []
    assert asset.enroll("healthy", noise, rate_hz, confirm=True).stored


def test_a_machine_whose_spectrum_is_as_flat_as_noise_is_enrolled(data, tmp_path):
    assert Asset(tmp_path).enroll("healthy", *recording(data, "paderborn", "healthy_900_70")).doubts == []


def test_an_enrolled_fault_is_not_learnt_as_healthy_but_other_loads_are(data, tmp_path):
    asset = Asset(tmp_path)
    asset.enroll("healthy", *recording(data, "cwru", "healthy_0hp"))
    asset.enroll("outer", *recording(data, "cwru", "outer_007_0hp"))
    with pytest.raises(UserError, match=r"enrolled fault outer.*confirm=True"):
        asset.enroll("healthy", *recording(data, "cwru", "outer_007_0hp"))
    assert len(asset.bank.enrolments()) == 2
    assert asset.enroll("healthy", *recording(data, "cwru", "healthy_3hp")).stored
