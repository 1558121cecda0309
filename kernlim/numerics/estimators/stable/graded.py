"""The expansion with its tail kept as a kernel: for many dimensions, few points, or no ridge.

A = GGᵀ + E + αI, where G holds the weighted features and E is the tail. A pivoted G = QR sorts
the directions by size, so QᵀAQ = RRᵀ + QᵀEQ + αI is graded: its entries fall by powers of σ, and
each is formed without cancellation. Cholesky's accuracy does not depend on such a scaling.

With u = A⁻¹k(x), β = Gᵀc and w = g(x) − Gᵀu, errors in G and E move f(x) by
wᵀδGᵀc − uᵀδGβ − uᵀδE·c. The error estimate bounds these terms, and Cholesky's own.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import cho_solve, lapack, qr, solve_triangular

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
    weighted_norms,
)
from kernlim.numerics.estimators.stable.features import Features, times_envelope
from kernlim.theory.monomials import count_monomials

# Empirical: the factor from the first-order terms to an error that the tests never see exceeded.
_SAFETY = 8.0
# A pivot whose square is smaller than this would have neighbours that underflow.
_SMALLEST_PIVOT = 1e-135


def graded_work(system: RidgeSystem, degree: int) -> Work:
    n, m = system.n, min(count_monomials(system.dim, degree), 10**9)
    products = n**3 / 3 + 10 * n * n * min(n, m) + 8 * n * m * min(n, m)
    return Work(products / 3e10 + n * n * 4e-8 + m * 1e-5, 40.0 * n * (n + m))


class _Sensitivity(NamedTuple):
    """A row for each of some test points, all without their envelope."""

    features: Floats  # g(x)
    tail: Floats  # e(x)
    rotated: Floats  # Qᵀu
    misses: Floats  # w
    weights: Floats  # ‖u‖
    through_tail: Floats  # ‖τ∘u‖, where τᵢ² = Eᵢᵢ
    own_tail: Floats  # uᵀEu − 2uᵀe
    squares: Floats


class Graded:
    name = "expansion"

    def __init__(self, system: RidgeSystem, degree: int) -> None:
        self._system, self._features = system, Features(system, degree)
        features, n = self._features, system.n
        self._envelopes = np.exp(-system.squares / 2)
        self._standardized = system.standardized(system.points)
        self._weights = np.exp(features.log_weights)
        G = features.monomials(system.points, self._envelopes) * self._weights
        (reflectors, self._tau), self._R, self._order = qr(G, mode="raw", pivoting=True)
        R, rank = self._R, len(self._R)
        self._reflectors = reflectors[:, :rank]
        self._errors = (features.noise * norms(G.T))[self._order]

        E = np.empty((n, n))
        for rows in blocks(n, n):
            E[rows] = self._tail(self._standardized[rows]) * self._envelopes[rows, None]
        self._sizes = np.sqrt(E.diagonal())
        self._tail_noise = ROUNDING * (2 + math.sqrt(degree + 1) + system.radius**2)
        self._E = self._rotate(self._rotate(E.T).T)
        matrix = self._E.copy(order="F")
        matrix[:rank, :rank] += R @ R.T
        matrix.flat[:: n + 1] += system.alpha
        self._scales = np.sqrt(matrix.diagonal())
        self._L, failed = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
        if failed or not self._L.diagonal().min() > _SMALLEST_PIVOT:
            raise DeclinedError
        # The leading features stand out from the ridge and the tail. The others do not.
        small = R.diagonal() ** 2 <= system.alpha + np.mean(self._sizes**2)
        self._leading = int(small.argmax()) if small.any() else rank
        self._check_first_order()

        self._rotated = self._solve(self._rotate(system.targets))
        self._coefficients = self._rotate(self._rotated, back=True)
        self._beta = R.T @ self._rotated[:rank]
        self._length = norms(self._rotated.T)
        # Bounds on ‖δGβ − δy‖, on ‖τ∘c‖, and on each entry of δ(QᵀAQ)·Qᵀc.
        self._misfit = norms((self._errors[:, None] * self._beta).T)
        self._misfit += 2 * ROUNDING * norms(system.targets.T)
        self._through_tail = norms((self._sizes[:, None] * self._coefficients).T)
        self._backward = self._backward_error(self._rotated)

    def _tail(self, standardized: Floats) -> Floats:
        return self._features.tail(standardized @ self._standardized.T) * self._envelopes

    def _rotate(self, columns: Floats, back: bool = False) -> Floats:
        space = 64 * columns.shape[1] + 4160
        # LAPACK writes in the reflectors as it works, and they may be shared or read-only.
        reflectors = self._reflectors.copy(order="F")
        product: Floats = lapack.dormqr(
            "L", "N" if back else "T", reflectors, self._tau, columns, space
        )[0]
        return product

    def _solve(self, right: Floats) -> Floats:
        solution: Floats = cho_solve((self._L, True), right, check_finite=False)
        return solution

    def _backward_error(self, columns: Floats) -> Floats:
        """The rounding of RRᵀ and of LLᵀ, times each column, with errors added in squares."""
        scales, rank = self._scales[:, None], len(self._R)
        largest = np.abs(scales * columns).max(axis=0, initial=1e-300)
        L, R = (self._L / scales) ** 2, (self._R / scales[:rank]) ** 2
        # Raised, so that the squares of the leading entries do not underflow.
        squares = (scales * columns / largest * 1e135) ** 2
        total = L @ (L.T @ squares)
        total[:rank] += R @ (R.T @ squares[:rank])
        bound: Floats = 2 * ROUNDING * np.sqrt(total) * 1e-135 * largest * scales
        return bound

    def _check_first_order(self) -> None:
        """Decline if rounding could change the rank of G, or swamp a small direction of A."""
        k, n = self._leading, self._system.n
        probes = np.random.default_rng(0).standard_normal((n, 8)) / math.sqrt(8)
        inverse = solve_triangular(self._L, probes, lower=True, trans="T", check_finite=False)
        root = float(norms(inverse.reshape(1, -1))[0])  # About ‖L⁻¹‖.
        changes = [
            root * float(norms(self._errors[None, k:])[0]),
            (root * np.linalg.norm(self._sizes)) ** 2 * self._tail_noise,
            np.linalg.norm(self._scales[:, None] * inverse) ** 2 * ROUNDING * n,
        ]
        if k:
            triangle = lapack.dtrtri(self._R[:k, :k] / self._errors[:k])[0]
            changes.append(np.linalg.norm(triangle))
        if not np.sum(changes) < SMALL:
            raise DeclinedError

    def _sensitivity(self, at: Floats) -> _Sensitivity:
        R, k, rank = self._R, self._leading, len(self._R)
        g = (self._features.monomials(at) * self._weights)[:, self._order].T
        standardized = self._system.standardized(at)
        tail = self._tail(standardized)
        e = self._rotate(tail.T)
        right = e.copy()
        right[:rank] += R @ g
        u = self._solve(right)
        spread = self._E @ u - e
        w = g - R.T @ u[:rank]
        if k:
            # That difference cancels in the leading features. There Gw = (E + α)u − e gives it.
            rest = spread[:k] + self._system.alpha * u[:k] - R[:k, k:] @ w[k:]
            w[:k] = solve_triangular(R[:k, :k], rest, check_finite=False)
        through_tail = norms(self._rotate(u, back=True).T * self._sizes)
        own_tail = np.einsum("ij,ij->j", spread - e, u)
        squares = squared_norms(standardized)
        return _Sensitivity(g.T, tail, u.T, w.T, norms(u.T), through_tail, own_tail, squares)

    def _tail_size(self, squares: Floats) -> Floats:
        """With τᵢ, a bound on the terms of eᵢ(x), and so on its rounding: |eᵢ| ≤ size·τᵢ."""
        radius = self._system.radius
        if radius == 0:
            return np.zeros_like(squares)
        tail = self._features.tail
        at_radius = math.sqrt(tail(np.array([radius**2]))[0]) or 1.0
        return tail(np.sqrt(squares) * radius) / at_radius

    def mean(self, at: Floats) -> Estimate:
        values, errors = np.empty((2, len(at), self._beta.shape[1]))
        noise = self._features.noise[self._order]
        weight_noise = self._features.weight_noise[self._order]
        # Rotating E mixes its rows, so that each gets an error of the average size as well.
        mixed = self._tail_noise * np.mean(self._sizes**2)
        for rows in blocks(len(at), self._system.n):
            x = self._sensitivity(at[rows])
            found = x.features @ self._beta + x.tail @ self._coefficients
            size = self._tail_size(x.squares) * (1 + np.sqrt(x.squares) * self._system.radius)
            rounding = (
                weighted_norms(x.features * noise, self._beta)
                + ROUNDING * (1 + x.squares[:, None]) * np.abs(found)
                + np.outer(x.weights, self._misfit)
                + np.outer(norms(x.misses * self._errors) + mixed * x.weights, self._length)
                + np.outer(self._tail_noise * (size + x.through_tail), self._through_tail)
                + weighted_norms(x.rotated, self._backward)
                + weighted_norms(x.misses * weight_noise, self._beta)
            )
            values[rows] = times_envelope(found, x.squares)
            errors[rows] = times_envelope(_SAFETY * rounding, x.squares)
        return Estimate(values, errors)

    def variance(self, at: Floats) -> Estimate:
        """‖w‖² + α‖u‖² + the variance that u leaves of the tail: three positive terms."""
        values, errors = np.empty((2, len(at), 1))
        noise = self._features.noise[self._order]
        for rows in blocks(len(at), self._system.n):
            x = self._sensitivity(at[rows])
            envelope = np.exp(-x.squares)
            tail = special.gammainc(self._features.degree + 1, x.squares)
            found = squared_norms(x.misses) + self._system.alpha * x.weights**2 + x.own_tail
            values[rows, 0] = envelope * found + tail
            size = self._tail_size(x.squares) + x.through_tail
            # Cholesky's rounding counts only past the leading features, where A itself is small.
            trailing = (x.rotated * self._scales)[:, self._leading :]
            rounding = (
                2 * norms(x.features * noise * x.misses)
                + 2 * x.weights * norms(x.misses * self._errors)
                + (x.weights * norms(self._errors[None, self._leading :])) ** 2
                + self._tail_noise * (size**2 + np.mean(self._sizes**2) * x.weights**2)
                + 4 * ROUNDING * squared_norms(trailing)
            )
            errors[rows, 0] = _SAFETY * (envelope * rounding + 30 * ROUNDING * tail)
        # The weights and α come from logarithms, of up to several hundred.
        return Estimate(values, errors + 2000 * ROUNDING * np.abs(values))
