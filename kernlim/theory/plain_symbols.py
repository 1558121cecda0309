"""Results are written in the symbols that a user makes: `Symbol("x1")`, with no assumptions.

To SymPy, the real coordinates that kernlim computes with are other symbols of the same names.
"""

import sympy

from kernlim.theory.kernels.formula import variable


def with_plain_symbols(expression: sympy.Expr) -> sympy.Expr:
    """|t| becomes a `Piecewise`, since SymPy differentiates |t| only where it knows t to be real.

    >>> with_plain_symbols(abs(variable("x1") - 1) ** 3).diff("x1", 2).subs("x1", 3)
    12
    """
    ours = {each for each in expression.free_symbols if variable(each.name) == each}
    pieces = expression.replace(
        lambda part: isinstance(part, sympy.Abs) and bool(part.free_symbols & ours),
        lambda part: sympy.Piecewise((-part.args[0], part.args[0] < 0), (part.args[0], True)),
    )
    return pieces.xreplace({each: sympy.Symbol(each.name) for each in ours})


def with_absolute_values(expression: sympy.Expr) -> sympy.Expr:
    """Each such `Piecewise` as |t| again, which is shorter to print."""
    return expression.replace(sympy.Piecewise, lambda negative, rest: sympy.Abs(rest.expr))
