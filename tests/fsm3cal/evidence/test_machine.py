import math

import pytest
from pydantic import ValidationError

from fsm3cal.evidence.frequencies import forcing_frequencies
from fsm3cal.evidence.machine import Bearing, Machine

RACES = {"bpfo": 3.585, "bpfi": 5.415}


def orders_of(**machine):
    found = forcing_frequencies(Machine(speed_rpm=1500, **machine))
    assert len({each.name for each in found}) == len(found)
    return {each.name: each.order for each in found}


@pytest.mark.parametrize("bsf", [2.357, 4.714])
def test_a_catalogue_may_give_the_spin_or_twice_it(bsf):
    orders = Bearing(**RACES, bsf=bsf).defect_orders()
    assert list(orders.values()) == pytest.approx([3.585, 5.415, 4.714, 0.398], abs=0.001)


def test_a_list_of_gears_is_a_train_of_shafts():
    orders = orders_of(gears=[(16, 48), (24, 40)])
    assert [orders[name] for name in ("mesh 1", "mesh 2", "1× shaft 3")] == pytest.approx([16, 8, 0.2])


def test_every_part_of_a_branched_drive_has_its_frequency():
    belt = {"driving_diameter": 100, "driven_diameter": 200, "length": 1500}
    orders = orders_of(
        shafts=[
            {"name": "motor", "bearings": [RACES, RACES]},
            {"name": "fan", "belt": belt, "vanes": 12, "bearings": [RACES | {"name": "drive end"}]},
            {
                "name": "pump",
                "driven_by": "motor",
                "gears": [20, 40],
                "bearings": [RACES | {"name": "drive end"}],
            },
        ]
    )
    expected = {
        "1× fan": 0.5,
        "belt fan": math.pi / 15,
        "vane pass fan": 6,
        "mesh 1": 20,
        "outer race, motor 2": 3.585,
        "inner race, drive end": 5.415 / 2,
        "inner race, pump drive end": 5.415 / 2,
    }
    assert {name: orders[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"speed_rpm": None, "gears": [[16, 48]]}, "set speed_rpm"),
        ({"bearing": {"elements": 9, "element_diameter": 8, "pitch_diameter": 1.5}}, "unit"),
        ({"bearing": {"elements": 9, "bpfo": 3.5}}, "either"),
        ({"bearing": {"bpfo": 5.4, "bpfi": 3.6}}, "swapped"),
        ({"bearing": {"bpfo": 107, "bpfi": 162}}, "not in Hz"),
        ({"bearing": RACES, "shafts": [{"name": "motor"}]}, "on the shafts"),
        ({"shafts": [{"name": "a", "ratio": 2}]}, "first shaft"),
        ({"shafts": [{"name": "a"}, {"name": "a"}]}, "rename"),
        ({"shafts": [{"name": "a"}, {"name": "b", "driven_by": "c"}]}, "before it"),
        ({"shafts": [{"name": "a"}, {"name": "b", "ratio": 2, "gears": [1, 2]}]}, "only one"),
        ({"channel_names": ["\x1b[2J"]}, "control character"),
        ({"limits": {"rms_g": {"warning": 2, "critical": 1}}}, "below critical"),
        ({"speed_rpm": float("inf")}, "finite"),
        ({"speed": 1800}, "speed"),
    ],
)
def test_an_impossible_machine_is_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Machine(**{"speed_rpm": 1500} | settings)
