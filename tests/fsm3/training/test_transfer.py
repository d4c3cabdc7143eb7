import torch

from fsm3.training.trainer import seeded
from fsm3.training.transfer import FAULT_SHOTS, TransferSampler, departures


def machine(labels, conditions, missing=()):
    """A window's index is 100 × its label + 10 × its condition + its place."""
    return [
        [100 * label + 10 * at + torch.arange(0 if (label, at) in missing else 4) for at in range(conditions)]
        for label in range(labels)
    ]


def test_queries_come_from_another_condition_and_each_side_brings_its_healthy_windows():
    with seeded(0):
        support, queries = TransferSampler([machine(4, 3, missing={(0, 2)})]).draw(50)
    faults, (healthy_a, healthy_b) = support[..., :FAULT_SHOTS], support[..., FAULT_SHOTS:].unbind(-1)
    assert (faults[..., :1] // 100 == queries // 100).all()
    assert (faults // 100 > 0).all()
    assert (healthy_a // 10 == faults[..., 0] // 10 % 10).all()
    assert (healthy_b // 10 == queries[..., 0] // 10 % 10).all()
    assert (healthy_a // 10 + healthy_b // 10 == 1).all()


def test_one_fault_poses_no_task():
    assert not TransferSampler([machine(2, 3)]).tasks


def test_the_head_names_a_fault_by_its_departure_whatever_the_condition():
    with seeded(0):
        faults, (first, second) = torch.randn(3, 64), 20 * torch.randn(2, 64)
    healthy = torch.stack([first, second]).expand(3, 2, 64)
    support = torch.cat([(first + faults)[:, None].expand(3, FAULT_SHOTS, 64), healthy], dim=1)
    assert departures(second + faults, support).exp().diagonal().min() > 0.99
