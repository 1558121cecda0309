"""The marginal function W(Z) of any inner problem, and its gradient, in float64."""

from dataclasses import dataclass

import numpy as np

from kernlim.core.caching import cached_property
from kernlim.core.errors import InputError
from kernlim.numerics.estimators.floats.kernel import FloatKernel, whiten
from kernlim.numerics.estimators.floats.points import Floats, Points, kernel_block_rows, take_rows
from kernlim.numerics.estimators.inner.problem import InnerProblem, InnerSolution
from kernlim.theory.sparse_gradient import marginal_gradient


@dataclass(frozen=True)
class MarginalFunction:
    """W(Z) for one problem on `points`, with points and vectors both divided by σ."""

    kernel: FloatKernel
    points: Points
    problem: InnerProblem
    jitter: float = 0.0

    def __call__(self, vectors: Floats) -> "Evaluation":
        gram = self.kernel(vectors, vectors)
        whitener = whiten(gram, self.jitter)
        features = self.kernel.times(self.points, vectors, whitener)
        solution = self.problem.solve(features)
        check_shapes(solution, *features.shape)
        return Evaluation(self, vectors, gram, whitener, solution)


def check_shapes(solution: InnerSolution, rows: int, features: int) -> None:
    weights, multipliers = np.shape(solution.weights), np.shape(solution.multipliers)
    if len(weights) != 2 or weights[0] != features or multipliers != (rows, weights[1]):
        raise InputError(
            f"The inner problem gave weights of shape {weights} and multipliers of shape "
            f"{multipliers}. They must be ({features}, outputs) and ({rows}, outputs)."
        )


@dataclass(frozen=True)
class Evaluation:
    """The inner problem, solved at one Z."""

    function: MarginalFunction
    vectors: Floats
    gram: Floats
    whitener: Floats
    solution: InnerSolution

    @property
    def value(self) -> float:
        return float(self.solution.value)

    @cached_property
    def coefficients(self) -> Floats:
        """β, with one column for each output."""
        return self.whitener @ self.solution.weights

    def importances(self) -> Floats:
        """β with each output weighted by the root of its penalty, if there is a penalty."""
        penalty = self.solution.penalty
        return self.coefficients * np.sqrt(penalty) if np.any(penalty) else self.coefficients

    def support(self) -> tuple[Points, Floats]:
        """The points whose multipliers are not all zero, and those multipliers."""
        multipliers = self.solution.multipliers
        rows = np.flatnonzero(multipliers.any(axis=1))
        if len(rows) == len(multipliers):
            return self.function.points, multipliers
        return take_rows(self.function.points, rows), multipliers.take(rows, axis=0)

    @cached_property
    def gradient(self) -> Floats:
        points, multipliers = self.support()
        return marginal_gradient(
            self.function.kernel.slopes,
            points,
            self.vectors,
            multipliers,
            self.coefficients,
            self.solution.penalty,
            kernel_block_rows(points, self.vectors),
        )
