"""Squared distances in float64, and how much rounding they leave in a kernel's values."""

import bisect
import math

import numpy as np
from scipy.spatial.distance import cdist

from kernlim.numerics.estimators.floats.points import (
    ROUNDING,
    Floats,
    Points,
    blocks,
    column_range,
    dense,
    is_dense,
    squared_norms,
)

# Past this squared norm, ‖x‖² + ‖z‖² − 2x·z would lose more than four digits.
FAR = 1e4
# Stands for r² = 0, so that sin(r)/r and its like have their limit there.
NEARLY_ZERO = 1e-100
# Past this many features, copying the points costs more than adding the norms afterwards.
_WIDE = 1000


def float_distances(points: Points, vectors: Points) -> Floats:
    """‖x − z‖² for every pair."""
    norms = squared_norms(vectors)
    if not (is_dense(points) and is_dense(vectors)):
        distances = _sparse_distances(points, vectors, norms)
    elif norms.max() > FAR:
        distances = cdist(points, vectors, "sqeuclidean")
    elif points.shape[1] > _WIDE:
        distances = _by_product(points, vectors, norms)
    else:
        # With the norms as two more columns, one product gives all three terms.
        dim = points.shape[1]
        left, right = np.empty((len(points), dim + 2)), np.empty((dim + 2, len(vectors)))
        left[:, :dim], left[:, dim], left[:, -1] = points, np.vecdot(points, points), 1
        right[:dim], right[dim], right[-1] = -2 * vectors.T, 1, norms
        distances = left @ right
    return distances.clip(NEARLY_ZERO, np.inf, out=distances)


def _sparse_distances(points: Points, vectors: Points, norms: Floats) -> Floats:
    """By the product, but by differences in the columns that carry the vectors far out."""
    distances = np.zeros((points.shape[0], vectors.shape[0]))
    if norms.max() > FAR:
        order = np.argsort(np.abs(column_range(vectors)).max(axis=0))
        near, far = np.split(order, [_near_columns(vectors[:, order], math.sqrt(FAR))])
        for columns in blocks(len(far), max(distances.shape)):
            parts = dense(points[:, far[columns]]), dense(vectors[:, far[columns]])
            distances += cdist(*parts, "sqeuclidean")
        points, vectors = points[:, near], vectors[:, near]
        norms = squared_norms(vectors)
    distances += _by_product(points, vectors, norms)
    return distances


def _by_product(points: Points, vectors: Points, norms: Floats) -> Floats:
    return squared_norms(points)[:, None] + norms - 2 * dense(points @ vectors.T)


def _near_columns(vectors: Points, most: float) -> int:
    """How many of the first columns keep every squared norm within `most`."""
    counts = range(1, vectors.shape[1] + 1)
    return bisect.bisect(counts, most, key=lambda count: squared_norms(vectors[:, :count]).max())


def fixed_order_distances(points: Floats, vectors: Floats, sigma: float | Floats) -> Floats:
    """‖(x − z)/σ‖², each rounded in a way that does not depend on the other points."""
    if np.ndim(sigma):
        distances: Floats = cdist(points, vectors, "sqeuclidean", w=np.power(sigma, -2.0))
    else:
        distances = cdist(points, vectors, "sqeuclidean") / sigma**2
    return np.maximum(distances, NEARLY_ZERO, out=distances)


def mend_short_distances(distances: Floats, points: Points, vectors: Points) -> None:
    """Take the differences themselves where ‖x‖² + ‖z‖² − 2x·z has cancelled."""
    rows, columns = np.nonzero(distances < 1e-3 * squared_norms(vectors))
    for some in blocks(len(rows), points.shape[1]):
        steps = points[rows[some]] - vectors[columns[some]]
        distances[rows[some], columns[some]] = squared_norms(steps).clip(NEARLY_ZERO)


def value_noise(vectors: Points, radial: bool) -> float:
    """The typical relative error of a value, which grows with the distance from the origin."""
    norm = float(squared_norms(vectors).max())
    return 2 * ROUNDING * (1 + (2 * math.sqrt(norm) if radial and norm > FAR else norm))
