"""Cholesky's solution, refined against a kernel that has some five digits more than float64.

For any c, with the residual r = y − Ac and the weights u = A⁻¹k(x), exactly

    f(x) − k(x)ᵀc = uᵀr.

So the error is at most ‖u‖‖r‖, and that of the sum k(x)ᵀc. The residual is measured, and the
worst case of its own error is added. The factor only proposes steps, so its rounding is harmless.

‖u‖ comes from random probes Z, which are solved for along with y. If their solutions W leave the
residuals S, then Zᵀu = Wᵀk + Sᵀu, so a small S shows that Wᵀk has about the length of u.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from kernlim.core.bounds import Work
from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.floats.points import ROUNDING
from kernlim.numerics.estimators.stable.base import DeclinedError, Estimate, RidgeSystem
from kernlim.numerics.estimators.stable.cholesky import Factor, cholesky_work
from kernlim.numerics.estimators.stable.rounding import (
    PROBES,
    WORST_CASE_SAFETY,
    norms,
    probes,
)
from kernlim.numerics.estimators.stable.split_kernel import Split, SplitKernel, Tile

_MOST_STEPS = 12
# Another step follows one that left less than this share of the residual's bound.
_PROGRESS = 0.7
# None follows once the bound is within this factor of what rounding leaves in any case.
_NEAR_LEAST = 1.25
# The probes' residuals must be smaller than this.
_SETTLED = 0.1
# Below this α, repeated rows make A nearly singular.
_TINY_RIDGE = 1e-10
# Test points are taken in blocks whose coordinates and results stay in the processor's cache.
_BLOCK_ENTRIES = 2**15
_LEAST_ROWS = 256


def refined_work(system: RidgeSystem) -> Work:
    n = system.n
    return Work(cholesky_work(system).seconds + n * n * (1e-8 + system.dim * 1e-10), 20.0 * n * n)


class Refined:
    """`factor` is used if another route has filled it."""

    name = "cholesky"

    def __init__(self, system: RidgeSystem, factor: Factor | None = None) -> None:
        distinct, self._ridges = _merge_repeats(system)
        if factor is None or distinct is not system:
            system, factor = distinct, Factor()
        self._system, self._kernel = system, SplitKernel(system, system.radius)
        lower = list(self._kernel.tiles(system.points, lower=True))
        if not factor.tried:
            matrix = np.empty((system.n, system.n))
            for tile in lower:
                matrix[tile.rows, tile.columns] = tile.whole
            factor.factorize(matrix, self._ridges)
        tiles = lower + [
            tile.transposed() for tile in lower if tile.rows.start > tile.columns.start
        ]
        solved, misfits = self._refine(tiles, factor)
        drift = float(np.linalg.norm(misfits[-PROBES:]))
        if not drift < _SETTLED:
            raise DeclinedError
        self._coefficients = Split(*(part[:, :-PROBES].copy() for part in solved))
        self._responses = solved.whole[:, -PROBES:]
        # The errors of k(x) move Wᵀk by less than those of a row of K move the residuals.
        self._least_weight = drift / math.sqrt(system.n)
        self._misfits = misfits[:-PROBES] * WORST_CASE_SAFETY / (1 - WORST_CASE_SAFETY * drift)

    def _refine(self, tiles: list[Tile], factor: Factor) -> tuple[Split, Floats]:
        """The solutions for the targets and the probes, and bounds on their residuals' lengths."""
        system = self._system
        right = np.hstack([system.targets, probes(system.n)])
        count, reach = right.shape[1], _largest_row_sum(tiles, system.n)
        enough = np.repeat([0, _SETTLED / PROBES], [count - PROBES, PROBES])
        c, residuals, misfits = Split.zeros(right.shape), right, np.full(count, np.inf)
        for _ in range(_MOST_STEPS):
            c = self._kernel.split_columns(Split(c.head, c.rest + factor.solve(residuals)))
            least = self._residual_errors(c, reach)
            c, residuals = self._completed(c.head, tiles, factor, right)
            before, misfits = misfits, norms(residuals.T) + self._residual_errors(c, reach)
            too_long = misfits > np.maximum(enough, _NEAR_LEAST * least)
            if not (too_long & (misfits < _PROGRESS * before)).any():
                break
        return c, misfits

    def _completed(
        self, head: Floats, tiles: list[Tile], factor: Factor, right: Floats
    ) -> tuple[Split, Floats]:
        """The head with the rest that its residual calls for, and the residual of both.

        The sums are those of `Tile.add_product`, but the head's serve for both residuals.
        """
        ridges, of_head = self._ridges[:, None], Split.zeros(right.shape)
        for tile in tiles:
            of_head.head[tile.rows] += tile.head @ head[tile.columns]
            of_head.rest[tile.rows] += tile.rest @ head[tile.columns]
        left = right - of_head.head
        c = Split(head, factor.solve(left - of_head.rest - ridges * head))
        of_rest = np.zeros(right.shape)
        for tile in tiles:
            of_rest[tile.rows] += tile.whole @ c.rest[tile.columns]
        return c, left - (of_head.rest + of_rest) - ridges * c.whole

    def _residual_errors(self, c: Split, reach: float) -> Floats:
        """Bounds on the length of each residual's error. `reach` is at least ‖K‖."""
        root, lengths = math.sqrt(self._system.n), norms(c.whole.T)
        # So the entries of K·|c| have a root mean square of at most reach·‖c‖/√n.
        through_kernel = root * self._kernel.product_errors(c, reach * lengths / root)
        return through_kernel + 7 * ROUNDING * self._system.alpha * lengths

    def mean(self, at: Floats) -> Estimate:
        system, c, kernel = self._system, self._coefficients, self._kernel
        height = max(_LEAST_ROWS, _BLOCK_ENTRIES // (system.dim + c.head.shape[1] + PROBES))
        radius = cdist(system.centre[None], at).max() / system.sigma
        if radius > system.radius:
            kernel = SplitKernel(system, radius)
        of_sums = kernel.product_errors(c, np.abs(c.whole).sum(axis=0))
        values, errors = np.empty((2, len(at), c.head.shape[1]))
        for top in range(0, len(at), height):
            rows = slice(top, top + height)
            total = Split.zeros(values[rows].shape)
            probed = np.zeros((len(total.head), PROBES))
            for tile in kernel.tiles(at[rows]):
                tile.add_product(c, total)
                probed[tile.rows] += tile.whole @ self._responses[tile.columns]
            np.add(total.head, total.rest, out=values[rows])
            np.outer(norms(probed) + self._least_weight, self._misfits, out=errors[rows])
            errors[rows] += of_sums + 2 * ROUNDING * np.abs(values[rows])
        return Estimate(values, errors)

    def variance(self, at: Floats) -> Estimate:
        """Unknown: each test point would need a refinement of its own."""
        return Estimate(*np.full((2, len(at), 1), np.nan))


def _merge_repeats(system: RidgeSystem) -> tuple[RidgeSystem, Floats]:
    """The system and a ridge for each row: m equal rows are one row with the ridge α/m."""
    if 0 < system.alpha < _TINY_RIDGE:
        table = np.hstack([system.points, system.targets])
        _, rows, copies = np.unique(table, axis=0, return_index=True, return_counts=True)
        if len(rows) < system.n:
            distinct = replace(system, points=system.points[rows], targets=system.targets[rows])
            return distinct, system.alpha / copies
    return system, np.full(system.n, system.alpha)


def _largest_row_sum(tiles: list[Tile], n: int) -> float:
    sums = np.zeros(n)
    for tile in tiles:
        sums[tile.rows] += tile.whole.sum(axis=1)
    return float(sums.max())
