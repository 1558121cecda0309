"""The expansion with its tail kept as a kernel: for many dimensions, few points, or no ridge.

A = GGᵀ + E + αI, where G holds the weighted features and E is the tail. The fit solves β = Gᵀc and
Gβ + (E + α)c = y. A test point, with features g and tail e, has weights u and misses w that solve
w = g − Gᵀu and Gw = (E + α)u − e. Let the computed values leave the residuals a, b, ρ and s in
these four equations, and let P = I − GᵀA⁻¹G. Then, exactly,

    the mean is off by      wᵀa + uᵀb + aᵀPρ + bᵀA⁻¹Gρ − aᵀGᵀA⁻¹s + bᵀA⁻¹s, and
    the variance is off by  2wᵀρ + ρᵀPρ − 2sᵀA⁻¹Gρ − sᵀA⁻¹s,

besides the rounding of the final sums. A residual is the rounding of G and E, which is bounded, and
what the solves leave, which is measured. The terms with P are of second order, and yet the whole
error where w is nearly 0, as it is at a row of nearly dependent data.
"""

from typing import NamedTuple

import numpy as np

from kernlim.core.bounds import Work
from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.floats.points import ROUNDING, blocks, pairwise_product
from kernlim.numerics.estimators.stable.base import Estimate, RidgeSystem
from kernlim.numerics.estimators.stable.features import Features, times_envelope
from kernlim.numerics.estimators.stable.graded_factor import GradedFactor
from kernlim.numerics.estimators.stable.rounding import (
    coordinate_noise,
    long_sum_noise,
    norms,
    reflection_errors,
    squared_norms,
    total_errors,
    weighted_errors,
)
from kernlim.theory.monomials import count_monomials

# Empirical: the factor on each rounding that gives an error which the search never sees exceeded.
_SAFETY = 8.0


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
    spread: Floats  # Qᵀ(Eu − e)
    own_tail: Floats  # uᵀEu − 2uᵀe
    weights: Floats  # ‖u‖
    exposure: Floats  # The size of u along each reflection in Q.
    pull: Floats  # A bound on ‖δG·w‖.
    through_tail: Floats  # With τᵢ² = Eᵢᵢ, the terms of Eu − e are at most this times τᵢ.
    tail_noise: Floats  # Their relative error.
    squares: Floats


