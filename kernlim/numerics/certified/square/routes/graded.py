"""Any analytic kernel, at a precision that does not grow with σ.

Row i of V⁻¹ is a functional λᵢ on the points, which is 0 on all polynomials of a degree below gᵢ,
that of the i-th monomial kept. Write ⟨λ, μ⟩ for the kernel with λ applied in x and μ in z. With
t = 1/(ρσ) and Δ = diag(t^gᵢ),

    K = V·Δ·B·Δ·Vᵀ,   Bᵢⱼ = ⟨λᵢ, λⱼ⟩/(ΔᵢΔⱼ),   ⟨λ, μ⟩ = Σ M_IJ·t^(|I| + |J|)·λ(x^I)·μ(x^J).

No negative power of t is left in B, and no entry comes from the cancellation of larger ones. At a
test point, the error of polynomial interpolation is one more such functional, δ.
"""

import math
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat, fmpq

from kernlim.core.caching import cached_property
from kernlim.core.progress import stage
from kernlim.model.structure import GENERAL_SQUARE_LOSS
from kernlim.model.tail import observed_monomials
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    ball_matrix,
    column_norms,
    each,
    entries,
    identity,
    plus_minus,
    product,
    zeros,
)
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.certified.square.routes.base import Request, Route, RoutePlan, paired
from kernlim.numerics.certified.square.routes.graded_plan import plan_graded
from kernlim.numerics.certified.square.routes.taylor_matrix import TaylorMatrix, best_disc
from kernlim.numerics.certified.square.routes.vandermonde import Vandermonde, skips
from kernlim.numerics.certified.system import Probes, System
from kernlim.theory.monomials import factorial, monomials
from kernlim.theory.operators import in_units
from kernlim.theory.series.analytic import as_analytic

# No user's kernel is made singular by this multiple of its bound.
_UNLIKELY = fmpq(4 * 7919, 7907)


class _Sizes(NamedTuple):
    """For each of some functionals, bounds on its share in the whole series, and in the rest.

    The kernel's part of degree k in x and l in z is at most bound·(t‖x‖)^k·(t‖z‖)^l, by Cauchy's
    estimate. Let a functional's weights add up to w, at points where t‖x‖ ≤ θ < 1, and let it be 0
    below the degree g. Then `whole` is w·θ^g/(1 − θ), and `rest` is the same from the first degree
    that is left out. The terms of ⟨λ, μ⟩ left out are at most bound·(rest·whole + whole·rest).
    """

    whole: Entries
    rest: Entries

    @property
    def left(self) -> Entries:
        """Two more rows for the left factor of a pairing, which put that error into its radii."""
        return each(plus_minus, np.array([self.rest, self.whole]))

    def right(self, bound: arb) -> Entries:
        return np.asarray(np.array([self.whole, self.rest]) * bound)


class _Errors(NamedTuple):
    """δ at each test point, one column a point."""

    # The kept monomials' values, and t^|I|·δ(x^I) for the others.
    v: Entries
    moments: Entries
    sizes: _Sizes
    # Δ⁻¹⟨λ, δ⟩, with the ridge's part.
    pairings: Entries


