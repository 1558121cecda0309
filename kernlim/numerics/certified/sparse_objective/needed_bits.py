"""Predict the bits that an extreme width adds for W(Z). They decide the estimate, never a digit."""

import math
import statistics

from kernlim.core.context import working_precision
from kernlim.core.exact import log2
from kernlim.numerics.arithmetic.arrays import as_array
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError, ball_log2
from kernlim.numerics.certified.sparse_objective.vectors import VectorKernels
from kernlim.theory.monomials import generic_degree

_SAMPLED_ROWS = 15


def flatness_bits(kernels: VectorKernels) -> int:
    """What a wide kernel loses in Kz: its condition number, twice."""
    count, dim = kernels.shape
    vectors = as_array(kernels.vectors)
    extent = (vectors.max(axis=0) - vectors.min(axis=0)).max()
    if extent == 0:
        return 0
    degree = generic_degree(dim, count) if kernels.problem.kernel.even else 2
    return math.ceil(2 * degree * max(0, log2(kernels.problem.width_squared / extent**2)))


def remoteness_bits(kernels: VectorKernels) -> float:
    """What a narrow kernel takes to tell rows apart whose features are all tiny."""
    sample = kernels.problem.points[:: max(1, len(kernels.problem.points) // _SAMPLED_ROWS)]
    try:
        with working_precision(64):
            features = Gram(
                kernels.problem.kernel, kernels.problem.width_squared, sample, kernels.vectors
            ).balls()
            typical = statistics.median(max(map(ball_log2, row)) for row in features)
    except NeedsPrecisionError:
        return 0
    # Features that are exactly 0 need no bits, and the first attempt has some to spare.
    return max(0, -4 * typical - 64) if math.isfinite(typical) else 0
