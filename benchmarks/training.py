"""FSM3's two stages beside a plain PyTorch loop: the same first weights, batches and episodes.

The steps are a sixteenth of the paper's budget for CWRU's outer race at load 3, 1-shot, in both stages.
"""

from benchmarks import harness, peers  # isort: skip

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsm3.heads import SCALE, matching
from fsm3.networks.paper import PaperNetwork
from fsm3.reproduce.samples import cut_domain
from fsm3.reproduce.scenarios import TABLES, TIMINGS
from fsm3.training.trainer import EPISODIC, SUPERVISED, Trainer, infer, seeded
from fsm3cal.training.paper_data import PaperData

SUPERVISED_EPOCHS, EPISODIC_EPOCHS = 5, 6
WAYS, SHOTS = 3, 1

scenario = TABLES[TIMINGS][0].scenario
source, target = (
    cut_domain(domain, PaperData(harness.DATA), 500) for domain in (scenario.source, scenario.target)
)
sampler = source.sampler(WAYS, SHOTS)


def ours(seed: int) -> nn.Module:
    with seeded(seed):
        network = PaperNetwork()
    stages = replace(SUPERVISED, epochs=SUPERVISED_EPOCHS), replace(EPISODIC, epochs=EPISODIC_EPOCHS)
    Trainer(*stages, seed).train(network, source.windows, source.labels, sampler)
    return network


def plain(seed: int) -> nn.Module:
    """Seeded as `Trainer` is, so that only rounding tells the two runs apart."""
    torch.manual_seed(seed)
    extractor, embedding = peers.plain_network()
    torch.manual_seed(seed)
    classifier = nn.Linear(64 * 7, len(scenario.source))
    classifier.weight.data = classifier.weight.data.unflatten(1, (7, 64)).mT.flatten(1)
    classify = nn.Sequential(extractor, nn.Flatten(), classifier)
    windows = source.windows[:, None]
    optimiser = torch.optim.Adam(classify.parameters(), SUPERVISED.learning_rate)
    for epoch in range(1, SUPERVISED_EPOCHS + 1):
        torch.manual_seed(hash((seed, epoch)))
        for batch in torch.randperm(len(windows)).split(SUPERVISED.size):
            optimiser.zero_grad()
            F.cross_entropy(classify(windows[batch]), source.labels[batch]).backward()
            optimiser.step()

    optimiser = torch.optim.Adam(embedding.parameters(), EPISODIC.learning_rate)
    for epoch in range(1, EPISODIC_EPOCHS + 1):
        torch.manual_seed(hash((seed, epoch)))
        episodes = sampler.draw(EPISODIC.size)
        answers = episodes.answers
        for support, queries in zip(*episodes, strict=True):
            with torch.no_grad():
                features = extractor(windows[torch.cat([support.flatten(), queries.flatten()])])
            embedded = F.normalize(embedding(features))
            optimiser.zero_grad()
            F.cross_entropy(SCALE * embedded[WAYS:] @ embedded[:WAYS].T, answers).backward()
            optimiser.step()
    return nn.Sequential(nn.Unflatten(1, (1, -1)), extractor, embedding)


def accuracy(network: nn.Module) -> Tensor:
    embedded = infer(network, target.windows)
    with seeded(0):
        episodes = target.sampler(WAYS, SHOTS).draw(600)
    votes = matching(embedded[episodes.queries.flatten(1)], embedded[episodes.support])
    return 100 * (votes.argmax(-1) == episodes.answers).float().mean()


def main() -> None:
    own: list[nn.Module] = []
    theirs: list[nn.Module] = []
    harness.compare(
        "FSM3's two training stages",
        lambda seed: own.append(ours(seed)),
        "a plain PyTorch loop",
        lambda seed: theirs.append(plain(seed)),
        fresh=lambda: len(own),
        repeats=4,
        warm_ups=1,
    )
    for name, networks in (("ours", own), ("the plain loop", theirs)):
        print(f"  target accuracy by seed, {name}: {', '.join(f'{accuracy(each):.1f}' for each in networks)}")


if __name__ == "__main__":
    main()
