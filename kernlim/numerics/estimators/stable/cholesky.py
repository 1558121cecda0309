"""Plain Cholesky, with its error measured by random probes.

Rounding changes A = K + αI by some δA, and so a prediction by −k(x)ᵀA⁻¹δA·c. Random vectors of
the size of δA·c are solved for along with y, and predicted along with it. Their spread gives
the error at each test point, for a few more columns (Kenney and Laub's statistical condition
estimate).

An entry e^(−t) has the error of exp, and t times that of a sum over the coordinates. The
factorization's own rounding grows with n. One step of refinement, with pairwise sums, takes
it out of c, so that δA is only the rounding of K. On grids and other discrete data K repeats
its values, and with them its errors. They are not random then, so their worst case is added.
Where only some rows repeat values, the probes are scaled up on those rows. Where only some
coordinates are discrete, an entry of δK is like aᵢKᵢⱼbⱼ, for random functions a and b of their
levels. That moves a prediction by at most ‖a·u‖‖b·c‖, in K's norm, which the probes take in.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, cho_solve, lapack, solve_triangular
from scipy.spatial.distance import cdist

from kernlim.core.bounds import Work
from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.floats.points import ROUNDING, blocks, pairwise_product
from kernlim.numerics.estimators.stable.base import DeclinedError, Estimate, RidgeSystem
from kernlim.numerics.estimators.stable.rounding import (
    PROBES,
    SMALL,
    WORST_CASE_SAFETY,
    frobenius,
    inner_products,
    long_sum_noise,
    norms,
    probes,
    squared_norms,
    sum_over_coordinates,
)
from kernlim.numerics.estimators.stable.ties import largest_ties, level_probes, repeats_values

# Empirical: the factor from the probes' spread to an error that the search never sees exceeded.
_SAFETY = 16.0
# LAPACK factorizes in blocks, so that its sums have no more terms than this.
_LONGEST_SUM = 512
# Past this dimension a matrix product gives the distances much faster than differences do.
_MANY_DIMENSIONS = 8


def cholesky_work(system: RidgeSystem) -> Work:
    n = system.n
    return Work(n**3 / 1e11 + n * n * (6e-9 + system.dim * 3e-11), 12.0 * n * n)


def may_use_products(system: RidgeSystem) -> bool:
    return system.dim > _MANY_DIMENSIONS and system.radius < 100


class Factor:
    """Cholesky's factor of K + αI, which one route may leave to another."""

    def __init__(self) -> None:
        self.tried = False
        self._upper: Floats | None = None

    def factorize(self, lower: Floats, alpha: Floats | float) -> None:
        """Overwrites K. In C order, its lower triangle is LAPACK's upper one."""
        lower.flat[:: len(lower) + 1] = 1 + alpha
        upper, failed = lapack.dpotrf(lower.T, overwrite_a=True, clean=False)
        self._upper, self.tried = None if failed else upper, True

    @property
    def upper(self) -> Floats:
        if self._upper is None:
            raise DeclinedError
        return self._upper

    def solve(self, right: Floats) -> Floats:
        solution: Floats = cho_solve((self.upper, False), right, check_finite=False)
        return solution


