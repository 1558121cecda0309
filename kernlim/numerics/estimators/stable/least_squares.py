"""The expansion with a tail too small to matter: a least-squares problem, linear in n.

Minimise ‖y − Ψβ‖² + Σ αβⱼ²/wⱼ², where Ψ holds the features without their weights w. All of σ is
in the penalties, which Householder's QR does not mind. With RᵀR = ΨᵀΨ + αW⁻², h = R⁻¹R⁻ᵀψ(x) and
u = Ψh, a change of Ψ moves f(x) by hᵀδΨᵀr − uᵀδΨβ, for the residual r. The tail E, which is
dropped, moves it by (e(x) − Eu)ᵀr/α. The error estimate bounds these terms.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import lapack, solve_triangular

from kernlim.core.bounds import Work
from kernlim.numerics.estimators.float_kernel import Floats
from kernlim.numerics.estimators.stable.base import (
    ROUNDING,
    SMALL,
    DeclinedError,
    Estimate,
    RidgeSystem,
    norms,
    weighted_norms,
)
from kernlim.numerics.estimators.stable.features import (
    Features,
    log_tail_bound,
    log_tail_trace,
    times_envelope,
)
from kernlim.theory.monomials import count_monomials

# Empirical: the factor from the first-order terms to an error that the tests never see exceeded.
_SAFETY = 6.0
# A smaller penalty is raised to this, which counts as an error. A larger one would overflow.
_LOG_PENALTIES = (-300.0, 330.0)


def least_squares_work(system: RidgeSystem, degree: int) -> Work:
    m = min(count_monomials(system.dim, degree), 10**9)
    return Work(system.n * m * (1e-8 + m * 1e-10) + m**3 / 3e10 + m * 1e-5, 40.0 * m * m)


class _Sensitivity(NamedTuple):
    """For some test points, all without their envelope."""

    monomials: Floats
    whitened: Floats  # R⁻ᵀψ
    pull: Floats  # A bound on ‖δΨh‖.
    weights: Floats  # A bound on ‖u‖.
    solved: Floats  # h
    squares: Floats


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
        self._inverse, failed = lapack.dtrtri(triangle[:m, :m])
        self._errors = features.noise * self._lengths + raised * penalties
        if failed or not np.linalg.norm(self._errors[:, None] * self._inverse) < SMALL:
            raise DeclinedError
        self._beta = solve_triangular(triangle[:m, :m], triangle[:m, m:], check_finite=False)
        self._penalty_errors = (features.weight_noise * penalties**2)[:, None] * self._beta
        # Bounds on ‖δΨβ − δy‖ and on ‖r‖.
        self._misfit = norms((self._errors[:, None] * self._beta).T)
        self._misfit += 2 * ROUNDING * norms(system.targets.T)
        self._residual = norms(triangle[m:, m:].T) + self._misfit
        # The tail's trace, in units of α.
        self._trace = math.exp(log_tail_trace(system, degree) - system.log_alpha)

    def _blocks(self, rows: int) -> Iterator[slice]:
        step = max(512, 2**17 // len(self._features))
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

    def _sensitivity(self, at: Floats) -> _Sensitivity:
        monomials = self._features.monomials(at)
        whitened = monomials @ self._inverse
        solved = whitened @ self._inverse.T
        weights = np.minimum(norms(whitened), np.abs(solved) @ self._lengths)
        pull = norms(solved * self._errors)
        return _Sensitivity(monomials, whitened, pull, weights, solved, self._features.squares(at))

    def _cross_tail(self, squares: Floats) -> Floats:
        """A bound on ‖e(x)‖/α, the envelope included."""
        system = self._system
        tails = log_tail_bound(np.sqrt(squares) * system.radius, self._features.degree)
        return np.exp(tails - squares / 2 + math.log(system.n) / 2 - system.log_alpha)

    def mean(self, at: Floats) -> Estimate:
        values, errors = np.empty((2, len(at), self._beta.shape[1]))
        for rows in self._blocks(len(at)):
            x = self._sensitivity(at[rows])
            found = x.monomials @ self._beta
            rounding = (
                weighted_norms(x.monomials * self._features.noise, self._beta)
                + ROUNDING * (1 + x.squares[:, None]) * np.abs(found)
                + np.outer(x.weights, self._misfit)
                + np.outer(x.pull, self._residual)
                + weighted_norms(x.solved, self._penalty_errors)
            )
            dropped = np.outer(x.weights * self._trace, self._residual)
            values[rows] = times_envelope(found, x.squares)
            errors[rows] = times_envelope(_SAFETY * rounding + dropped, x.squares)
            errors[rows] += np.outer(self._cross_tail(x.squares), self._residual)
        return Estimate(values, errors)

    def variance(self, at: Floats) -> Estimate:
        """α‖R⁻ᵀψ‖² and the tail's own variance, which are both positive, so nothing cancels."""
        values, errors = np.empty((2, len(at), 1))
        alpha, features = self._system.alpha, self._features
        for rows in self._blocks(len(at)):
            x = self._sensitivity(at[rows])
            envelope = np.exp(-x.squares / 2)
            weights = envelope * x.weights
            tail = special.gammainc(features.degree + 1, x.squares)
            values[rows, 0] = alpha * (envelope * norms(x.whitened)) ** 2 + tail
            evaluation = norms(x.monomials * x.solved * features.noise)
            rounding = 2 * _SAFETY * envelope**2 * (x.weights * x.pull + evaluation)
            dropped = weights * (2 * self._cross_tail(x.squares) + weights * self._trace)
            errors[rows, 0] = alpha * (rounding + dropped)
        # The weights and α come from logarithms, of up to several hundred.
        return Estimate(values, errors + 2000 * ROUNDING * values)
