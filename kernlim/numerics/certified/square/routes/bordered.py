"""Refinement on M = [A, P; Pᵀ, 0] itself, so that a long tail adds no right-hand sides."""

import numpy as np
from flint import arb

from kernlim.core.caching import cached_property
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    ball_matrix,
    each,
    entries,
    product,
    widen,
    zeros,
)
from kernlim.numerics.arithmetic.sliced.balls import total
from kernlim.numerics.certified.square.routes.base import Request, RoutePlan
from kernlim.numerics.certified.square.routes.refinement import Refinement
from kernlim.numerics.certified.square.routes.residual import Refined
from kernlim.numerics.certified.system import Probes, System


class BorderedRefinement(Refinement):
    """Its `solution` is c above b."""

    serves = frozenset({"mean", "fit"})
    is_bordered = True

    @classmethod
    def estimate(cls, system: System, request: Request, accuracy: int) -> RoutePlan | None:
        if system.tail_size < 2:
            return None
        # Without the square root that a definite matrix gives, more of the condition is lost.
        return super().estimate(system, request, accuracy + system.condition_bits // 2 + 16)

    def _matrix_entries(self) -> Entries:
        system = self.system
        tail = each(arb, system.sides[:, system.targets :])
        corner = np.full((system.tail_size,) * 2, arb(0))
        return np.block([[system.matrix(), tail], [tail.T, corner]])

    def _known_floor(self) -> arb:
        """If λ ⪯ A ⪯ Λ and PᵀP ⪰ π², no eigenvalue of M is nearer 0 than λ and π²/(Λ + π).

        The note on tails derives that. The traces of A and (PᵀP)⁻¹ give Λ and π.
        """
        system, n = self.system, self.system.n
        scales = np.broadcast_to(np.array(self.scales), (n + system.tail_size, 1))
        tail = system.sides[:, system.targets :] * scales[:n] * scales[n:].T
        least = (1 / ball_matrix(product(tail.T, tail)).inv().trace()).lower()
        trace = total(self._sliced.matrix.diagonal()) if self.plan.depth else self.matrix.trace()
        return super()._known_floor().min(least / (trace + least.sqrt())).lower()

    @cached_property
    def _solved(self) -> Refined:
        k = self.system.targets
        return self._refine(np.vstack([self.system.sides[:, :k], zeros(self.system.tail_size, k)]))

    def coefficients(self) -> Entries:
        return self.solution()[: self.system.n]

    def tail(self) -> Entries:
        return self.solution()[self.system.n :]

    def mean(self, probes: Probes) -> Entries:
        return self._by_bands(self._mean, probes)

    def _mean(self, probes: Probes) -> Entries:
        rows = ball_matrix(np.hstack([self.kernel_at(probes), self.system.tail_at(probes)]))
        errors = np.outer(self._lengths(rows) / self.floor, self._solved.norms)
        return widen(entries(rows * ball_matrix(self._solved.guess)), errors)
