"""Eigenvalues of a symmetric ball matrix, repeated ones included."""

from collections.abc import Sequence

import gmpy2
from flint import arb, arb_mat, ctx

from kernlim.core.bounds import Work
from kernlim.core.progress import counted, stage
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import (
    absolute_sum,
    ball_matrix,
    entries,
    from_lower,
    midpoints,
    objects,
    plus_minus,
    radius_sum,
)
from kernlim.numerics.arithmetic.number_systems import Multiprecision, Scalar
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError

# For each eigenvalue. The steps converge cubically, so a few are usual.
_MAX_STEPS = 60
# Cutting the matrix down and clearing its radii is dear, so it waits for this many reflections.
_PERIOD = 6


def spectrum_work(n: int, bits: int) -> Work:
    return cost.matrix_work(3 * n**3, bits) + cost.scalar_work(100 * n * n, bits)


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
    done = 0  # So many leading rows and columns of `matrix` are finished, and are not read again.
    for step in counted("Reducing the matrix", range(matrix.nrows() - 1)):
        if step % _PERIOD == 0:
            # The update below is a reflection only of a symmetric matrix, as the midpoints must be.
            matrix, done = ball_matrix(from_lower(entries(matrix)[done:, done:])), 0
            error += radius_sum(matrix)
            matrix = matrix.mid()
        diagonal.append(matrix[done, done].mid())
        error += matrix[done, done].rad()
        size, done = matrix.nrows(), done + 1
        column = arb_mat([[matrix[i, done - 1] if i >= done else 0] for i in range(size)])
        v = column.mid()
        length = (v.transpose() * v)[0, 0].mid().sqrt().mid()
        if not length.is_zero():
            # Any exact v gives an exactly orthogonal I − βvvᵀ; the balls enclose its action.
            v[done, 0] = (v[done, 0] + (length if v[done, 0] > 0 else -length)).mid()
            beta = 2 / (v.transpose() * v)[0, 0]
            w = matrix * v * beta
            w -= v * ((v.transpose() * w)[0, 0] * beta / 2)
            both = v.entries(), w.entries()
            matrix -= arb_mat(both).transpose() * arb_mat(both[::-1])
            column -= v * ((v.transpose() * column)[0, 0] * beta)
        beside.append(column[done, 0].mid())
        column[done, 0] -= beside[-1]
        error += absolute_sum(column)
    return [*diagonal, matrix[done, done].mid()], beside, error + matrix[done, done].rad()


def _guess_eigenvalues(diagonal: Sequence[arb], beside: Sequence[arb]) -> list[arb]:
    """Ascending, by implicit QR steps with Wilkinson's shift."""
    arithmetic = Multiprecision(ctx.prec)
    # Arb's exponents have no limit, but gmpy2's do.
    size = absolute_sum(arb_mat([[*diagonal, *beside]]))
    unit = arb(1) if size.is_zero() else size
    with arithmetic.context():
        values, couplings = (
            arithmetic.convert(objects(v) / unit).tolist() for v in (diagonal, beside)
        )
        negligible = max(map(abs, values + couplings)) / 2**ctx.prec
        steps_left, last = _MAX_STEPS * len(values), len(values) - 1
        while last > 0:
            first = last
            while first > 0 and abs(couplings[first - 1]) > negligible:
                first -= 1
            if first == last:
                last -= 1
            elif (steps_left := steps_left - 1) < 0:
                raise NeedsPrecisionError
            else:
                _chase_bulge(values, couplings, first, last)
        return list(midpoints(arithmetic.to_balls(objects(sorted(values))) * unit))


def _chase_bulge(values: list[Scalar], couplings: list[Scalar], first: int, last: int) -> None:
    """One QR step on the block from `first` to `last`, by a rotation of each two neighbours."""
    half, corner = (values[last - 1] - values[last]) / 2, couplings[last - 1]
    root = gmpy2.copy_sign(gmpy2.hypot(half, corner), half)
    kept, bulge = values[first] - values[last] + corner * corner / (half + root), couplings[first]
    for k in range(first, last):
        length = gmpy2.sqrt(kept * kept + bulge * bulge)
        if not length:
            raise NeedsPrecisionError
        cos, sin = kept / length, bulge / length
        if k > first:
            couplings[k - 1] = length
        turned = (values[k + 1] - values[k]) * sin + 2 * cos * couplings[k]
        values[k] += sin * turned
        values[k + 1] -= sin * turned
        kept = couplings[k] = cos * turned - couplings[k]
        if k + 1 < last:
            bulge = sin * couplings[k + 1]
            couplings[k + 1] *= cos


def _count_below(diagonal: Sequence[arb], squares: Sequence[arb], shift: arb) -> int:
    """The number of T's eigenvalues below `shift`: that of negative pivots (Sylvester)."""
    count, pivot = 0, arb(1)
    for entry, square in zip(diagonal, squares, strict=True):
        pivot = entry - shift - square / pivot
        if pivot.contains(0):
            raise NeedsPrecisionError
        count += pivot < 0
    return count
