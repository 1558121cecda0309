"""The Gaussian as a fitted model evaluates it, with no need of SymPy."""

from dataclasses import dataclass

import numpy as np

from kernlim.numerics.estimators.floats.distances import (
    fixed_order_distances,
    float_distances,
    value_noise,
)
from kernlim.numerics.estimators.floats.points import Floats, Points


@dataclass(frozen=True)
class FloatGaussian:
    """height·exp(−rate·r²/2). By default it is to the last bit what `FloatKernel` makes."""

    name: str = "gaussian"
    height: float = 1.0
    rate: float = 1.0
    radial = True

    def __call__(self, points: Points, vectors: Floats) -> Floats:
        return self._of_distances(float_distances(points, vectors))

    def pair_by_pair(self, points: Floats, vectors: Floats, sigma: float | Floats) -> Floats:
        return self._of_distances(fixed_order_distances(points, vectors, sigma))

    def diagonal(self, points: Points) -> Floats:
        return np.full(points.shape[0], self.height)

    def noise(self, vectors: Floats) -> float:
        return value_noise(vectors, self.radial) * max(1, self.rate)

    def _of_distances(self, distances: Floats) -> Floats:
        distances *= -self.rate / 2
        np.exp(distances, out=distances)
        return distances if self.height == 1 else distances * self.height
