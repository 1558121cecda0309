"""The expansion with a tail too small to matter: a least-squares problem, linear in n.

Minimise ‖y − Ψβ‖² + Σ αβⱼ²/wⱼ², where Ψ holds the features without their weights w. All of σ is
in the penalties, which Householder's QR does not mind. With RᵀR = ΨᵀΨ + αW⁻², h = R⁻¹R⁻ᵀψ(x) and
u = Ψh, a change of Ψ moves f(x) by hᵀδΨᵀr − uᵀδΨβ, for the residual r. The tail E, which is
dropped, moves it by (e(x) − Eu)ᵀr/α. The error estimate bounds these terms.

Let θ be the size of δΨR⁻¹, which must be small. Rounding blurs R⁻ᵀψ by θ times its length, in any
direction. That is of second order, and yet the whole error at a row of nearly dependent data,
where h happens to miss the weak direction. So u and δΨh are widened by the blur.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack, solve_triangular

from kernlim.core.bounds import Work
from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.floats.points import ROUNDING, pairwise_product
from kernlim.numerics.estimators.stable.base import DeclinedError, Estimate, RidgeSystem
from kernlim.numerics.estimators.stable.features import (
    Features,
    log_tail_bound,
    log_tail_trace,
    times_envelope,
)
from kernlim.numerics.estimators.stable.rounding import (
    SMALL,
    long_sum_noise,
    norms,
    reflection_errors,
    total_errors,
    weighted_errors,
)
from kernlim.theory.monomials import count_monomials

# Empirical: the factor from the first-order terms to an error that the search never sees exceeded.
_SAFETY = 6.0
# A smaller penalty is raised to this, which counts as an error. A larger one would overflow.
_LOG_PENALTIES = (-300.0, 330.0)
# The rounding of a sum over a block grows with its rows.
_MOST_BLOCK_ROWS = 4096


def least_squares_work(system: RidgeSystem, degree: int) -> Work:
    m = min(count_monomials(system.dim, degree), 10**9)
    return Work(system.n * m * (1e-8 + m * 1e-10) + m**3 / 3e10 + m * 1e-5, 40.0 * m * m)


class _Sensitivity(NamedTuple):
    """A row for each of some test points."""

    whitened: Floats  # R⁻ᵀψ
    pull: Floats  # A bound on ‖δΨh‖.
    weights: Floats  # A bound on ‖u‖.
    solved: Floats  # h
    blur: Floats  # A bound on the error of R⁻ᵀψ.


class LeastSquares:
    name = "expansion"

    def __init__(self, system: RidgeSystem, degree: int) -> None:
        self._system, self._features = system, Features(system, degree)
        features, m = self._features, len(self._features)
        log_penalties = system.log_alpha / 2 - features.log_weights
        if log_penalties.max() > _LOG_PENALTIES[1]:
            raise DeclinedError
        raised = log_penalties < _LOG_PENALTIES[0]
        penalties = np.exp(np.where(raised, _LOG_PENALTIES[0], log_penalties))
        triangle = self._factorize(penalties)
        self._R = np.asfortranarray(triangle[:m, :m])
        # Products with the inverse are not backward stable, so it serves only the error estimate.
        self._inverse, failed = lapack.dtrtri(self._R)
        self._errors = features.noise * self._lengths + raised * penalties
        self._inverse_rows = norms(self._inverse)
        self._theta = float(total_errors((self._errors * self._inverse_rows)[None])[0])
        if failed or not self._theta < SMALL:
            raise DeclinedError
        self._beta = solve_triangular(self._R, triangle[:m, m:], check_finite=False)
        self._penalties = penalties
        # Bounds on ‖δΨβ − δy‖ and on ‖r‖.
        self._misfit = total_errors(self._errors * self._beta.T)
        self._misfit += 2 * ROUNDING * norms(system.targets.T)
        self._residual = norms(triangle[m:, m:].T) + self._misfit
        # The tail's trace, in units of α.
        self._trace = math.exp(log_tail_trace(system, degree) - system.log_alpha)
        self._bound_reflections(triangle)

    def _bound_reflections(self, triangle: Floats) -> None:
        """Reflection i errs along two rows of the problem: row i of R, and penalty i."""
        m = len(self._R)
        errors = reflection_errors(triangle, min(self._system.n, self._block_rows))[:m]
        # The sums leave out the penalties, so a column that is mostly penalty has small errors.
        errors *= np.minimum(1, self._lengths / np.abs(self._R.diagonal()))[:, None]
        errors[:, :m] *= np.minimum(1, self._lengths / norms(self._R.T))
        self._reflections = errors[:, :m]
        # A mean's error is |R⁻ᵀψ| times the first of these, and |h| times the second.
        self._slips = weighted_errors(self._reflections, self._beta) + errors[:, m:]
        penalties = self._penalties[:, None]
        through_residual = weighted_errors(self._reflections.T, penalties * self._beta)
        through_weights = self._features.weight_noise[:, None] * penalties**2 * np.abs(self._beta)
        self._penalty_slips = penalties * self._slips + through_residual + through_weights

    @property
    def _block_rows(self) -> int:
        return min(max(512, 2**17 // len(self._features)), _MOST_BLOCK_ROWS)

    def _blocks(self, rows: int) -> Iterator[slice]:
        step = self._block_rows
        return (slice(start, start + step) for start in range(0, rows, step))

    def _factorize(self, penalties: Floats) -> Floats:
        """R of [penalties, 0; Ψ, y], taking a block of rows at a time."""
        system, m = self._system, len(penalties)
        size = m + system.targets.shape[1]
        triangle = np.zeros((size, size), order="F")
        triangle[range(m), range(m)] = penalties
        squares = np.zeros(m)
        for rows in self._blocks(system.n):
            values = self._features.monomials(
                system.points[rows], np.exp(-system.squares[rows] / 2)
            )
            squares += np.einsum("ij,ij->j", values, values)
            block = np.vstack([values.T, system.targets[rows].T]).T
            triangle = lapack.dtpqrt(0, min(size, 16), triangle, block, True, True)[0]
        self._lengths = np.sqrt(squares) + 1e-150  # Squares may have underflowed.
        return triangle

    def _sensitivity(self, monomials: Floats) -> _Sensitivity:
        whitened = blas.dtrsm(1.0, self._R, monomials, side=1)
        solved = whitened @ self._inverse.T
        length = norms(whitened)
        evaluation = np.abs(monomials) @ (self._features.noise * self._inverse_rows)
        blur = _SAFETY * self._theta * length + evaluation
        weights = np.minimum(length, np.abs(solved) @ self._lengths) + blur
        pull = total_errors(solved * self._errors) + self._theta * blur
        return _Sensitivity(whitened, pull, weights, solved, blur)

    def _log_cross_tail(self, squares: Floats) -> Floats:
        """A bound on log ‖e(x)‖, the envelope included."""
        system = self._system
        tails = log_tail_bound(np.sqrt(squares) * system.radius, self._features.degree)
        return tails - squares / 2 + math.log(system.n) / 2

    def mean(self, at: Floats) -> Estimate:
        values, errors = np.empty((2, len(at), self._beta.shape[1]))
        features, log_alpha = self._features, self._system.log_alpha
        for rows in self._blocks(len(at)):
            monomials, squares = features.monomials(at[rows]), features.squares(at[rows])
            x = self._sensitivity(monomials)
            found = pairwise_product(monomials, self._beta)
            rounding = (
                weighted_errors(monomials * features.noise, self._beta)
                + features.envelope_noise(squares[:, None]) * np.abs(found)
                + np.outer(x.weights, self._misfit)
                + np.outer(x.pull, self._residual)
                + weighted_errors(x.whitened, self._slips)
                + weighted_errors(x.solved, self._penalty_slips)
            )
            dropped = np.outer(x.weights * self._trace, self._residual)
            cross_tail = np.exp(self._log_cross_tail(squares) - log_alpha)
            values[rows] = times_envelope(found, squares)
            errors[rows] = times_envelope(_SAFETY * rounding + dropped, squares)
            errors[rows] += np.outer(cross_tail, self._residual)
        return Estimate(values, errors)

    def variance(self, at: Floats) -> Estimate:
        """α‖R⁻ᵀψ‖² and the tail's own variance, which are both positive, so nothing cancels."""
        values, errors = np.empty((2, len(at), 1))
        features, log_alpha = self._features, self._system.log_alpha
        long_sums = long_sum_noise(len(features)) + ROUNDING * abs(log_alpha)
        for rows in self._blocks(len(at)):
            squares = features.squares(at[rows])
            # α may underflow where the variance does not, so √α goes into ψ with the envelope.
            monomials = times_envelope(features.monomials(at[rows]), squares - log_alpha)
            x, tail = self._sensitivity(monomials), features.tail_variance(squares)
            found = norms(x.whitened) ** 2
            values[rows, 0] = found + tail.values
            exposure = np.abs(x.whitened) + np.abs(x.solved) * self._penalties
            changes = np.abs(monomials) * features.noise + exposure @ self._reflections
            first_order = (
                2 * x.weights * x.pull
                + 2 * total_errors(x.solved * changes)
                + np.square(x.solved * self._penalties) @ features.weight_noise
                + (long_sums + 2 * features.envelope_noise(squares)) * found
                + tail.errors
            )
            second_order = (x.blur + _SAFETY * x.pull) ** 2
            cross_tail = np.exp(self._log_cross_tail(squares) - log_alpha / 2)
            dropped = 2 * x.weights * cross_tail + self._trace * (x.weights**2 + 2 * tail.values)
            errors[rows, 0] = _SAFETY * first_order + second_order + dropped
        return Estimate(values, errors)
