"""Fits the classifier's two linear models: the ranking of the faults, and the rejection of strangers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from fsm3.engine import Engine
from fsm3.parameters import RANKING, REJECTION, Weights
from fsm3cal.diagnosis.classifier import lead
from fsm3cal.diagnosis.memory import Memory
from fsm3cal.diagnosis.spectrum import LogSpectrum
from fsm3cal.training.fitting.features import RigFeatures
from fsm3cal.training.trials import naming_trials
from fsm3cal.verdict import HEALTHY

WORTH = {"same": 1.5, "guess": 1.5, "again": 2.2, "same_one": 0.75, "named_lone": 0.45}
"""Of a right name, by the first column in which a window counts."""
COSTS = {"same": 3, "guess": 3, "again": 7, "stranger": 1, "misnamed_one": 1, "misnamed_lone": 0.5}
"""Of a wrong one. The worst is to name a fault that comes back as another."""
LEEWAY = 0.15
"""In log odds. A rig that was left out of the fit scores its faults a little lower than those in it."""
HOPELESS = 0.05
"""The share of windows that no model could judge rightly, which must not pull the fit towards them."""
PRIOR = 3e-4
RANKING_PRIOR = 1e-2


class NamingSample(NamedTuple):
    """The windows of one trial. Each part has a row for each, and the first four a column for each fault."""

    ranking: np.ndarray
    rejection: np.ndarray
    right_label: np.ndarray
    right_kind: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    """They add up to 1 in each column of a rig."""


def sample_rig(engine: Engine, rig: RigFeatures) -> Iterator[NamingSample]:
    kinds = rig.rig.kinds
    trials = [
        trial._replace(
            probes=[p for p in trial.probes if p.label != HEALTHY or p.columns == ("misnamed_one",)]
        )
        for trial in naming_trials(rig.rig)
    ]
    counts = Counter(probe.columns[0] for trial in trials for probe in trial.probes)
    for told in (True, False):
        for trial in filter(lambda each: each.probes, trials):
            site = rig.site(engine, trial, told)
            assert site.classifier
            owners = [site.classifier.prototypes.labels[each] for each in site.classifier.prototypes.owners]
            parts = []
            for probe in trial.probes:
                if probe.label == HEALTHY and probe.point == trial.home:
                    continue  # The detector finds it healthy, so it is never named.
                passage, column = rig.passage(probe, told), probe.columns[0]
                count = len(passage.points)
                location = site.locate(LogSpectrum.of(passage.features), passage.points, Memory())
                residuals = site.residuals(passage, location, np.arange(count), Memory())
                truths = [
                    [label == probe.label for label in owners],
                    [kinds[label] == kinds.get(probe.label) for label in owners],
                    column,
                    1 / counts[column] / count / 2,
                ]
                evidence = site.classifier.evidence(residuals, location)
                parts.append([*evidence, *(np.array([each] * count) for each in truths)])
            yield NamingSample(*map(np.concatenate, zip(*parts, strict=True)))


def fit_weights(samples: Sequence[NamingSample]) -> Weights:
    ranking = _fit_ranking(samples)
    evidence, right, worth, weights = map(
        np.concatenate, zip(*(_chosen(each, ranking) for each in samples), strict=True)
    )
    signed, costs = evidence * np.where(right, 1, -1)[:, None], worth * weights / (worth @ weights)
    penalised = np.array(REJECTION) != "bias"

    def loss(model: np.ndarray) -> tuple[float, np.ndarray]:
        chance = expit(signed @ model)
        likelihood = HOPELESS + (1 - HOPELESS) * chance
        slope = costs * (1 - HOPELESS) * chance * (1 - chance) / likelihood
        prior = PRIOR * penalised * model
        return prior @ model / 2 - costs @ np.log(likelihood), prior - slope @ signed

    rejection = minimize(loss, np.zeros(len(REJECTION)), jac=True, method="L-BFGS-B").x
    # The costs put the line at odds of 0. Without them, the odds are those of being right.
    odds = evidence @ rejection
    offset = minimize(
        lambda shift: weights @ np.logaddexp(0, np.where(right, -1, 1) * (odds + shift)), [0.0]
    ).x[0]
    rejection[~penalised] += offset
    return Weights(_named(RANKING, ranking), _named(REJECTION, rejection), round(float(offset) - LEEWAY, 4))


def _fit_ranking(samples: Sequence[NamingSample]) -> np.ndarray:
    """A softmax over the faults, on the windows whose label, or failing that whose kind, is enrolled."""
    tasks = []
    for each in samples:
        right = np.where(each.right_label.any(axis=1, keepdims=True), each.right_label, each.right_kind)
        if (known := right.any(axis=1)).any():
            tasks.append((each.ranking[known].astype(float), right[known], each.weights[known]))
    total = sum(weights.sum() for *_, weights in tasks)

    def loss(model: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = RANKING_PRIOR * model @ model / 2, RANKING_PRIOR * model
        for likeness, right, weights in tasks:
            scores = likeness @ model
            everything, wanted = (logsumexp(scores, 1, b=each, keepdims=True) for each in (None, right))
            shares = np.exp(scores - everything) - right * np.exp(scores - wanted)
            value += weights @ (everything - wanted)[:, 0] / total
            slope += np.einsum("w,wf,wfk->k", weights / total, shares, likeness)
        return value, slope

    # No likeness may count against a fault, whatever a few rigs suggest.
    bounds = [(None, 0) if name == "shape_distance" else (0, None) for name in RANKING]
    return minimize(loss, np.zeros(len(RANKING)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5).x


def _chosen(sample: NamingSample, ranking: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each window's likeliest fault: the evidence, whether it is right, what rides on it, its weight."""
    scores = sample.ranking @ ranking
    best = np.arange(len(scores)), scores.argmax(axis=1)
    evidence, right = sample.rejection[best].astype(float), sample.right_kind[best]
    evidence[:, REJECTION.index("lead")] = lead(scores)
    worth, cost = (np.array([table.get(each, 0) for each in sample.columns]) for table in (WORTH, COSTS))
    return evidence, right, np.where(right, worth, cost), sample.weights


def _named(names: Sequence[str], values: np.ndarray) -> dict[str, float]:
    return dict(zip(names, values.round(4).tolist(), strict=True))
