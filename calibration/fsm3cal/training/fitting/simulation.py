"""Simulated faults, mixed into the signal of a real healthy machine. They train, and support no claim.

Each simulated machine has its own bearing geometry and gear ratios. Each of its damaged parts has its own
resonances, strength and transmission path, so that only the rhythm is left in common to a kind.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from scipy import fft

from fsm3.engine import Engine, line_features
from fsm3.training.lines import Examples
from fsm3cal.diagnosis.arrays import smooth
from fsm3cal.diagnosis.embedding import embed
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.windows import cut_support, window_length
from fsm3cal.training.rigs import RigRecordings
from fsm3cal.verdict import HEALTHY

PARTS_OF_A_KIND = 2
SPEEDS = 3
SECONDS = 1.5


class Background(NamedTuple):
    samples: Floats
    spectrum: np.ndarray
    turns: np.ndarray
    """Of the shaft, at each sample."""


Part = Callable[[Background], np.ndarray]
"""Gives the spectrum that one damaged part adds."""


def simulate_machine(engine: Engine, rig: RigRecordings, random: Generator) -> Examples:
    points = [rig.points[index] for index in random.permutation(len(rig.points))[:SPEEDS]]
    takes = [rig.takes[HEALTHY, point] for point in points]
    channel = random.integers(takes[0].judged.shape[1])
    length = min(round(SECONDS * window_length(rig.rate_hz)), *(len(take.judged) for take in takes))

    def lines(samples: Floats) -> Floats:
        windows = cut_support(samples[:length, None].astype(np.float32), rig.rate_hz)[::2]
        return line_features(embed(engine, windows, rig.rate_hz, rig.rate_hz).features[:, 0])

    backgrounds = []
    for point, take in zip(points, takes, strict=True):
        samples = take.judged[:length, channel] - take.judged[:length, channel].mean()
        shaft_hz = (point.speed_rpm or 1800) / 60
        background = Background(samples, fft.rfft(samples), np.arange(length) * shaft_hz / rig.rate_hz)
        backgrounds.append((background, lines(take.enrolled[:, channel]).mean(axis=0), np.float32(shaft_hz)))
    rows = []
    for kind, new_part in enumerate(_kinds(random)):
        for _ in range(PARTS_OF_A_KIND):
            part, path = new_part(), _curve(random, length // 2 + 1, 40, 0.3) * random.lognormal(0, 0.3)
            for background, healthy, shaft_hz in backgrounds:
                seen = lines(fft.irfft(background.spectrum * path + part(background), length))
                rows.append((seen.mean(axis=0), seen[-1], healthy, shaft_hz, kind))
    return Examples(*(torch.tensor(np.array(column)) for column in zip(*rows, strict=True)))


def _kinds(random: Generator) -> list[Callable[[], Part]]:
    balls, ratio = random.integers(7, 15), random.uniform(0.15, 0.35)
    cage, pinion, wheel = (1 - ratio) / 2, random.uniform(0.2, 0.9), random.uniform(0.2, 2)
    return [
        lambda: _impacts(random, balls * cage, 0.01, modulation=(1, 0.3)),  # outer race
        lambda: _impacts(random, balls * (1 - cage), 0.01, modulation=(1, 2)),  # inner race
        lambda: _impacts(random, (1 - ratio**2) / ratio, 0.02, modulation=(cage, 2), scatter=0.55),  # ball
        lambda: _impacts(random, pinion, 0.001),  # a broken tooth
        lambda: _meshing(random, wheel),  # a chipped one
        # Looseness and a rub both strike once a turn, which teaches that such lines are weak evidence.
        lambda: _impacts(random, 1, 0.003),
        lambda: _impacts(random, 1, 0.003),
        lambda: _harmonics(random, (1, 0.05, 0.02, 0.01)),  # imbalance
        lambda: _harmonics(random, (0.3, 1, 0.4, 0.4)),  # misalignment
    ]


def _impacts(
    random: Generator,
    order: float,
    jitter: float,
    modulation: tuple[float, float] = (1, 0),
    scatter: float = 0.25,
) -> Part:
    """`order` blows to a turn, which ring the part's resonances. `modulation` is an order and a depth."""
    strength, seed = np.exp(random.uniform(-1.2, 1.2)), random.integers(2**32)
    order, depth = order * random.normal(1, 0.002), modulation[1] * random.uniform(0.3, 1)

    def part(background: Background) -> np.ndarray:
        turns, bins = background.turns, len(background.spectrum)
        blows = np.cumsum(random.normal(1, jitter, int(order * turns[-1]) + 3)) / order
        blows = blows[blows < turns[-1]]
        load = np.maximum(1 + depth * np.cos(2 * np.pi * modulation[0] * blows), 0)
        train = np.zeros(len(turns))
        train[np.searchsorted(turns, blows)] = load * random.lognormal(0, scatter, len(blows))
        own = np.random.default_rng(seed)
        ringing = fft.rfft(train) * _curve(own, bins, 12, 1.2) * _curve(own, bins, 60, 0.5)
        floor = np.sqrt(np.maximum(smooth(np.square(abs(background.spectrum), dtype=float), 301), 0))
        return (
            ringing
            * floor
            * strength
            * random.lognormal(0, 0.3)
            / (np.sqrt(np.mean(abs(ringing) ** 2)) + 1e-9)
        )

    return part


def _meshing(random: Generator, order: float) -> Part:
    """The machine's own signal swells each time that the tooth comes round."""
    depth, width = 3 * np.exp(random.uniform(-1.2, 1.2)) * random.uniform(0.3, 1), random.uniform(0.02, 0.15)

    def part(background: Background) -> np.ndarray:
        swell = np.exp(-(((order * background.turns % 1 - 0.5) / width) ** 2))
        return fft.rfft(background.samples * depth * swell)

    return part


def _harmonics(random: Generator, shares: tuple[float, ...]) -> Part:
    gains = np.exp(random.uniform(0.8, 3.3)) * random.lognormal(0, 0.5, len(shares)) * shares

    def part(background: Background) -> np.ndarray:
        turns, near = background.turns, round(background.turns[-1])
        own = 2 * np.linalg.norm(background.spectrum[max(near - 3, 1) : near + 4]) / len(turns)
        orders, phases = np.arange(1, len(gains) + 1), random.uniform(0, 1, len(gains))
        tones = np.sin(2 * np.pi * (turns[:, None] * orders + phases))
        return fft.rfft(tones @ (own * gains * random.lognormal(0, 0.3, len(gains))))

    return part


def _curve(random: Generator, bins: int, knots: int, spread: float) -> np.ndarray:
    """A gain that wanders smoothly with frequency."""
    return np.exp(
        np.interp(np.linspace(0, knots - 1, bins), np.arange(knots), random.normal(0, spread, knots))
    )
