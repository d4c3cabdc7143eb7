from copy import deepcopy

import torch

from fsm3.networks.paper import PaperNetwork
from fsm3.training.adam import Adam
from fsm3.training.trainer import seeded


def test_it_takes_the_steps_of_torchs_adam():
    with seeded(0):
        ours, windows = PaperNetwork().double(), torch.randn(4, 2048, dtype=torch.float64)
    theirs = deepcopy(ours)
    adam, reference = Adam(ours.parameters(), 1e-3), torch.optim.Adam(theirs.parameters(), 1e-3)
    for _ in range(3):
        adam.step(ours(windows).square().mean())
        reference.zero_grad()
        theirs(windows).square().mean().backward()
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
