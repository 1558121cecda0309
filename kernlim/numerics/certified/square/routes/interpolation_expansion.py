"""Gaussian interpolation at a precision that does not grow with σ.

Take n monomials that are independent on the points, with Vandermonde matrix V and weights W₁. The
other monomials up to some degree have values VC and weights W₂, and the rest of the series is E.
Leaving out the factors e(x),

    K = V·N·W₁·Vᵀ,   N = I + C·W₂CᵀW₁⁻¹ + V⁻¹EV⁻ᵀW₁⁻¹.

Every power of σ is in W₁, since C links a monomial only to those of no higher degree. The last term
of N is not known, but it is bounded entry by entry.

A monomial p of the tail is nearly in the span of the first features. So p/e is taken as a series,
whose small coefficients are not left to cancellation.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import arb

from kernlim.core.caching import cached_property
from kernlim.core.progress import stage
from kernlim.model.structure import GENERAL_SQUARE_LOSS, Structure
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    each,
    product,
    widen,
)
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.certified.square.routes.base import (
    ALL_NEEDS,
    Request,
    Route,
    RoutePlan,
    paired,
    paired_sizes,
)
from kernlim.numerics.certified.square.routes.features import (
    BallFeatures,
    degree_for,
    log2_weight,
)
from kernlim.numerics.certified.square.routes.near_identity import NearIdentity
from kernlim.numerics.certified.square.routes.vandermonde import (
    Vandermonde,
    exact_work,
    inverting_work,
    lost_bits,
    whole_degrees,
)
from kernlim.numerics.certified.system import Probes, System
from kernlim.theory.monomials import count_monomials, monomials


class _Remainders(NamedTuple):
    """What polynomial interpolation misses at each test point, one column a point.

    Its error δ is a functional whose weights have the total `sizes`, at points within `radii`.
    """

    envelope: Entries
    # The n monomials, on which δ is 0, and δ on the others.
    v: Entries
    r: Entries
    # W₁⁻¹V⁻¹⟨δ, K⟩.
    scaled: Entries
    sizes: Entries
    radii: list[arb]


class InterpolationExpansion(Route):
    """The estimate's `depth` is the degree."""

    name = "expansion"
    differentiates = True
    supports = GENERAL_SQUARE_LOSS & ~(
        Structure.OTHER_KERNEL | Structure.ONE_RIDGE | Structure.ROW_RIDGES
    )
    serves = ALL_NEEDS - {"spectrum", "cholesky"}

    def __init__(self, system: System, estimate: RoutePlan) -> None:
        super().__init__(system, estimate)
        n, features = system.n, BallFeatures(system, estimate.depth)
        self._features, self._basis = features, Vandermonde(system, estimate.depth)
        self._envelope = features.locate(system.unit_points)[2]
        self._w1, self._w2 = np.split(features.weights(self._basis.monomials), [n])
        self._c, self._row_sums = self._basis.c, self._basis.row_sums
        self._h = self._c * self._w2 / self._w1[:, None]
        tail = self._row_sums * features.tail(arb(system.dim))
        self._n = NearIdentity(self._c, self._h, tail, self._row_sums / self._w1)
        self._amplitude = arb(system.problem.amplitude)
        self._tail = monomials(system.dim, system.problem.degree) if system.tail_size else []

    @classmethod
    def estimate(cls, system: System, request: Request, accuracy: int) -> RoutePlan | None:
        n, dim = system.n, system.dim
        if system.log2_width < 1 or not system.basis:
            return None
        top, condition = sum(system.basis[-1]), system.condition_bits + system.crowding_bits
        # What is left of the condition number without the powers of σ is that of V, twice.
        vandermonde = max(0, int(condition + log2_weight(system, top))) // 2 + top
        log2_tail = -accuracy - condition - vandermonde * (0.6 if dim == 1 else 1) - 16
        if system.tail_size:
            # The series of p/e falls only as the square root of the kernel's.
            log2_tail -= accuracy + vandermonde + 16
            # Its error counts for more by each degree below the top that the points leave short.
            short = whole_degrees(system.basis)
            log2_tail += log2_weight(system, top + ("fit" in request.needs))
            log2_tail -= log2_weight(system, min(short, top))
        if "variance" in request.needs:
            log2_tail += log2_weight(system, top + 1) - log2_weight(system, top)
        degree = degree_for(system, request, log2_tail, top)
        if degree is None:
            return None
        extra, tests = count_monomials(dim, degree) - n, len(request.at)
        bits = accuracy + lost_bits(system, vandermonde) + 32
        columns = 2 * n if request.needs & {"inverse", "inverse_diagonal"} else 0
        columns += 2 * (system.targets + system.tail_size - 1)
        rank = min(n, extra + 1)
        terms = n * (rank * (rank / 3 + extra) + n * columns + 2 * extra * tests)
        terms += n * n * tests * ("weights" in request.needs) + n**3 * ("det" in request.needs)
        work = cost.matrix_work(terms, bits, n) + inverting_work(system, extra, bits)
        work += cost.storage(8 * n * (n + extra + tests), bits)
        work += cost.scalar_work((n + extra) * (4 * n + 8 * tests) + 4 * n * n + 2000, bits)
        return RoutePlan(bits, work + exact_work(system, system.basis), degree)

    def _solve(self, sides: Entries) -> Entries:
        with stage("Eliminating"):
            return self._n.solve(sides)

    @cached_property
    def _tail_series(self) -> Entries:
        """The coefficients of p/e, with a column for each monomial p of the tail."""
        basis = self._basis.monomials
        return np.array([self._features.over_envelope(p, basis) for p in self._tail]).T

    def _tail_rests(self, radii: Sequence[arb]) -> Entries:
        rest = self._features.rest_over_envelope
        return np.array([[rest(p, radius) for p in self._tail] for radius in radii])

    @cached_property
    def _polynomials(self) -> tuple[Entries, Entries]:
        """a = V⁻¹([Y, P]/e), the coefficients of the interpolating polynomials, and N⁻¹a."""
        n, targets = self.system.n, self.system.sides[:, : self.system.targets]
        a = product(self._basis.inverse, targets * (1 / self._envelope)[:, None])
        if self._tail:
            known = self._tail_series[:n] + product(self._c, self._tail_series[n:])
            rests = np.outer(self._row_sums, self._tail_rests([self._features.radius]))
            a = np.hstack([a, widen(known, rests)])
        return a, self._solve(a)

    def _remainders(self, probes: Probes) -> _Remainders:
        features, n = self._features, self.system.n
        at, basis = self.system.in_box(probes.points), self._basis.monomials
        table, envelope, lengths, strength = features.observe(at, basis, probes.operator)
        v, r = table[:n], self._basis.missed(table)
        sizes = product(self._row_sums[None], each(arb.abs_upper, v))[0] + strength
        radii = [length.max(features.radius) for length in lengths]
        mixed = sizes * [features.tail(radius * features.radius) for radius in radii]
        scaled = widen(product(self._h, r), np.outer(self._n.column_bounds, mixed))
        return _Remainders(envelope, v, r, scaled, sizes, radii)

    def departures(self, probes: Probes) -> Entries:
        envelope, v, r, scaled, sizes, radii = self._remainders(probes)
        a, z = self._polynomials
        polynomial = product(v.T, a[:, : self.system.targets])
        if self._tail:
            # The polynomial through p/e departs from it by −δ(p/e).
            known = product(r.T, self._tail_series[self.system.n :])
            rests = sizes[:, None] * self._tail_rests(radii)
            polynomial = np.hstack([polynomial, widen(-known, rests)])
        return np.asarray((polynomial + product(scaled.T, z)) * envelope[:, None])

    def weights(self, probes: Probes) -> Entries:
        envelope, v, _, scaled, _, _ = self._remainders(probes)
        corrected = v + self._n.transposed.solve(scaled)
        weights = product(corrected.T, self._basis.inverse)
        return np.asarray(weights * np.outer(envelope, 1 / self._envelope))

    def variance(self, probes: Probes, joint: bool = False) -> Entries:
        envelope, _, r, scaled, sizes, radii = self._remainders(probes)
        # The square roots of bounds on the part of ⟨δ, δ⟩ past the degree.
        roots = sizes * [self._features.tail(radius * radius).sqrt() for radius in radii]
        own = widen(paired(r * self._w2[:, None], r, joint), paired_sizes(roots, roots, joint))
        explained = paired(scaled, self._solve(scaled * self._w1[:, None]), joint)
        sizes = paired_sizes(envelope, envelope, joint)
        return np.asarray((own - explained) * sizes * self._amplitude)

    def products(self) -> Entries:
        a, z = self._polynomials
        return np.asarray(product(a.T / self._w1, z) / self._amplitude)

    def _to_coefficients(self, z: Entries) -> Entries:
        scales = (self._envelope * self._amplitude)[:, None]
        return np.asarray(product(self._basis.sharp_inverse.T / self._w1, z) / scales)

    def solution(self) -> Entries:
        return self._to_coefficients(self._polynomials[1])

    def inverse(self) -> Entries:
        return self._to_coefficients(self._solve(self._basis.sharp_inverse / self._envelope))

    def logdet(self) -> tuple[arb, int]:
        scales = math.prod(self._envelope * self._envelope * self._w1 * self._amplitude)
        determinant = self._basis.squared_det() * self._n.matrix.det() * scales
        if not determinant > 0:
            raise NeedsPrecisionError
        return determinant.log(), 1