class Cholesky:
    """With `products`, ‖x − z‖² is taken as ‖x‖² + ‖z‖² − 2x·z, whose error grows with ‖x‖²."""

    name = "cholesky"

    def __init__(
        self, system: RidgeSystem, products: bool = False, factor: Factor | None = None
    ) -> None:
        self._system, self._products, self._factor = system, products, factor or Factor()
        n = system.n
        # An entry of K has this error, times its root. With differences, t·e^(−t/2) < 3/4.
        exponent = system.radius**2 if products else min(2 * system.radius**2, 0.75)
        self._noise = ROUNDING + system.sum_noise * exponent
        self._standardized = system.standardized(system.points)
        # The upper half is never touched.
        matrix = np.empty((n, n))
        # Points that the kernel cannot tell apart have the same rounding errors, which add up.
        twins = np.zeros(n)
        kept = []
        for rows in blocks(n, n):
            block = self._kernel(system.points[rows], min(rows.stop, n))
            matrix[rows, : rows.stop] = block
            np.fill_diagonal(block[:, rows.start :], 1)
            kept.append((rows, block))
            same = block > 1 - 64 * self._noise
            if np.count_nonzero(same) > len(block):
                twins[: rows.start] += same[:, : rows.start].sum(axis=0)
                twins[rows] += same.sum(axis=1) - 1
        self._repeats = repeats_values(kept[0][1])
        self._twins = np.ones(n) if self._repeats else np.maximum(twins + 1, largest_ties(matrix))
        self._levels = None if self._repeats else level_probes(system.points)
        self._factor.factorize(matrix, system.alpha)
        self._solve_with_probes(kept)

    def _kernel(self, at: Floats, columns: int | None = None) -> Floats:
        system = self._system
        if self._products:
            standardized = system.standardized(at)
            exponents = inner_products(standardized, self._standardized[:columns])
            exponents -= system.squares[:columns] / 2
            exponents -= squared_norms(standardized)[:, None] / 2
        else:
            exponents = sum_over_coordinates(_squared_distances, at, system.points[:columns])
            exponents *= -0.5 / system.sigma**2
        kernel: Floats = np.exp(exponents, out=exponents)
        return kernel

    def _times_root(self, columns: Floats, transposed: bool = False) -> Floats:
        """By about a root of K, scaled to the share of its noise that comes from the exponents."""
        scale = math.sqrt((1 - ROUNDING / self._noise) / (1 + self._system.alpha))
        product: Floats = blas.dtrmm(scale, self._factor.upper, columns, trans_a=transposed)
        return product

    def _solve_with_probes(self, lower: list[tuple[slice, Floats]]) -> None:
        system, twins = self._system, np.sqrt(self._twins)[:, None]
        n, outputs = system.targets.shape
        signs = probes(2, n)
        changes = twins * signs[0]
        if self._levels is not None:
            changes += self._levels * self._times_root(probes(3, n)[2], transposed=True)
        solved = self._factor.solve(np.hstack([system.targets, changes]))
        c, self._responses = solved[:, :outputs], solved[:, outputs:]
        sizes = twins * np.abs(c)
        sums = _product(lower, np.hstack([np.ones((n, 1)), sizes, sizes**2]), np.matmul)
        # Bounds on ‖K‖, on ‖K·|c|‖, and on the spread of any entry of δK·c.
        self._reach = float(sums[:, 0].max())
        self._aligned = norms(sums[:, 1 : outputs + 1].T)
        spread = np.sqrt(sums[:, outputs + 1 :].max(axis=0))
        # Probes for b·c, for each column of the targets.
        self._by_level: list[Floats] = []
        if self._levels is not None:
            self._by_level = [self._levels * each[:, None] / math.sqrt(PROBES) for each in c.T]
            lengths = [frobenius(self._times_root(each)) for each in self._by_level]
            spread = np.hypot(spread, lengths)
        # ‖A⁻¹‖·‖δA‖. A factor of rounding noise alone would otherwise look like a small ridge.
        change = math.sqrt(self._twins.sum()) + self._repeats * self._reach
        if not frobenius(self._responses) * self._noise * change < SMALL:
            raise DeclinedError
        residual = system.targets - system.alpha * c - _product(lower, c, pairwise_product)
        self._coefficients = c + self._factor.solve(residual)
        # The first term stands for A⁻¹δA·c, and the second for the rounding of k(x)ᵀc.
        self._probes = (
            self._responses[:, None] * spread[:, None] + sizes[:, :, None] * signs[1][:, None]
        ).reshape(n, -1)

    def _squares_at(self, at: Floats, kernel: Floats) -> Floats:
        """The size of the sums in the exponents of k(x), whose relative error grows with it."""
        if self._products:
            return squared_norms(self._system.standardized(at))
        squares: Floats = -2 * np.log(np.maximum(kernel.max(axis=1), 1e-308))
        return squares

    def mean(self, at: Floats) -> Estimate:
        shape = len(at), self._coefficients.shape[1]
        values, errors = np.empty(shape), np.empty(shape)
        for rows in blocks(len(at), self._system.n):
            kernel = self._kernel(at[rows])
            values[rows] = pairwise_product(kernel, self._coefficients)
            probed = (kernel @ self._probes).reshape(-1, self._responses.shape[1])
            errors[rows] = _SAFETY * norms(probed).reshape(len(kernel), -1)
            terms = kernel @ np.abs(self._coefficients)
            if self._repeats:
                aligned = np.outer(self._weight_norms(kernel), self._aligned)
                errors[rows] += WORST_CASE_SAFETY * (aligned + terms)
            squares = self._squares_at(at[rows], kernel)[:, None]
            noise = self._noise + self._system.sum_noise * squares
            errors[rows] *= noise
            # k(x) may repeat its values where K does not, as it does at the centre of a sphere.
            # That worst case and the probes' estimate each have room for the other's error.
            errors[rows] = np.maximum(errors[rows], ROUNDING * (1 + squares / 2) * terms)
            for column, by_level in enumerate(self._by_level):
                errors[rows, column] += _SAFETY * norms((noise - ROUNDING) * (kernel @ by_level))
        return Estimate(values, errors + _SAFETY * ROUNDING * np.abs(values))

    def _weight_norms(self, kernel: Floats) -> Floats:
        """About ‖u‖, for the weights u = A⁻¹k."""
        return norms(kernel @ self._responses)

    def variance(self, at: Floats) -> Estimate:
        """1 − kᵀA⁻¹k, which δA changes by uᵀδA·u."""
        n = self._system.n
        # This is not refined, so the factorization's rounding counts.
        random = _SAFETY * (1 + math.sqrt(n) / 8)
        factorization = long_sum_noise(min(n, _LONGEST_SUM))
        values, errors = np.empty((2, len(at), 1))
        for rows in blocks(len(at), self._system.n):
            kernel = self._kernel(at[rows])
            whitened = solve_triangular(self._factor.upper, kernel.T, trans="T", check_finite=False)
            values[rows, 0] = 1 - np.square(whitened.T, order="C").sum(axis=1)
            squares = self._weight_norms(kernel) ** 2
            noise = self._noise + self._system.sum_noise * self._squares_at(at[rows], kernel)
            errors[rows, 0] = noise * random * (1 + 2 * squares)
            if self._repeats:
                aligned = (noise + factorization) * (1 + self._reach * squares)
                errors[rows, 0] += WORST_CASE_SAFETY * aligned
        return Estimate(values, errors)


def _squared_distances(left: Floats, right: Floats) -> Floats:
    squares: Floats = cdist(left, right, "sqeuclidean")
    return squares


def _product(
    lower_blocks: list[tuple[slice, Floats]],
    columns: Floats,
    multiply: Callable[[Floats, Floats], Floats],
) -> Floats:
    """K·columns. `multiply` takes the long sums."""
    product = np.zeros(columns.shape)
    for rows, block in lower_blocks:
        product[rows] += multiply(block, columns[: rows.stop])
        product[: rows.start] += block[:, : rows.start].T @ columns[rows]
    return product
