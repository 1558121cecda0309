"""Recognise a formula that is the Gaussian up to constants, however it is written."""

from typing import NamedTuple

import sympy

from kernlim.theory.constants import UndefinedError, applied, sign
from kernlim.theory.kernels.formula import r

_ZERO = sympy.S.Zero


class GaussianForm(NamedTuple):
    """height·exp(−rate·r²/2). Both are constants, and may be irrational."""

    height: sympy.Expr
    rate: sympy.Expr


def gaussian_form(expression: sympy.Expr) -> GaussianForm | None:
    """The formula's two constants, if it has this form and both are proved positive."""
    if expression.free_symbols != {r}:
        return None
    try:
        form = _form(expression)
    except UndefinedError:
        return None
    return form if form and sign(form.height) == sign(form.rate) == 1 else None


def _form(expression: sympy.Expr) -> GaussianForm | None:
    """With constants of any sign."""
    if not expression.free_symbols:
        return GaussianForm(expression, _ZERO)
    if expression.func is sympy.exp:
        return _exponential(expression.exp)
    if expression.is_Pow:
        return _power(*expression.args)
    if not (expression.is_Add or expression.is_Mul):
        return None
    forms = [form for part in expression.args if (form := _form(part))]
    if len(forms) < len(expression.args):
        return None
    heights, rates = zip(*forms, strict=True)
    if expression.is_Mul:
        return GaussianForm(sympy.Mul(*heights), sympy.Add(*rates))
    return GaussianForm(sympy.Add(*heights), rates[0]) if len(set(rates)) == 1 else None


def _power(base: sympy.Expr, exponent: sympy.Expr) -> GaussianForm | None:
    form = _form(base)
    if form is None or sign(form.height) != 1:
        return None
    if not exponent.free_symbols:
        return GaussianForm(applied(sympy.Pow, form.height, exponent), form.rate * exponent)
    return None if base.free_symbols else _exponential(exponent * applied(sympy.log, base))


def _exponential(exponent: sympy.Expr) -> GaussianForm | None:
    if _degree(exponent) > 2:
        return None
    slope = exponent.diff(r)
    if slope.xreplace({r: _ZERO}) != 0:
        return None
    return GaussianForm(applied(sympy.exp, exponent.xreplace({r: _ZERO})), -slope.diff(r))


def _degree(expression: sympy.Expr) -> float:
    """A bound on the degree in r, without multiplying out. It is ∞ for what is no polynomial."""
    if expression == r or not expression.free_symbols:
        return int(expression == r)
    if expression.is_Add or expression.is_Mul:
        degrees = list(map(_degree, expression.args))
        return max(degrees) if expression.is_Add else sum(degrees)
    if expression.is_Pow and expression.exp == 2:
        return 2 * _degree(expression.base)
    return float("inf")
