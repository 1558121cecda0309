"""Iterative refinement with exact residuals, and the rough solvers in float64 that drive it."""

import itertools
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
from flint import arb

from kernlim.core.progress import stage
from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.arithmetic.sliced.matrix import Sliced, power_of_two

_UNIT_ROUNDOFF = 2.0**-53


class RoughSolver(Protocol):
    """Nothing that it says is trusted."""

    @property
    def spread(self) -> arb:
        """About how much a step may magnify the rounding of the one before."""

    def approx_solve(self, sides: Sliced) -> Sliced:
        """An exact matrix near A⁻¹·sides."""


class FloatSolver:
    """A solver in float64, for a matrix that is given as floats·2^exponent."""

    def __init__(self, exponent: int) -> None:
        self.exponent, self.spread = exponent, arb(1)

    def approx_floats(self, sides: Floats) -> Floats:
        raise NotImplementedError

    def approx_solve(self, sides: Sliced) -> Sliced:
        floats, exponent, _ = sides.floats()
        return Sliced.near(self.approx_floats(floats), exponent - self.exponent)


class FloatCholesky(FloatSolver):
    """An eighth of the work of an inverse, in the memory of the `floats` themselves."""

    def __init__(self, floats: Floats, exponent: int) -> None:
        from scipy.linalg import cho_factor

        super().__init__(exponent)
        try:
            with stage("Factoring in float64"):
                self._factor = cho_factor(floats.T, overwrite_a=True, check_finite=False)
        except np.linalg.LinAlgError:
            raise NeedsPrecisionError from None

    def approx_floats(self, sides: Floats) -> Floats:
        from scipy.linalg import cho_solve

        return np.asarray(cho_solve(self._factor, sides, check_finite=False))


class FloatInverse(FloatSolver):
    def __init__(self, floats: Floats, exponent: int = 0) -> None:
        super().__init__(exponent)
        if not 1e-100 < np.abs(floats).max() < 1e100:
            raise NeedsPrecisionError
        try:
            with stage("Inverting in float64"):
                self._inverse = np.linalg.inv(floats)
        except np.linalg.LinAlgError:
            raise NeedsPrecisionError from None
        if not np.abs(self._inverse).max() < 1e130:
            raise NeedsPrecisionError

    def approx_floats(self, sides: Floats) -> Floats:
        return self._inverse @ sides

    def floor(self, floats: Floats, error: arb) -> arb:
        """A floor for every A within `error` of a matrix that rounds to these floats.

        If ‖I − AR‖ ≤ η < 1 then ‖A⁻¹‖ ≤ ‖R‖/(1 − η). In float64, with unit roundoff u, the product
        errs by at most (n + 1)u·‖A‖_F·‖R‖_F in any order of summation (Higham), and converting A by
        2u of that product of norms. Each norm is computed within a factor of 1 + n²u, and the
        bounds below leave room for it.
        """
        n, size = len(floats), arb(1.001 * np.linalg.norm(self._inverse))
        measured = arb(1.001 * np.linalg.norm(np.eye(n) - floats @ self._inverse))
        rounding = arb(1.001 * np.linalg.norm(floats)) * (n + 4) * _UNIT_ROUNDOFF
        return (((1 - measured) / size - rounding) * power_of_two(self.exponent) - error).lower()


def _corrections(
    matrix: Sliced, solver: RoughSolver, sides: Sliced, enough: arb, fine: Callable[[Sliced], arb]
) -> Iterator[tuple[Sliced, Sliced]]:
    """Exact steps, each with an enclosure of what is then left of the sides.

    They go on until that is `enough`, or is down to its own error. `fine` gives the tolerance for
    the product with a step.
    """
    residual, previous = sides, arb.pos_inf()
    with stage("Refining the solution") as count_step:
        for count in itertools.count():
            if not (residual.size > enough and residual.size > 4 * residual.error):
                return
            if not 4 * residual.size < previous:
                raise NeedsPrecisionError
            # The first step may enlarge the residual, where the solution is large.
            previous = residual.size if count else previous
            step = solver.approx_solve(residual).rounded(enough / (4 * matrix.size)).mid()
            residual -= matrix.times(step, fine(step).min(enough / (8 * solver.spread)))
            yield step, residual
            count_step()


def refine(
    matrix: Sliced, solver: RoughSolver, sides: Sliced, enough: arb, tolerance: arb
) -> tuple[Sliced, Sliced]:
    """An exact X, and an enclosure of sides − matrix·X that aims to be within `enough` of 0."""
    guess, residual = Sliced(sides.slices[:0]), sides
    for step, left in _corrections(matrix, solver, sides, enough, lambda step: tolerance):
        guess, residual = guess + step, left
    return guess, residual


def inverse_forms(
    matrix: Sliced, solver: RoughSolver, floor: arb, sides: Sliced, tolerance: arb
) -> Sliced:
    """bᵀA⁻¹b for each column b of the sides, as a row.

    If r = b − Ax then bᵀA⁻¹b = xᵀb + xᵀr + rᵀA⁻¹r. The last term is treated alike in its turn,
    with fewer slices, until ‖r‖²/floor is small enough to stand for it.
    """

    def fine(step: Sliced) -> arb:
        return tolerance / step.size.max(tolerance)

    forms = Sliced(sides.slices[:0, :1])
    for step, residual in _corrections(matrix, solver, sides, (tolerance * floor).sqrt(), fine):
        forms += step.column_dots(sides, tolerance) + step.column_dots(residual, tolerance)
        sides = residual
    return forms.widened(sides.norm * sides.norm / floor)
