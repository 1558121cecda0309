"""What every float64 route is given, and what it returns."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from flint import fmpq
from scipy.spatial.distance import cdist

from kernlim.core.caching import cached_property
from kernlim.core.exact import to_float
from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.stable.rounding import coordinate_noise, squared_norms


class DeclinedError(Exception):
    """The route cannot estimate its error on this system, so it gives no values."""


class Estimate(NamedTuple):
    """Values, with a row for each test point, and their errors. An error of nan is unknown."""

    values: Floats
    errors: Floats


class FloatRoute(Protocol):
    name: str

    def mean(self, at: Floats) -> Estimate:
        """A column for each column of the targets."""

    def variance(self, at: Floats) -> Estimate:
        """One column."""


def width_rest(sigma: float, squared: fmpq) -> float:
    """What a rounded σ lacks of the root of `squared`, by a step of Newton's method."""
    rounded = fmpq(*sigma.as_integer_ratio())
    return to_float((squared - rounded**2) / (2 * rounded))


@dataclass(frozen=True)
class RidgeSystem:
    """(K + αI)c = y, for the Gaussian kernel. α may underflow, so its log is kept as well.

    The true width is `sigma` + `sigma_rest`.
    """

    points: Floats
    targets: Floats
    sigma: float
    alpha: float
    log_alpha: float
    sigma_rest: float = 0.0

    @property
    def n(self) -> int:
        return len(self.points)

    @property
    def dim(self) -> int:
        return int(self.points.shape[1])

    @cached_property
    def box(self) -> tuple[Floats, Floats]:
        return self.points.min(axis=0), self.points.max(axis=0)

    @cached_property
    def centre(self) -> Floats:
        return (self.box[0] + self.box[1]) / 2

    def standardized(self, points: Floats) -> Floats:
        """z = (x − centre)/σ"""
        return (points - self.centre) / self.sigma

    @cached_property
    def squares(self) -> Floats:
        """‖z‖² of each training point."""
        return squared_norms(self.standardized(self.points))

    @cached_property
    def radius(self) -> float:
        return math.sqrt(self.squares.max())

    @cached_property
    def sum_noise(self) -> float:
        """The relative error of ‖z‖², of ‖z − z′‖², and of z·z′ next to ‖z‖‖z′‖."""
        return coordinate_noise(self.dim)

    def nearness(self, at: Floats) -> float:
        """The largest kernel value between a test point and the data, or less if they are many."""
        squares = cdist(at[:16], self.points[:20_000], "sqeuclidean")
        return math.exp(-squares.min() / self.sigma**2 / 2)
