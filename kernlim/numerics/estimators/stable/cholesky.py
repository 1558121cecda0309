"""Plain Cholesky, with its error measured by random probes.

Rounding changes A = K + αI by some δA, and so a prediction by −k(x)ᵀA⁻¹δA·c. Random vectors of
the size of δA·c are solved for along with y, and predicted along with it. Their spread gives
the error at each test point, for a few more columns (Kenney and Laub's statistical condition
estimate).
"""

import math

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular
from scipy.spatial.distance import cdist

from kernlim.core.bounds import Work
from kernlim.numerics.estimators.float_kernel import Floats, blocks
from kernlim.numerics.estimators.stable.base import (
    ROUNDING,
    SMALL,
    DeclinedError,
    Estimate,
    RidgeSystem,
    norms,
    squared_norms,
)

_PROBES = 12
# Empirical: the factor from the probes' spread to an error that the tests never see exceeded.
_SAFETY = 16.0
# Past this dimension a matrix product gives the distances much faster than differences do.
_MANY_DIMENSIONS = 8


def cholesky_work(system: RidgeSystem) -> Work:
    n = system.n
    return Work(n**3 / 1e11 + n * n * (6e-9 + system.dim * 3e-11), 8.0 * n * n)


def may_use_products(system: RidgeSystem) -> bool:
    return system.dim > _MANY_DIMENSIONS and system.radius < 100


class Cholesky:
    """With `products`, ‖x − z‖² is taken as ‖x‖² + ‖z‖² − 2x·z, whose error grows with ‖x‖²."""

    name = "cholesky"

    def __init__(self, system: RidgeSystem, products: bool = False) -> None:
        self._system, self._products = system, products
        n = system.n
        # Each entry of K has this error.
        self._noise = ROUNDING * (1 + system.radius**2 if products else 1)
        self._standardized = system.standardized(system.points)
        # In C order, the lower triangle is LAPACK's upper one. The other half is never touched.
        matrix = np.empty((n, n))
        # Points that the kernel cannot tell apart have the same rounding errors, which add up.
        twins = np.zeros(n)
        for rows in blocks(n, n):
            block = self._kernel(system.points[rows], min(rows.stop, n))
            matrix[rows, : rows.stop] = block
            same = block > 1 - 64 * self._noise
            np.fill_diagonal(same[:, rows.start :], True)
            if np.count_nonzero(same) > len(block):
                twins[: rows.start] += same[:, : rows.start].sum(axis=0)
                twins[rows] += same.sum(axis=1) - 1
        self._twins = twins + 1
        matrix.flat[:: n + 1] = 1 + system.alpha
        self._factor, failed = lapack.dpotrf(matrix.T, overwrite_a=True, clean=False)
        if failed:
            raise DeclinedError
        self._solve_with_probes()

    def _kernel(self, at: Floats, columns: int | None = None) -> Floats:
        system = self._system
        if self._products:
            standardized = system.standardized(at)
            exponents = standardized @ self._standardized[:columns].T
            exponents -= system.squares[:columns] / 2
            exponents -= squared_norms(standardized)[:, None] / 2
        else:
            exponents = cdist(at, system.points[:columns], "sqeuclidean")
            exponents *= -0.5 / system.sigma**2
        kernel: Floats = np.exp(exponents, out=exponents)
        return kernel

    def _solve(self, right: Floats) -> Floats:
        solution: Floats = cho_solve((self._factor, False), right, check_finite=False)
        return solution

    def _solve_with_probes(self) -> None:
        system, twins = self._system, self._twins[:, None]
        n, outputs = system.targets.shape
        random = np.random.default_rng(0)
        signs = random.standard_normal((2, n, _PROBES))
        solved = self._solve(np.hstack([system.targets, np.sqrt(twins) * signs[0]]))
        self._coefficients, responses = solved[:, :outputs], solved[:, outputs:]
        # ‖A⁻¹‖·‖δA‖. A factor of rounding noise alone would otherwise look like a small ridge.
        inverse_norm = math.sqrt(squared_norms(responses).sum() / _PROBES)
        if not inverse_norm * self._noise * math.sqrt(twins.sum()) < SMALL:
            raise DeclinedError
        self._responses = responses
        sizes = np.sqrt(twins) * np.abs(self._coefficients)
        # The first term stands for A⁻¹δA·c, and the second for the rounding of k(x)ᵀc.
        spread = norms(sizes.T)
        self._probes = (
            responses[:, None, :] * spread[:, None] + sizes[:, :, None] * signs[1][:, None, :]
        ).reshape(n, -1)

    def _noise_at(self, at: Floats, kernel: Floats) -> Floats:
        """The relative error of k(x), which grows with the exponent."""
        system = self._system
        if self._products:
            return ROUNDING * (1 + system.radius**2 + squared_norms(system.standardized(at)))
        nearest = np.maximum(kernel.max(axis=1), 1e-308)
        noise: Floats = ROUNDING * (1 - np.log(nearest))
        return noise

    def mean(self, at: Floats) -> Estimate:
        shape = len(at), self._coefficients.shape[1]
        values, errors = np.empty(shape), np.empty(shape)
        for rows in blocks(len(at), self._system.n):
            kernel = self._kernel(at[rows])
            values[rows] = kernel @ self._coefficients
            probed = (kernel @ self._probes).reshape(len(kernel), -1, _PROBES)
            errors[rows] = self._noise_at(at[rows], kernel)[:, None] * np.abs(probed).mean(axis=2)
        return Estimate(values, _SAFETY * (errors + ROUNDING * np.abs(values)))

    def variance(self, at: Floats) -> Estimate:
        """1 − kᵀA⁻¹k, which δA changes by uᵀδA·u, for the weights u = A⁻¹k."""
        values, errors = np.empty((2, len(at), 1))
        for rows in blocks(len(at), self._system.n):
            kernel = self._kernel(at[rows])
            whitened = solve_triangular(self._factor, kernel.T, trans="T", check_finite=False)
            values[rows, 0] = 1 - squared_norms(whitened.T)
            weights = squared_norms(kernel @ self._responses) / _PROBES
            errors[rows, 0] = self._noise_at(at[rows], kernel) * (1 + 2 * weights)
        return Estimate(values, _SAFETY * errors)
