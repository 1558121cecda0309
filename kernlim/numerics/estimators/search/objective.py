"""The marginal function W(Z) of any inner problem, and its gradient, in floats."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import lapack

from kernlim.core.caching import cached_property
from kernlim.core.errors import InputError
from kernlim.numerics.estimators.floats.kernel import FloatKernel, whiten
from kernlim.numerics.estimators.floats.points import (
    Floats,
    Points,
    is_dense,
    kernel_block_rows,
    take_rows,
)
from kernlim.numerics.estimators.floats.single_gaussian import (
    SINGLE_ROUNDING,
    extended,
    single_slopes,
    single_times,
)
from kernlim.numerics.estimators.inner.problem import InnerProblem, InnerSolution
from kernlim.theory.sparse_gradient import gradient_with_widths, marginal_gradient

# Empirical: what is added to the metric, beside each diagonal entry and the typical one.
_DAMPING = 0.01
_FLOOR = 0.3
# Float32 pays from this many kernel values. Its rounding may take this share of a search's `tol`.
_SINGLE_FROM = 20_000
_SINGLE_SHARE = 0.1


@dataclass
class SearchPrecision:
    """Whether float32 held W at the last vectors, closely enough for a search with this `tol`."""

    tol: float = 0.0
    single: bool = True


@dataclass(frozen=True)
class MarginalFunction:
    """W(Z) for one problem on `points`, with points and vectors both divided by σ."""

    kernel: FloatKernel
    points: Points
    problem: InnerProblem
    jitter: float = 0.0
    precision: SearchPrecision = field(default_factory=SearchPrecision)

    def __call__(self, vectors: Floats) -> "Evaluation":
        precision = self.precision
        if not (
            precision.tol
            and self.kernel.kernel.is_gaussian
            and is_dense(self.points)
            and len(self.points) * len(vectors) >= _SINGLE_FROM
        ):
            return self._evaluate(vectors, single=False)
        at = self._evaluate(vectors, precision.single)
        precision.single = at.holds_in_single(_SINGLE_SHARE * precision.tol)
        return self._evaluate(vectors, single=False) if at.single and not precision.single else at

    @cached_property
    def _extended(self) -> Floats:
        return extended(self.points)

    def _evaluate(self, vectors: Floats, single: bool) -> "Evaluation":
        gram = self.kernel(vectors, vectors)
        whitener = whiten(gram, self.jitter)
        if single:
            dtype = np.float32 if self.problem.takes_float32 else np.float64
            features = single_times(self._extended, vectors, whitener, dtype)
        else:
            features = self.kernel.times(self.points, vectors, whitener)
        solution = self.problem.solve(features)
        check_shapes(solution, *features.shape)
        return Evaluation(self, vectors, gram, whitener, solution, single)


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
    single: bool = False

    @property
    def value(self) -> float:
        return float(self.solution.value)

    @cached_property
    def coefficients(self) -> Floats:
        """β, with one column for each output."""
        return self.whitener @ self.solution.weights

    def holds_in_single(self, share: float) -> bool:
        """Whether float32's rounding of the features would change W by less than this share.

        An error in f(xᵢ) changes W by aᵢ times as much, and the rows' errors add up as noise does.
        """
        solution = self.solution
        squares = solution.weights**2
        noise = SINGLE_ROUNDING * (1 + np.vecdot(self.vectors, self.vectors).mean())
        terms = np.sqrt(np.square(self.whitener).sum(axis=0) @ squares)
        pulls = np.sqrt(np.einsum("ik,ik->k", solution.multipliers, solution.multipliers))
        # With a tiny C nearly all of W is a constant, so it is measured against ‖w‖² too.
        size = min(abs(self.value), 100 * (solution.penalty * squares).sum())
        return bool(1e-10 < size < 1e20 and noise * (terms @ pulls) <= share * size)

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
        return self._by_formula(marginal_gradient)

    def gradient_with_widths(self) -> Floats:
        """∇W and a row of ∂W/∂log σ. The kernel must have been made with `slopes_in_x`."""
        return self._by_formula(gradient_with_widths)

    def _by_formula(self, formula: Callable[..., Floats]) -> Floats:
        points, multipliers = self.support()
        slopes = single_slopes if self.single else self.function.kernel.slopes
        arrays = [points, self.vectors, multipliers, self.coefficients, self.solution.penalty]
        if self.single:
            arrays = [np.asarray(array, np.float32) for array in arrays]
        block = kernel_block_rows(points, self.vectors)
        return formula(slopes, *arrays, block).astype(float, copy=False)

    def inverse_metric(self) -> Callable[[Floats], Floats]:
        """Moving each z_u by δ_u moves w = Σ β_u φ(z_u) by about Σ β_u β_v κ(z_u, z_v) δ_u·δ_v.

        So vectors with large coefficients get short steps, and those that cancel move together.
        """
        importances = self.importances()
        metric = importances @ importances.T * self.gram
        diagonal = metric.diagonal()
        typical = np.sort(diagonal)[len(diagonal) // 2]
        metric.flat[:: len(metric) + 1] += _DAMPING * diagonal + _FLOOR * typical
        factor, failed = lapack.dpotrf(metric)
        if failed:
            return np.copy
        inverse = lapack.dtrtri(factor)[0]
        return lambda gradient: inverse @ (inverse.T @ gradient)

    def length(self, move: Floats) -> float:
        """That of the longest move of a vector."""
        return float(np.sqrt(np.vecdot(move, move).max()))

    def moved(self, move: Floats) -> "Evaluation":
        return self.function(self.vectors + move)
