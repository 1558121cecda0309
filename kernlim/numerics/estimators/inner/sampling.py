"""A sample of the rows that has much the same loss as all of them, near the last solution."""

import numpy as np

from kernlim.numerics.estimators.floats.points import Floats, Indices

# All empirical. So many rows are certain for each whole multiplier, and so many more.
_CERTAIN = 1.5
_SPARE = 500
_LEAST_CHANCE = 1 / 16
# A larger sample does not pay for being drawn.
_LARGEST_SHARE = 0.7


def sampled_rows(depths: Floats, multipliers: float) -> tuple[Indices, Floats] | None:
    """Some rows, and how many each stands for. The deepest in the loss are all taken.

    `multipliers` is their sum over the rows, where one that is at its bound counts as 1.
    """
    certain = _CERTAIN * multipliers + _SPARE
    if not certain < _LARGEST_SHARE * len(depths):
        return None
    chances = np.empty(len(depths))
    chances[np.argsort(-depths)] = np.square(certain / np.arange(1, len(depths) + 1))
    chances.clip(_LEAST_CHANCE, 1, out=chances)
    if chances.mean() > _LARGEST_SHARE:
        return None
    # Evenly along the rows, which are sorted by a projection, and so from all over the data.
    rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chances)), prepend=0))
    return rows, 1 / chances[rows]
