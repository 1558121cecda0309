"""Prove that a kernel is positive semidefinite on the points at hand, or refuse it."""

from dataclasses import replace

import numpy as np
from flint import arb, fmpq

from kernlim.core import cost
from kernlim.core.bounds import Work
from kernlim.core.context import working_precision
from kernlim.core.conventions import Ridge
from kernlim.core.data import Points, group_equal
from kernlim.core.errors import CertificationError, InputError
from kernlim.core.problem import Problem
from kernlim.numerics.certified import factor
from kernlim.numerics.certified.arrays import Entries
from kernlim.numerics.certified.precision import (
    CHASE_FACTOR,
    CHASE_SECONDS,
    EXTRA_BITS,
    NeedsPrecisionError,
)
from kernlim.numerics.certified.system import System
from kernlim.theory.kernels import read_kernel


def indefinite(purpose: str) -> InputError:
    return InputError(
        f"{purpose} needs a positive definite kernel, and this one is indefinite. With square "
        "loss it has predictions, coefficients and the quantities of its matrix."
    )


def unproved(purpose: str) -> CertificationError:
    return CertificationError(
        f"{purpose} needs a kernel that is proved positive semidefinite, and this one's matrix "
        "could not be told from a singular one. Choose another kernel."
    )


def bare_problem(problem: Problem, points: Points) -> Problem:
    """The kernel's own matrix on the distinct ones of these points: no ridge, and no bias."""
    distinct = tuple(points[group[0]] for group in group_equal(points))
    zero = fmpq(0)
    targets, ridge = (zero,) * len(distinct), Ridge(zero, zero)
    return replace(problem, points=distinct, targets=targets, ridge=ridge, bias=False)


def least_eigenvalue(problem: Problem, purpose: str, unlimited: bool) -> arb:
    """A lower bound, 0 or more, on the eigenvalues of K on the distinct points, or a refusal.

    It is 0 only if K is proved singular.
    """
    if read_kernel(problem.kernel).definite is False:
        raise indefinite(purpose)
    system = System(bare_problem(problem, problem.points))
    first = bits = 2 * system.condition_bits + 256
    work = first_work = _work(system.n, bits)
    work.require(unlimited)
    while True:
        with working_precision(bits):
            bound = _signed_bound(system, bits)
        if bound is None and bits == first and (exact := system.gram.rationals()) is not None:
            bound = exact_bound(exact)
        if bound is not None:
            if bound < 0:
                raise indefinite(purpose)
            return bound
        bits *= 2
        work = _work(system.n, bits)
        patience = max(CHASE_SECONDS, CHASE_FACTOR * first_work.seconds)
        too_long = not unlimited and (work.seconds > patience or not work.allowed)
        if too_long or bits > 2 * (first + EXTRA_BITS):
            raise unproved(purpose)


def _work(n: int, bits: int) -> Work:
    return factor.work(n, bits) + factor.work(n, bits) + cost.kernel_work(n * n, bits)


def _signed_bound(system: System, bits: int) -> arb | None:
    """A positive lower bound on K's eigenvalues; −1 if one is proved negative; or None."""
    try:
        matrix = system.matrix()
        if any(entry < 0 for entry in matrix.diagonal()):
            return arb(-1)
        # A congruence keeps the signs of the eigenvalues, and this one evens out their sizes.
        scales = np.array([d.rsqrt().mid() if d > 0 else arb(1) for d in matrix.diagonal()])
        matrix = matrix * np.outer(scales, scales)
        shift = factor.rounding_level(matrix, bits // 2)
        lowered = factor.Factor(matrix, -shift, bits)
        if not lowered.negatives and lowered.error < shift / 2:
            largest: arb = max(scales)
            return (shift / (2 * largest * largest)).lower()
        raised = factor.Factor(matrix, shift, bits)
    except (NeedsPrecisionError, ZeroDivisionError):
        return None
    # K + shift·I − E has a negative eigenvalue, and K lies below it.
    return arb(-1) if raised.negatives and raised.error < shift else None


def exact_bound(matrix: Entries) -> arb | None:
    """−1 if a rational matrix is indefinite, 0 if semidefinite and singular, else None."""
    while len(matrix):
        pivot = int(np.argmax(matrix.diagonal()))
        if matrix[pivot, pivot] <= 0:
            return arb(0 if (matrix == 0).all() else -1)
        others = np.arange(len(matrix)) != pivot
        column = matrix[others, pivot]
        matrix = matrix[np.ix_(others, others)] - np.outer(column, column / matrix[pivot, pivot])
    return None
