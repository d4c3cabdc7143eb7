import numpy as np
import pytest

from fsm3cal.plots.feature_map import POINTS_PER_LABEL, project, thin


def test_a_rare_fault_stands_apart_from_plentiful_varied_healthy_signal():
    features = np.random.default_rng(0).standard_normal((2004, 50), np.float32)
    features[:2000, :2] *= 4
    features[2000:, 2] += 20
    points = project(features, ["healthy"] * 2000 + ["chip"] * 4)
    assert np.linalg.norm(points[2000:].mean(0) - points[:2000].mean(0)) == pytest.approx(20, abs=3)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_identical_features_still_get_a_place(count):
    assert np.allclose(
        project(np.ones((count, 20), np.float32), ["healthy"] * count), np.zeros((count, 2)), atol=1e-5
    )


def test_thinning_bounds_each_label_and_keeps_a_rare_one_whole():
    shown = thin(["healthy"] * 1000 + ["chip"] * 3)
    assert shown == [*range(0, 1000, 1000 // POINTS_PER_LABEL), 1000, 1001, 1002]
