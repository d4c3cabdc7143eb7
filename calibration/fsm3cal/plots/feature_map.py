"""Features laid out in two dimensions, so that people can see which labels stand apart."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from fsm3.errors import UserError
from fsm3cal.signal.recording import Floats
from fsm3cal.verdict import HEALTHY

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

POINTS_PER_LABEL = 100
_MARKERS = "osD^vP*"


def project(features: Floats, labels: Sequence[str]) -> Floats:
    """The two leading principal components: (n, F) -> (n, 2). Needs no extra.

    Each label weighs the same, so that hours of healthy signal do not drown seconds of a fault.
    """
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    weights = (1 / (len(counts) * counts[classes])).astype(np.float32)
    centred = features - weights @ features
    # Subspace iteration: a full decomposition would find thousands of directions to keep two.
    basis = np.random.default_rng(0).standard_normal((features.shape[1], 8), np.float32)
    for _ in range(6):
        basis = np.linalg.qr(centred.T @ (weights[:, None] * (centred @ basis)))[0]
    points = centred @ basis
    return points @ np.linalg.eigh(points.T @ (weights[:, None] * points))[1][:, [-1, -2]]


def thin(labels: Sequence[str]) -> list[int]:
    """The indices of a bounded, evenly spread share of each label, since t-SNE is slow on many points."""
    names = np.asarray(labels)
    members = (np.flatnonzero(names == label) for label in dict.fromkeys(labels))
    return [int(index) for each in members for index in each[:: -(-len(each) // POINTS_PER_LABEL)]]


def tsne(features: Floats, metric: str) -> Floats:
    """(n, F) -> (n, 2), for two points or more."""
    from sklearn.manifold import TSNE

    perplexity = min(30, len(features) / 3)
    return TSNE(perplexity=perplexity, metric=metric, random_state=0).fit_transform(features)


def new_figure(width: float, height: float) -> Figure:
    """The size is in inches."""
    if not (find_spec("matplotlib") and find_spec("sklearn")):
        raise UserError("pictures need matplotlib and scikit-learn: pip install 'fsm3d[plots]'")
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def scatter(axes: Axes, points: Floats, labels: Sequence[str], overlay: str | None = None) -> None:
    """Draw (n, 2) points by label, healthy first. Those labelled `overlay` are crosses on top."""
    names = np.asarray(labels)
    order = sorted(set(labels), key=lambda label: (label == overlay, label != HEALTHY, label))
    handles = []
    for index, label in enumerate(order):
        x, y = points[names == label].T
        size, colour, marker = (
            (40, "black", "x") if label == overlay else (14, f"C{index}", _MARKERS[index % len(_MARKERS)])
        )
        handles.append(axes.scatter(x, y, size, colour, marker=marker))
    legend = axes.legend(
        handles, order, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, ncols=1 + len(order) // 24
    )
    for text in legend.get_texts():
        text.set_parse_math(False)  # A label is text, even with dollar signs in it.
    axes.set(xticks=[], yticks=[])
