"""Add the vectors that promise most, and drop those that matter least."""

import numpy as np

from kernlim.numerics.estimators.floats.distances import float_distances
from kernlim.numerics.estimators.floats.kernel import FloatKernel, whiten
from kernlim.numerics.estimators.floats.points import (
    Floats,
    Points,
    column_spreads,
    dense,
    kernel_blocks,
)
from kernlim.numerics.estimators.search.objective import Evaluation

_CANDIDATES = 64
# A point this near the span, in squared distance beside its own length, needs no vector.
_COVERED = 1e-12


def grown(at: Evaluation, count: int, random: np.random.RandomState) -> Floats:
    """The vectors, and up to `count` training points along whose φ(x) W falls fastest."""
    kernel = at.function.kernel
    points, multipliers = at.support()
    wanted = _CANDIDATES + 2 * count
    # Rows with large multipliers are the ones that the machine serves worst.
    urgency = np.abs(at.solution.multipliers).sum(axis=1)
    chances = urgency + 1e-3 * (urgency.mean() or 1)
    order = np.argsort(random.exponential(size=len(chances)) / chances)
    candidates = dense(at.function.points[order[:wanted]])

    # The part of each φ(candidate) that lies outside the span of the vectors.
    inside = kernel.times(candidates, at.vectors, at.whitener)
    own = kernel(candidates, candidates)
    outside = own - inside @ inside.T
    slopes = -inside @ (at.solution.weights * at.solution.penalty)
    for rows in kernel_blocks(points, candidates):
        slopes += kernel(points[rows], candidates).T @ multipliers[rows]

    floor = 1e-6 * own.diagonal().max()
    vectors = at.vectors
    for _ in range(count):
        norms = np.maximum(outside.diagonal(), 0) + floor
        gains = np.vecdot(slopes, slopes) / norms
        for best in np.argsort(-gains, kind="stable"):
            if not (vectors == candidates[best]).all(axis=1).any():
                break
        else:
            break
        vectors = np.vstack([vectors, candidates[best]])
        overlap = outside[best] / norms[best]
        slopes = slopes - np.outer(overlap, slopes[best])
        outside = outside - np.outer(overlap, outside[best])
    return vectors


def pruned(at: Evaluation, count: int) -> Floats:
    """The vectors without the `count` whose loss moves w least, once the others make up for it."""
    inverse = at.whitener @ at.whitener.T
    coefficients = at.importances()
    kept = np.ones(len(inverse), bool)
    for _ in range(count):
        diagonal = np.maximum(inverse.diagonal(), 1e-300)
        costs = np.vecdot(coefficients, coefficients) / diagonal
        least = np.flatnonzero(kept)[costs[kept].argmin()]
        kept[least] = False
        overlap = inverse[least] / diagonal[least]
        coefficients = coefficients - np.outer(overlap, coefficients[least])
        inverse = inverse - np.outer(overlap, inverse[least])
    return at.vectors[kept]


def apart(vectors: Floats, points: Points) -> Floats:
    """The vectors without those that, on the scale of the points, repeat an earlier one."""
    spread = column_spreads(points)
    close = float_distances(vectors, vectors) <= 1e-14 * (spread @ spread)
    return vectors.compress(~np.tril(close, -1).any(axis=1), axis=0)


def put_to_use(kernel: FloatKernel, vectors: Floats, points: Points) -> Floats:
    """Move the vectors that add nothing in float64 to the points farthest from the others' span.

    In few dimensions the vectors crowd where the rows do. The tails would then rest on directions
    that only more bits resolve, which is far slower.
    """
    whitener = whiten(kernel(vectors, vectors))
    spare = np.flatnonzero(~whitener.any(axis=1))
    if not len(spare):
        return vectors
    vectors, rank, own = vectors.copy(), whitener.shape[1], kernel.diagonal(points)
    features = np.zeros((points.shape[0], rank + len(spare)))
    features[:, :rank] = kernel.times(points, vectors, whitener)
    outside = own - np.vecdot(features, features)
    for column, index in enumerate(spare, rank):
        row = outside.argmax()
        if not outside[row] > _COVERED * own.max():
            break
        vectors[index] = dense(points[[row]])[0]
        values = kernel(points, vectors[index, None])[:, 0] - features @ features[row]
        features[:, column] = values / np.sqrt(outside[row])
        outside -= features[:, column] ** 2
    return vectors
