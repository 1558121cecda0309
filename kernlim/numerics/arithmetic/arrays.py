"""Object arrays of rationals and balls, and the FLINT matrices that do their heavy work."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NewType

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz_mat
from numpy.typing import NDArray

from kernlim.core.data import Point
from kernlim.theory.monomials import pivot_columns

# Balls that contain the true values, or exact numbers.
Entries = NDArray[Any]
Floats = NDArray[np.float64]
# Numbers with no bound on their error, from a function named `approx_…`. They may be put into a
# proof, as a trial solution is into its residual, but are never a result.
Guess = NewType("Guess", Entries)
# Integers that are equal only where the numbers that they stand for are.
Labels = NDArray[np.intp]


def each(function: Callable[[Any], object], array: Entries) -> Entries:
    return np.fromiter(map(function, array.flat), object, array.size).reshape(array.shape)


def objects(values: object) -> Entries:
    """An object array of balls and rationals, from any nesting of them and of integers."""
    array = np.array(values, object)
    return each(lambda v: fmpq(v) if isinstance(v, int) else v, array)


def zeros(*shape: int) -> Entries:
    return np.full(shape, fmpq(0), object)


def identity(size: int) -> Entries:
    matrix = zeros(size, size)
    np.fill_diagonal(matrix, fmpq(1))
    return matrix


def column(values: Iterable[object]) -> Entries:
    return np.fromiter(values, object).reshape(-1, 1)


def as_array(points: Sequence[Point]) -> Entries:
    cells = np.fromiter(itertools.chain.from_iterable(points), object)
    return cells.reshape(len(points), -1)


def from_lower(matrix: Entries) -> Entries:
    """The symmetric matrix with this one's lower triangle."""
    return np.where(np.tri(len(matrix), dtype=bool), matrix, matrix.T)


def height(matrix: Entries) -> int:
    """The most bits in any numerator or denominator."""
    return max((int(entry.height_bits()) for entry in matrix.flat), default=0)


def is_zero(matrix: Entries) -> bool:
    """Whether every entry is proved 0. A ball equals 0 only if its radius is 0 too."""
    return all(entry == 0 for entry in matrix.flat)


def entries(matrix: arb_mat | fmpq_mat | fmpz_mat) -> Entries:
    """A FLINT matrix as an object array, which can be sliced."""
    shape = matrix.nrows(), matrix.ncols()
    return np.fromiter(matrix.entries(), object, shape[0] * shape[1]).reshape(shape)


def ball_matrix(array: Entries) -> arb_mat:
    return arb_mat(array.tolist()) if array.size else arb_mat(*array.shape)


def rational_matrix(array: Entries) -> fmpq_mat:
    return fmpq_mat(array.shape[0], array.shape[1], array.ravel().tolist())


def independent_columns(matrix: Entries) -> list[int]:
    """The first columns of a rational matrix that span them all."""
    return pivot_columns(*rational_matrix(matrix).rref()) if matrix.size else []


def product(left: Entries, right: Entries) -> Entries:
    return entries(ball_matrix(left) * ball_matrix(right))


def solve(matrix: Entries, right: Entries) -> Entries:
    """Raises ZeroDivisionError unless the matrix is proved invertible."""
    columns = right.reshape(len(right), -1)
    solution = entries(ball_matrix(matrix).solve(ball_matrix(columns)))
    if not all(ball.is_finite() for ball in solution.flat):
        raise ZeroDivisionError
    return solution.reshape(right.shape)


def midpoints(values: Entries) -> Entries:
    return each(lambda value: arb(value).mid(), values)


def plus_minus(bound: arb) -> arb:
    """The ball around 0 that holds everything of magnitude up to `bound`."""
    return arb(0, bound.abs_upper())


def widen(values: Entries, bounds: Entries | arb) -> Entries:
    widened: Entries = values + each(plus_minus, np.asarray(bounds, object))
    return widened


def column_norms(matrix: Entries) -> Entries:
    """An upper bound on the Euclidean norm of each column."""
    columns = (arb_mat(1, len(column), column.tolist()) for column in matrix.T)
    return np.array([(c * c.transpose())[0, 0].abs_upper().sqrt().upper() for c in columns], object)


def absolute_row_sums(matrix: arb_mat) -> Entries:
    """An upper bound on the sum of each row's magnitudes, hence on its Euclidean norm."""
    # The product with [−1, 1] in each place holds every choice of signs.
    signs = arb_mat(matrix.ncols(), 1, [arb(0, 1)] * matrix.ncols())
    return each(arb.abs_upper, entries(matrix * signs)[:, 0])


def absolute_sum(matrix: arb_mat) -> arb:
    """An upper bound on the sum of the entries' magnitudes, hence on the spectral norm."""
    return sum(absolute_row_sums(matrix), arb(0)).upper()


def radius_sum(matrix: arb_mat) -> arb:
    """An upper bound on the sum of the entries' radii."""
    rows, columns = matrix.nrows(), matrix.ncols()
    # The ball of the sum holds every choice of the entries.
    total = arb_mat(1, rows, [1] * rows) * (matrix * arb_mat(columns, 1, [1] * columns))
    return total[0, 0].rad()


def solve_exactly(matrix: Entries, right: Entries) -> Entries:
    return entries(rational_matrix(matrix).solve(rational_matrix(right)))
