"""Factorize A = GGᵀ + E + αI, where G holds the weighted features and E is the tail.

A pivoted G = QR sorts the directions by size, so QᵀAQ = RRᵀ + QᵀEQ + αI is graded: its entries
fall by powers of σ, and each is formed without cancellation. Cholesky's accuracy does not depend
on such a scaling. Features are kept in the pivots' order, and "rotated" means times Qᵀ.
"""

import math

import numpy as np
from scipy.linalg import cho_solve, lapack, qr, solve_triangular

from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.floats.points import ROUNDING, blocks
from kernlim.numerics.estimators.stable.base import DeclinedError
from kernlim.numerics.estimators.stable.features import Features
from kernlim.numerics.estimators.stable.rounding import (
    ALIGNED,
    SMALL,
    frobenius,
    inner_products,
    long_sum_noise,
    norms,
    probes,
    reflection_errors,
    total_errors,
)
from kernlim.numerics.estimators.stable.ties import largest_ties, level_sizes, repeats_values

# A pivot whose square is smaller than this would have neighbours that underflow.
_SMALLEST_PIVOT = 1e-135


class GradedFactor:
    """The factors, and how much rounding they hold.

    Attributes
    ----------
    R, E
        G and the tail's matrix, rotated.
    leading
        How many features stand out from the ridge and the tail.
    noise, weight_noise, errors
        The relative error of each feature and of its squared weight, and the error of its column.
    reflections
        The error that each reflection in Q leaves in each column of G.
    tail_noise, mixed
        The error of Eᵢⱼ is `tail_noise`·τᵢτⱼ, where τᵢ² = Eᵢᵢ. Rotating E mixes its rows, so that
        each entry also gets the average error, `mixed`, which counts underflow in E and α too.
    root, drift, blur
        About ‖A^(−1/2)‖; and ‖A⁻¹Gρ‖ and √(ρᵀρ − ρᵀGᵀA⁻¹Gρ), for a ρ of the size of `errors`.
    """

    def __init__(self, features: Features) -> None:
        self._system, self._features = features.system, features
        system, n = self._system, self._system.n
        self._envelopes = np.exp(-system.squares / 2)
        self._standardized = system.standardized(system.points)
        self._factorize_features()
        self._rotate_tail()
        matrix = self.E.copy(order="F")
        matrix[: self.rank, : self.rank] += self.R @ self.R.T
        matrix.flat[:: n + 1] += system.alpha
        scales = np.sqrt(matrix.diagonal())
        self._L, failed = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
        if failed or not self._L.diagonal().min() > _SMALLEST_PIVOT:
            raise DeclinedError
        small = self.R.diagonal() ** 2 <= system.alpha + np.mean(self._sizes**2)
        self.leading = int(small.argmax()) if small.any() else self.rank
        self._measure_conditioning(scales)

    def _factorize_features(self) -> None:
        system, features = self._system, self._features
        self._weights = np.exp(features.log_weights)
        G = features.monomials(system.points, self._envelopes) * self._weights
        (reflectors, self._tau), self.R, self._order = qr(G, mode="raw", pivoting=True)
        self.rank = len(self.R)
        self._reflectors = reflectors[:, : self.rank]
        self.noise = features.noise[self._order]
        self.weight_noise = features.weight_noise[self._order]
        self.errors = self.noise * norms(G.T)[self._order]
        self.reflections = reflection_errors(self.R, system.n)

    def _rotate_tail(self) -> None:
        n = self._system.n
        E = np.empty((n, n))
        for rows in blocks(n, n):
            E[rows] = self.tail_at(self._standardized[rows]) * self._envelopes[rows, None]
        self.E = self.rotate(self.rotate(E.T).T)
        self._sizes, self._rotated_sizes = np.sqrt(np.abs([E.diagonal(), self.E.diagonal()]))
        # Where E repeats its values it repeats their errors, which then add up.
        self._repeats = repeats_values(E)
        ties = np.maximum(largest_ties(E), level_sizes(self._system.points))
        self._tied_sizes = self._sizes * np.sqrt(np.maximum(1, ALIGNED * ties))
        self.tail_noise = float(self._features.tail_noise(self._system.radius**2))
        if self._repeats:
            self.tail_noise += long_sum_noise(n)
        self.mixed = self.tail_noise * float(np.mean(self._sizes**2)) + n * math.ulp(0.0)

    def _measure_conditioning(self, scales: Floats) -> None:
        """Decline if rounding could change the rank of G, or swamp a small direction of A."""
        n, m = self._system.n, len(self.errors)
        inverse = solve_triangular(self._L, probes(n), lower=True, trans="T", check_finite=False)
        self.root = frobenius(inverse)
        changes = self.errors[:, None] * probes(m)
        u, w, spread = self.weights_and_misses(changes, np.zeros_like(inverse))
        self.drift = frobenius(u)
        through_tail = math.sqrt(abs(np.sum(u * spread)))
        through_ridge = math.sqrt(self._system.alpha) * self.drift
        # Equal columns have equal errors, which the probes do not.
        aligned = max(1, ALIGNED * math.sqrt(m))
        self.blur = aligned * math.hypot(frobenius(w), through_ridge, through_tail)
        moved = (
            self.drift
            + self.root * total_errors(self.errors[None, self.leading :])[0]
            + (self.root * np.linalg.norm(self._sizes)) ** 2 * self.tail_noise
            + np.square(frobenius(scales[:, None] * inverse)) * ROUNDING * n
        )
        if not moved < SMALL:
            raise DeclinedError

    def features_at(self, at: Floats) -> Floats:
        """A row g(x) for each point, without its envelope."""
        features: Floats = (self._features.monomials(at) * self._weights)[:, self._order]
        return features

    def tail_at(self, standardized: Floats) -> Floats:
        """A row e(x) for each point, without its envelope."""
        products = inner_products(standardized, self._standardized)
        return self._features.tail(products) * self._envelopes

    def rotate(self, columns: Floats, back: bool = False) -> Floats:
        space = 64 * columns.shape[1] + 4160
        # LAPACK writes in the reflectors as it works, and threads may share them.
        reflectors = self._reflectors.copy(order="F")
        product: Floats = lapack.dormqr(
            "L", "N" if back else "T", reflectors, self._tau, columns, space
        )[0]
        return product

    def solve(self, rotated: Floats) -> Floats:
        solution: Floats = cho_solve((self._L, True), rotated, check_finite=False)
        return solution

    def inverse_norms(self, rotated: Floats) -> Floats:
        """√(vᵀA⁻¹v) for each column v."""
        return norms(solve_triangular(self._L, rotated, lower=True, check_finite=False).T)

    def weights_and_misses(self, g: Floats, e: Floats) -> tuple[Floats, Floats, Floats]:
        """u = A⁻¹(Gg + e), w = g − Gᵀu, and Eu − e, for each column. Both e and u are rotated."""
        R, k = self.R, self.leading
        right = e.copy()
        right[: self.rank] += R @ g
        u = self.solve(right)
        spread = self.E @ u - e
        w = g - R.T @ u[: self.rank]
        if k:
            # That difference cancels in the leading features. There Gw = (E + α)u − e gives it.
            rest = spread[:k] + self._system.alpha * u[:k] - R[:k, k:] @ w[k:]
            w[:k] = solve_triangular(R[:k, :k], rest, check_finite=False)
        return u, w, spread

    def exposure(self, plain: Floats, rotated: Floats) -> Floats:
        """Each column's size along reflection i, which lies between axis i and column i of Q."""
        sizes: Floats = np.abs(plain[: self.rank]) + np.abs(rotated[: self.rank])
        return sizes

    def size_in_tail(self, plain: Floats, rotated: Floats) -> Floats:
        """For each column v, the root of the size of the terms of vᵀEv, rotated or not."""
        if self._repeats:
            unrotated = total_errors(plain.T * self._sizes)
        else:
            unrotated = norms(plain.T * self._tied_sizes)
        sizes: Floats = np.maximum(unrotated, norms(rotated.T * self._rotated_sizes))
        return sizes
