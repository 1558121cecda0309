"""Families of functions f_s written in SymPy, and their exact limits as s → 0."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy
from sympy import QQ, S
from sympy.polys.matrices import DomainMatrix
from sympy.polys.polyerrors import BasePolynomialError

from kernlim.numerics.limits.value_form import s
from kernlim.proofs_check.registry import UndecidedError

Point = Sequence[sympy.Expr]

_pull, _root = sympy.Dummy("mu", positive=True), sympy.Dummy("t", positive=True)
_FIELD = QQ.frac_field(s, _pull)


def limit_range(expression: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """Bounds below and above on the values that an expression in s approaches."""
    try:
        quotient = QQ.frac_field(_root).from_sympy(expression.xreplace({s: _root**2}))
    except (ValueError, BasePolynomialError):
        return _by_sympy(expression)
    if not quotient:
        return S.Zero, S.Zero
    ((top,), a), ((bottom,), b) = (min(part.terms()) for part in (quotient.numer, quotient.denom))
    lead = QQ.to_sympy(a / b)
    value = lead if top == bottom else S.Zero if top > bottom else lead * sympy.oo
    return value, value


def _by_sympy(expression: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    try:
        value = sympy.limit(expression, s, 0, "+")
    except (NotImplementedError, ValueError, sympy.PoleError):
        value = S.NaN
    if isinstance(value, sympy.AccumBounds):
        return value.min, value.max
    if value.has(sympy.Limit, sympy.AccumBounds) or not value.is_extended_real:
        raise UndecidedError(f"SymPy finds no real limit of {expression} as s → 0.")
    return value, value


def limit(expression: sympy.Expr) -> sympy.Expr:
    low, high = limit_range(expression)
    if low != high:
        raise UndecidedError(f"{expression} may have no limit as s → 0.")
    return low


@dataclass(frozen=True)
class Family:
    """f_s(x) for small s > 0, as an expression in `s` and the `variables`."""

    expression: sympy.Expr
    variables: tuple[sympy.Symbol, ...]

    def at(self, path: Point) -> sympy.Expr:
        values = dict(zip(self.variables, map(sympy.S, path), strict=True))
        return self.expression.xreplace(values)

    def pointwise_limit(self, point: Point) -> sympy.Expr:
        return limit(self.at(point))

    @property
    def _form(self) -> DomainMatrix | None:
        """Q with f_s(x) = (x, 1)ᵀQ(x, 1), if f_s is a quadratic that is rational in s."""
        try:
            terms = sympy.Poly(self.expression, *self.variables, domain=_FIELD).rep.to_dict()
        except BasePolynomialError:
            return None
        size = len(self.variables)
        rows = [[_FIELD.zero] * (size + 1) for _ in range(size + 1)]
        for powers, coefficient in terms.items():
            if sum(powers) > 2:
                return None
            i, j = [*(a for a, power in enumerate(powers) for _ in range(power)), size, size][:2]
            rows[i][j] += coefficient / 2
            rows[j][i] += coefficient / 2
        return DomainMatrix(rows, (size + 1, size + 1), _FIELD)

    def minimiser(self) -> list[sympy.Expr]:
        """The stationary point of a quadratic, as a function of s."""
        form = self._form
        assert form is not None
        return list(form[:-1, :-1].lu_solve(-form[:-1, -1:]).to_Matrix())

    def epi_limit(self, point: Point) -> sympy.Expr | None:
        """The epi-limit of a quadratic family at a rational point. None for other families.

        This is sup over μ of lim over s of min over w of f_s(w) + μ‖w − x‖², wherever that is not
        −∞ (Rockafellar and Wets, Variational Analysis, on Moreau envelopes). The minimum is the
        last pivot of an elimination, if the others are positive.
        """
        if (form := self._form) is None or not all(sympy.S(x).is_Rational for x in point):
            return None
        rows, mu = [list(row) for row in form.to_list()], _FIELD.from_sympy(_pull)
        for i, x in enumerate(_FIELD.from_sympy(sympy.S(each)) for each in point):
            rows[i][i] += mu
            rows[i][-1] -= mu * x
            rows[-1][i] -= mu * x
            rows[-1][-1] += mu * x * x
        for i, row in enumerate(rows[:-1]):
            if _leading(row[i])[2] <= 0:
                return None
            for later in rows[i + 1 :]:
                ratio = later[i] / row[i]
                later[:] = [a - ratio * b for a, b in zip(later, row, strict=True)]
        power_of_s, power_of_mu, lead = _leading(rows[-1][-1])
        if (power_of_s, -power_of_mu) < (0, 0):
            return sympy.oo if lead > 0 else None
        return lead if power_of_s == power_of_mu == 0 else S.Zero


def _leading(quotient: sympy.polys.fields.FracElement) -> tuple[int, int, sympy.Rational]:
    """i, j and c in the term c·sⁱμʲ that leads when first s → 0 and then μ → ∞."""
    if not quotient:
        return 0, 0, S.Zero
    (top, a), (bottom, b) = (
        min(part.terms(), key=lambda term: (term[0][0], -term[0][1]))
        for part in (quotient.numer, quotient.denom)
    )
    return top[0] - bottom[0], top[1] - bottom[1], QQ.to_sympy(a / b)
