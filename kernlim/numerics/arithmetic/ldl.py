"""A symmetric factorization on midpoints, with a proved bound on its backward error.

Radii do not build up from step to step, as they do when eliminating in balls. So the precision
needs to cover the condition number once, not twice.
"""

import math

import numpy as np
from flint import arb, arb_mat, ctx

from kernlim.core.bounds import Work
from kernlim.core.context import working_precision
from kernlim.core.progress import counted, stage
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    Guess,
    absolute_sum,
    ball_matrix,
    each,
    entries,
    identity,
    midpoints,
)
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError

# Arb multiplies much faster once every side of a product is about this long.
_BAND = 64
# With pivoting, a band's own columns are applied an entry at a time, so it is narrower.
_PIVOTED_BAND = 40


def _panel_width(n: int) -> int:
    return 8 if n < 100 else 16


def factor_work(n: int, bits: int) -> Work:
    narrow = n * n * (min(n / 6, _BAND / 4) + _panel_width(n))
    wide = cost.matrix_work(n * n * max(0, n / 6 - _BAND / 4), bits, 400)
    return wide + cost.matrix_work(narrow, bits) + cost.scalar_work(3 * n * n, bits)


def _exponent(ball: arb) -> int:
    mantissa, exponent = ball.mid().man_exp()
    return int(exponent) + mantissa.bit_length()


def rounding_level(matrix: Entries, bits: int) -> arb:
    """A power of two that is usually well above the error of a factor with this many bits."""
    size = absolute_sum(ball_matrix(np.vstack([matrix.diagonal(), matrix[0], matrix[-1]])))
    return arb(2) ** (_exponent(size) + 2 * len(matrix).bit_length() + 8 - bits)


class Factor:
    """A + shift·I = LSLᵀ + E, where L is lower triangular, S = diag(±1) and ‖E‖₂ ≤ `error`.

    This holds for every symmetric A in the ball matrix. L is exact, with up to `bits` bits.
    """

    def __init__(self, matrix: Entries, shift: arb, bits: int) -> None:
        n, width = len(matrix), _panel_width(len(matrix))
        self.lower = np.full((n, n), arb(0), object)
        self.signs = np.ones(n, int)
        self.error = arb(0)
        self._scale = max(map(_exponent, matrix.diagonal()))
        # For each panel: its columns, the inverse of its diagonal block, and the rows below.
        self._panels: list[tuple[slice, arb_mat, arb_mat]] = []
        with stage("Factoring the matrix", math.comb(n + 2, 3)) as step:
            for first in range(0, n, _BAND):
                band = matrix[first:, first : first + _BAND].copy()
                band[np.diag_indices(band.shape[1])] += shift
                if first:
                    band = entries(self._updated(band, slice(0, first), bits))
                for offset in range(0, band.shape[1], width):
                    start = first + offset
                    panel = self._updated(
                        band[offset:, offset : offset + width], slice(first, start), bits
                    )
                    self._factor_panel(panel, slice(start, start + panel.ncols()), bits)
                    # Column j has n − j entries, and each is updated by the j columns before it.
                    step(sum((j + 1) * (n - j) for j in range(start, start + panel.ncols())))

    def _updated(self, block: Entries, done: slice, bits: int) -> arb_mat:
        """The columns that follow those `done`, from the diagonal down, less their part of LSLᵀ."""
        if done.start == done.stop:
            return ball_matrix(block)
        columns = slice(done.stop, done.stop + block.shape[1])
        with working_precision(bits):
            part = ball_matrix(self.lower[done.stop :, done]) * self._signed(columns, done)
            return ball_matrix(block) - part

    def _signed(self, rows: slice, columns: slice) -> arb_mat:
        """A block of LS, transposed."""
        block, signs = self.lower[rows, columns], self.signs[columns]
        return ball_matrix((block if signs.min() > 0 else block * signs.astype(object)).T)

    def _factor_panel(self, panel: arb_mat, columns: slice, bits: int) -> None:
        start, stop, full = columns.start, columns.stop, ctx.prec
        rows = entries(panel.mid())
        # The error need only be small beside A, so a panel of small entries needs fewer bits.
        saved = min(max(0, self._scale - _exponent(absolute_sum(panel)) - 4), bits - 64)
        with working_precision(bits - saved):
            self._factor_block(rows[: stop - start], start)
            block = self._signed(columns, columns)
            # Extra bits make up for the digits that an explicit inverse loses.
            exponents = list(map(_exponent, self.lower.diagonal()[columns]))
            extra = min(max(0, full - bits), 2 * (max(exponents) - min(exponents)) + 32)
            with working_precision(bits - saved + extra):
                identity = arb_mat(stop - start, stop - start) + 1
                inverse = block.solve(identity, algorithm="approx")
                below = ball_matrix(rows[stop - start :]) * inverse
            below = (below * 1).mid()
            self.lower[stop:, columns] = entries(below)
            residual = panel - ball_matrix(self.lower[start:, columns]) * block
            self.error += 2 * absolute_sum(residual)
        self._panels.append((columns, inverse, below))

    def _factor_block(self, block: Entries, start: int) -> None:
        for j in range(len(block)):
            pivot = block[j, j].mid()
            if pivot.is_zero() or not pivot.is_finite():
                raise NeedsPrecisionError
            sign = self.signs[start + j] = 1 if pivot > 0 else -1
            column = each(arb.mid, block[j:, j] * (sign * abs(pivot).rsqrt().mid()))
            self.lower[start + j : start + len(block), start + j] = column
            signed = column if sign > 0 else -column
            for k in range(1, len(column)):
                block[j + k :, j + k] -= column[k:] * signed[k]

    @property
    def negatives(self) -> int:
        """The number of negative eigenvalues of LSLᵀ (Sylvester)."""
        return int(np.count_nonzero(self.signs < 0))

    def logdet(self) -> arb:
        """log |det LSLᵀ|."""
        determinant: arb = np.prod(self.lower.diagonal())
        return 2 * abs(determinant).log()

    def approx_forward(self, sides: Entries) -> Guess:
        """Roughly (LS)⁻¹·sides."""
        result = sides.copy()
        for columns, inverse, below in counted("Substituting", self._panels):
            part = (inverse.transpose() * ball_matrix(result[columns])).mid()
            result[columns] = entries(part)
            if self.signs[columns].min() < 0:
                part = ball_matrix(result[columns] * self.signs[columns, None].astype(object))
            result[columns.stop :] -= entries(below * part)
        return Guess(result)

    def approx_solve(self, sides: Entries) -> Guess:
        """Roughly (LSLᵀ)⁻¹·sides, as exact numbers."""
        result = self.approx_forward(sides)
        for columns, inverse, below in reversed(self._panels):
            part = ball_matrix(result[columns])
            part -= (ball_matrix(result[columns.stop :].T) * below).transpose()
            if self.signs[columns].min() < 0:
                part = ball_matrix(entries(part) * self.signs[columns, None].astype(object))
            result[columns] = entries((inverse * part).mid())
        return Guess(result)


