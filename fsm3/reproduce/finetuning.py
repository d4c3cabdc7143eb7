"""The paper's baselines that learn from the target's support set by gradient descent."""

from copy import deepcopy

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsm3.training.adam import Adam

STEPS = 100
LEARNING_RATE = 1e-4  # Table 2 gives none; this is the authors' code's.


@torch.enable_grad()
def finetune(backbone: nn.Module, queries: Tensor, support: Tensor) -> Tensor:
    """Fit a copy of `backbone` and a new classifier to the support, then name the queries.

    Shapes are a head's, with a first dimension of episodes. Every episode gets a classifier of its
    own but they share the backbone, so one that has weights must be given one episode at a time.
    """
    backbone = deepcopy(backbone)
    episodes, ways, shots, _ = support.shape
    support = support.flatten(1, 2)
    answers = torch.arange(ways).repeat_interleave(shots).repeat(episodes)
    size = backbone(support[0]).shape[1]
    weight, bias = (
        torch.empty(episodes, rows, ways).uniform_(-(size**-0.5), size**-0.5).requires_grad_()
        for rows in (size, 1)
    )

    def classify(inputs: Tensor) -> Tensor:
        return torch.baddbmm(bias, backbone(inputs.flatten(0, 1)).unflatten(0, (episodes, -1)), weight)

    optimiser = Adam([weight, bias, *backbone.parameters()], LEARNING_RATE)
    for _ in range(STEPS):
        optimiser.step(episodes * F.cross_entropy(classify(support).flatten(0, 1), answers))
    with torch.no_grad():
        return classify(queries).log_softmax(-1)


def new_classifier(queries: Tensor, support: Tensor) -> Tensor:
    """The head of Finetune Last: only the classifier learns."""
    return finetune(nn.Identity(), queries, support)
