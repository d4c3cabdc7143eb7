"""The directions in which healthy conditions differ from each other."""

import numpy as np

from fsm3cal.signal.recording import Floats

MAX_DIRECTIONS = 16


class Span:
    """Principal directions of `means` (conditions, size), with their `variances`.

    `loadings` (directions, conditions) makes each direction out of the conditions, so that whatever
    else is known of the conditions can be moved along with it.
    """

    def __init__(self, means: Floats) -> None:
        centred = (means - means.mean(axis=0)).astype(np.float64)
        values, vectors = np.linalg.eigh(centred @ centred.T)
        strongest = np.flatnonzero(values > 1e-6 * values[-1] + 1e-9)[-MAX_DIRECTIONS:]
        loadings = (vectors[:, strongest] / np.sqrt(values[strongest])).T
        self.loadings: Floats = loadings.astype(np.float32)
        self.directions: Floats = (loadings @ centred).astype(np.float32)
        self.variances: Floats = (values[strongest] / len(means)).astype(np.float32)


class Movements:
    """Explains part of a departure as running between or a little beyond the known conditions."""

    def __init__(self, profiles: Floats, fitted: slice, noise: float, reach: float) -> None:
        """`profiles` is (conditions, channels, size). `reach` limits a movement, in standard deviations."""
        self._fitted = fitted
        span = Span(profiles[..., fitted].reshape(len(profiles), -1))
        self._measure = span.directions.T * (span.variances / (span.variances + noise))
        self._limit = reach * np.sqrt(span.variances)
        self._effects = span.loadings @ (profiles - profiles.mean(axis=0)).reshape(len(profiles), -1)

    def explain(self, apart: Floats) -> Floats:
        """The part of (windows, channels, size) that is such a movement."""
        along = apart[..., self._fitted].reshape(len(apart), -1) @ self._measure
        return (np.minimum(np.maximum(along, -self._limit), self._limit) @ self._effects).reshape(apart.shape)


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Between (m, ...) and (n, ...): (m, n)."""
    a, b = ((each - b[0]).reshape(len(each), -1) for each in (a, b))  # near 0, so that little is rounded away
    return (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
