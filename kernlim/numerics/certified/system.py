"""The matrix A = amplitude·K + D of a problem, and what is known about it in advance."""

import contextlib
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sympy
from flint import arb, fmpq
from numpy.typing import NDArray

from kernlim.core.caching import cached_property
from kernlim.core.context import working_precision
from kernlim.core.data import Point
from kernlim.core.exact import log2, to_float
from kernlim.model.problem import Problem, on_rows, with_weights_as_ridges
from kernlim.model.tail import observed_monomials
from kernlim.numerics.arithmetic.arrays import Entries, column, each, product, zeros
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.observed import observed_gram
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError, ball_log2
from kernlim.numerics.certified.conditioning import log2_condition, log2_crowding
from kernlim.numerics.certified.low_rank.pivots import PivotSearch
from kernlim.theory.constants import enclosures
from kernlim.theory.monomials import (
    Monomial,
    count_monomials,
    factorial,
    generic_degree,
    independent_monomials,
    monomial_values,
    monomials,
)
from kernlim.theory.operators import Operator, in_units

# No user's kernel is made singular by this multiple of a power of two.
_UNLIKELY = fmpq(7919, 7907)
# On more points, float64 can seldom tell that the monomials are independent.
_FEW_POINTS = 100
# So many bits cost less than finding out whether they are needed.
_SLIGHT = 16


class Probes(NamedTuple):
    """Test points, and what is taken of f there. Both are in the coordinates of the problem."""

    points: Sequence[Point] = ()
    operator: Operator | None = None

    @property
    def operators(self) -> list[Operator] | None:
        return None if self.operator is None else [self.operator] * len(self.points)


