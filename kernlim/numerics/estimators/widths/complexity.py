"""½ log det(I + a²DK): what the evidence charges for a flexible model, from a sample of rows.

It is the full machine's, and so does not depend on the vectors. Were it taken on their span, they
could evade it by all turning towards the targets.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import brentq

from kernlim.numerics.estimators.floats.kernel import FloatKernel
from kernlim.numerics.estimators.floats.points import Floats, Indices, Points, dense, take_rows
from kernlim.theory.kernels import r2
from kernlim.theory.kernels.formula import dot
from kernlim.theory.sparse_gradient import stretch_term

# All empirical: the rows of one determinant, those of each among several, and how many are taken.
_ROWS = 128
_CLASS_ROWS = 64
_CLASSES = 5
_FEWEST_ROWS = 16
# A curvature below this share of the largest counts as 0.
_FLAT = 1e-9
_LOG_T_RANGE = (-15.0, 50.0)


@dataclass(frozen=True)
class Lottery:
    """Draws by weight. Its random numbers are kept, so that similar weights give similar draws."""

    waits: Floats
    places: Floats

    @classmethod
    def among(cls, count: int, random: np.random.RandomState) -> Self:
        return cls(random.exponential(size=count), random.uniform(size=count))

    def draw(self, weights: Floats, size: int) -> tuple[Indices, Floats]:
        """At most `size` items, in an order that is random, and how many each stands for."""
        items = np.flatnonzero(weights > _FLAT * weights.max())
        if len(items) <= size:
            return items, np.ones(len(items))
        times = self.waits[items] / weights[items]
        order = np.argpartition(times, size)
        drawn = items[order[:size]]
        drawn = drawn[np.argsort(self.places[drawn])]
        factors = -1 / np.expm1(-times[order[size]] * weights[drawn])
        return drawn, factors * (weights.sum() / (factors @ weights[drawn]))


@dataclass(frozen=True)
class Determinant:
    """`times`·log det(I + a²DK), from some of the rows, whose `curvatures` stand for all of D.

    That gives the leading eigenvalues of DK, but only as many as there are rows in the sample. So
    the growth from half of the sample to all of it is continued, to `reach` times as many rows.
    The result is right both where K has low rank and where it is diagonal, and nearly so between.

    `points` holds only these `features` of the sample.
    """

    points: Floats
    features: Indices
    curvatures: Floats
    reach: float = 1.0
    times: float = 1.0

    def __call__(self, kernel: FloatKernel, stretches: Floats, amplitude: float) -> Floats:
        """Its slopes in the log of each feature's stretch, its slope in log a, and its value."""
        points = self.points * stretches[self.features]
        gram, curvatures = kernel(points, points), amplitude**2 * self.curvatures
        value, slopes = _log_determinant(gram, curvatures)
        if self.reach > 1:
            half = slice(len(gram) // 2)
            heavier = curvatures[half] * (curvatures.sum() / curvatures[half].sum())
            smaller, smaller_slopes = _log_determinant(gram[half, half], heavier)
            growth = value / smaller if min(value, smaller) > 0 else 1.0
            factor, power = _continued(growth, self.reach)
            value, slopes = value * factor, slopes * ((1 + power) * factor)
            slopes[half, half] -= smaller_slopes * (power * factor * growth)
        terms = np.append(np.zeros(len(stretches)), [2 * np.vdot(slopes, gram), value])
        of_kernel = {r2: gram / -2} if kernel.kernel.is_gaussian else kernel.slopes(points, points)
        for symbol, slope in of_kernel.items():
            terms[self.features] += stretch_term(symbol, slopes * slope, points, points)
        return self.times * terms


def _continued(growth: float, reach: float) -> tuple[float, float]:
    """The growth on to `reach` times the rows, and the slope of its log in the log of `growth`.

    With a diagonal K, n times the rows give n·log(1 + t/n). The t is the one with this `growth`.
    """

    def log_ratio(log_t: float, n: float) -> float:
        return math.log(n * math.log1p(math.exp(log_t) / n) / math.log1p(math.exp(log_t)))

    def slope(t: float, n: float) -> float:
        return t / ((n + t) * math.log1p(t / n)) - t / ((1 + t) * math.log1p(t))

    low, high = _LOG_T_RANGE
    # A sample may by chance grow less than low rank would, or more than a diagonal.
    target = min(max(-math.log(growth), log_ratio(high, 0.5)), log_ratio(low, 0.5))
    log_t = brentq(lambda log_t: log_ratio(log_t, 0.5) - target, low, high)
    t = math.exp(log_t)
    power = -slope(t, reach) / slope(t, 0.5) if low < log_t < high else 0.0
    return math.exp(log_ratio(log_t, reach)), power


def _log_determinant(gram: Floats, curvatures: Floats) -> tuple[float, Floats]:
    """log det(I + DK), and its slope in each entry of K, which is (D⁻¹ + K)⁻¹."""
    matrix = gram.copy()
    matrix.flat[:: len(gram) + 1] += 1 / curvatures
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        return math.inf, np.zeros_like(gram)
    value = float(np.log(factor.diagonal() ** 2 * curvatures).sum())
    inverse = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    return value, inverse.T @ inverse


class DeterminantSampler:
    """Picks the rows, and among many classes a few, from which the complexity is estimated."""

    def __init__(
        self,
        kernel: FloatKernel,
        points: Points,
        vectors: int,
        outputs: int,
        random: np.random.RandomState,
    ) -> None:
        rows, dim = points.shape
        self._points = points
        self._names_features = not kernel.kernel.in_r2.free_symbols <= {r2, dot}
        self._rows, self._columns = Lottery.among(rows, random), Lottery.among(outputs, random)
        # An output can follow no more rows than it has parameters, whatever the full machine could.
        self._capacity = vectors * (dim / outputs + 1)

    def __call__(self, curvatures: Floats) -> list[Determinant]:
        """Terms that add up to the complexity, for what `Evidence.curvatures` gave."""
        most = _ROWS if curvatures.shape[1] == 1 else _CLASS_ROWS
        size = min(most, max(math.ceil(self._capacity), _FEWEST_ROWS))
        columns, factors = self._columns.draw(curvatures.sum(axis=0), _CLASSES)
        return [
            self._determinant(curvatures[:, column], size, factor / 2)
            for column, factor in zip(columns, factors, strict=True)
        ]

    def _determinant(self, curvatures: Floats, size: int, times: float) -> Determinant:
        rows, factors = self._rows.draw(curvatures, size)
        count = min(curvatures.sum() ** 2 / (curvatures @ curvatures), self._capacity)
        reach = count / size if count > size == len(rows) else 1.0
        sample = take_rows(self._points, rows)
        # Sparse rows leave most features at 0, which r² and x·z do not see.
        features = np.flatnonzero(self._names_features | ((sample != 0).sum(axis=0) > 0))
        return Determinant(
            dense(sample[:, features]), features, factors * curvatures[rows], reach, times
        )
