import pytest
import torch

from fsm3.errors import UserError
from fsm3.training.episodes import EpisodeSampler
from fsm3.training.trainer import seeded

LABELS = torch.arange(6).repeat_interleave(torch.tensor([60, 45, 50, 60, 70, 55]))


def draw(**options):
    with seeded(0):
        return EpisodeSampler(LABELS, ways=3, shots=2, queries=10, **options).draw(200)


def test_each_way_is_one_class_and_no_window_comes_twice():
    episodes = draw()
    windows = torch.cat(episodes, dim=-1)
    classes = LABELS[windows]
    assert (classes == classes[..., :1]).all()
    assert all(len(episode.unique()) == 3 for episode in classes)
    assert all(len(episode.unique()) == 36 for episode in windows)
    assert len(windows.unique()) == len(LABELS)
    assert (LABELS[episodes.queries[0].flatten()] == classes[0, episodes.answers, 0]).all()


def test_queries_keep_exactly_their_distance_from_the_support():
    starts = 100 * torch.arange(len(LABELS))
    support, queries = draw(positions=starts, reach=800)
    assert (starts[queries][..., None] - starts[support][..., None, :]).abs().min() == 800


def test_an_episode_stays_within_one_site():
    sites = LABELS % 2
    drawn = sites[draw(sites=sites).support].flatten(1)
    assert (drawn == drawn[:, :1]).all()
    assert drawn.unique().tolist() == [0, 1]


@pytest.mark.parametrize(
    ("options", "cause"), [({"reach": 40}, "too little signal"), ({"sites": LABELS % 3}, "needs 3 labels")]
)
def test_too_little_data_is_refused(options, cause):
    with pytest.raises(UserError, match=cause):
        draw(**options)
