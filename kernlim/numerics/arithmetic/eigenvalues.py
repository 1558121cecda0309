"""Eigenvalues of a symmetric ball matrix, repeated ones included."""

from collections.abc import Sequence

import mpmath
from flint import arb, arb_mat, ctx
from mpmath.matrices.eigen_symmetric import tridiag_eigen

from kernlim.core.bounds import Work
from kernlim.core.progress import counted, stage
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import (
    absolute_sum,
    ball_matrix,
    entries,
    plus_minus,
    radius_sum,
)
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError


def spectrum_work(n: int, bits: int) -> Work:
    return cost.matrix_work(5 * n**3, bits) + cost.scalar_work(300 * n * n, bits)


def enclose_eigenvalues(matrix: arb_mat, accuracy: int) -> list[arb]:
    """Balls that contain the eigenvalues of every symmetric matrix in `matrix`, descending.

    Reflections bring it to a tridiagonal T, up to an error that moves each eigenvalue by at
    most its norm (Weyl). Sturm counts then confirm a bracket around each guess for T.
    """
    diagonal, beside, error = _tridiagonalize(matrix)
    squares = [arb(0), *(b * b for b in beside)]
    floor = absolute_sum(arb_mat([diagonal + beside])) * arb(2) ** (16 - ctx.prec)
    balls = []
    with stage("Locating the eigenvalues"):
        guesses = _guess_eigenvalues(diagonal, beside)
    for index, guess in enumerate(counted("Proving the eigenvalues", guesses)):
        reach = abs(guess) * arb(2) ** -accuracy + floor
        low, high = (guess - reach).lower(), (guess + reach).upper()
        below, above = (_count_below(diagonal, squares, end) for end in (low, high))
        if not below <= index < above:
            raise NeedsPrecisionError
        balls.append(low.union(high) + plus_minus(error))
    return balls[::-1]


def _tridiagonalize(matrix: arb_mat) -> tuple[list[arb], list[arb], arb]:
    """Exact T, and a bound on its distance from a matrix orthogonally similar to the input."""
    diagonal, beside, error = [], [], arb(0)
    for _ in counted("Reducing the matrix", range(matrix.nrows() - 1)):
        error += radius_sum(matrix)
        block = entries(matrix.mid())
        diagonal.append(block[0, 0])
        column, matrix = ball_matrix(block[1:, :1]), ball_matrix(block[1:, 1:])
        length = (column.transpose() * column)[0, 0].mid().sqrt().mid()
        if not length.is_zero():
            # Any exact v gives an exactly orthogonal I − βvvᵀ; the balls enclose its action.
            v = arb_mat(column)
            v[0, 0] = (v[0, 0] + (length if v[0, 0] > 0 else -length)).mid()
            beta = 2 / (v.transpose() * v)[0, 0]
            w = matrix * v * beta
            w -= v * ((v.transpose() * w)[0, 0] * beta / 2)
            update = w * v.transpose()
            matrix -= update + update.transpose()
            column -= v * ((v.transpose() * column)[0, 0] * beta)
        beside.append(column[0, 0].mid())
        column[0, 0] -= beside[-1]
        error += absolute_sum(column)
    return [*diagonal, matrix[0, 0].mid()], beside, error + radius_sum(matrix)


def _guess_eigenvalues(diagonal: Sequence[arb], beside: Sequence[arb]) -> list[arb]:
    context = mpmath.mp.clone()
    context.prec = ctx.prec
    values, couplings = (
        [context.mpf(tuple(map(int, x.man_exp()))) for x in part]
        for part in (diagonal, [*beside, arb(0)])
    )
    try:
        tridiag_eigen(context, values, couplings)
    except RuntimeError:
        raise NeedsPrecisionError from None
    return [arb(value) for value in values]


def _count_below(diagonal: Sequence[arb], squares: Sequence[arb], shift: arb) -> int:
    """The number of T's eigenvalues below `shift`: that of negative pivots (Sylvester)."""
    count, pivot = 0, arb(1)
    for entry, square in zip(diagonal, squares, strict=True):
        pivot = entry - shift - square / pivot
        if pivot.contains(0):
            raise NeedsPrecisionError
        count += pivot < 0
    return count
