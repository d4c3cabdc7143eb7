"""Which enrolled fault a window is most like, and whether it is that fault or one never enrolled."""

from typing import NamedTuple

import numpy as np

from fsm3.parameters import RANKING, REJECTION, Parameters
from fsm3cal.diagnosis.arrays import Indices, cosines
from fsm3cal.diagnosis.locator import Location
from fsm3cal.diagnosis.prototypes import Prototypes
from fsm3cal.diagnosis.residual import Residual
from fsm3cal.signal.recording import Floats

_RIDGE = 0.1
"""Keeps two faults that are nearly the same from making the cohort singular."""


class Naming(NamedTuple):
    """Each part has a row for each window."""

    ranks: Indices
    """(windows, labels): the labels, likeliest first."""
    odds: Floats
    """The log odds that the likeliest is the fault."""


class Cohort:
    """The other faults of the bank. What a fault shares with them says little about which it is."""

    def __init__(self, prototypes: Prototypes, part: Floats) -> None:
        """`part` is one part of the prototypes' residuals."""
        self._firsts, self._owners = prototypes.firsts, prototypes.owners
        among, labels = cosines(part[self._firsts], part), len(self._firsts)
        others = 1 - np.eye(labels, dtype=np.float32)
        masks = others[:, :, None] * others[:, None]
        self._inverses = np.linalg.inv(among[:, self._firsts] * masks + _RIDGE * (1 - others)) * masks
        """For each label, that of the cosines among the other labels."""
        self._regressions = np.einsum("pij,jp->ip", self._inverses[self._owners], among)
        self._unexplained = 1 + _RIDGE - (among * self._regressions).sum(axis=0)

    def partial(self, likeness: Floats) -> Floats:
        """From the cosines (windows, prototypes), the partial correlations given the other faults."""
        with_labels = likeness[:, self._firsts]
        explained = (with_labels @ self._inverses * with_labels).sum(axis=2).T[:, self._owners]
        own = likeness - with_labels @ self._regressions
        return own / np.sqrt((1 + _RIDGE - explained) * self._unexplained)


class Classifier:
    def __init__(self, prototypes: Prototypes, parameters: Parameters) -> None:
        self.prototypes = prototypes
        self._ranking = np.array([parameters.weights.ranking[name] for name in RANKING], np.float32)
        self._rejection = np.array([parameters.weights.rejection[name] for name in REJECTION], np.float32)
        self._cohorts = {
            name: Cohort(prototypes, getattr(prototypes.residuals, name)) for name in ("resonances", "tonal")
        }

    def classify(self, residual: Residual, location: Location) -> Naming:
        ranking, rejection = self.evidence(residual, location)
        scores = ranking @ self._ranking
        by_label = self._by_label(scores)
        chosen = rejection[np.arange(len(scores)), scores.argmax(axis=1)]
        chosen[:, REJECTION.index("lead")] = lead(by_label)
        return Naming((-by_label).argsort(axis=1), chosen @ self._rejection)

    def leanings(self, floors: Floats) -> Indices:
        """A rough `Naming.ranks`, from the floors less healthy, for windows that need no name."""
        return (-self._by_label(self.prototypes.lean(floors))).argsort(axis=1)

    def evidence(self, residual: Residual, location: Location) -> tuple[Floats, Floats]:
        """(windows, prototypes, `RANKING`) and (..., `REJECTION`). `lead` is left for after the ranking."""
        likeness = self.prototypes.compare(residual, location)
        distance, slip = likeness.pop("shape_distance"), likeness.pop("slip")
        likeness |= {f"own_{name}": each.partial(likeness[name]) for name, each in self._cohorts.items()}
        terms: dict[str, Floats | float] = {name: _surprise(each) for name, each in likeness.items()}
        lone = float(len(self.prototypes.labels) == 1)
        terms |= {
            "shape_distance": np.log(distance + 0.5),
            # Where healthy running is the same, a fault must look more like itself.
            "same_running": terms["healthy"],
            "slip": np.minimum(slip, 2),
            "lead": 0.0,
            # A lone fault has no cohort, and so its likeness is weighed otherwise.
            "lone": lone,
            "lone_resonances": lone * terms["resonances"],
            "bias": 1.0,
        }
        ranking, rejection = (np.empty((*slip.shape, len(each)), np.float32) for each in (RANKING, REJECTION))
        for table, names in ((ranking, RANKING), (rejection, REJECTION)):
            for column, name in enumerate(names):
                table[..., column] = terms[name]
        return ranking, rejection

    def _by_label(self, scores: Floats) -> Floats:
        return np.maximum.reduceat(scores, self.prototypes.firsts, axis=1)


def _surprise(cosine: Floats) -> Floats:
    """A cosine as evidence, which grows steeply near 1 but stays finite there."""
    return -np.log(1.02 - np.clip(cosine, -1, 1))


def lead(scores: Floats) -> Floats:
    """How clearly the best of each row of (windows, labels) is ahead. A lone label has no rival: 0."""
    if scores.shape[1] < 2:
        return np.zeros(len(scores), np.float32)
    runner_up, best = np.sort(scores, axis=1)[:, -2:].T
    return np.log(np.minimum(best - runner_up, 5) + 0.5) - np.log(5.5)
