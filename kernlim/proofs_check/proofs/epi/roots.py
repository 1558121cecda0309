"""Factors and real roots. Each answer is complete, or is None."""

import functools
from collections.abc import Callable

import sympy
from sympy import Expr, S, Symbol

from kernlim.proofs_check.proofs.epi.branches import is_magnitude
from kernlim.proofs_check.proofs.epi.constants import constant_sign


class _Hidden(Symbol):  # type: ignore[misc]
    """Equal to no variable of the user's, whatever its name."""


def ordered_symbols(expression: Expr) -> list[Symbol]:
    return sorted(expression.free_symbols, key=str)


@functools.lru_cache(maxsize=4096)
def factored(expression: Expr) -> Expr:
    """As a product. Calls and roots are hidden meanwhile, so their arguments keep their form."""
    hidden: dict[Expr, Symbol] = {}

    def hide(node: Expr) -> Expr:
        if node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer):
            return node.func(*map(hide, node.args))
        if node.is_Rational or node.is_Symbol:
            return node
        return hidden.setdefault(node, _Hidden(f"hidden{len(hidden)}"))

    product = sympy.factor(hide(expression))
    return product.xreplace({symbol: node for node, symbol in hidden.items()})


def factors(expression: Expr) -> list[Expr]:
    """A quotient can be 0 only where one of these is."""
    found = []
    for factor in sympy.Mul.make_args(factored(expression)):
        base, power = factor.args if factor.is_Pow else (factor, S.One)
        if not power.is_Rational:
            found.append(factor)
        elif power > 0 and base.free_symbols:
            found += [base.primitive()[1]] if power.is_Integer else factors(base)
    return found


def coefficients(expression: Expr, symbol: Symbol) -> list[Expr] | None:
    """Those of a polynomial in the symbol, from the constant up."""
    if not expression.is_polynomial(symbol):
        return None
    found = []
    while sympy.expand(expression) != 0:
        found.append(expression.xreplace({symbol: S.Zero}))
        expression = expression.diff(symbol) / len(found)
    return found


def evident_sign(expression: Expr) -> tuple[int, bool] | None:
    """A side of 0 that the form alone keeps it to, and whether it is never 0."""
    if expression.is_Rational or expression.is_NumberSymbol:
        found = constant_sign(expression)
        return found or 1, found != 0
    if isinstance(expression, sympy.exp | sympy.cosh):
        return 1, True
    if is_magnitude(expression):
        return 1, False
    if expression.is_Pow and expression.exp.is_Rational:
        base = evident_sign(expression.base)
        return base if expression.exp.is_odd else (1, base is not None and base[1])
    if not (expression.is_Add or expression.is_Mul):
        return None
    known = [each for each in map(evident_sign, expression.args) if each is not None]
    if len(known) < len(expression.args):
        return None
    sides, strict = zip(*known, strict=True)
    if expression.is_Mul:
        return (-1) ** sides.count(-1), all(strict)
    return (sides[0], any(strict)) if len(set(sides)) == 1 else None


def real_roots(
    expression: Expr, symbol: Symbol, sign: Callable[[Expr], int] = constant_sign
) -> list[Expr] | None:
    """The zeros of those factors that depend on the symbol. `sign` decides their coefficients."""
    if (found := _exponential_roots(expression, symbol, sign)) is not None:
        return found
    roots = []
    for factor in factors(expression):
        if not factor.has(symbol) or (evident_sign(factor) or (0, False))[1]:
            continue
        if (terms := coefficients(factor, symbol)) is None:
            return None
        while terms and sign(terms[-1]) == 0:
            terms.pop()
        if (found := _polynomial_roots(terms, sign)) is None:
            return None
        roots += found
    return roots


def _exponential_roots(
    expression: Expr, symbol: Symbol, sign: Callable[[Expr], int]
) -> list[Expr] | None:
    """Of a rational function of exp(symbol)."""
    t = sympy.Dummy()
    rates = {
        call: call.args[0] / symbol for call in expression.atoms(sympy.exp) if call.has(symbol)
    }
    lifted = expression.xreplace({call: t**k for call, k in rates.items() if k.is_Integer})
    if not rates or lifted.has(symbol) or (roots := real_roots(lifted, t, sign)) is None:
        return None
    return [sympy.log(root) for root in roots if sign(root) > 0]


def _polynomial_roots(terms: list[Expr], sign: Callable[[Expr], int]) -> list[Expr] | None:
    if len(terms) < 2:
        return [] if terms else None
    if len(terms) == 2:
        return [-terms[0] / terms[1]]
    if all(term.is_Rational for term in terms):
        return list(sympy.Poly(terms[::-1], Symbol("t")).real_roots())
    if len(terms) > 3:
        return None
    c, b, a = terms
    discriminant = sympy.expand(b * b - 4 * a * c)
    sides = {-1: [], 0: [0], 1: [-1, 1]}[sign(discriminant)]
    return [(side * sympy.sqrt(discriminant) - b) / (2 * a) for side in sides]
