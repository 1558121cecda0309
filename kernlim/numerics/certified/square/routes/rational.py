"""Exact arithmetic, for kernels with rational values. It settles zeros, ties and singularity."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from flint import arb, fmpq

from kernlim.core.bounds import Work
from kernlim.core.caching import cached_property
from kernlim.core.data import Point
from kernlim.core.progress import stage
from kernlim.model.structure import PLAIN_SQUARE_LOSS
from kernlim.numerics.arithmetic.arrays import Entries, entries, rational_matrix
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.precision import Number
from kernlim.numerics.certified.square.routes.base import ALL_NEEDS, Route, RoutePlan
from kernlim.numerics.certified.system import System
from kernlim.theory.algebra import NotRationalError
from kernlim.theory.monomials import pivot_columns

_MAX_POINTS = 400
_MAX_SOLUTION_BITS = 300_000


class Rational(Route):
    """Each method raises `NotRationalError` where its answer may be irrational."""

    name = "rational"
    supports, serves = PLAIN_SQUARE_LOSS, ALL_NEEDS

    def __init__(self, system: System, matrix: Entries, alpha: fmpq) -> None:
        super().__init__(system, RoutePlan(0, Work(0)))
        self._alpha = alpha
        self._matrix = rational_matrix(matrix + np.diag(np.full(system.n, alpha, object)))

    @classmethod
    def attempt(cls, system: System) -> Self | None:
        """The route, if A is rational and its inverse is not too long to write down."""
        alpha = system.problem.ridge.exact(system.problem.width_squared)
        matrix = None if alpha is None or system.n > _MAX_POINTS else system.gram.rationals()
        if alpha is None or matrix is None:
            return None
        row_bits = max(x.height_bits() for x in matrix.flat) + alpha.height_bits()
        row_bits += rational_matrix(matrix[:1]).numer_denom()[1].bit_length()
        return cls(system, matrix, alpha) if system.n * row_bits <= _MAX_SOLUTION_BITS else None

    def dependent_rows(self) -> list[int]:
        """A smallest-first set of rows of A that is linearly dependent; none if A is invertible."""
        echelon, rank = self._matrix.rref()
        pivots = pivot_columns(echelon, rank)
        first = next((j for j in range(self.system.n) if j not in pivots), None)
        if first is None:
            return []
        return [*(pivot for i, pivot in enumerate(pivots) if echelon[i, first] != 0), first]

    def _solve(self, sides: Entries) -> Entries:
        with stage("Eliminating exactly"):
            return entries(self._matrix.solve(rational_matrix(sides)))

    @cached_property
    def _solution(self) -> Entries:
        return self._solve(self.system.sides)

    def solution(self) -> Entries:
        return self._solution

    def products(self) -> Entries:
        return np.asarray(self.system.sides.T @ self._solution)

    def cross(self, at: Sequence[Point]) -> Entries:
        return _exact(self.system.cross_gram(at)) @ self._solution

    def variance(self, at: Sequence[Point]) -> Entries:
        cross = _exact(self.system.cross_gram(at)).T
        prior = [_exact(gram)[0, 0] for gram in self.system.diagonal_grams(at)]
        variance: Entries = prior - (cross * self._solve(cross)).sum(axis=0)
        return variance

    def inverse(self) -> Entries:
        return entries(self._matrix.inv())

    def det(self) -> fmpq:
        return self._matrix.det()

    def logdet(self) -> tuple[Number, int]:
        det = self.det()
        return fmpq(0) if abs(det) == 1 else arb(abs(det)).log(), 1 if det > 0 else -1

    def eigenvalues(self) -> list[fmpq]:
        roots = self._matrix.charpoly().roots() if self.system.n <= 12 else []
        values = [root for root, multiplicity in roots for _ in range(multiplicity)]
        if len(values) < self.system.n:
            raise NotRationalError
        return sorted(values, reverse=True)

    def alpha(self) -> fmpq:
        return self._alpha


def _exact(gram: Gram) -> Entries:
    values = gram.rationals()
    if values is None:
        raise NotRationalError
    return values
