"""The coordinates in which the float64 kernel is evaluated."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from kernlim.numerics.estimators.floats.points import Floats, Points, middle, moved, squared_norms

if TYPE_CHECKING:
    from kernlim.numerics.estimators.floats.gaussian import FloatGaussian
    from kernlim.numerics.estimators.floats.kernel import FloatKernel


@dataclass(frozen=True)
class ScaledCoordinates:
    """Coordinates in which σ = 1 and, for a radial kernel, the data lie around the origin.

    `sigma` is one width, or one for each feature.
    """

    origin: Floats
    sigma: float | Floats

    @classmethod
    def around(
        cls, points: Points, kernel: FloatKernel | FloatGaussian, sigma: float | Floats
    ) -> Self:
        # A median, so that one wild row cannot carry the origin away from all the others. It also
        # keeps sparse points sparse.
        return cls(middle(points) * kernel.radial, sigma)

    def for_sparse_points(self, vectors: Floats) -> Self:
        """The origin at 0 in as many columns as leaves the vectors about as near to it."""
        offsets = (self.origin / self.sigma) ** 2
        order = np.argsort(offsets)
        allowed = max(0.25, np.median(squared_norms(self.enter(vectors))) / 4)
        origin = self.origin.copy()
        origin[order[offsets[order].cumsum() <= allowed]] = 0
        return replace(self, origin=origin)

    def enter(self, points: Points) -> Points:
        return moved(points, self.origin, self.sigma)

    def leave(self, points: Floats) -> Floats:
        return points * self.sigma + self.origin
