"""Polynomial interpolation on a system's points, in n monomials that are independent there.

V holds their values, and VC those of the other monomials. On grids and curves, a monomial may be
skipped though later ones are kept. Its column of C is then 0 on those, and powers of σ would
magnify any doubt of that. So such columns are found in rationals.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat, arb_poly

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
    zeros,
)
from kernlim.numerics.arithmetic.gram import finite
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


class _Solved(NamedTuple):
    """V⁻¹, C, and a function for (det V)²."""

    inverse: Entries
    c: Entries
    squared_det: Callable[[], arb]


class Vandermonde:
    """`monomials` lists all up to `degree`, the n kept ones first, and `degrees` has theirs."""

    def __init__(self, system: System, degree: int) -> None:
        self.system, self.kept, n = system, system.basis or [], system.n
        if len(self.kept) != n or sum(self.kept[-1]) > degree:
            raise NeedsPrecisionError
        self.monomials = self.kept + _others(self.kept, degree)
        self.degrees = np.array(list(map(sum, self.monomials)))
        axes = each(arb, system.unit_points.T)
        with stage("Inverting the Vandermonde matrix"):
            solved = (_on_a_line if system.dim == 1 else _by_elimination)(axes, self.monomials)
        self.inverse, self.c, self.squared_det = solved
        self.row_sums = each(arb.abs_upper, self.inverse).sum(axis=1)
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


def _by_elimination(axes: Entries, basis: Sequence[Monomial]) -> _Solved:
    n = axes.shape[1]
    table = np.array(monomial_values(list(axes), basis, np.full(n, arb(1)))).T
    matrix = ball_matrix(table[:, :n])
    inverse = matrix.solve(arb_mat(n, n) + 1, algorithm="lu")
    c = inverse * ball_matrix(table[:, n:])
    return _Solved(entries(inverse), entries(c), lambda: matrix.det() ** 2)


def _on_a_line(axes: Entries, basis: Sequence[Monomial]) -> _Solved:
    """In quadratic time and with far fewer bits, from the polynomial P whose roots are the points.

    Lagrange's polynomial for a root is P/(t − root), over its value there. C holds the
    remainders of the higher powers on division by P.
    """
    x, n = axes[0], axes.shape[1]
    p = np.array(arb_poly.from_roots(x.tolist()).coeffs()[:n], object)
    quotients = np.full((n, n), arb(1))
    for k in reversed(range(n - 1)):
        quotients[k] = p[k + 1] + x * quotients[k + 1]
    steps = np.subtract.outer(x, x)
    np.fill_diagonal(steps, arb(1))
    at_roots = steps.prod(axis=1)
    reciprocals = 1 / at_roots
    if not finite(reciprocals).all():
        raise NeedsPrecisionError
    c, power = np.empty((n, len(basis) - n), object), identity(n)[-1]
    for k in range(c.shape[1]):
        c[:, k] = power = np.concatenate([zeros(1), power[:-1]]) - p * power[-1]
    return _Solved(quotients * reciprocals, c, lambda: abs(at_roots.prod()))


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


def lost_bits(system: System, log2_inverse: int) -> int:
    """About how many bits it costs to go through V⁻¹ and back, where ‖V⁻¹‖ has this size."""
    if system.dim == 1:
        return 5 * log2_inverse // 4
    return 2 * log2_inverse + int(system.n * math.log2(system.n + 1) / 3)


def inverting_work(system: System, extra: int, bits: int) -> Work:
    """Of V⁻¹, and of C with so many columns."""
    n = system.n
    if system.dim == 1:
        return cost.scalar_work(n * (2 * n + extra), bits)
    return cost.matrix_work(n * n * (4 * n / 3 + extra), bits, n)


def exact_work(system: System, kept: Sequence[Monomial]) -> Work:
    """Of the columns that are found in rationals."""
    if not skips(kept):
        return Work(0)
    top = sum(kept[-1])
    terms = 4 * system.n**2 * (count_monomials(system.dim, top) - system.n)
    return cost.matrix_work(terms, top * height(system.unit_points))
