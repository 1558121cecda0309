"""The matrix A = amplitude·K + nλI of a problem, and what is known about it in advance."""

import math
from collections.abc import Sequence

import numpy as np
from flint import arb, fmpq

from kernlim.core.caching import cached_property
from kernlim.core.data import Point
from kernlim.core.exact import log2
from kernlim.model.problem import Problem
from kernlim.numerics.arithmetic.arrays import Entries
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.certified.conditioning import log2_condition
from kernlim.theory.monomials import (
    Monomial,
    count_monomials,
    generic_degree,
    independent_monomials,
)


class System:
    """A, with the right-hand sides Y: the targets and, for a bias, a column of ones."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.kernel = problem.kernel
        self.n, self.dim = problem.n, problem.dim
        self.gram = self._gram(problem.points, None)
        self.sides = np.full((self.n, 2 if problem.bias else 1), fmpq(1), object)
        self.sides[:, 0] = problem.targets
        self._cross: Gram | None = None

    def _gram(self, rows: Sequence[Point], columns: Sequence[Point] | None) -> Gram:
        problem = self.problem
        return Gram(self.kernel, problem.width_squared, rows, columns, problem.amplitude)

    def cross_gram(self, at: Sequence[Point]) -> Gram:
        """The kernel between test points and training points."""
        cross = self._cross
        if cross is None or cross.rows != at:
            cross = self._gram(at, self.problem.points)
            cross.require_symmetric()
            self._cross = cross
        return cross

    def diagonal_grams(self, at: Sequence[Point]) -> list[Gram]:
        """κ(x, x) at each test point."""
        if self.kernel.radial:
            return [self._gram(at[:1], None)] * len(at)
        return [self._gram([point], None) for point in at]

    def prior(self, at: Sequence[Point]) -> Entries:
        grams = self.diagonal_grams(at)
        values = {gram: gram.balls()[0, 0] for gram in set(grams)}
        return np.array([values[gram] for gram in grams], object)

    def alpha(self) -> arb:
        return self.problem.ridge.ball(self.problem.width_squared)

    def matrix(self) -> Entries:
        """A in balls, at the working precision."""
        matrix = self.gram.balls()
        if self.problem.ridge:
            matrix[np.diag_indices(self.n)] += self.alpha()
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
    def log2_width(self) -> float:
        """log₂ σ in the cube's coordinates."""
        return log2(self.problem.width_squared) / 2 - log2(self.box[1])

    def argument_bits(self, at: Sequence[Point]) -> int:
        """About log₂ of the largest r², which an exponential of it loses."""
        reach = max((abs(x) for x in self.in_box(at[:1000]).flat), default=fmpq(1))
        return max(0, int(2 * (max(0, log2(reach)) - self.log2_width)))

    @cached_property
    def basis(self) -> list[Monomial] | None:
        """The first independent monomials, where finding them is cheap beside a solve."""
        degree = generic_degree(self.dim, self.n)
        if self.dim == 1:
            return [(k,) for k in range(len(set(map(str, self.problem.points))))]
        if self.n > 1500 or count_monomials(self.dim, degree) > 20 * self.n:
            return None
        return independent_monomials(self.problem.points)

    @cached_property
    def ridge_bits(self) -> float:
        """About log₂(‖A‖/nλ), which the ridge alone guarantees of the condition number."""
        problem = self.problem
        relative = log2(problem.amplitude) - problem.ridge.log2(problem.width_squared)
        return max(0, math.log2(self.n) + relative)

    @property
    def ridge_is_floor(self) -> bool:
        """Whether nλ is both a proved lower bound on A's eigenvalues and a fair guess of it."""
        return bool(self.kernel.definite) and self.ridge_bits <= self.condition_bits + 16

    @cached_property
    def condition_bits(self) -> int:
        """About log₂ cond A."""
        ceiling = self.ridge_bits
        if ceiling < 32 or (self.n > 3000 and ceiling < 1e4):
            return math.ceil(ceiling)
        degree = generic_degree(self.dim, self.n)
        bits = log2_condition(self.kernel, self.log2_width, self.unit_points, degree, ceiling)
        # Grids and curves need higher degrees, which matter once the kernel is fairly flat.
        flat = self.kernel.even and self.log2_width > -1
        if flat and 16 + math.log2(self.n) < bits < ceiling and self.basis:
            actual = sum(self.basis[-1])
            if len(self.basis) < self.n:
                bits = min(ceiling, bits + 1e6)
            elif actual > degree:
                bits = log2_condition(
                    self.kernel, self.log2_width, self.unit_points, actual, ceiling
                )
        return math.ceil(min(bits, ceiling))
