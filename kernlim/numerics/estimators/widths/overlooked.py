"""Patterns that are left in the residuals, and the widths that would resolve them.

From wide widths, fine detail looks like noise, and so does one feature among hundreds. F has a
local minimum there, which no slope leads out of. But neighbours then have similar residuals.

The rows should come in random order, so that those which tie are alike in nothing else.
"""

import math

import numpy as np

from kernlim.numerics.estimators.floats.distances import float_distances
from kernlim.numerics.estimators.floats.points import Floats, Points, dense

# All empirical: the share of the rows in which a feature must vary, the least correlation between
# neighbours' residuals that is worth another search, and the rows whose neighbours are sought.
_LEAST_SHARE = 0.1
_LEAST_CORRELATION = 0.25
_QUERIES = 256


def reaches_by_feature(points: Points, shares: Floats, residuals: Floats) -> Floats:
    """How far along each feature the residuals stay alike. It is infinite if they never are."""
    features = np.flatnonzero(shares >= _LEAST_SHARE)
    least, reaches = _least_product(residuals, len(shares)), np.full(len(shares), np.inf)
    for feature, column in zip(features, dense(points[:, features]).T, strict=True):
        order = column.argsort(kind="stable")
        along = residuals[order]
        if (nearest := np.vdot(along[1:], along[:-1])) > least:
            lag, places = 2, column[order]
            while 2 * lag < len(along) and np.vdot(along[lag:], along[:-lag]) > nearest / 2:
                lag *= 2
            reaches[feature] = (places[lag:] - places[:-lag]).mean() or np.inf
    return reaches


def joint_reach(points: Points, residuals: Floats) -> float:
    """The same in all the features at once, for a pattern that none shows by itself."""
    own, distances = residuals[:_QUERIES], float_distances(points[:_QUERIES], points)
    np.fill_diagonal(distances, np.inf)
    nearest = np.vdot(own, residuals[distances.argmin(axis=1)])
    if not nearest > _least_product(own, 1):
        return math.inf
    order, rank = distances.argsort(axis=1), 1
    while 2 * rank < len(residuals) and np.vdot(own, residuals[order[:, rank]]) > nearest / 2:
        rank *= 2
    return math.sqrt(np.median(distances[np.arange(len(own)), order[:, rank]]))


def _least_product(residuals: Floats, trials: int) -> float:
    """The sum of products with the neighbours that chance would seldom reach in so many trials."""
    squares = np.vecdot(residuals, residuals)
    # A few large residuals can be neighbours by chance. For normal ones, the 3 makes this a count.
    count = np.minimum(3 * squares.sum() ** 2 / (squares @ squares), len(squares))
    by_chance = (1 + math.sqrt(2 * math.log(trials + 1))) / np.sqrt(count)
    return float(np.maximum(_LEAST_CORRELATION, by_chance) * squares.sum())
