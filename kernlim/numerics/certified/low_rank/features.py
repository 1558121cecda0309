"""Features from the kernel's columns at the pivots, which leave out a semidefinite kernel."""

import math
from collections.abc import Iterator

import numpy as np
from flint import arb, arb_mat, ctx

from kernlim.core.progress import counted
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    absolute_sum,
    ball_matrix,
    each,
    entries,
    identity,
)
from kernlim.numerics.arithmetic.ldl import Factor
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError, ball_log2
from kernlim.numerics.certified.low_rank.pivots import Pivots, PivotSearch
from kernlim.numerics.certified.low_rank.sites import Sites

_BAND_ENTRIES = 40_000
_LEAST_BAND = 250
# The columns are kept for later passes while they are no more than this.
_KEPT_ENTRIES = 250_000
# The rows may leave so many bits more than the tolerance, which only a sample was held to.
SLACK_BITS = 5
_MENDINGS = 3


class PivotFeatures:
    """κ(x, z) = Σ weightsⱼ·φⱼ(x)·φⱼ(z) + side·e(x, z), where e is positive semidefinite.

    φ = `mixing`·κ(pivots, ·). That matrix is exact, and the statement holds whatever it is.
    """

    def __init__(self, search: PivotSearch, pivots: Pivots) -> None:
        assert search.inertia
        self.rows, self.side = search.rows, search.inertia.side
        self._search, self._pivots, self._sites = search, pivots, pivots.sample[pivots.places]
        self.log2_sizes = pivots.sizes[:-1]
        self._kept: dict[int, Entries] = {}
        matrix = self._sites.kernel() * self.side
        self.mixing, signs = self.approx_mixing(matrix)
        # Let B be the features' own matrix in side·κ, and B ⪯ S for a diagonal S. Then
        # [S, φᵀ; φ, side·κ] has no more negative eigenvalues than side·κ can. If S has them all,
        # the Schur complement side·κ − φᵀS⁻¹φ has none. Without any, this is Bessel's inequality.
        own = self.mixing * ball_matrix(matrix) * self.mixing.transpose()
        self._excess = absolute_sum(own - ball_matrix(np.diag(signs).astype(object)))
        if np.count_nonzero(signs < 0) != search.inertia.negatives or not self._excess < 1:
            raise NeedsPrecisionError
        self.weights = self.side / (signs.astype(object) + self._excess)

    def approx_mixing(self, matrix: Entries) -> tuple[arb_mat, Entries]:
        """An exact T for which T·matrix·Tᵀ is nearly a diagonal of signs, and those signs."""
        factor = Factor(matrix, arb(0), ctx.prec)
        inverse = factor.approx_forward(each(arb, identity(len(matrix))))
        return ball_matrix(inverse).mid(), factor.signs

    def __len__(self) -> int:
        return self._pivots.rank

    def slices(self, count: int) -> Iterator[slice]:
        """A band at a time, so that memory does not grow as n·m."""
        size = math.ceil(count / math.ceil(count / max(_LEAST_BAND, _BAND_ENTRIES // len(self))))
        starts = counted("Passing over the points", range(0, count, size))
        return (slice(start, start + size) for start in starts)

    def columns(self, sites: Sites) -> Entries:
        """κ(pivots, sites)."""
        return self._sites.kernel(sites)

    def bands(self) -> Iterator[tuple[slice, Entries]]:
        """The `columns` at the rows."""
        for rows in self.slices(len(self.rows)):
            table = self._kept.get(rows.start)
            if table is None:
                table = self.columns(self.rows[rows])
            if len(self) * len(self.rows) <= _KEPT_ENTRIES:
                self._kept[rows.start] = table
            yield rows, table

    def mixed(self, columns: Entries) -> Entries:
        """φ, from the `columns`."""
        return entries(self.mixing * ball_matrix(columns))

    def left_out(self, sites: Sites, phi: Entries) -> Entries:
        """Upper bounds on e(x, x), given φ(x) as columns."""
        kept = entries(ball_matrix(self.weights[None]) * ball_matrix(phi * phi))[0]
        return each(arb.abs_upper, sites.diagonal() - kept)

    def at(self, sites: Sites) -> tuple[Entries, Entries]:
        """φ and what is `left_out`."""
        parts = [(sites[s], self.mixed(self.columns(sites[s]))) for s in self.slices(len(sites))]
        left_out = [self.left_out(*part) for part in parts]
        return np.hstack([phi for _, phi in parts]), np.concatenate(left_out)

    def improving(self, log2_tolerance: float) -> Iterator["PivotFeatures"]:
        """These features, and on demand others that take in the rows which the last ones missed."""
        features = self
        yield features
        for _ in range(_MENDINGS):
            missed = features._missed(log2_tolerance)
            pivots = missed and self._search.mend(features._pivots, missed, log2_tolerance)
            if not pivots:
                return
            features = PivotFeatures(self._search, pivots)
            yield features

    def _missed(self, log2_tolerance: float) -> list[int]:
        """The rows of which too much is left out, the worst one first."""
        parts = (self.left_out(self.rows[rows], self.mixed(table)) for rows, table in self.bands())
        sizes = np.array([ball_log2(bound) for part in parts for bound in part])
        # What rounding leaves out, no pivot takes in.
        least = max(log2_tolerance, ball_log2(self._excess) + max(self.log2_sizes) + 1) + 1
        return list(np.argsort(-sizes)[: np.count_nonzero(sizes > least)])


def times_transpose(left: Entries, right: Entries) -> arb_mat:
    """left·rightᵀ, where that is known to be symmetric. Only its lower blocks are computed."""
    size = len(left)
    # Arb has a faster method for blocks from about 50 rows on.
    count = size // 56 if size >= 112 else math.ceil(size / 10)
    parts = [slice(size * k // count, size * (k + 1) // count) for k in range(count)]
    columns, whole = [ball_matrix(right[part].T) for part in parts], np.empty((size, size), object)
    for k, (rows, own) in enumerate(zip(parts, columns, strict=True)):
        strip = own.transpose() if left is right else ball_matrix(left[rows])
        for others, block in zip(parts[: k + 1], columns, strict=False):
            whole[rows, others] = entries(strip * block)
            whole[others, rows] = whole[rows, others].T
    return ball_matrix(whole)
