import pytest
import torch
import torch.nn.functional as F

from fsm3.networks.paper import BEARING_SAMPLES, GEARBOX_SAMPLES, PaperNetwork
from fsm3.training.trainer import seeded


@pytest.fixture(autouse=True)
def _repeatable():
    with seeded(0):
        yield


def table_1(network, frames):
    """The paper's layers in the paper's order, as one-dimensional operations."""
    first, *others = [*network.extractor.layers, *network.embedding.layers]
    x = F.conv1d(frames[:, None], first.weight.reshape(16, 1, 64), first.bias, stride=16).relu()
    for number, layer in enumerate(others, start=2):
        x = F.max_pool1d(x, 2) if number <= 5 else x
        x = F.conv1d(x, layer.weight[:, 0].mT, layer.bias, padding=1).relu()
    return network.embedding.project(x.mT.flatten(1))


def test_it_has_the_papers_number_of_parameters():
    assert sum(parameter.numel() for parameter in PaperNetwork().parameters()) == 103_124


@pytest.mark.parametrize("samples", [BEARING_SAMPLES, GEARBOX_SAMPLES])
def test_values_and_gradients_are_those_of_table_1(samples):
    network, frames = PaperNetwork(samples), torch.randn(3, samples)
    for layer in [*network.extractor.layers, *network.embedding.layers]:
        layer.bias.data.normal_(std=0.1)
    expected = table_1(network, frames)
    assert expected.shape == (3, 100)
    with torch.no_grad():
        torch.testing.assert_close(network(frames), expected, atol=1e-4, rtol=1e-4)
    ours, theirs = (
        torch.autograd.grad(output.square().mean(), list(network.parameters()))
        for output in (network(frames), expected)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("length", [200, 2048, 2049, 4096, 12_000])
def test_frames_cover_every_sample_of_a_window(length):
    window = torch.arange(1.0, length + 1)
    frames = PaperNetwork().frames(window[None])
    assert frames.shape == (1, -(-length // 2048), 2048)
    assert torch.isin(window, frames).all()


@torch.no_grad()
def test_a_window_is_embedded_alike_alone_and_in_a_batch():
    network, windows = PaperNetwork(), torch.randn(13, 12_000)
    torch.testing.assert_close(network(windows)[10:11], network(windows[10:11]), atol=1e-4, rtol=1e-4)
