"""The sign of a constant: nonzero by balls, and zero by algebra."""

import functools
from typing import Any

import sympy
from flint import arb, fmpz_poly
from sympy import CRootOf, Expr

from kernlim.core.context import working_precision
from kernlim.core.errors import KernlimError, shorten
from kernlim.proofs_check.runner.registry import UndecidedError
from kernlim.theory.algebra import BALLS, evaluate
from kernlim.theory.constants import sign


@functools.lru_cache(maxsize=4096)
def constant_sign(number: Expr) -> int:
    """−1, 0 or 1. A sign that cannot be proved raises `UndecidedError`."""
    try:
        found = _sign_with_roots(number) if number.has(CRootOf) else sign(number)
    except KernlimError:
        raise UndecidedError(f"{shorten(number)} is not known to be a real number.") from None
    if found is not None:
        return found
    if _is_zero(number):
        return 0
    raise UndecidedError(f"The sign of {shorten(number)} is not known.")


def _sign_with_roots(number: Expr) -> int | None:
    with working_precision(1024):
        ball = evaluate(number, {root: _enclose(root) for root in number.atoms(CRootOf)}, BALLS)
        return 1 if ball > 0 else -1 if ball < 0 else None


def _enclose(root: CRootOf) -> arb:
    """FLINT and SymPy both list the real roots first, in ascending order."""
    if not root.is_real:
        raise UndecidedError(f"{shorten(root)} is not a real number.")
    polynomial = fmpz_poly([int(c) for c in reversed(root.poly.all_coeffs())])
    pairs: Any = polynomial.complex_roots()  # The stubs leave out the multiplicities.
    return arb(pairs[root.index][0].real)


def _is_zero(number: Expr) -> bool:
    top = sympy.expand(sympy.together(number).as_numer_denom()[0])
    for root in top.atoms(CRootOf):
        t = sympy.Dummy()
        if (lifted := top.xreplace({root: t})).is_polynomial(t):
            top = sympy.rem(lifted, root.poly.as_expr(t), t).xreplace({t: root})
    return bool(sympy.expand(sympy.expand_log(top, factor=True)) == 0)
