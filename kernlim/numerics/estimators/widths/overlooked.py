"""Features along which the residuals still have a pattern, and the widths that would resolve it.

From wide widths, fine detail looks like noise, and so does one feature among hundreds. F has a
local minimum there, which no slope leads out of.
"""

import math

import numpy as np

from kernlim.numerics.estimators.floats.points import Floats, Points, dense, take_rows

# All empirical: the most rows that are looked at, the share of them in which a feature must vary,
# and the least correlation between neighbours' residuals that is worth another search.
_ROWS = 2000
_LEAST_SHARE = 0.1
_LEAST_CORRELATION = 0.25


def overlooked_widths(
    points: Points, shares: Floats, residuals: Floats, random: np.random.RandomState
) -> Floats:
    """For each feature, the distance over which the residuals stay alike. Mostly it is infinite."""
    # The order is random, so that rows which tie in a feature are alike in nothing else.
    rows = random.permutation(len(residuals))[:_ROWS]
    features = np.flatnonzero(shares >= _LEAST_SHARE)
    columns, residuals = dense(take_rows(points, rows)[:, features]).T, residuals[rows]
    squares = np.vecdot(residuals, residuals)
    # A few large residuals can be neighbours by chance. For normal ones, the 3 makes this a count.
    count = np.minimum(3 * squares.sum() ** 2 / (squares @ squares), len(rows))
    by_chance = (1 + math.sqrt(2 * math.log(len(shares)))) / np.sqrt(count)
    least = np.maximum(_LEAST_CORRELATION, by_chance) * squares.sum()
    widths = np.full(len(shares), np.inf)
    for feature, column in zip(features, columns, strict=True):
        order = column.argsort(kind="stable")
        along = residuals[order]
        if (nearest := np.vdot(along[1:], along[:-1])) > least:
            lag, places = 2, column[order]
            while 2 * lag < len(rows) and np.vdot(along[lag:], along[:-lag]) > nearest / 2:
                lag *= 2
            widths[feature] = (places[lag:] - places[:-lag]).mean() or np.inf
    return widths