class Graded:
    name = "expansion"

    def __init__(self, system: RidgeSystem, degree: int) -> None:
        self._system, self._features = system, Features(system, degree)
        self._factor = factor = GradedFactor(self._features)
        targets = factor.rotate(system.targets)
        c, beta, self._residual = self._solve_and_refine(targets)
        self._beta, self._coefficients = beta, factor.rotate(c, back=True)
        self._length = norms(c.T)
        self._through_tail = factor.size_in_tail(self._coefficients, c)
        # The rounding of G and y adds `misfit` to b, and `slips` along each reflection.
        self._misfit = total_errors(factor.errors * beta.T) + 2 * ROUNDING * norms(targets.T)
        self._slips = weighted_errors(factor.reflections, beta)
        self._slips += reflection_errors(targets, system.n)[: factor.rank]
        # The reflections and the features' weights add this to each entry of a.
        exposure = factor.exposure(self._coefficients, c)
        self._feature_slips = weighted_errors(factor.reflections.T, exposure)
        self._feature_slips += factor.weight_noise[:, None] * np.abs(beta)

    def _solve_and_refine(self, targets: Floats) -> tuple[Floats, Floats, Floats]:
        """Qᵀc, β and Qᵀb. The second pass takes out the rounding of the long sums in RRᵀ."""
        factor, R = self._factor, self._factor.R
        c, beta = np.zeros_like(targets), np.zeros((R.shape[1], targets.shape[1]))
        residual = targets
        for _ in range(2):
            step = factor.solve(residual)
            c += step
            beta += R.T @ step[: factor.rank]
            residual = targets - self._system.alpha * c - factor.E @ c
            residual[: factor.rank] -= pairwise_product(R, beta)
        return c, beta, residual

    def _sensitivity(self, at: Floats) -> _Sensitivity:
        system, factor = self._system, self._factor
        standardized = system.standardized(at)
        squares = squared_norms(standardized)
        g, tail = factor.features_at(at), factor.tail_at(standardized)
        e = factor.rotate(tail.T)
        u, w, spread = factor.weights_and_misses(g.T, e)
        plain = factor.rotate(u, back=True)
        return _Sensitivity(
            features=g,
            tail=tail,
            rotated=u.T,
            misses=w.T,
            spread=spread.T,
            own_tail=np.einsum("ij,ij->j", spread - e, u),
            weights=norms(u.T),
            exposure=factor.exposure(plain, u).T,
            pull=total_errors(w.T * factor.errors),
            through_tail=factor.size_in_tail(plain, u) + self._tail_size(squares),
            tail_noise=factor.tail_noise + system.sum_noise * np.sqrt(squares) * system.radius,
            squares=squares,
        )

    def _tail_size(self, squares: Floats) -> Floats:
        """The largest tail(‖z‖r)/√tail(r²) for r up to the radius, so that |eᵢ| ≤ size·τᵢ."""
        lengths, tail = np.sqrt(squares), self._features.tail
        nearest = np.minimum(lengths, self._system.radius)
        cross, own = np.split(tail(np.concatenate([lengths * nearest, nearest**2])), 2)
        sizes: Floats = cross / np.sqrt(np.where(own > 0, own, 1))
        return sizes

    def mean(self, at: Floats) -> Estimate:
        factor = self._factor
        values, errors = np.empty((2, len(at), self._beta.shape[1]))
        for rows in blocks(len(at), self._system.n):
            x = self._sensitivity(at[rows])
            found = pairwise_product(x.features, self._beta)
            found += pairwise_product(x.tail, self._coefficients)
            # The true weights may be larger, by A⁻¹s. The terms with A⁻¹G are negligible, as
            # `drift` is small.
            weights = x.weights + _SAFETY * factor.root * (factor.root * x.pull)
            per_length = x.pull + (factor.mixed + _SAFETY * factor.blur**2) * weights
            rounding = (
                weighted_errors(x.features * factor.noise, self._beta)
                + self._features.envelope_noise(x.squares[:, None]) * np.abs(found)
                + np.outer(weights, self._misfit)
                + weighted_errors(x.rotated, self._residual)
                + weighted_errors(x.exposure, self._slips)
                + np.outer(per_length, self._length)
                + weighted_errors(x.misses, self._feature_slips)
                # e(x) may repeat its values where E does not.
                + ROUNDING * weighted_errors(x.tail, self._coefficients)
                + np.outer(x.tail_noise * x.through_tail, self._through_tail)
            )
            values[rows] = times_envelope(found, x.squares)
            errors[rows] = times_envelope(_SAFETY * rounding, x.squares)
        return Estimate(values, errors)

    def variance(self, at: Floats) -> Estimate:
        """‖w‖² + α‖u‖² + the variance that u leaves of the tail: three positive terms."""
        system, factor = self._system, self._factor
        values, errors = np.empty((2, len(at), 1))
        long_sums = long_sum_noise(system.n) + coordinate_noise(len(self._features))
        for rows in blocks(len(at), system.n):
            x = self._sensitivity(at[rows])
            envelope, tail = np.exp(-x.squares), self._features.tail_variance(x.squares)
            positive = squared_norms(x.misses) + system.alpha * x.weights**2
            values[rows, 0] = envelope * (positive + x.own_tail) + tail.values
            changes = np.abs(x.features) * factor.noise + x.exposure @ factor.reflections
            sum_noise = long_sums + 2 * self._features.envelope_noise(x.squares)
            rounding = (
                2 * total_errors(changes * x.misses)
                + 2 * x.weights * x.pull
                + np.square(x.misses) @ factor.weight_noise
                + x.tail_noise * x.through_tail**2
                + factor.mixed * x.weights**2
                + sum_noise * (positive + np.abs(x.own_tail))
            )
            errors[rows, 0] = _SAFETY * (envelope * rounding + tail.errors)
            errors[rows, 0] += envelope * self._residual_terms(x)
        return Estimate(values, errors)

    def _residual_terms(self, x: _Sensitivity) -> Floats:
        """The variance's terms of second order, and twice those in the measured ρ and s."""
        factor, R, k = self._factor, self._factor.R, self._factor.leading
        # Past the leading features, w was computed so as to leave no ρ.
        rho = x.features[:, :k] - x.rotated[:, :k] @ R[:k, :k] - x.misses[:, :k]
        s = -x.spread - self._system.alpha * x.rotated
        s[:, : factor.rank] += x.misses @ R.T
        # The whole of ρ is at most `scale` times the errors of G.
        scale = _SAFETY * x.weights + np.abs(rho / factor.errors[:k]).max(axis=1, initial=0)
        terms: Floats = (
            4 * np.abs(rho * x.misses[:, :k]).sum(axis=1)
            + (scale * factor.blur) ** 2
            + 4 * scale * factor.drift * norms(s)
            + (2 * factor.inverse_norms(s.T) + _SAFETY * factor.root * x.pull) ** 2
        )
        return terms
