"""Fits the detector's limits.

Healthy signal sets them: the base by what it reaches in an enrolled condition, and the allowances by what
it reaches elsewhere. Faults then choose only a few margins, since a fit that is free to please the faults
of a few rigs fails on the next.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar, nnls

from fsm3.engine import Engine
from fsm3.parameters import GAPS, SCORES, DetectorLimits
from fsm3cal.diagnosis.detector import LimitTable, Measured
from fsm3cal.diagnosis.locator import BETWEEN, CHANGING, FASTER, LOAD, SLOWER, UNKNOWN_LOAD
from fsm3cal.diagnosis.memory import Memory
from fsm3cal.diagnosis.site import Passage, Site
from fsm3cal.diagnosis.spectrum import LogSpectrum
from fsm3cal.training.fitting.features import RigFeatures
from fsm3cal.training.trials import detection_trials

COSTS = {"false": 6, "missed": 6, "false_new": 4, "missed_new": 1, "false_one": 2, "missed_one": 1}
"""Of one verdict in each column. An error where the machine was enrolled is the worst."""
BASE_QUANTILE = 0.98
RIG_QUANTILE = 0.75
"""The base is this quantile over the rigs, so that one odd rig does not set it."""
ALLOWANCE_EXPECTILE = 0.9
BEYOND_COMPARISON = 100.0
MARGIN = 1.85
"""Over the base. Only that of `shape`, which the faintest faults meet first, is searched."""
START = np.log([1, 1, *[2] * (len(GAPS) - 1)])
PRIORS = np.array([0.05, 0.1, *[0.01] * (len(GAPS) - 1)])
"""How firmly the relative part, the shape's base and each gap's allowances are held where they start."""
SHARPNESS = 6
"""Of the smooth count of errors by which the margins are searched."""


class DetectionSample(NamedTuple):
    """The windows of one rig. The arrays have a row for each."""

    measured: Measured
    columns: np.ndarray
    weights: np.ndarray
    """They add up to 1 in each column."""


def sample_rig(engine: Engine, rig: RigFeatures) -> DetectionSample:
    def probes() -> Iterator[tuple[Measured, str]]:
        for told in (True, False):
            for trial in detection_trials(rig.rig, rig.rig.points):
                site = rig.site(engine, trial, told)
                for probe in trial.probes:
                    if probe.columns[0] in COSTS:
                        yield _measure(site, rig.passage(probe, told)), probe.columns[0]

    measured, columns = zip(*probes(), strict=True)
    counts, sizes = Counter(columns), [len(each.scores) for each in measured]
    weights = [1 / counts[column] / size for column, size in zip(columns, sizes, strict=True)]
    return DetectionSample(_join(measured), np.repeat(columns, sizes), np.repeat(weights, sizes))


def _measure(site: Site, passage: Passage) -> Measured:
    spectrum = LogSpectrum.of(passage.features)
    return site.today.detector.measure(spectrum, site.locate(spectrum, passage.points, Memory()))


def fit_limits(samples: Sequence[DetectionSample]) -> DetectorLimits:
    whole = DetectionSample(
        _join([each.measured for each in samples]),
        *(np.concatenate([each[i] for each in samples]) for i in (1, 2)),
    )
    base = np.quantile([_base(each) for each in samples], RIG_QUANTILE, axis=0)
    allowances = _allowances(whole, base)
    faulty = np.char.startswith(whole.columns, "missed")
    costs = whole.weights * np.vectorize(COSTS.get)(whole.columns) / len(samples)

    def limits_at(logs: np.ndarray, steepness: float = 1.0) -> DetectorLimits:
        relative, of_shape, *margins = np.exp(logs).tolist()
        scaled = np.array([*margins, 0])[:, None] * allowances
        # A change of speed smears the spectrum beyond all comparison. Only a gross rise still counts.
        scaled[CHANGING] = np.where(np.array(SCORES) == "rise", scaled[LOAD], BEYOND_COMPARISON)
        return DetectorLimits(
            _by_score(np.where(np.array(SCORES) == "shape", of_shape, 1) * MARGIN * base),
            relative / 10,
            dict(zip(GAPS, map(_by_score, scaled), strict=True)),
            round(steepness, 3),
        )

    def errors(logs: np.ndarray) -> np.ndarray:
        """The log of each window's distance, with the sign that makes an error positive."""
        table = LimitTable(limits_at(logs))
        excess = whole.measured.excess
        return np.log((excess / table.limits(whole.measured)[1]).max(axis=1) + 1e-3) * np.where(faulty, -1, 1)

    def loss(logs: np.ndarray) -> float:
        return costs @ (1 + np.tanh(SHARPNESS / 2 * errors(logs))) / 2 + PRIORS @ (logs - START) ** 2

    best = minimize(loss, START, bounds=[(-2, 2)] * len(START), options={"eps": 1e-3}).x
    left = errors(best)
    steepness = minimize_scalar(lambda each: whole.weights @ np.logaddexp(0, each * left), bounds=(1, 20)).x
    return limits_at(best, float(steepness))


def _base(sample: DetectionSample) -> np.ndarray:
    own = sample.columns == "false"
    return np.quantile((sample.measured.scores - sample.measured.usual)[own], BASE_QUANTILE, axis=0)


def _allowances(sample: DetectionSample, base: np.ndarray) -> np.ndarray:
    """(gaps, scores), by an expectile regression that keeps each from being negative."""
    own = np.isin(sample.columns, ["false_new", "false_one"])
    scores, usual, _, gaps, contrast, _ = (part[own] for part in sample.measured)
    gaps, allowances = gaps * contrast[:, None], np.zeros((len(GAPS), len(SCORES)))
    for score, beyond in enumerate((scores - usual - base / 2).T):
        sides = np.ones(len(beyond))
        for _ in range(12):
            roots = np.sqrt(sides * sample.weights[own])
            allowances[:, score] = nnls(gaps * roots[:, None], beyond * roots)[0]
            sides = np.where(
                beyond > gaps @ allowances[:, score], ALLOWANCE_EXPECTILE, 1 - ALLOWANCE_EXPECTILE
            )
    # Another speed or load may move a tone onto a resonance, and so change it as much as any band.
    allowances[:, np.isin(SCORES, ["tone", "ringing"])] = allowances.max(axis=1, keepdims=True)
    # Few rigs show how far a blend of two speeds errs, so it keeps a share of what one speed alone would.
    allowances[BETWEEN] = np.maximum(allowances[BETWEEN], allowances[[FASTER, SLOWER]].max(axis=0) / 4)
    allowances[UNKNOWN_LOAD] = allowances[LOAD]
    return allowances


def _join(parts: Sequence[Measured]) -> Measured:
    return Measured(*map(np.concatenate, zip(*parts, strict=True)))


def _by_score(values: np.ndarray) -> dict[str, float]:
    return dict(zip(SCORES, values.astype(float).tolist(), strict=True))
