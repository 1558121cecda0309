"""The Gaussian as a fitted model evaluates it, with no need of SymPy."""

import numpy as np

from kernlim.numerics.estimators.floats.distances import (
    fixed_order_distances,
    float_distances,
    value_noise,
)
from kernlim.numerics.estimators.floats.points import Floats, Points


class FloatGaussian:
    """exp(−r²/2), to the last bit as `FloatKernel` makes it from the definition."""

    name = "gaussian"
    radial = True

    def __call__(self, points: Points, vectors: Floats) -> Floats:
        return _of_distances(float_distances(points, vectors))

    def pair_by_pair(self, points: Floats, vectors: Floats, sigma: float | Floats) -> Floats:
        return _of_distances(fixed_order_distances(points, vectors, sigma))

    def diagonal(self, points: Points) -> Floats:
        return np.ones(points.shape[0])

    def noise(self, vectors: Floats) -> float:
        return value_noise(vectors, self.radial)


def _of_distances(distances: Floats) -> Floats:
    distances *= -0.5
    return np.exp(distances, out=distances)
