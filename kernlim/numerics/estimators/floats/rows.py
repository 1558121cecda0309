"""Training rows in a canonical form, so that order, repeats and weights cannot change a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernlim.numerics.estimators.floats.points import (
    Floats,
    Indices,
    Points,
    blocks,
    column_range,
    is_dense,
    moved,
)

# Class codes, labels or real targets, one a row.
Targets = NDArray[Any]


@dataclass(frozen=True)
class Rows:
    """Sorted rows, none of them twice. `firsts` indexes the first row of each distinct point."""

    points: Points
    targets: Any  # Class codes, real targets or None.
    weights: Floats
    firsts: Indices

    def point_weights(self) -> Floats:
        return np.add.reduceat(self.weights, self.firsts)

    def take(self, indices: Indices) -> "Rows":
        """Some of the rows, in rising order."""
        owners = np.searchsorted(self.firsts, indices, side="right")
        targets = None if self.targets is None else self.targets[indices]
        firsts = np.unique(owners, return_index=True)[1]
        return Rows(self.points[indices], targets, self.weights[indices], firsts)


def _sort_key(points: Points) -> Floats:
    """A projection that parts distinct rows. Sorting by it is far faster than by every column."""
    lowest, highest = column_range(points)
    spread = highest - lowest
    direction = np.random.RandomState(0).uniform(1, 2, len(spread))
    direction /= np.where(spread > 1e-300, spread, 1)
    if not is_dense(points):
        key: Floats = moved(points, np.clip(0, lowest, highest)) @ direction
        return key
    # Not a dense product, whose rounding depends on where in the matrix a row stands.
    parts = [((points[rows] - lowest) * direction).sum(axis=1) for rows in blocks(*points.shape)]
    return np.concatenate(parts)


def merge_rows(points: Points, targets: NDArray[np.generic] | None, weights: Floats) -> Rows:
    """Sort the rows, and make one of those that agree in both point and target."""
    columns = np.empty((0, len(weights))) if targets is None else np.atleast_2d(targets.T)
    key = _sort_key(points)
    order = np.lexsort((*columns, key))
    new_point = np.ones(len(order), bool)
    ties = np.flatnonzero(key[order[1:]] == key[order[:-1]])
    new_point[ties + 1] = (points[order[ties]] != points[order[ties + 1]]).sum(axis=1) > 0
    new_row = new_point.copy()
    new_row[1:] |= (columns[:, order[1:]] != columns[:, order[:-1]]).any(axis=0)
    kept = order[new_row]
    return Rows(
        points[kept],
        None if targets is None else targets[kept],
        np.add.reduceat(weights[order], np.flatnonzero(new_row)),
        np.flatnonzero(new_point[new_row]),
    )
