"""The problem in the coordinates of a monomial basis, where its orders in s can be read off.

With V the Vandermonde matrix and T = (VᵀV)⁻¹Vᵀ, row i of T annihilates every polynomial of a
degree below gᵢ. Writing c = Tᵀĉ turns (K + aI)c = y into (TKTᵀ + aTTᵀ)ĉ = Ty.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
from flint import fmpq

from kernlim.core.conventions import Ridge
from kernlim.core.data import Points
from kernlim.numerics.certified.gram import Entries, entries, squared_distances
from kernlim.numerics.limits.basis import Basis, Budget, as_array, height, vandermonde
from kernlim.numerics.limits.fields import Exact, Field
from kernlim.numerics.limits.laurent import Laurent, Order
from kernlim.numerics.limits.matrices import column, inverse, multiply, zeros
from kernlim.theory.algebra import to_sympy
from kernlim.theory.formula import dot
from kernlim.theory.kernels import Kernel
from kernlim.theory.series import KernelSeries, Summand
from kernlim.theory.taylor import Exponent, exponent

_CHUNK = 4096


@dataclass(frozen=True)
class FlatProblem:
    """A learning problem with every number exact, and no width. The ridge is nλ̃σ^(−2p)."""

    points: Points
    targets: tuple[fmpq, ...]
    kernel: Kernel
    ridge: Ridge
    amplitude: fmpq
    bias: bool

    @property
    def n(self) -> int:
        return len(self.points)

    @property
    def dim(self) -> int:
        return len(self.points[0])

    @property
    def p(self) -> Order:
        """Interpolation counts as p = ∞."""
        return exponent(self.ridge.p) if self.ridge else math.inf


class TermValues:
    """The terms of the kernel's series, for each pair of a point in `rows` and one in `columns`."""

    def __init__(self, rows: Points, columns: Points, field: Field, amplitude: fmpq) -> None:
        self.sides, self.field, self.amplitude = (rows, columns), field, to_sympy(amplitude)
        self._powers: dict[sympy.Symbol | None, list[Any]] = {}

    def _power(self, symbol: sympy.Symbol | None, power: int) -> Any:
        """A power of `dot`, of a coordinate or, for None, of r²."""
        if symbol not in self._powers:
            left, right = map(as_array, self.sides)
            if symbol is None:
                exact = entries(squared_distances(*self.sides))
            elif symbol == dot:
                exact = multiply(left, right.T)
            else:
                axis = [int(symbol.name[1:]) - 1]
                exact = left[:, axis] if symbol.name[0] == "x" else right[:, axis].T
            self._powers[symbol] = [fmpq(1), self.field.numbers(exact)]
        powers = self._powers[symbol]
        while len(powers) <= power:
            powers.append(powers[-1] * powers[1])
        return powers[power]

    def __call__(self, k: Exponent, term: tuple[Summand, ...]) -> Entries:
        total = None
        for summand in term:
            if summand.polynomial:
                value = self._power(None, summand.distance // 2)
            else:
                value = self.field.distances(self._power(None, 1), summand.distance)
            for symbol, power in summand.powers:
                value = self._power(symbol, power) * value
            value = value * self.field.coefficient(self.amplitude * summand.coefficient, k)
            total = value if total is None else total + value
        shape = tuple(map(len, self.sides))
        return zeros(*shape) if total is None else np.broadcast_to(np.array(total, object), shape)


class Frame:
    """TKTᵀ, TTᵀ and Ty.

    With a capped basis, TKTᵀ comes from the basis's few `nodes` alone. That is exact for the
    monomials up to the cap, and only the sums VᵀV and Vᵀy then involve all n points.
    """

    def __init__(self, problem: FlatProblem, basis: Basis, field: Field, budget: Budget) -> None:
        self.problem, self.basis, self.field = problem, basis, field
        self.size, self.degrees = len(basis.rows), np.array(basis.degrees)
        self.nodes = tuple(problem.points[row] for row in basis.rows)
        nodes = as_array(self.nodes)
        bound = height(nodes) * sum(basis.degrees) / (1 if basis.generic else 4)
        budget(field.work(self.size**3, self.size**2, bound))
        self.values = vandermonde(field.numbers(nodes), basis.monomials)
        self.dual = inverse(self.values)
        self.height = height(self.dual) if isinstance(field, Exact) else 0
        self._kernel = TermValues(self.nodes, self.nodes, field, problem.amplitude)
        self._projected: dict[Exponent, Entries] = {}
        if basis.cap is None:
            self._counts = column(fmpq(len(group)) for group in basis.groups)
            sums = column(sum(problem.targets[row] for row in group) for group in basis.groups)
            self._means = sums / self._counts
            self.targets = multiply(self.dual, field.numbers(self._means))
        else:
            moments = self._moments(budget)
            self.gram, self.metric = moments[:, :-1], inverse(moments[:, :-1])
            self.targets = multiply(self.metric, moments[:, -1:])

    def _moments(self, budget: Budget) -> Entries:
        """[VᵀV, Vᵀy], a chunk of rows at a time."""
        problem, total = self.problem, zeros(self.size, self.size + 1)
        for start in range(0, problem.n, _CHUNK):
            rows = slice(start, start + _CHUNK)
            points, targets = as_array(problem.points[rows]), column(problem.targets[rows])
            if start == 0:
                common = math.lcm(*(int(x.q) for x in points.flat)).bit_length()
                bits = (common + height(points)) * self.basis.degrees[-1]
                cells = len(points) * self.size
                chunk = self.field.work(cells * self.size, cells, bits)
                budget(type(chunk)(chunk.seconds * problem.n / len(points), chunk.memory))
            values = vandermonde(self.field.numbers(points), self.basis.monomials)
            total += multiply(values.T, np.hstack([values, self.field.numbers(targets)]))
        return total

    @functools.cached_property
    def metric(self) -> Entries:
        """TTᵀ."""
        return multiply(self.dual, self.dual.T / self._counts)

    @functools.cached_property
    def gram(self) -> Entries:
        """VᵀV, the inverse of the metric."""
        return multiply(self.values.T, self.values * self._counts)

    def ridge(self) -> Any:
        return self.field.coefficient(to_sympy(self.problem.ridge.alpha), 2 * self.problem.p)

    def projected(self, k: Exponent, term: tuple[Summand, ...]) -> Entries:
        """TK_kTᵀ. A polynomial term gives exactly 0 wherever gᵢ + gⱼ > k."""
        if k not in self._projected:
            polynomial = all(summand.polynomial for summand in term)
            live = int((self.degrees <= k).sum()) if polynomial else self.size
            dual, matrix = self.dual[:live], zeros(self.size, self.size)
            matrix[:live, :live] = multiply(multiply(dual, self._kernel(k, term)), dual.T)
            if polynomial:
                matrix[self.degrees[:, None] + self.degrees > k] = fmpq(0)
            self._projected[k] = matrix
        return self._projected[k]

    def matrix(self, series: KernelSeries, through: Order) -> Laurent:
        """T(K + aI)Tᵀ."""
        terms = [(k, self.projected(k, term)) for k, term in series.terms.items() if k <= through]
        if 2 * self.problem.p <= through:
            terms.append((2 * self.problem.p, self.metric * self.ridge()))
        return Laurent.of((self.size, self.size), terms, through)

    def departure(
        self, at: Points, series: KernelSeries, through: Order, rough: bool
    ) -> tuple[Entries, Laurent]:
        """q and R, where f = q + Rĉ at these points, and q is the basis's fit to the targets.

        R holds what interpolation in the basis misses of each kernel term, so it has none of the
        low orders that would cancel. Without `rough`, f loses its terms in odd powers of r.
        """
        monomials = vandermonde(self.field.numbers(as_array(at)), self.basis.monomials)
        kernel = TermValues(at, self.nodes, self.field, self.problem.amplitude)
        terms = []
        for k, term in series.terms.items():
            smooth = tuple(summand for summand in term if summand.polynomial)
            live = int((self.degrees + self.basis.first_gap <= k).sum())
            live = live if smooth == term else self.size
            if k <= through and live:
                missed = zeros(len(at), self.size)
                missed[:, :live] = multiply(
                    kernel(k, term if rough else smooth), self.dual[:live].T
                ) - multiply(monomials, self.projected(k, term)[:, :live])
                terms.append((k, missed))
        if 2 * self.problem.p <= through:
            terms.append((2 * self.problem.p, multiply(monomials, self.metric) * -self.ridge()))
        return multiply(monomials, self.targets), Laurent.of(monomials.shape, terms, through)

    def spread(self, rows: list[int]) -> tuple[Entries, Entries, Entries]:
        """These rows of Tᵀ, of the basis's fit to the targets, and of what that fit leaves."""
        targets = column(self.problem.targets[row] for row in rows)
        if self.basis.cap is None:
            owner = {row: j for j, group in enumerate(self.basis.groups) for row in group}
            owners = [owner[row] for row in rows]
            fit = self._means[owners]
            return self.dual.T[owners] / self._counts[owners], fit, targets - fit
        points = self.field.numbers(as_array([self.problem.points[row] for row in rows]))
        both = multiply(
            vandermonde(points, self.basis.monomials), np.hstack([self.metric, self.targets])
        )
        return both[:, :-1], both[:, -1:], targets - both[:, -1:]
