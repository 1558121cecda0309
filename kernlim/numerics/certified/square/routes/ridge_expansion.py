"""The Gaussian with a ridge, in time linear in n.

A = A₀ + E, where A₀ = ΨWΨᵀ + D holds the features up to some degree, and E ⪰ 0 has trace at most
ε. The other letters are those of `woodbury`. Both A and A₀ are at least αI, so
‖A⁻¹ − A₀⁻¹‖ ≤ ε/α².
"""

from collections.abc import Iterator

import numpy as np
from flint import arb, arb_mat

from kernlim.core.progress import counted
from kernlim.model.structure import GENERAL_SQUARE_LOSS, Structure
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    ball_matrix,
    column_norms,
    each,
    entries,
    product,
    widen,
)
from kernlim.numerics.certified.square.routes.base import (
    Request,
    RoutePlan,
    paired,
    paired_sizes,
)
from kernlim.numerics.certified.square.routes.features import (
    BallFeatures,
    degree_for,
    log2_weight,
    tabulate,
)
from kernlim.numerics.certified.square.routes.woodbury import Woodbury
from kernlim.numerics.certified.system import Probes, System
from kernlim.theory.monomials import count_monomials, monomials

_CHUNK_ENTRIES = 40_000


class RidgeExpansion(Woodbury):
    """The estimate's `depth` is the degree."""

    name = "expansion"
    # ΨᵀΩΨ is read off its moments, which takes rows that are point values.
    supports = GENERAL_SQUARE_LOSS & ~(Structure.OTHER_KERNEL | Structure.INTERPOLATION)

    def __init__(self, system: System, estimate: RoutePlan) -> None:
        super().__init__(system, estimate)
        self._features = BallFeatures(system, estimate.depth)
        self._basis = monomials(system.dim, estimate.depth)
        self._amplitude = arb(system.problem.amplitude)
        trace = system.n * self._amplitude * self._features.tail(arb(system.dim))
        self._delta, self._inverse_error = trace / self._alpha, trace / (self._alpha * self._alpha)
        self._side_norms = column_norms(self._sides)
        weights = self._features.weights(self._basis) * self._amplitude
        self._factor(weights, *self._sum_over_points())

    @classmethod
    def estimate(cls, system: System, request: Request, accuracy: int) -> RoutePlan | None:
        n, dim, smallness = system.n, system.dim, system.ridge_bits
        variance = "variance" in request.needs
        if system.least_share == 0:
            return None
        is_mean = request.needs == {"mean"}
        power = 1.5 if is_mean and not system.problem.bias else 2 + variance
        degree = degree_for(system, request, -accuracy - power * smallness - 8)
        if degree is None:
            return None
        # Only the features that outweigh the ridge make G ill-conditioned.
        active = sum(1 for k in range(1, degree + 1) if log2_weight(system, k) > -smallness)
        loss = 8 * active + 3 * count_monomials(dim, active) + 2 * n.bit_length() + 16
        if count_monomials(dim, active) > n / 2:
            loss += int(smallness)
        bits = accuracy + loss + (0 if is_mean and system.tail_size < 2 else int(smallness))
        columns = request.solves + n * ("inverse_diagonal" in request.needs)
        work = cost.ridge_by_features(n, dim, degree, len(request.at), columns, bits)
        passes = (
            system.targets + system.tail_size - 1 + len(request.at) * ("weights" in request.needs)
        )
        work += cost.matrix_work(n * count_monomials(dim, degree) * passes, bits)
        return RoutePlan(bits, work, degree)

    def _slices(self, count: int) -> Iterator[slice]:
        """A few points at a time, so that memory does not grow as n·m."""
        size = max(50, _CHUNK_ENTRIES // len(self._basis))
        starts = counted("Passing over the points", range(0, count, size))
        return (slice(start, start + size) for start in starts)

    def _chunks(self) -> Iterator[tuple[slice, Entries]]:
        for rows in self._slices(self.system.n):
            axes, _, envelope = self._features.locate(self.system.unit_points[rows])
            yield rows, tabulate(axes, self._basis, envelope)

    def _sum_over_points(self) -> tuple[Entries, Entries]:
        """ΨᵀΩΨ and ΨᵀΩY. An entry of ΨᵀΩΨ depends on I + J alone, so a few columns give all."""
        basis = self._basis
        picked = [j for j, m in enumerate(basis) if sum(m) in (0, self.plan.depth)]
        total = arb_mat(len(basis), len(picked) + self.system.sides.shape[1])
        for rows, psi in self._chunks():
            right = self._weighted(np.hstack([psi[picked].T, self._sides[rows]]), rows)
            total += ball_matrix(psi) * ball_matrix(right)
        sums = entries(total)
        # As the digits of one integer, exponents add when their monomials multiply.
        base = 2 * self.plan.depth + 1
        codes = np.array([sum(e * base**a for a, e in enumerate(m)) for m in basis], object)
        known = np.add.outer(codes, codes[picked])
        moments = dict(zip(known.flat, sums[:, : len(picked)].flat, strict=True))
        gram = each(moments.__getitem__, np.add.outer(codes, codes))
        return gram, sums[:, len(picked) :]

    def _at(self, probes: Probes, some: slice = slice(None)) -> tuple[Entries, Entries, Entries]:
        """For each test point: ψ, and bounds on ‖k₀‖ and on ‖k − k₀‖, where k₀ is k truncated."""
        features, at = self._features, self.system.in_box(probes.points[some])
        table, envelope, lengths, strength = features.observe(at, self._basis, probes.operator)
        sizes = envelope * strength * (arb(self.system.n).sqrt() * self._amplitude)
        reaches = lengths * features.radius
        kept, dropped = each(arb.exp, reaches * features.t), each(features.tail, reaches)
        return table * envelope, sizes * kept * features.height, sizes * dropped

    def _weight_errors(self, probes: Probes, kept: Entries, dropped: Entries) -> Entries:
        """Bounds on A⁻¹k − A₀⁻¹k₀ = A₀⁻¹(k − k₀) − A₀⁻¹EA⁻¹k, where α‖A⁻¹k‖ ≤ ‖k‖ and √(ακ)."""
        (prior,) = self.system.prior(probes.points[:1], probes.operator)
        size = each((self._alpha * prior).abs_upper().sqrt().min, kept + dropped)
        return np.asarray(dropped / self._alpha + size * self._inverse_error)

    def cross(self, probes: Probes) -> Entries:
        parts = []
        for some in self._slices(len(probes.points)):
            psi, kept, dropped = self._at(probes, some)
            errors = np.outer(self._weight_errors(probes, kept, dropped), self._side_norms)
            parts.append(widen(product(psi.T, self._beta), errors))
        return np.vstack(parts)

    def weights(self, probes: Probes) -> Entries:
        """A₀⁻¹k₀ = ΩΨG⁻¹ψ."""
        psi, kept, dropped = self._at(probes)
        known = self._weighted(self._on_rows(self._solve(psi)))
        return widen(known, self._weight_errors(probes, kept, dropped)).T

    def variance(self, probes: Probes, joint: bool = False) -> Entries:
        """k₀ᵀA₀⁻¹k₀ = ψᵀWψ − α·ψᵀG⁻¹ψ."""
        parts = []
        for some in [slice(None)] if joint else self._slices(len(probes.points)):
            psi, kept, dropped = self._at(probes, some)
            errors = paired_sizes(dropped, kept + dropped, joint) + paired_sizes(
                kept, dropped, joint
            )
            errors = errors / self._alpha + paired_sizes(kept, kept, joint) * self._inverse_error
            solved = entries(self._gram_inverse * ball_matrix(psi) * self._alpha)
            parts.append(widen(-paired(psi, psi * self._weights[:, None] - solved, joint), errors))
        return np.asarray(np.concatenate(parts) + self.prior(probes, joint))