class Graded(Route):
    """The estimate's `depth` is the degree at which the series is cut, in x and in z."""

    name = "graded"
    differentiates = True
    supports = GENERAL_SQUARE_LOSS
    serves = frozenset(
        {"mean", "fit", "variance", "weights", "products", "inverse_diagonal", "inverse", "det"}
    )

    def __init__(self, system: System, estimate: RoutePlan) -> None:
        super().__init__(system, estimate)
        self._basis = basis = Vandermonde(system, estimate.depth)
        n, kernel = system.n, as_analytic(system.kernel)
        disc = best_disc(kernel, sum(basis.kept[-1]) + 1) if kernel else None
        if kernel is None or disc is None or not disc.bound > 0:
            raise NeedsPrecisionError
        self._bound, self._amplitude = disc.bound, arb(system.problem.amplitude)
        centre, half_side = system.box
        self._t = arb(half_side**2 / system.problem.width_squared).sqrt() / disc.radius
        # The series is taken at the origin, unless any point will do.
        self._offset = [0 * x if kernel.is_stationary else x / half_side for x in centre]
        self._taylor = TaylorMatrix(kernel, basis.monomials, disc.radius)
        self._powers = np.array([self._t**k for k in range(estimate.depth + 1)])[basis.degrees]
        # Where the ridge outweighs a degree, it sets the scale. Any other scales would be right.
        noise = (system.alpha() / self._amplitude / self._bound).sqrt() if system.ridge else arb(0)
        self._scales = np.array([power.max(noise).mid() for power in self._powers[:n]])
        self._theta = self._thetas(zeros(1, system.dim), reach=1)
        self._sizes = self._sizes_of(basis.row_sums / self._scales, self._theta, basis.degrees[:n])
        self._matrix = self._build()

    @classmethod
    def estimate(cls, system: System, request: Request, accuracy: int) -> RoutePlan | None:
        return plan_graded(system, request, accuracy)

    @property
    def shift(self) -> fmpq:
        """0, since what `_build` adds for the tail is a part of the kernel, at test points too."""
        return fmpq(0)

    def _thetas(self, at: Entries, reach: int) -> Entries:
        """Bounds on t‖x‖, for all x within `reach` of each point along each axis."""
        lengths = column_norms((at + np.array(self._offset)).T)
        thetas = each(arb.abs_upper, (lengths + arb(self.system.dim).sqrt() * reach) * self._t)
        if not all(theta < 1 for theta in thetas):
            raise NeedsPrecisionError
        return thetas

    def _sizes_of(self, weights: Entries, thetas: Entries, orders: Entries) -> _Sizes:
        sums = weights / (1 - thetas)
        return _Sizes(
            sums * thetas ** orders.astype(object), sums * thetas ** (self.plan.depth + 1)
        )

    @cached_property
    def _translation(self) -> Entries:
        """The coefficients of the monomials at the origin, a column each, on those in the box."""
        powers, found = np.array(self._basis.monomials), np.asarray(arb(1))
        span = range(self.plan.depth + 1)
        for own, offset in zip(powers.T, self._offset, strict=True):
            steps = [(self._t * offset) ** k for k in span]
            table = np.array([[steps[abs(i - j)] * math.comb(i, j) for i in span] for j in span])
            found = found * table[np.ix_(own, own)]
        return found

    def _times_series(self, moments: Entries) -> Entries:
        """moments·M, with M on the monomials in the box."""
        if not any(self._offset):
            return self._taylor.times(moments)
        moved = self._taylor.times(product(moments, self._translation))
        return product(moved, self._translation.T)

    def _build(self) -> arb_mat:
        """B."""
        n, system = self.system.n, self.system
        own = self._powers[:n] / self._scales
        others = self._basis.c * self._powers[n:] / self._scales[:, None]
        with stage("Summing the kernel's series"):
            half = self._times_series(np.hstack([np.diag(own), others]))
        self._left = ball_matrix(np.hstack([half[:, n:], self._sizes.left.T]))
        right = ball_matrix(np.vstack([others.T, self._sizes.right(self._bound)]))
        matrix = ball_matrix(half[:, :n] * own) + self._left * right
        if system.is_shifted:
            # The tail absorbs any multiple of p(x)·p(z), so each is added at its own scale.
            for i in range(self._tail.shape[1]):
                matrix[i, i] += own[i] * own[i] * self._bound * _UNLIKELY
        return matrix + ball_matrix(self._noise) if system.ridge else matrix

    @cached_property
    def _noise(self) -> Entries:
        """The ridge's part of B: Δ⁻¹V⁻¹DV⁻ᵀΔ⁻¹, over the amplitude."""
        ridges = self.system.shares * (self.alpha() / self._amplitude)
        return product(self._functionals * ridges, self._functionals.T)

    @cached_property
    def _tail(self) -> Entries:
        """V⁻¹P. A tail that the points determine has the first monomials, which are all kept."""
        size = self.system.tail_size
        if size and self._basis.kept[:size] != monomials(
            self.system.dim, self.system.problem.degree
        ):
            raise NeedsPrecisionError
        return identity(self.system.n)[:, :size]

    def _solve(self, sides: Entries) -> Entries:
        with stage("Eliminating"):
            return entries(self._matrix.solve(ball_matrix(sides), algorithm="lu"))

    @cached_property
    def _polynomials(self) -> tuple[Entries, Entries]:
        """a = V⁻¹[Y, P], the coefficients of the interpolating polynomials, and u = B⁻¹Δ⁻¹a."""
        a = self._basis.interpolate(self.system.sides[:, : self.system.targets])
        a = np.hstack([a, self._tail]) if self.system.tail_size else a
        return a, self._solve(a / self._scales[:, None])

    def _errors(self, probes: Probes) -> _Errors:
        system, basis, n = self.system, self._basis, self.system.n
        at, operators, strength = system.in_box(probes.points), None, fmpq(1)
        if probes.operator:
            operator = in_units(probes.operator, [system.box[1]] * system.dim)
            operators = [operator] * len(at)
            # By Cauchy's estimate, ∂^J f(x) is at most J! times the largest f within 1 of x.
            strength = sum((abs(weight) * factorial(own) for own, weight in operator), fmpq(0))
        table = observed_monomials(each(arb, at), basis.monomials, operators).T
        v, missed = each(arb, table[:n]), basis.missed(table)
        if skips(basis.kept):
            exact = basis.missed_exactly(at, operators)
            missed[: len(exact)] = each(arb, exact)
        orders = np.where(missed == 0, self.plan.depth + 1, basis.degrees[n:, None])
        orders = orders.min(axis=0, initial=self.plan.depth + 1)
        weights = product(basis.row_sums[None], each(arb.abs_upper, v))[0]
        on_points = self._sizes_of(weights, self._theta, orders)
        thetas = self._thetas(at, reach=int(bool(operators)))
        sizes = _Sizes(*np.add(on_points, self._sizes_of(np.array([strength]), thetas, orders)))
        moments = missed * self._powers[n:, None]
        pairings = entries(self._left * ball_matrix(np.vstack([moments, sizes.right(self._bound)])))
        if system.ridge:
            pairings -= product(self._noise, v * self._scales[:, None])
        return _Errors(v, moments, sizes, pairings)

    def departures(self, probes: Probes) -> Entries:
        (a, u), errors, k = self._polynomials, self._errors(probes), self.system.targets
        found = product(errors.pairings.T, u)
        # In the tail's columns, the polynomial is p(x) itself.
        found[:, :k] += product(errors.v.T, a[:, :k])
        return found

    def weights(self, probes: Probes) -> Entries:
        errors = self._errors(probes)
        corrected = errors.v + self._solve(errors.pairings) / self._scales[:, None]
        return product(corrected.T, self._basis.sharp_inverse)

    def variance(self, probes: Probes, joint: bool = False) -> Entries:
        """That of δ, less what the λᵢ explain of it."""
        (v, moments, sizes, pairings), n = self._errors(probes), self.system.n
        half = self._times_series(np.vstack([zeros(*v.shape), moments]).T)[:, n:]
        left, right = (
            np.vstack([half.T, sizes.left]),
            np.vstack([moments, sizes.right(self._bound)]),
        )
        own = paired(left, right, joint)
        if self.system.ridge:
            scaled = v * self._scales[:, None]
            own += paired(scaled, product(self._noise, scaled), joint)
        return np.asarray((own - paired(pairings, self._solve(pairings), joint)) * self._amplitude)

    def products(self) -> Entries:
        a, u = self._polynomials
        return np.asarray(product(a.T / self._scales, u) / self._amplitude)

    @cached_property
    def _functionals(self) -> Entries:
        """Δ⁻¹V⁻¹."""
        return np.asarray(self._basis.sharp_inverse / self._scales[:, None])

    def solution(self) -> Entries:
        return product(self._functionals.T, self._polynomials[1] / self._amplitude)

    @cached_property
    def _solved_functionals(self) -> Entries:
        return np.asarray(self._solve(self._functionals) / self._amplitude)

    def inverse(self) -> Entries:
        return product(self._functionals.T, self._solved_functionals)

    def inverse_diagonal(self) -> Entries:
        return paired(self._functionals, self._solved_functionals, joint=False)

    def logdet(self) -> tuple[arb, int]:
        scales = math.prod(self._scales * self._scales * self._amplitude)
        determinant = self._basis.squared_det() * self._matrix.det() * scales
        if determinant.contains(0):
            raise NeedsPrecisionError
        return abs(determinant).log(), 1 if determinant > 0 else -1
