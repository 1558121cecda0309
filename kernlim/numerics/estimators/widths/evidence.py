"""How each kind of machine reads as a Gaussian process, so that its evidence can be estimated.

Minus the log of the evidence is misfit + ½ log det(I + a²DK). The misfit follows from W, K is the
kernel on the rows, D holds the loss's curvature at each row, and a is the amplitude of f: the
penalty is ‖w‖²/a² beside the loss.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy.special import entr

from kernlim.numerics.estimators.floats.points import ROUNDING, Floats
from kernlim.numerics.estimators.floats.rows import Rows
from kernlim.numerics.estimators.inner.hinge import Hinge
from kernlim.numerics.estimators.inner.joint_hinge import JointHinge
from kernlim.numerics.estimators.inner.problem import InnerProblem, InnerSolution
from kernlim.numerics.estimators.inner.quadratic import RidgeProblem
from kernlim.numerics.estimators.widths.observations import observations

# The least α that is chosen, for each row. Less would often take the fit beyond float64.
_LEAST_RIDGE = 1e-8
# Empirical, like the next: the α at which the prior peaks, and the search starts.
_LIKELIEST_RIDGE = 0.135
# The hinge is rounded over this width, which gives it much the logistic loss's shape.
_HINGE_WIDTH = 2.0
# What the share of each class's determinant gains if none of the labels' entropy is explained.
# However many classes there are, a row is torn between few, so no more entropy than this counts.
_OVERLAP_SHARE = 0.5
_MOST_ENTROPY = math.log(3)


@dataclass(frozen=True)
class _Calibration:
    """How a classifier's loss is read.

    Where it has the slope s, its curvature is taken as `bend`·s(1 − s). That is exact for the
    logistic loss, and right on average for the rounded hinge. The others are empirical. With
    many classes each one's determinant counts at least `class_share`. With two, the share is 1 less
    `relief` times the mean leverage. A C above `largest_cost` makes solves slow, and gains little.
    The share falls as the fit gets closer, so a search from a high `first_cost` can fit noise.
    """

    bend: float
    class_share: float
    relief: float
    largest_cost: float
    likeliest_cost: float
    first_cost: float
    tol_share: float


_HINGE = _Calibration(
    bend=6 / _HINGE_WIDTH,
    class_share=0.25,
    relief=0,
    largest_cost=100,
    likeliest_cost=7.4,
    first_cost=7.4,
    tol_share=1,
)
# No stage follows this one, and its F has long plateaus.
_LOGISTIC = _Calibration(
    bend=1,
    class_share=0.09,
    relief=0.85,
    largest_cost=1000,
    likeliest_cost=74,
    first_cost=15,
    tol_share=0.4,
)


@dataclass(frozen=True)
class Evidence(ABC):
    """`problem` is smooth and has a = 1, and its `weights` count observations.

    The estimator's own regularization, such as C or α, is `factor`·a^`power`. It is `given` if
    another of its parameters sets it.
    """

    problem: InnerProblem
    weights: Floats
    factor: float
    power: int
    largest_amplitude: float
    likeliest_amplitude: float
    given: float | None = field(default=None, kw_only=True)

    def regularization(self, amplitude: float) -> float:
        return self.factor * amplitude**self.power

    def amplitude(self, regularization: float) -> float:
        return float((np.float64(regularization) / self.factor) ** (1 / self.power))

    @abstractmethod
    def amplified(self, problem: Any, amplitude: float) -> InnerProblem:
        """`self.problem`, or a shrunk form of it, at this amplitude."""

    @abstractmethod
    def misfit(self, value: float, amplitude: float) -> tuple[float, float]:
        """What this W costs in nats, and the slope of that in W."""

    @abstractmethod
    def curvatures(self, solution: InnerSolution, amplitude: float) -> Floats:
        """Some diagonals D, as columns."""

    @abstractmethod
    def share(self, misfit: float, complexity: float, freedom: float) -> float:
        """How many times the determinants count, given their value and their slope in log a."""

    def tol_share(self) -> float:
        """The share of the estimator's `tol` at which the search ends."""
        return 1.0

    def first_amplitude(self) -> float:
        return self.likeliest_amplitude

    def resumed(self, problem: InnerProblem) -> InnerProblem:
        """The machine's own problem, which starts from the last solution here if it can."""
        return problem


