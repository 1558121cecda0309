"""Points that resemble given ones, at which a model can be asked for its answers."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from kernlim.numerics.estimators.floats.points import (
    Floats,
    Indices,
    Points,
    as_points,
    is_dense,
    middle,
    moved,
)

# Both empirical.
_NEIGHBOURS = 50
_BLUR = 0.15


def sample(points: Points, size: int, random: np.random.RandomState) -> Points:
    """At most so many of them, in a random order."""
    return points[random.permutation(points.shape[0])[:size]]


class Copier:
    """Copies distinct `points`, and moves each copy towards another. `sigma` scales distances."""

    def __init__(
        self, points: Points, sigma: Floats | float, random: np.random.RandomState
    ) -> None:
        self.points, self.random = points, random
        self.neighbours: Indices = np.zeros((1, 1), np.intp)
        if count := min(_NEIGHBOURS, points.shape[0] - 1):
            index = NearestNeighbors(n_neighbors=count).fit(moved(points, middle(points), sigma))
            self.neighbours = index.kneighbors(return_distance=False)

    def copies(self, count: int, long_share: float, beyond: float) -> Points:
        """Most take each feature from the point or from a neighbour, and blur that choice a little.

        So they keep to the data's own shape: what neighbours agree on stays, zeros among it, and a
        category or a whole number stays near a value that it had.

        A `long_share` of them lie on the line to any other point, from half way there to `beyond`
        times the distance the other way. They reach the rows far from the boundary, which an SVM
        has dropped.
        """
        random, (size, choices) = self.random, self.neighbours.shape
        own = random.permutation(max(count, size))[:count] % size
        near = self.neighbours[own, random.randint(choices, size=count)]
        is_long = random.random_sample(count) < long_share
        others = np.where(is_long, random.randint(size, size=count), near)
        lengths = random.uniform(-beyond, 0.5, count)
        steps = as_points(self.points[others] - self.points[own])
        rows, columns = steps.nonzero()
        either_end = random.normal(random.randint(2, size=len(rows)), _BLUR)
        factors = np.where(is_long[rows], lengths[rows], either_end)
        if is_dense(steps):
            steps[rows, columns] *= factors
        else:
            steps.data *= factors
        return self.points[own] + steps
