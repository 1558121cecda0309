"""Coefficients that take several floats each, and the sum for f with that many bits."""

import functools
from collections.abc import Callable

import numpy as np
from flint import arb, arb_mat

from kernlim.core.context import working_precision
from kernlim.core.errors import OutsideMethodError
from kernlim.numerics.arithmetic.arrays import Entries, ball_matrix, each, entries
from kernlim.numerics.estimators import fitting
from kernlim.numerics.estimators.floats.gaussian import FloatGaussian
from kernlim.numerics.estimators.floats.long_gaussian import long_gaussian, rounded
from kernlim.numerics.estimators.floats.points import ROUNDING, Floats, Points, kernel_blocks

_FLOAT_BITS = 53


def float_terms(matrix: arb_mat, count: int) -> Floats:
    """`count` matrices of floats, each far smaller than the last, that add up to this one."""
    terms = []
    for _ in range(count):
        terms.append(rounded(matrix))
        matrix = matrix - ball_matrix(terms[-1])
    return np.array(terms)


def combined_terms(terms: Floats, matrix: Floats) -> Floats:
    """As many terms, for the outputs that `matrix` makes of those of these terms."""
    with working_precision(_FLOAT_BITS * (len(terms) + 1)):
        first, *others = (ball_matrix(term) for term in terms)
        return float_terms((ball_matrix(matrix) * sum(others, first)).mid(), len(terms))


def scaled_terms(matrix: arb_mat, bits: int) -> tuple[Floats, Floats]:
    """Terms and exponents for `KernelSum`, where entries may lie below float64's range."""
    leading = rounded(matrix)
    rest = entries((matrix - ball_matrix(leading)).mid())
    exponents = each(lambda x: (abs(x).log() / arb(2).log()).mid().floor() if x != 0 else 0, rest)
    exponents = exponents.astype(float)
    if not exponents.min() > -1 / ROUNDING:
        raise OutsideMethodError(
            "The kernel is so narrow that float64 cannot hold even the exponent of f. "
            "Standardise X, or give a smaller gamma."
        )
    scaled = ball_matrix(rest / _powers_of_two(exponents))
    return np.array([leading, *float_terms(scaled, bits // _FLOAT_BITS)]), exponents


def _powers_of_two(exponents: Floats) -> Entries:
    return each(lambda exponent: arb(2) ** int(exponent), exponents)


def long_outputs(
    name: str,
    sigma: float | Floats,
    vectors: Floats,
    terms: Floats,
    exponents: Floats | None,
    points: Points,
) -> Floats:
    """f at the points, from the parts of a `KernelSum` whose kernel has this name."""
    kernel: Callable[[Points, Floats], Entries] = functools.partial(long_gaussian, sigma=sigma)
    if name != FloatGaussian.name:
        kernel = fitting.LongKernel(fitting.float_kernel(name, vectors.shape[1]).kernel, sigma)
    with working_precision(_FLOAT_BITS * (len(terms) + 1)):
        first, *others = (ball_matrix(term) for term in terms)
        rest = sum(others[1:], others[0])
        if exponents is not None:
            rest = ball_matrix(entries(rest) * _powers_of_two(exponents))
        whole = (first + rest).transpose()
        sums = (
            _sums(kernel(points[rows], vectors), whole) for rows in kernel_blocks(points, vectors)
        )
        return np.vstack(list(sums))


def _sums(values: Entries, whole: arb_mat) -> Floats:
    design = np.column_stack([values, np.ones(len(values), object)])
    outputs = (ball_matrix(design) * whole).mid()
    # A value that underflows keeps its sign, which is a label.
    floats, least = rounded(outputs), np.finfo(float).smallest_subnormal
    return np.where(floats == 0, -least * (entries(outputs) < 0) + 0.0, floats)
