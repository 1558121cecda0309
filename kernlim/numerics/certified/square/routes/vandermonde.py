"""Polynomial interpolation on a system's points, in n monomials that are independent there.

V holds their values, and VC those of the other monomials. On grids and curves, a monomial may be
skipped though later ones are kept. Its column of C is then 0 on those, and powers of σ would
magnify any doubt of that. So such columns are found in rationals.
"""

import math
from collections.abc import Sequence

import numpy as np
from flint import arb, arb_mat

from kernlim.core.bounds import Work
from kernlim.core.caching import cached_property
from kernlim.core.progress import stage
from kernlim.model.tail import observed_monomials
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    ball_matrix,
    each,
    entries,
    height,
    identity,
    is_zero,
    product,
    solve_exactly,
)
from kernlim.numerics.arithmetic.matrices import multiply
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.certified.system import System
from kernlim.theory.monomials import (
    Monomial,
    count_monomials,
    monomial_values,
    monomials,
)
from kernlim.theory.operators import Operator

# Points in general position are solved in rationals only if the results are about this short.
_MAX_EXACT_BITS = 20_000


class Vandermonde:
    """`monomials` lists all up to `degree`, the n kept ones first, and `degrees` has theirs."""

    def __init__(self, system: System, degree: int) -> None:
        self.system, self.kept, n = system, system.basis or [], system.n
        if len(self.kept) != n or sum(self.kept[-1]) > degree:
            raise NeedsPrecisionError
        self.monomials = self.kept + _others(self.kept, degree)
        self.degrees = np.array(list(map(sum, self.monomials)))
        axes, ones = each(arb, system.unit_points.T), np.full(n, arb(1))
        table = np.array(monomial_values(list(axes), self.monomials, ones)).T
        self.matrix = ball_matrix(table[:, :n])
        with stage("Inverting the Vandermonde matrix"):
            self.from_values = self.matrix.solve(arb_mat(n, n) + 1, algorithm="lu")
        self.inverse = entries(self.from_values)
        self.row_sums = each(arb.abs_upper, self.inverse).sum(axis=1)
        self.c = entries(self.from_values * ball_matrix(table[:, n:]))
        self._skipped = _skipped(self.kept)
        if self._skipped:
            self.c[:, : len(self._skipped)] = each(arb, self._exact_c)

    @cached_property
    def _exact_c(self) -> Entries:
        """The skipped monomials' columns, proved to be 0 on the higher degrees."""
        n, wanted = self.system.n, self.kept + self._skipped
        values = observed_monomials(self.system.unit_points, wanted)
        c = solve_exactly(values[:, :n], values[:, n:])
        if not is_zero(c[np.greater.outer(self.degrees[:n], self.degrees[n : len(wanted)])]):
            raise NeedsPrecisionError
        return c

    def missed(self, table: Entries) -> Entries:
        """What interpolation misses of the others, from the values of all `monomials` as rows."""
        n = self.system.n
        return np.asarray(table[n:] - product(self.c.T, table[:n]))

    def missed_exactly(self, at: Entries, operators: Sequence[Operator] | None) -> Entries:
        """The first rows of `missed`, in rationals. They are 0 on a curve through the points."""
        table = observed_monomials(at, self.kept + self._skipped, operators).T
        n = self.system.n
        return np.asarray(table[n:] - multiply(self._exact_c.T, table[:n]))

    def interpolate(self, values: Entries) -> Entries:
        """V⁻¹·values, for rational values."""
        return self._settled(product(self.inverse, values), values)

    @cached_property
    def sharp_inverse(self) -> Entries:
        """V⁻¹, for results that have a column for each point."""
        return self._settled(self.inverse, identity(self.system.n))

    def _settled(self, found: Entries, values: Entries) -> Entries:
        """Redo in rationals each column that may be 0 on the top degree, which weighs the most."""
        n, points = self.system.n, self.system.unit_points
        top = self.degrees[n - 1]
        may_vanish = each(lambda ball: ball.contains(0), found[self.degrees[:n] == top])
        columns = np.flatnonzero(may_vanish.all(axis=0))
        if not len(columns) or not (self._skipped or n * top * height(points) <= _MAX_EXACT_BITS):
            return found
        exact = solve_exactly(observed_monomials(points, self.kept), values[:, columns])
        found = found.copy()
        found[:, columns] = each(arb, exact)
        return found


def _others(kept: Sequence[Monomial], degree: int) -> list[Monomial]:
    chosen = set(kept)
    return [m for m in monomials(len(kept[0]), degree) if m not in chosen]


def _skipped(kept: Sequence[Monomial]) -> list[Monomial]:
    """The others below the top degree. Those of the top degree too, if all are their multiples."""
    dim, top = len(kept[0]), sum(kept[-1])
    if not skips(kept):
        return []
    lower, others = _others(kept, top - 1), _others(kept, top)
    multiples = {(*m[:a], m[a] + 1, *m[a + 1 :]) for m in lower for a in range(dim)}
    return others if multiples.issuperset(others[len(lower) :]) else lower


def whole_degrees(kept: Sequence[Monomial]) -> int:
    """The lowest degree of a monomial that is not kept."""
    degree, dim = 0, len(kept[0])
    while (count := count_monomials(dim, degree)) <= len(kept) and sum(kept[count - 1]) == degree:
        degree += 1
    return degree


def skips(kept: Sequence[Monomial]) -> bool:
    """Whether a monomial is skipped though one of a higher degree is kept."""
    return whole_degrees(kept) < sum(kept[-1])


def lost_bits(n: int, log2_inverse: int) -> int:
    """About how many bits it costs to go through V⁻¹ and back, where ‖V⁻¹‖ has this size."""
    return 2 * log2_inverse + int(n * math.log2(n + 1) / 3)


def exact_work(system: System, kept: Sequence[Monomial]) -> Work:
    """Of the columns that are found in rationals."""
    if not skips(kept):
        return Work(0)
    top = sum(kept[-1])
    terms = 4 * system.n**2 * (count_monomials(system.dim, top) - system.n)
    return cost.matrix_work(terms, top * height(system.unit_points))
