"""Rates of growth as s → 0: products of powers of exp(1/s^k), s and log(1/s)."""

import functools
import itertools
from collections import defaultdict
from dataclasses import dataclass

import sympy
from sympy import Expr, S

from kernlim.numerics.limits.value_form import s
from kernlim.proofs_check.proofs.epi.constants import constant_sign

LOGARITHM = sympy.Dummy("log(1/s)", positive=True)
# It tends to 0 more slowly than any other scale, so a path that uses it acts like a nearby point.
SLOW = sympy.Dummy("1/log(log(1/s))", positive=True)
SCALE_SYMBOLS = frozenset({s, LOGARITHM, SLOW})

# The growing factors by rank. A rank k > 0 stands for exp(1/s^k).
_FACTORS = {S.Zero: 1 / s, S.NegativeOne: LOGARITHM, S(-2): 1 / SLOW}
_RANKS = {s: (S.Zero, -1), LOGARITHM: (S.NegativeOne, 1), SLOW: (S(-2), -1)}


@functools.total_ordering
@dataclass(frozen=True)
class Scale:
    """Pairs of a factor's rank and its power, fastest first. The larger scale grows faster."""

    powers: tuple[tuple[Expr, Expr], ...] = ()

    @staticmethod
    def of(factor: Expr) -> "Scale | None":
        """The scale that this one factor is, if any."""
        base, power = factor.as_base_exp()
        if base in _RANKS and power.is_number:
            rank, direction = _RANKS[base]
            return Scale(((rank, direction * power),))
        if base is S.Exp1 and power.free_symbols == {s}:
            terms = [term.as_coeff_exponent(s) for term in sympy.Add.make_args(power)]
            if all(c.is_number and k.is_Rational and k < 0 for c, k in terms):
                return functools.reduce(Scale.__mul__, (Scale(((-k, c),)) for c, k in terms))
        return None

    def __mul__(self, other: "Scale") -> "Scale":
        total: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
        for rank, power in self.powers + other.powers:
            total[rank] += power
        return Scale(tuple((k, total[k]) for k in sorted(total, reverse=True) if total[k] != 0))

    def __pow__(self, exponent: Expr | int) -> "Scale":
        return Scale(tuple((rank, power * exponent) for rank, power in self.powers))

    def __truediv__(self, other: "Scale") -> "Scale":
        return self * other**-1

    def __lt__(self, other: "Scale") -> bool:
        return (self / other).growth < 0

    @property
    def growth(self) -> int:
        """1 if it tends to ∞, −1 if to 0, and 0 if it is 1."""
        return next(filter(None, (constant_sign(power) for _, power in self.powers)), 0)

    @property
    def limit(self) -> Expr:
        return (S.Zero, S.One, S.Infinity)[self.growth + 1]

    @property
    def expression(self) -> Expr:
        factors = (_FACTORS[k] ** c if k <= 0 else sympy.exp(c / s**k) for k, c in self.powers)
        return sympy.Mul(*factors)


UNIT = Scale()
Terms = list[tuple[Scale, Expr]]


def by_scale(expression: Expr) -> Terms:
    """A sum of scales with coefficients, largest first. Other functions of s are coefficients."""
    merged: Terms = []
    for scale, c in sorted(_collect(expression).items(), key=lambda term: term[0], reverse=True):
        # Irrational powers can spell one scale in two ways.
        if merged and not scale < merged[-1][0]:
            c += merged.pop()[1]
        merged.append((scale, c))
    return [(scale, c) for scale, c in merged if sympy.expand(c) != 0]


def _collect(expression: Expr) -> dict[Scale, Expr]:
    if not expression.free_symbols & SCALE_SYMBOLS:
        return {UNIT: expression}
    if (scale := Scale.of(expression)) is not None:
        return {scale: S.One}
    if expression.is_Add:
        return _add([term for each in expression.args for term in _collect(each).items()])
    if expression.is_Mul:
        return functools.reduce(_multiply, map(_collect, expression.args))
    if expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
        return functools.reduce(_multiply, [_collect(expression.base)] * int(expression.exp))
    return {UNIT: expression}


def _add(terms: Terms) -> dict[Scale, Expr]:
    groups = defaultdict(list)
    for scale, coefficient in terms:
        groups[scale].append(coefficient)
    return {scale: sympy.Add(*group) for scale, group in groups.items()}


def _multiply(left: dict[Scale, Expr], right: dict[Scale, Expr]) -> dict[Scale, Expr]:
    pairs = itertools.product(left.items(), right.items())
    return _add([(j * k, a * b) for (j, a), (k, b) in pairs])


def largest_scale(expression: Expr) -> Scale:
    """The order of an expression wherever its leading coefficients do not vanish."""
    top, bottom = map(by_scale, expression.as_numer_denom())
    return top[0][0] / bottom[0][0] if top and bottom else UNIT
