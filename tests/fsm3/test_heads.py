import pytest
import torch
import torch.nn.functional as F

from fsm3.heads import matching, nearest, prototype
from fsm3.training.trainer import seeded


@pytest.fixture
def episode():
    with seeded(0):
        return torch.randn(7, 16), torch.randn(3, 5, 16)


def test_matching_is_the_weighted_sum_of_support_labels(episode):
    queries, support = episode
    weights = (4 * F.cosine_similarity(queries[:, None], support.flatten(0, 1), dim=-1)).softmax(-1)
    labels = F.one_hot(torch.arange(3).repeat_interleave(5)).float()
    torch.testing.assert_close(matching(queries, support, scale=4).exp(), weights @ labels)


def test_a_prototype_is_the_mean_of_its_class(episode):
    queries, support = episode
    weights = (4 * F.cosine_similarity(queries[:, None], support.mean(1), dim=-1)).softmax(-1)
    torch.testing.assert_close(prototype(queries, support, scale=4).exp(), weights)


def test_only_the_nearest_neighbour_head_lets_one_sample_outvote_two():
    query = torch.tensor([[1.0, 0.0]])
    support = torch.tensor([[[1.0, 0.0], [-1.0, 0.0]], [[1.0, 0.05], [1.0, -0.05]]])
    assert [head(query, support).argmax().item() for head in (nearest, matching, prototype)] == [0, 1, 1]


@pytest.mark.parametrize("head", [matching, prototype, nearest])
def test_an_opposite_class_keeps_a_finite_loss(head):
    query = torch.tensor([[1.0, 0.0]])
    torch.testing.assert_close(head(query, torch.stack([query, -query])), torch.tensor([[0.0, -200.0]]))
