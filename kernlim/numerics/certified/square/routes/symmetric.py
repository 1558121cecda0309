"""The fast dense route: factor midpoints with half the work and bits, and certify afterwards."""

import numpy as np
from flint import arb, arb_mat

from kernlim.core.caching import cached_property
from kernlim.core.context import working_precision
from kernlim.model.structure import ANY_ROWS_SQUARE_LOSS
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    absolute_sum,
    ball_matrix,
    column_norms,
    identity,
    plus_minus,
    product,
    widen,
)
from kernlim.numerics.arithmetic.ldl import Factor, factor_work, rounding_level
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.certified.definiteness import NotDefiniteError
from kernlim.numerics.certified.square.routes.base import ALL_NEEDS, Request, RoutePlan
from kernlim.numerics.certified.square.routes.residual import ResidualRoute
from kernlim.numerics.certified.system import System


def _least_bits(system: System) -> int:
    """The precision whose rounding level is safely below the predicted least eigenvalue."""
    return system.condition_bits * 33 // 32 + 3 * system.n.bit_length() + 20


class Symmetric(ResidualRoute):
    """A = LSLᵀ + Δ, with ‖Δ‖ proved small. The estimate's `depth` is the bits of L."""

    name = "symmetric"
    differentiates = True
    supports, serves = ANY_ROWS_SQUARE_LOSS, ALL_NEEDS - {"spectrum"}

    def __init__(self, system: System, estimate: RoutePlan) -> None:
        super().__init__(system, estimate)
        self._factor, self.floor, self._delta = self._factor_with_floor(estimate.depth)

    @classmethod
    def estimate(cls, system: System, request: Request, accuracy: int) -> RoutePlan:
        n, definite = system.n, system.kernel.definite
        inverts = request.needs & {"inverse", "inverse_diagonal"}
        # A solve is refined afterwards, but these read their digits off the factor itself.
        reads_factor = request.needs & {"det", "cholesky"}
        gain = accuracy if inverts or reads_factor else min(accuracy, 200 + accuracy // 8)
        depth = _least_bits(system) + gain
        floor = system.condition_bits if system.ridge_is_floor else depth
        bits = max(depth, accuracy + _least_bits(system) + floor // (2 if definite else 1))
        factors = 2 if definite is False and system.problem.ridge else 1
        factors *= 1 + (bool(reads_factor) and floor == depth)
        sides = system.targets + system.tail_size
        work = cls.shared_work(system, request, sides, bits, gain)
        work += cost.scalar_work(4000 + 200 * n, bits)
        work = sum([factor_work(n, depth)] * factors, work)
        if inverts:
            work += cost.matrix_work((1 + ("inverse" in request.needs)) * n**3, depth, n)
            work += cost.scalar_work(12 * n * n, depth) + cost.storage(4 * n * n, depth)
        return RoutePlan(bits, work, depth)

    def _factor_with_floor(self, bits: int) -> tuple[Factor, arb, arb]:
        """The factor, a lower bound on A's eigenvalues in magnitude, and a bound on ‖Δ‖.

        If A − τI and A + τI have equally many negative eigenvalues, A has none between ±τ.
        """
        shift = rounding_level(self.entries, bits)
        if self.system.ridge_floor() > shift:
            plain = Factor(self.entries, arb(0), bits)
            return plain, self.system.ridge_floor(), plain.error
        n, definite = self.system.n, self.system.kernel.definite
        definite = None if self.system.is_shifted else definite
        first = Factor(self.entries, shift if definite is False else -shift, bits)
        error = first.error
        if definite is False:
            # One positive eigenvalue, as the multiquadric has, is no less than any diagonal entry.
            settled = first.negatives == n - 1 and self.entries[0, 0] > shift
        else:
            settled = first.negatives == 0
        if not (settled or definite):
            second = Factor(self.entries, -shift if definite is False else shift, bits)
            settled, error = second.negatives == first.negatives, error.max(second.error)
        floor = (shift - error).lower()
        if not (settled and floor > 0):
            raise NeedsPrecisionError
        return first, floor, shift + first.error

    def approx_solve(self, sides: Entries, sizes: Entries) -> arb_mat:
        with working_precision(self.plan.depth):
            return ball_matrix(self._factor.approx_solve(sides))

    @cached_property
    def _high_floor(self) -> arb:
        """A floor near the least eigenvalue, which a coarser factor with its larger shift gives."""
        bits = _least_bits(self.system)
        if 2**20 * self.system.ridge_floor() > rounding_level(self.entries, bits):
            return self.system.ridge_floor()
        return self._factor_with_floor(bits)[1]

    def logdet(self) -> tuple[arb, int]:
        """Each eigenvalue of A is within ‖Δ‖ of that of LSLᵀ (Weyl)."""
        gap = self._high_floor - self._delta
        if not gap > 0:
            raise NeedsPrecisionError
        error = plus_minus(self.system.n * self._delta / gap)
        return self._factor.logdet() + error, -1 if self._factor.negatives % 2 else 1

    def cholesky(self) -> Entries:
        """A = L(I + F)Lᵀ, and I + F has the factor I + Γ.

        Γ is triangular and Γ + Γᵀ = F − ΓΓᵀ, so ‖Γ‖ ≤ √2‖F‖ in Frobenius norms, for ‖F‖ < ½.
        """
        gap, lower = self._high_floor - self._delta, self._factor.lower
        size = arb(self.system.n).sqrt() * self._delta / gap
        if not (gap > 0 and 2 * size < 1):
            raise NeedsPrecisionError
        if self._factor.negatives:
            raise NotDefiniteError
        return widen(lower, column_norms(lower.T)[:, None] * (size * arb(2).sqrt()))

    @cached_property
    def _inverse_factor(self) -> tuple[Entries, Entries, arb]:
        """Z, its column norms and ε, such that A⁻¹ = Zᵀ(S + F)Z with ‖F‖ ≤ ε.

        With η = ‖ZLS − I‖ and θ = ‖Δ‖‖Z‖²/(1 − η)², Neumann series give 1 + ε = (1 − η)⁻²/(1 − θ).
        """
        signs = self._factor.signs.astype(object)
        with working_precision(self.plan.depth):
            z = self._factor.approx_forward(identity(self.system.n))
            eta = absolute_sum(ball_matrix(z) * ball_matrix(self._factor.lower * signs) - 1)
        norms = column_norms(z)
        growth = 1 / ((1 - eta) * (1 - eta))
        theta = self._delta * (norms * norms).sum() * growth
        if not (eta < 1 and theta < 1):
            raise NeedsPrecisionError
        return z, norms, growth / (1 - theta) - 1

    def inverse_diagonal(self) -> Entries:
        z, norms, error = self._inverse_factor
        known = product(self._factor.signs.astype(object)[None], z * z)[0]
        return widen(known, norms * norms * error)

    def inverse(self) -> Entries:
        z, norms, error = self._inverse_factor
        with working_precision(self.plan.depth):
            known = product(z.T * self._factor.signs.astype(object), z)
        return widen(known, np.outer(norms, norms * error))