def ldl(matrix: Entries) -> tuple[Entries, Entries]:
    """L and d with matrix = L·diag(d)·Lᵀ and a unit diagonal in L: in rationals, or in balls.

    This is for small matrices. Past a pivot that is not told from 0, balls are not finite, and
    rationals raise `ZeroDivisionError` unless its whole column is 0.
    """
    rest, lower = matrix.copy(), identity(len(matrix))
    for j in range(len(rest)):
        below = j + 1 + np.flatnonzero([not arb(x).is_zero() for x in rest[j + 1 :, j]])
        lower[below, j] = rest[below, j] / rest[j, j]
        rest[np.ix_(below, below)] -= np.outer(lower[below, j], rest[j, below])
    return lower, rest.diagonal()


def has_no_negative_eigenvalue(rationals: Entries) -> bool:
    try:
        return bool((ldl(rationals)[1] >= 0).all())
    except ZeroDivisionError:
        return False


def approx_low_rank_factor(matrix: Entries) -> tuple[Guess, Guess]:
    """L and D with matrix ≈ L·diag(D)·Lᵀ to the working precision, and |L| ≤ 1, by pivoting."""
    n = len(matrix)
    remaining = midpoints(matrix.diagonal())
    floor = (remaining.max() * n * arb(2) ** (8 - ctx.prec)).mid()
    lower, pivots = np.full((n, n), arb(0), object), np.zeros(0, object)
    # `rest` is the matrix on the rows that wait, less the part of the first `applied` columns.
    waiting, rest, applied = np.arange(n), matrix, 0
    places = np.arange(n)
    with stage("Factoring the matrix", n) as step:
        while len(waiting) and remaining[waiting].max() > floor:
            position, rank = int(np.argmax(remaining[waiting])), len(pivots)
            if rank - applied == _PIVOTED_BAND:
                band = lower[waiting, applied:rank]
                update = ball_matrix(band) * ball_matrix((band * pivots[applied:]).T)
                rest = entries((ball_matrix(rest[np.ix_(places, places)]) - update).mid())
                applied, places = rank, np.arange(len(waiting))
            row, waiting = waiting[position], np.delete(waiting, position)
            place, places = places[position], np.delete(places, position)
            newer = lower[row, applied:rank] * pivots[applied:]
            column = midpoints(rest[places, place] - lower[waiting, applied:rank] @ newer)
            pivots = np.append(pivots, remaining[row])
            lower[waiting, rank], lower[row, rank] = midpoints(column / pivots[-1]), arb(1)
            remaining[waiting] = midpoints(remaining[waiting] - column * lower[waiting, rank])
            step()
    return Guess(lower[:, : len(pivots)]), Guess(pivots)
