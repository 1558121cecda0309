"""The model of rounding that the routes' error estimates share.

Rounding errors usually add in squares. But equal terms have equal errors, which add up in full,
and equal terms are common: repeated columns or rows, grids, one-hot data. So no sum of errors is
counted at less than a quarter of its worst case. Each route's safety factor is above 4.
"""

import math
from collections.abc import Callable

import numpy as np

from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.floats.points import ROUNDING

# The share of a worst case that is counted, before the safety factor.
ALIGNED = 0.25
# An expansion in powers of the rounding is trusted only if that moves the system by less than this.
SMALL = 1e-3
# A sum over more coordinates than this is split in halves.
_LONGEST_RUN = 128
PROBES = 12
# The factor on a worst case, whose ‖u‖ comes from the probes and may be too small.
WORST_CASE_SAFETY = 3.0


def sum_over_coordinates(partial_sum: Callable[..., Floats], *points: Floats) -> Floats:
    """`partial_sum(*points)`, taken by halves, so that its error stops growing with the length."""
    dim = points[0].shape[1]
    if dim <= _LONGEST_RUN:
        return partial_sum(*points)
    total = sum_over_coordinates(partial_sum, *(each[:, : dim // 2] for each in points))
    total += sum_over_coordinates(partial_sum, *(each[:, dim // 2 :] for each in points))
    return total


def coordinate_noise(dim: int) -> float:
    """The error of such a sum, relative to its terms' sizes. Each term has two roundings."""
    halvings = max(0, math.ceil(math.log2(dim / _LONGEST_RUN)))
    return ROUNDING * ALIGNED * (math.ldexp(dim, -halvings) + halvings + 2)


def long_sum_noise(terms: int) -> float:
    """The error of a plain sum. Equal terms give up to a third of a rounding each."""
    return ROUNDING * ALIGNED * terms / 3


def reflection_errors(triangle: Floats, rows: int) -> Floats:
    """The error that Householder's reflection i leaves in column j of a QR factorization.

    The reflection takes a sum over the rows of what is left of the column. That error grows with
    the rows, but lies along the reflection's own vector, where it is seldom amplified.
    """
    remainders: Floats = np.hypot.accumulate(np.abs(triangle[::-1]), axis=0)[::-1]
    return long_sum_noise(rows) * remainders


def inner_products(left: Floats, right: Floats) -> Floats:
    """Of each row of `left` with each row of `right`."""
    return sum_over_coordinates(lambda a, b: a @ b.T, left, right)


def row_products(left: Floats, right: Floats) -> Floats:
    """Of each row of `left` with the same row of `right`."""
    return sum_over_coordinates(lambda a, b: np.einsum("ij,ij->i", a, b), left, right)


def squared_norms(rows: Floats) -> Floats:
    return row_products(rows, rows)


def norms(rows: Floats) -> Floats:
    """The length of each row, even where its square is outside float64's range."""
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    extreme = (lengths < 1e-140) | (lengths > 1e140)
    if extreme.any():
        largest = np.abs(rows[extreme]).max(axis=1, initial=1e-300)
        scaled = rows[extreme] / largest[:, None]
        lengths[extreme] = largest * np.sqrt(np.einsum("ij,ij->i", scaled, scaled))
    return lengths


def total_errors(terms: Floats) -> Floats:
    """The error of each row's sum, from the errors of its terms."""
    # With few terms, the length is always the larger of the two.
    if terms.shape[1] * ALIGNED**2 <= 1:
        return norms(terms)
    totals: Floats = np.maximum(norms(terms), ALIGNED * np.abs(terms).sum(axis=1))
    return totals


def weighted_errors(terms: Floats, weights: Floats) -> Floats:
    """The same for `terms @ weights`."""
    if weights.shape[1] > 1:
        left, right = np.abs(terms), np.abs(weights)
        # In this range no square overflows, and those that underflow do not count.
        if max(left.max(initial=0), right.max(initial=0)) < 1e60:
            lengths = np.sqrt(np.square(left) @ np.square(right))
            if lengths.min(initial=1) > 1e-80:
                totals: Floats = np.maximum(lengths, ALIGNED * (left @ right))
                return totals
    return np.column_stack([total_errors(terms * column) for column in weights.T])


def probes(*shape: int) -> Floats:
    """Random columns Z with ZZᵀ = I on average, so that ‖MZ‖ estimates M's Frobenius norm."""
    return np.random.default_rng(0).standard_normal((*shape, PROBES)) / math.sqrt(PROBES)


def frobenius(matrix: Floats) -> float:
    return float(norms(matrix.reshape(1, -1))[0])
