"""The Gaussian as a sum of features, with a bound on the terms left out.

In coordinates where the data fill the cube [−1, 1]^d, and with t = rate/σ² there,

    κ(x, z) = e(x)·e(z)·Σ w_I·x^I·z^I,   e(x) = exp(−t‖x‖²/2),   w_I = height·t^|I|/I!.

The terms past any degree form a positive semidefinite kernel of their own.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from operator import ge, sub
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from kernlim.core.exact import log2
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import Entries, column, each
from kernlim.numerics.certified.square.routes.base import Request
from kernlim.numerics.certified.system import System
from kernlim.theory.algebra import BALLS, evaluate
from kernlim.theory.monomials import Monomial, factorial, monomial_values
from kernlim.theory.operators import Operator, in_units, order_of


class Observed(NamedTuple):
    """`table` has a column for each test point, and lacks its factor e(x), the `envelope`.

    What is left out there is at most `strength` times as much as at a point of that `length`.
    """

    table: Entries
    envelope: Entries
    lengths: Entries
    strength: Entries


class BallFeatures:
    """The expansion up to `degree`, at the working precision."""

    def __init__(self, system: System, degree: int) -> None:
        self.degree, self._half_side = degree, system.box[1]
        assert system.kernel.as_gaussian
        height, rate = system.kernel.as_gaussian
        self.height: arb = evaluate(height, {}, BALLS)
        self.t = evaluate(rate, {}, BALLS) * arb(system.box[1] ** 2 / system.problem.width_squared)
        # No training point is further from the centre than this.
        self.radius = arb(system.dim).sqrt()

    def weights(self, basis: Sequence[Monomial]) -> Entries:
        return np.array([self.height * self.t ** sum(m) / factorial(m) for m in basis], object)

    def locate(self, unit_points: Entries) -> tuple[Entries, Entries, Entries]:
        """The coordinates as balls, one row an axis; ‖x‖²; and e(x)."""
        axes = each(arb, unit_points.T)
        squares = (axes * axes).sum(axis=0)
        return axes, squares, each(arb.exp, squares * (-self.t / 2))

    def observe(
        self, unit_points: Entries, basis: Sequence[Monomial], operator: Operator | None
    ) -> Observed:
        """L(e(x)·x^I)/e(x) for each monomial, and how far L can raise the terms left out.

        By Leibniz's rule that is Σ c_J(x)·∂^J x^I, where c_J holds derivatives of e. By Cauchy's
        estimate, ∂^J g(x) is at most J! times the largest g within 1 of x in each coordinate.
        """
        axes, squares, envelope = self.locate(unit_points)
        lengths = each(lambda square: square.abs_upper().sqrt(), squares)
        table, strength = tabulate(axes, basis), np.full(len(squares), arb(1))
        if operator is None:
            return Observed(table, envelope, lengths, strength)
        parts = self._leibniz(axes, in_units(operator, [self._half_side] * len(axes)))
        powers, table, strength = table, np.full(table.shape, arb(0)), strength * 0
        for derivative, part in parts.items():
            rows, lowered, counts = _differentiated(tuple(basis), derivative)
            table[rows] += powers[lowered] * part * counts
            strength += each(arb.abs_upper, part) * factorial(derivative)
        return Observed(table, envelope, lengths + self.radius, strength)

    def _leibniz(self, axes: Entries, operator: Operator) -> dict[Monomial, Entries]:
        # ∂ᵏe/e along each axis, by the recurrence of Hermite's polynomials.
        hermite = [axes * 0 + 1, axes * -self.t]
        for k in range(1, order_of(operator)):
            hermite.append((axes * hermite[k] + hermite[k - 1] * k) * -self.t)
        parts: dict[Monomial, Entries] = {}
        for whole, weight in operator:
            for own in itertools.product(*(range(k + 1) for k in whole)):
                part = np.full(axes.shape[1], arb(weight * math.prod(map(math.comb, whole, own))))
                for axis in np.flatnonzero(whole):
                    part = part * hermite[whole[axis] - own[axis]][axis]
                parts[own] = parts.get(own, 0) + part
        return parts

    def over_envelope(self, own: Monomial, basis: Sequence[Monomial]) -> list[arb]:
        """The coefficients of x^own/e(x) on these monomials."""
        found = []
        for monomial in basis:
            gaps = list(map(sub, monomial, own))
            is_term = all(gap >= 0 and gap % 2 == 0 for gap in gaps)
            half = tuple(gap // 2 for gap in gaps)
            found.append((self.t / 2) ** sum(half) / factorial(half) if is_term else arb(0))
        return found

    def rest_over_envelope(self, own: Monomial, length: arb) -> arb:
        """A bound on its terms past `degree`, wherever ‖x‖ ≤ `length`."""
        kept = (self.degree - sum(own)) // 2
        return length ** sum(own) * _exponential_rest(self.t * length * length / 2, kept)

    def tail(self, reach: arb) -> arb:
        """A bound on the terms past `degree`, without e(x)e(z), wherever ‖x‖·‖z‖ ≤ `reach`."""
        return self.height * _exponential_rest(self.t * reach, self.degree)


def _exponential_rest(argument: arb, degree: int) -> arb:
    """Taylor's bound on the terms of exp past this degree."""
    s = argument.abs_upper()
    return (s ** (degree + 1) / arb.fac_ui(degree + 1) * s.exp()).upper()


def tabulate(axes: Entries, basis: Sequence[Monomial], first: Entries | None = None) -> Entries:
    """The monomials' values, times `first`: one row a monomial, one column a point."""
    one = np.full(axes.shape[1], arb(1), object) if first is None else first
    return np.array(monomial_values(list(axes), basis, one), object).reshape(-1, axes.shape[1])


def log2_weight(system: System, degree: int) -> float:
    """log₂ of t^degree/degree!."""
    return cost.log2_feature_weight(system.log2_width, degree)


def degree_for(system: System, request: Request, log2_tail: float, least: int = 0) -> int | None:
    """The least degree whose tail is this small, or None if the expansion is of no use."""
    far = max((abs(x) for x in system.in_box(request.at).flat), default=None)
    if (operator := request.probes.operator) is not None:
        far, log2_tail = (far or 0) + fmpq(1), log2_tail - 2 * order_of(operator)
    log2_reach = math.log2(system.dim) + (max(0, log2(far)) if far is not None else 0)
    if "variance" in request.needs:
        log2_reach += log2_reach - math.log2(system.dim)
    return cost.feature_degree(system.dim, system.log2_width, log2_reach, log2_tail, least)


@functools.lru_cache(maxsize=64)
def _differentiated(
    basis: tuple[Monomial, ...], derivative: Monomial
) -> tuple[list[int], list[int], Entries]:
    """The places of the monomials that survive, those of what they become, and their factors."""
    places = {monomial: j for j, monomial in enumerate(basis)}
    kept = [m for m in basis if all(map(ge, m, derivative))]
    lowered = [places[tuple(map(sub, m, derivative))] for m in kept]
    counts = column(math.prod(map(math.perm, m, derivative)) for m in kept)
    return [places[m] for m in kept], lowered, counts
