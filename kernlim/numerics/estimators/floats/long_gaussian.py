"""The Gaussian with more bits than float64 has. It needs no SymPy, and keeps points sparse."""

import itertools

import numpy as np
from flint import arb, arb_mat, ctx

from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.arrays import Entries, ball_matrix, each, entries
from kernlim.numerics.estimators.floats.points import Floats, Points, is_dense

_GUARD_BITS = 16


def rounded(matrix: arb_mat) -> Floats:
    shape = matrix.nrows(), matrix.ncols()
    return np.fromiter(map(float, matrix.entries()), float, shape[0] * shape[1]).reshape(shape)


def long_gaussian(points: Points, vectors: Floats, sigma: float | Floats) -> Entries:
    """exp(x·z − ‖x‖²/2 − ‖z‖²/2) in units of σ, for every pair, at the working precision."""
    # The terms cancel by up to ‖z‖², so the exponent takes that many more bits.
    extra = 2 * int(np.frexp(1 + np.abs(vectors / sigma).sum(axis=1).max())[1]) + _GUARD_BITS
    with working_precision(ctx.prec + extra):
        factors = each(lambda width: arb(width) ** -2, np.broadcast_to(sigma, vectors.shape[1]))
        if is_dense(points):
            exponents = _without_vector_norms(np.asarray(points, float), vectors, factors)
        else:
            exponents = np.empty((points.shape[0], len(vectors)), object)
            for row, (start, stop) in enumerate(itertools.pairwise(points.indptr)):
                values, stored = points.data[None, start:stop], points.indices[start:stop]
                exponents[row] = _without_vector_norms(values, vectors[:, stored], factors[stored])
        exponents -= [(vector * factors * vector).sum() / 2 for vector in vectors]
    return each(lambda exponent: exponent.mid().exp(), exponents)


def _without_vector_norms(points: Floats, vectors: Floats, factors: Entries) -> Entries:
    scaled = points * factors
    norms = (scaled * points).sum(axis=1, keepdims=True)
    exponents: Entries = entries(ball_matrix(scaled) * ball_matrix(vectors.T)) - norms / 2
    return exponents
