"""Sets of points on which given expressions keep their signs.

An argument is run once for a whole cell, on a point with symbols in it. When it needs a sign that
the cell does not fix, the cell is split in three by that sign, and the argument is run on each
part. So no thin set is missed. A part may be empty, which costs time and proves nothing false.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import sympy
from sympy import Expr, S, Symbol

from kernlim.proofs_check.proofs.epi.branches import BySign, Larger, branch, switch
from kernlim.proofs_check.proofs.epi.constants import constant_sign
from kernlim.proofs_check.proofs.epi.roots import (
    coefficients,
    evident_sign,
    factored,
    ordered_symbols,
    real_roots,
)


class SignNeededError(Exception):
    """The cell does not fix the sign of `factor`."""

    def __init__(self, factor: Expr) -> None:
        self.factor = factor


@dataclass(frozen=True)
class SignCell:
    """The points where each symbol in `solved` has its value, and each of `facts` its sign."""

    solved: Mapping[Symbol, Expr] = field(default_factory=dict)
    facts: Mapping[Expr, int] = field(default_factory=dict)

    def value(self, expression: Expr) -> Expr:
        """The expression on this cell, with its branches chosen."""
        if expression.is_Atom or isinstance(expression, sympy.CRootOf):
            return self.value(self.solved[expression]) if expression in self.solved else expression
        if isinstance(expression, Larger | BySign):
            return self.value(branch(expression, self.sign(switch(expression))))
        arguments = [self.value(each) for each in expression.args]
        if expression.is_Pow and arguments[1].is_Rational and not arguments[1].is_Integer:
            return self.root(*arguments)
        return expression.func(*arguments)

    def root(self, base: Expr, power: Expr) -> Expr:
        """Repeated factors come out of a root with their signs, as in √(x²) = |x|."""
        inside, outside = S.One, S.One
        for factor in sympy.Mul.make_args(factored(base)):
            if factor.is_Pow and factor.exp.is_even:
                outside *= (self.sign(factor.base) * factor.base) ** (factor.exp * power)
            else:
                inside *= factor
        return outside * sympy.expand(inside) ** power

    def sign(self, expression: Expr) -> int:
        """Raises `SignNeededError` if that can differ from point to point."""
        return self._sign(self.value(expression))

    def compare(self, a: Expr, b: Expr) -> int:
        """The sign of a − b, where either may be infinite."""
        if a == b:
            return 0
        if a is S.Infinity or b is S.NegativeInfinity:
            return 1
        return -1 if a is S.NegativeInfinity or b is S.Infinity else self.sign(a - b)

    def _sign(self, expression: Expr, *, irreducible: bool = False) -> int:
        if not expression.free_symbols:
            return constant_sign(expression)
        evident = evident_sign(expression)
        if evident and evident[1]:
            return evident[0]
        if expression.is_Mul:
            return self._product_sign(expression.args)
        if expression.is_Pow and expression.exp.is_Rational:
            found = self._sign(expression.base)
            return found if expression.exp.is_odd else abs(found)
        if evident and expression.is_Add:
            return evident[0] * any(map(self._sign, expression.args))
        if isinstance(expression, sympy.log):
            return self._sign(expression.args[0] - 1)
        if isinstance(expression, sympy.atan | sympy.tanh | sympy.sinh | sympy.asinh | sympy.erf):
            return self._sign(expression.args[0])
        if not irreducible:
            product = sympy.Mul.make_args(factored(expression))
            return self._product_sign(product, irreducible=True)
        return self._factor_sign(expression.primitive()[1])

    def _product_sign(self, product: Sequence[Expr], *, irreducible: bool = False) -> int:
        signs, needed = [], []
        for factor in product:
            try:
                signs.append(self._sign(factor, irreducible=irreducible))
            except SignNeededError as error:
                needed.append(error)
        if needed and all(signs):
            raise needed[0]
        return math.prod(signs)

    def _factor_sign(self, factor: Expr) -> int:
        for known, sign in self.facts.items():
            for side in (1, -1):
                if sympy.expand(factor - side * known) == 0:
                    return side * sign
        if equations := [known for known, sign in self.facts.items() if sign == 0]:
            with suppress(sympy.polys.polyerrors.BasePolynomialError):
                remainder = sympy.reduced(factor, equations)[1]
                if not remainder.free_symbols:
                    return constant_sign(remainder)
        if (squares := _as_squares(factor)) is not None:
            return self._sign(squares)
        raise SignNeededError(factor)

    def split(self, factor: Expr) -> Iterator["SignCell"]:
        """Cells that together are this one, the thin ones first."""
        yield from self._zeros(factor)
        for sign in (1, -1):
            yield replace(self, facts={**self.facts, factor: sign})

    def where(self, expression: Expr, sign: int) -> Iterator["SignCell"]:
        """Cells that together are the part of this one where the expression has that sign."""
        try:
            if self.sign(expression) == sign:
                yield self
        except SignNeededError as needed:
            for cell in self.split(needed.factor):
                yield from cell.where(expression, sign)

    def _zeros(self, factor: Expr) -> Iterator["SignCell"]:
        symbols = ordered_symbols(factor)
        if len(symbols) == 1 and (roots := real_roots(factor, symbols[0])) is not None:
            for root in roots:
                yield from self.with_value(symbols[0], root)
            return
        lines = [(v, c) for v in symbols[::-1] if len(c := coefficients(factor, v) or []) == 2]
        if not lines:
            yield replace(self, facts={**self.facts, factor: 0})
            return
        symbol, (constant, slope) = min(lines, key=lambda line: len(line[1][1].free_symbols))
        for cell in self.where(slope, 0):
            yield from cell.where(constant, 0)
        for cell in itertools.chain(self.where(slope, 1), self.where(slope, -1)):
            if cell.solved == self.solved:
                yield from cell.with_value(symbol, -constant / slope)
            else:
                yield from cell.where(factor, 0)

    def with_value(self, symbol: Symbol, value: Expr) -> list["SignCell"]:
        cells = [SignCell({**self.solved, symbol: value})]
        # Facts that are free of the symbol come first: they keep its value defined.
        for known in sorted(self.facts, key=lambda known: known.has(symbol)):
            cells = [part for cell in cells for part in cell.where(known, self.facts[known])]
        return cells


def _as_squares(polynomial: Expr) -> Expr | None:
    """A quadratic as a sum of squares of one sign, if it is one."""
    rest, total = sympy.expand(polynomial), S.Zero
    for symbol in ordered_symbols(polynomial):
        if not rest.has(symbol):
            continue
        terms = coefficients(rest, symbol) or []
        if len(terms) != 3 or not terms[2].is_Rational:
            return None
        c, b, a = terms
        total += a * (symbol + b / (2 * a)) ** 2
        rest = sympy.expand(c - b * b / (4 * a))
    return total + rest if evident_sign(total + rest) else None
