import pytest

from fsm3cal.enrolment.review import review
from fsm3cal.signal.operating_point import NOT_TOLD
from support.rotor import features, rotor, site_of


@pytest.fixture(scope="module")
def site():
    healthy = [("healthy", rotor(shaft_hz=speed, seed=seed)) for seed, speed in enumerate((20.0, 25.0, 30.0))]
    return site_of(
        *healthy,
        ("imbalance", rotor("imbalance", 2, seed=5)),
        ("misalignment", rotor("misalignment", 2, seed=6)),
    )


@pytest.mark.parametrize(
    ("label", "truth", "shaft_hz", "doubt"),
    [
        ("looseness", "healthy", 25.0, "looks healthy"),
        ("looseness", "healthy", 40.0, "once the machine is repaired, enrol healthy"),
        ("healthy", "imbalance", 25.0, "looks like the enrolled fault imbalance"),
        ("bent_shaft", "imbalance", 25.0, "cannot be told apart from the enrolled fault imbalance"),
        ("imbalance", "imbalance", 30.0, None),
        ("looseness", "looseness", 25.0, None),
        ("healthy", "healthy", 40.0, None),
    ],
)
def test_an_enrolment_is_doubted_only_with_cause(site, label, truth, shaft_hz, doubt):
    doubts = review(site, label, features(rotor(truth, shaft_hz=shaft_hz, seed=9)), NOT_TOLD).doubts
    assert len(doubts) == bool(doubt), doubts
    assert all(doubt in each.sentence() for each in doubts), doubts
