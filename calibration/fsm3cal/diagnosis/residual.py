"""How a window differs from healthy running at its own operating point. Faults are named by this."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fsm3.engine import Engine
from fsm3.features import layout
from fsm3cal.diagnosis.arrays import comb, smooth, unit, widen
from fsm3cal.diagnosis.reference import Reference
from fsm3cal.diagnosis.spectrum import LINE_WEIGHTS
from fsm3cal.signal.recording import Floats

MAX_DIRECTIONS = 16


class Residual(NamedTuple):
    """Each part is (windows, channels, size), and all but the first have a length of about 1."""

    shape: Floats
    """The change in the shape network's embedding."""
    resonances: Floats
    """The change in the floor's fine detail. Like the shape, it belongs to one part in one assembly."""
    floor: Floats
    tonal: Floats
    """The changes in the floor as a whole, and in how much of each band's power lies in tones."""
    lines: Floats
    """The line network's embedding, which belongs to the kind of fault."""
    tones: Floats
    envelope: Floats
    """The lines of the spectrum and of the envelope as they stand, the machine's own among them."""
    signature: Floats
    """Those lines, with the new ones stressed. Two speeds are aligned by it."""
    healthy: Floats
    """The healthy floor from which the rest is measured."""

    @classmethod
    def join(cls, residuals: Sequence[Residual]) -> Residual:
        return cls(*map(np.concatenate, zip(*residuals, strict=True)))

    def take(self, index: Any) -> Residual:
        return Residual(*(part[index] for part in self))


class ResidualMetric:
    """Measures residuals for one site. It shrinks the directions in which the healthy conditions differ."""

    def __init__(self, engine: Engine, today: Reference) -> None:
        self._engine = engine
        self._shape, self._resonances, self._floor, self._tonal = (
            _Whitening(part, today) for part in (_shape, _resonances, _floor, _tonal)
        )
        self.shape_noise = self._shape.noise

    def residual(self, features: Floats, healthy: Floats) -> Residual:
        """Both are (windows, channels, F). `healthy` may be of an older baseline, or another machine."""
        own, known = _lines(features), _lines(healthy)
        combs, new = comb(own), comb(np.maximum(own - widen(known, 2), 0))
        channels, floor = features.shape[1], np.concatenate([_floor(healthy), 0.6 * _tonal(healthy)], axis=-1)
        return Residual(
            self._shape(features, healthy),
            unit(self._resonances(features, healthy)),
            unit(self._floor(features, healthy)),
            unit(self._tonal(features, healthy)),
            self._engine.embed_lines(features, healthy),
            unit(combs[:, :channels]),
            unit(combs[:, channels:]),
            unit(unit(combs) + unit(new)),
            unit(floor - floor.mean(axis=(1, 2), keepdims=True)),
        )


def _shape(features: Floats) -> Floats:
    return features[..., layout.EMBEDDING]


def _resonances(features: Floats) -> Floats:
    fine = features[..., layout.FINE_FLOOR]
    return fine - smooth(fine, 11)


def _floor(features: Floats) -> Floats:
    floor = features[..., layout.FLOOR]
    return floor - 0.7 * smooth(floor, 65)


def _tonal(features: Floats) -> Floats:
    return features[..., layout.TONAL]


def _lines(features: Floats) -> Floats:
    """The tones of each channel, and then the envelope's lines of each: (windows, 2 × channels, lines)."""
    windows, channels, _ = features.shape
    lines = np.zeros((windows, 2 * channels, layout.LINES), np.float32)
    lines[:, :channels] = features[..., layout.SALIENCE]
    lines[:, channels:, : layout.ENVELOPE_LINES] = features[..., layout.ENVELOPE]
    return np.maximum(lines, 0, out=lines) * LINE_WEIGHTS


class _Whitening:
    def __init__(self, part: Callable[[Floats], Floats], today: Reference) -> None:
        self._part = part
        means = part(today.means).reshape(len(today.means), -1)
        self.noise = float(np.mean([part(each).var(axis=0).mean() for each in today.features])) + 1e-3
        """The variance of one number in one healthy window."""
        _, spreads, directions = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
        variances, usual = spreads**2 / len(means), means.var(axis=0).mean() + self.noise
        self._directions = directions[:MAX_DIRECTIONS]
        self._removed = (directions * (1 - (1 + variances / usual) ** -0.5)[:, None])[:MAX_DIRECTIONS]

    def __call__(self, features: Floats, healthy: Floats) -> Floats:
        apart = self._part(features) - self._part(healthy)
        return apart - (apart.reshape(len(apart), -1) @ self._directions.T @ self._removed).reshape(
            apart.shape
        )