@dataclass(frozen=True)
class SquareLossEvidence(Evidence):
    """With the noise at its likeliest level, which frees it of the targets' scale."""

    outputs: int

    @classmethod
    def of(cls, rows: Rows, intercept: bool) -> Self:
        """For α‖w‖² + Σ weightᵢ (f(xᵢ) − targetᵢ)²."""
        return cls._of(rows.targets, *observations(rows, rows.weights), intercept)

    @classmethod
    def of_fisher(cls, rows: Rows, signs: Floats, weights: Floats) -> Self:
        """Fisher's direction is that of ridge regression on the signs, with α = Nμ = 1/(2C)."""
        ridge = cls._of(signs.T, *observations(rows, weights), intercept=True)
        return replace(ridge, factor=1 / (2 * ridge.factor), power=2)

    @classmethod
    def _of(cls, targets: Floats, counts: Floats, unit: float, intercept: bool) -> Self:
        """Each column of targets is standardised, so that they all count alike."""
        shares = counts / counts.sum()
        deviations = targets - targets[0] * intercept
        deviations -= shares @ deviations * intercept
        sizes = np.abs(deviations).max(axis=0)
        deviations /= np.where(sizes > 0, sizes, 1)
        deviations /= np.where(sizes > 0, np.sqrt(shares @ deviations**2), 1)
        problem = RidgeProblem(deviations, counts, 1.0, intercept, final=False)
        largest = float(_LEAST_RIDGE * counts.sum()) ** -0.5
        outputs = int((sizes > 0).sum()) or 1
        return cls(problem, problem.weights, unit, -2, largest, _LIKELIEST_RIDGE**-0.5, outputs)

    def amplified(self, problem: RidgeProblem, amplitude: float) -> InnerProblem:
        return replace(problem, alpha=amplitude**-2)

    def misfit(self, value: float, amplitude: float) -> tuple[float, float]:
        half_count = float(self.weights.sum()) * self.outputs / 2
        value += ROUNDING  # Constant targets leave a W of 0.
        return half_count * math.log(value), half_count / value

    def curvatures(self, solution: InnerSolution, amplitude: float) -> Floats:
        return self.weights[:, None]

    def share(self, misfit: float, complexity: float, freedom: float) -> float:
        return self.outputs


@dataclass(frozen=True)
class ClassEvidence(Evidence):
    """The loss stands for minus the log of a label's probability. This is Laplace's method."""

    calibration: _Calibration
    class_weights: Floats

    @classmethod
    def of(cls, problem: Any, rows: Rows, weights: Floats) -> Self:
        """`problem` is a classifier's, whose `costs` are C times these weights."""
        counts, unit = observations(rows, weights)
        smooth: InnerProblem
        counted = replace(problem, costs=counts)
        if isinstance(counted, Hinge | JointHinge):
            smooth, calibration = replace(counted, width=_HINGE_WIDTH), _HINGE
        else:
            smooth, calibration = counted.stages()[0], _LOGISTIC
        largest, likeliest = np.sqrt(
            [calibration.largest_cost, calibration.likeliest_cost]
        ).tolist()
        totals = np.bincount(rows.targets, counted.costs).astype(float)
        return cls(smooth, counted.costs, 1 / unit, 2, largest, likeliest, calibration, totals)

    def amplified(self, problem: Any, amplitude: float) -> InnerProblem:
        amplified: InnerProblem = replace(problem, costs=amplitude**2 * problem.costs)
        return amplified

    def misfit(self, value: float, amplitude: float) -> tuple[float, float]:
        return value / amplitude**2, 1 / amplitude**2

    def curvatures(self, solution: InnerSolution, amplitude: float) -> Floats:
        weights = self.weights[:, None]
        slopes = np.minimum(np.abs(solution.multipliers) / (amplitude**2 * weights), 1)
        curvatures: Floats = self.calibration.bend * weights * slopes * (1 - slopes)
        # The difference of two classes' scores has twice the variance of either.
        return curvatures if slopes.shape[1] == 1 else 2 * curvatures

    def share(self, misfit: float, complexity: float, freedom: float) -> float:
        """Holding D fixed overcharges a close fit, in which D falls as the amplitude rises."""
        count, least = self.class_weights.sum(), self.calibration.class_share
        if len(self.class_weights) == 2:
            return float(1 - self.calibration.relief * min(freedom / count, 1 - least))
        entropy = min(entr(self.class_weights / count).sum(), _MOST_ENTROPY)
        unexplained = (misfit + least * complexity) / (count * entropy)
        return float(least + _OVERLAP_SHARE * unexplained)

    def tol_share(self) -> float:
        return self.calibration.tol_share

    def first_amplitude(self) -> float:
        return math.sqrt(self.calibration.first_cost)

    def resumed(self, problem: Any) -> InnerProblem:
        memory = "places" if isinstance(problem, Hinge) else "last"
        resumed: InnerProblem = replace(problem, **{memory: getattr(self.problem, memory)})
        return resumed