class System:
    """A, with the right-hand sides [Y, P]: the targets, then the tail's monomials in the `box`.

    D is diagonal, and holds each row's ridge over its weight. No weight may be 0.

    The routes solve with A, which may be singular though the problem with a tail is not. If
    `is_shifted`, A also holds `shift`·PPᵀ. The tail absorbs that, and all shifts but a few mend it.
    """

    def __init__(self, problem: Problem, is_shifted: bool = False) -> None:
        self.problem, self.is_shifted = problem, is_shifted
        self.kernel = problem.kernel
        self.n, self.dim = problem.n, problem.dim
        self.targets, self.tail_size = len(problem.target_columns), problem.tail_size
        self.ridge = with_weights_as_ridges(problem).ridge
        self.gram = self._gram(problem.points, problem.row_operators)
        self._cross: tuple[Probes, Gram] | None = None

    def _gram(
        self,
        rows: Sequence[Point],
        left: Sequence[Operator] | None,
        columns: Sequence[Point] | None = None,
        right: Sequence[Operator] | None = None,
    ) -> Gram:
        width, amplitude = self.problem.width_squared, self.problem.amplitude
        return observed_gram(self.kernel, width, rows, left, columns, right, amplitude)

    @cached_property
    def sides(self) -> Entries:
        tail = self._monomials(self.problem.points, self.problem.row_operators)
        return np.column_stack([*map(column, self.problem.target_columns), tail])

    def tail_at(self, probes: Probes) -> Entries:
        """p(x), with a row for each test point."""
        return self._monomials(probes.points, probes.operators)

    def _monomials(self, points: Sequence[Point], operators: Sequence[Operator] | None) -> Entries:
        if self.tail_size <= 1 and not operators:
            return zeros(len(points), self.tail_size) + 1
        unit = self.unit_points if points is self.problem.points else self.in_box(points)
        scaled = operators and [in_units(own, [self.box[1]] * self.dim) for own in operators]
        return observed_monomials(unit, monomials(self.dim, self.problem.degree), scaled)

    @cached_property
    def to_given_tail(self) -> Entries:
        """The matrix that takes a tail's coefficients in the box to those in the user's units."""
        (centre, half_side), basis = self.box, monomials(self.dim, self.problem.degree)
        # A coefficient is a derivative at the origin, over a factorial.
        units = [half_side * width for width in self.problem.axis_widths or [1] * self.dim]
        taylor = [in_units(((m, fmpq(1, factorial(m))),), units) for m in basis]
        origin = np.array([[-x / half_side for x in centre]] * len(basis), object)
        return observed_monomials(origin, basis, taylor)

    def cross_gram(self, at: Sequence[Point], operator: Operator | None = None) -> Gram:
        """The kernel between test points and training points."""
        probes = Probes(at, operator)
        if self._cross is None or self._cross[0] != probes:
            cross = self._gram(
                at, probes.operators, self.problem.points, self.problem.row_operators
            )
            cross.require_symmetric()
            self._cross = probes, cross
        return self._cross[1]

    def prior_grams(self, probes: Probes, joint: bool = False) -> list[Gram]:
        """κ(x, x) at each test point or, if `joint`, one matrix for them all."""
        at, own = probes.points, None if probes.operator is None else [probes.operator]
        if joint:
            return [self._gram(at, probes.operators)]
        if self.kernel.radial:
            return [self._gram(at[:1], own)] * len(at)
        return [self._gram([point], own) for point in at]

    def prior(
        self, at: Sequence[Point], operator: Operator | None = None, joint: bool = False
    ) -> Entries:
        grams = self.prior_grams(Probes(at, operator), joint)
        values = {gram: gram.balls() for gram in set(grams)}
        return values[grams[0]] if joint else np.array([values[g][0, 0] for g in grams], object)

    def alpha(self) -> arb:
        """The largest entry of D."""
        return self.ridge.ball(self.problem.width_squared)

    @cached_property
    def shares(self) -> Entries:
        """D's diagonal, over its largest entry."""
        return column(self.ridge.shares or [fmpq(1)] * self.n)[:, 0]

    @cached_property
    def least_share(self) -> fmpq:
        return min(self.ridge.shares or [fmpq(1)])

    @cached_property
    def is_semidefinite(self) -> bool:
        """Whether a theorem says that A − D is."""
        return self.kernel.is_semidefinite(self.dim)

    def ridge_floor(self) -> arb:
        """What the ridge proves of the least eigenvalue of A."""
        return (self.alpha() * self.least_share).lower() if self.is_semidefinite else arb(0)

    @cached_property
    def shift(self) -> fmpq:
        """Well above the kernel's values, so that a conditionally definite A is likely definite."""
        if not self.is_shifted:
            return fmpq(0)
        some = self.problem.points[:: self.n // 6 + 1]
        with working_precision(64), contextlib.suppress(NeedsPrecisionError):
            size = max(map(ball_log2, self._gram(some, None).balls().flat))
            if abs(size) < 1e5:
                return _UNLIKELY * fmpq(2) ** (math.ceil(size) + 2)
        return _UNLIKELY

    def matrix(self) -> Entries:
        """A in balls, at the working precision."""
        matrix = self.gram.balls()
        if self.ridge:
            matrix[np.diag_indices(self.n)] += self.shares * self.alpha()
        if self.is_shifted:
            tail = self.sides[:, self.targets :]
            matrix += product(tail * self.shift, tail.T)
        return matrix

    @cached_property
    def box(self) -> tuple[Point, fmpq]:
        """The centre and the half side of a cube that holds the points."""
        ends = [(min(axis), max(axis)) for axis in zip(*self.problem.points, strict=True)]
        half_side = max(high - low for low, high in ends) / 2
        return tuple((low + high) / 2 for low, high in ends), half_side or fmpq(1)

    def in_box(self, points: Sequence[Point]) -> Entries:
        """Exact coordinates in which that cube is [−1, 1]^d."""
        centre, half_side = self.box
        exact = np.fromiter((x for point in points for x in point), object).reshape(-1, self.dim)
        moved: Entries = (exact - np.array(centre, object)) * (1 / half_side)
        return moved

    @cached_property
    def unit_points(self) -> Entries:
        return self.in_box(self.problem.points)

    @cached_property
    def approx_points(self) -> NDArray[np.float64]:
        return each(to_float, self.unit_points).astype(float)

    @cached_property
    def log2_width(self) -> float:
        """log₂ σ in the cube's coordinates. A Gaussian's own rate counts as a part of σ."""
        form = self.kernel.as_gaussian
        rate = _log2_constant(form.rate) if form else 0
        return (log2(self.problem.width_squared) - rate) / 2 - log2(self.box[1])

    def argument_bits(self, at: Sequence[Point]) -> int:
        """About log₂ of the largest r², which an exponential of it loses."""
        reach = max((abs(x) for x in self.in_box(at[:1000]).flat), default=fmpq(1))
        return max(0, int(2 * (max(0, log2(reach)) - self.log2_width)))

    @cached_property
    def basis(self) -> list[Monomial] | None:
        """The first independent monomials, where that is cheap to find. A route must confirm it."""
        degree = generic_degree(self.dim, self.n)
        if self.dim == 1:
            return [(k,) for k in range(len(set(map(str, self.problem.points))))]
        if self.n > 1500 or count_monomials(self.dim, degree) > 20 * self.n:
            return None
        first = monomials(self.dim, degree)[: self.n]
        if self.n <= _FEW_POINTS and _look_independent(self.approx_points, first):
            return first
        return independent_monomials(self.problem.points)

    @cached_property
    def pivots(self) -> PivotSearch:
        return PivotSearch(self.problem)

    @cached_property
    def ridge_bits(self) -> float:
        """About log₂(‖A‖/min D), which the ridge alone guarantees of the condition number."""
        return self._bits_beside(self.least_share)

    def _bits_beside(self, share: fmpq) -> float:
        problem, form = self.problem, self.kernel.as_gaussian
        relative = log2(problem.amplitude) - self.ridge.log2(problem.width_squared)
        relative += _log2_constant(form.height) if form else 0
        return max(0, math.log2(self.n) + relative) - log2(share)

    @property
    def ridge_is_floor(self) -> bool:
        """Whether min D is both a proved lower bound on A's eigenvalues and a fair guess of it."""
        return self.is_semidefinite and self.ridge_bits <= self.condition_bits + 16

    @cached_property
    def condition_bits(self) -> int:
        """About log₂ cond A."""
        ceiling = self.ridge_bits
        if self.least_share == 0:
            noisy = self._bits_beside(min(share for share in self.shares if share != 0))
            exact = System(on_rows(self.problem, self.problem.exact_rows))
            return exact.condition_bits + math.ceil(min(noisy, 1e4))
        if ceiling < 32 or (self.n > 3000 and ceiling < 1e4):
            return math.ceil(ceiling)
        degree = generic_degree(self.dim, self.n)
        bits = log2_condition(self.kernel, self.log2_width, self.approx_points, degree, ceiling)
        # Grids and curves need higher degrees, which matter once the kernel is fairly flat.
        flat = self.kernel.even and self.log2_width > -1 and not self.problem.operators
        if flat and bits < ceiling <= bits + _SLIGHT and self.n > _FEW_POINTS:
            return math.ceil(ceiling)
        if flat and 16 + math.log2(self.n) < bits < ceiling and self.basis:
            actual = sum(self.basis[-1])
            if len(self.basis) < self.n:
                bits = min(ceiling, bits + 1e6)
            elif actual > degree:
                bits = log2_condition(
                    self.kernel, self.log2_width, self.approx_points, actual, ceiling
                )
        return math.ceil(min(bits + 2 * self.crowding_bits, ceiling))

    @cached_property
    def crowding_bits(self) -> int:
        """What a flat kernel loses where many points of a line crowd together."""
        if self.dim > 1 or self.n < 3 or not self.kernel.even or self.log2_width < 0:
            return 0
        return log2_crowding(self.approx_points[:, 0])


def _log2_constant(number: sympy.Expr) -> float:
    if number == 1:
        return 0
    return ball_log2(next(ball for ball in enclosures(number) if ball > 0))


def _look_independent(points: NDArray[np.float64], basis: Sequence[Monomial]) -> bool:
    values = monomial_values(list(points.T), basis, np.ones(len(points)))
    return bool(np.linalg.cond(values) < 1e10)
