"""The coordinates in which the float64 kernel is evaluated."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.floats.kernel import FloatKernel


@dataclass(frozen=True)
class ScaledCoordinates:
    """Coordinates in which σ = 1 and, for a radial kernel, the data lie around the origin."""

    origin: Floats
    sigma: float

    @classmethod
    def around(cls, points: Floats, kernel: FloatKernel, sigma: float) -> Self:
        # A median, so that one wild row cannot carry the origin away from all the others.
        sample = np.sort(points[:: len(points) // 256 + 1], axis=0)
        return cls(sample[len(sample) // 2] * kernel.kernel.radial, sigma)

    def enter(self, points: Floats) -> Floats:
        moved: Floats = np.subtract(points, self.origin, dtype=np.float64)
        moved /= self.sigma
        return moved

    def leave(self, points: Floats) -> Floats:
        return points * self.sigma + self.origin
