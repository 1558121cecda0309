"""Kernel values and whitening with more bits than float64 has.

Balls serve here as long floats: their radii are not used, and nothing is proved.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from flint import arb, arb_mat, fmpq
from scipy.linalg import lapack

from kernlim.core.caching import cached_property
from kernlim.numerics.arithmetic.arrays import Entries, Floats, ball_matrix, each, entries
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.estimators.floats.kernel import whiten
from kernlim.numerics.estimators.floats.long_gaussian import long_gaussian, rounded
from kernlim.numerics.estimators.floats.points import Points, blocks, dense, kernel_blocks
from kernlim.theory.kernels import KERNELS, Kernel

# Float64 chooses pivots down to this fraction of the largest, before it needs a fresh matrix.
_STAGE = 1e-10
# Up to this many features are kept between passes over the rows. More are computed again.
_KEPT_FEATURES = 3_000_000


def solved(matrix: arb_mat, right: arb_mat) -> arb_mat:
    return matrix.solve(right, algorithm="approx").mid()


@dataclass(frozen=True)
class LongKernel:
    """κ(x/σ, z/σ) at the working precision, for floats in the user's coordinates."""

    kernel: Kernel
    sigma: float | Floats

    def __call__(self, points: Points, vectors: Floats) -> Entries:
        if self.kernel == KERNELS["gaussian"]:
            return long_gaussian(points, vectors, self.sigma)
        columns = self._exact(vectors)
        width = fmpq(1) if np.ndim(self.sigma) else _rational(float(self.sigma))
        parts = [
            Gram(self.kernel, width**2, self._exact(dense(points[rows])), columns).balls()
            for rows in blocks(points.shape[0], max(vectors.shape))
        ]
        return np.concatenate(parts)

    def diagonal(self, points: Points) -> Entries:
        """κ(x, x) for each point."""
        singles = (dense(points[[row]]) for row in range(points.shape[0]))
        values = (self(point, point)[0, 0] for point in singles)
        if self.kernel.radial:
            return np.full(points.shape[0], next(values), object)
        return np.array(list(values), object)

    def _exact(self, points: Floats) -> list[tuple[fmpq, ...]]:
        """The points as rationals. If each feature has its own width, they are divided by it."""
        exact = each(_rational, points.astype(object))
        if np.ndim(self.sigma):
            # Binary fractions keep the common denominator short.
            exact *= each(lambda width: (1 / arb(width)).mid().fmpq(), np.asarray(self.sigma))
        return list(map(tuple, exact))


@dataclass(frozen=True)
class LongFeatures:
    """K(points, vectors)·whitener, a block of rows at a time."""

    kernel: LongKernel
    points: Points
    vectors: Floats
    whitener: arb_mat

    def at(self, points: Points) -> arb_mat:
        return (ball_matrix(self.kernel(points, self.vectors)).mid() * self.whitener).mid()

    def __iter__(self) -> Iterator[tuple[slice, arb_mat]]:
        small = self.points.shape[0] * len(self.vectors) <= _KEPT_FEATURES
        return iter(self._kept) if small else self._computed()

    def _computed(self) -> Iterator[tuple[slice, arb_mat]]:
        for rows in kernel_blocks(self.points, self.vectors):
            yield rows, self.at(self.points[rows])

    @cached_property
    def _kept(self) -> list[tuple[slice, arb_mat]]:
        return list(self._computed())

    def mapped(self, matrix: arb_mat, shift: arb_mat) -> Floats:
        """features·matrix + shift, rounded."""
        return np.vstack([rounded(shifted(block * matrix, shift)) for _, block in self])


def shifted(matrix: arb_mat, row: arb_mat) -> arb_mat:
    """The matrix with `row` added to each of its rows."""
    return matrix + ball_matrix(np.ones((matrix.nrows(), 1))) * row


def _rational(number: float) -> fmpq:
    return fmpq(*number.as_integer_ratio())


def long_whitener(gram: Entries, depth: int) -> arb_mat:
    """T with TᵀKzT = I, and a column for each pivot above 2^−depth.

    This is a pivoted Cholesky factorisation in stages. Float64 picks the pivots of a stage, and
    their Schur complement, which cancels, is formed at the working precision.
    """
    # With a unit diagonal, the pivots are relative to each vector's own length.
    scales = each(lambda value: value.rsqrt().mid() if value > 0 else arb(0), gram.diagonal())
    schur, residuals = gram * np.outer(scales, scales), np.diag(scales)
    left = np.arange(len(gram))
    columns = []
    while len(left) and (largest := max(map(float, schur.diagonal()))) > 2.0**-depth:
        tolerance = max(_STAGE, 2.0**-depth / largest / 2)
        _, order, rank, _ = lapack.dpstrf(schur.astype(float) / largest, tol=tolerance)
        taken, rest = order[:rank] - 1, order[rank:] - 1
        pivots = ball_matrix(schur[np.ix_(taken, taken)]).mid()
        stage = ball_matrix(residuals[:, taken])
        columns.append(entries((stage * _inverse_root(pivots)).mid()))
        if len(rest):
            cross = ball_matrix(schur[np.ix_(taken, rest)]).mid()
            shares = solved(pivots, cross)
            complement = ball_matrix(schur[np.ix_(rest, rest)]) - cross.transpose() * shares
            schur = entries(complement.mid())
            residuals = entries((ball_matrix(residuals[:, rest]) - stage * shares).mid())
        left = left[rest]
    if not columns:
        return arb_mat(len(gram), 1)
    whitener, matrix = ball_matrix(np.hstack(columns)), ball_matrix(gram).mid()
    # Each step of Newton's iteration doubles the digits to which the columns are orthonormal.
    for _ in range(math.ceil(math.log2(depth / 40))):
        overlaps = (whitener.transpose() * (matrix * whitener).mid()).mid()
        whitener = (whitener * (3 - overlaps) / 2).mid()
    return whitener


def _inverse_root(matrix: arb_mat) -> arb_mat:
    """T with TᵀAT = I to float64's accuracy. The second pass mends the rounding of the first."""
    root = ball_matrix(whiten(rounded(matrix)))
    return (root * ball_matrix(whiten(rounded(root.transpose() * matrix * root)))).mid()
