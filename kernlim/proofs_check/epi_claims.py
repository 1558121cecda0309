"""An epi-limit as a claim: both properties of Definition 6, by exact limits along paths."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import sympy
from hypothesis import strategies as st

from kernlim.core.errors import InputError, InputTypeError, shorten
from kernlim.core.exact import read_number, to_fraction
from kernlim.numerics.limits.value_form import s
from kernlim.proofs_check import families
from kernlim.proofs_check.families import Family, Point
from kernlim.proofs_check.limit_cases import SMALL, vanishing_terms, vectors
from kernlim.proofs_check.quadratic_paths import along
from kernlim.proofs_check.registry import UndecidedError, claim, require

Detour = Sequence[tuple[Fraction, Sequence[Fraction]]]


@dataclass(frozen=True)
class EpiLimit:
    """The statement that `family` epi-converges to `limit`, an expression in its variables."""

    family: Family
    limit: sympy.Expr
    recovery: tuple[sympy.Expr, ...] | None = None

    def cases(self, at: Sequence[Sequence[Fraction]] = ()) -> list[Any]:
        """A limit is often finite only on a thin set, so coordinates are often 0."""
        size = len(self.family.variables)
        chosen = [[Fraction(0)] * size, *map(list, at)]
        points = st.sampled_from(chosen) | vectors(size, st.just(Fraction(0)) | SMALL)
        search = st.fixed_dictionaries({"point": points, "detour": vanishing_terms(size)})
        return [*({"point": point, "detour": []} for point in chosen), search]

    def __call__(self, point: Sequence[Fraction], detour: Detour) -> Iterator[str]:
        x = [sympy.Rational(each) for each in point]
        claimed, where = self._at(self.limit, x), f"At {x[0] if len(x) == 1 else tuple(x)}"
        if not claimed.is_extended_real:
            raise UndecidedError(f"{where}, the claimed limit is {claimed}, which is not real.")
        exact = self.family.epi_limit(x)
        if exact is not None:
            require(exact.equals(claimed), f"{where}, the epi-limit is {exact}, not {claimed}.")
            yield "epi-limit computed exactly"
        recovery = x if self.recovery is None else [self._at(each, x) for each in self.recovery]
        require(
            list(map(families.limit, recovery)) == x, f"{where}, the recovery path ends elsewhere."
        )
        for path in (x, along(x, detour), along(recovery, detour)):
            low, high = families.limit_range(self.family.at(path))
            # Bounds on an oscillation need not be attained, so only the far one refutes.
            require(high >= claimed, f"{where}, f_s falls to {high} < {claimed} along {path}.")
            if low < claimed:
                raise UndecidedError(f"{where}, f_s oscillates along {path}.")
            yield "bound is strict" if low > claimed else "bound is met"
        if exact is None or self.recovery is not None:
            self._require_recovery(recovery, claimed, where)
        yield "finite" if claimed.is_finite else "infinite"

    def _at(self, expression: sympy.Expr, x: Point) -> sympy.Expr:
        return Family(expression, self.family.variables).at(x)

    def _require_recovery(self, path: Point, claimed: sympy.Expr, where: str) -> None:
        low, high = families.limit_range(self.family.at(path))
        if self.recovery is not None:
            require(low <= claimed, f"{where}, the recovery path gives {low}, not {claimed}.")
        if high > claimed:
            raise UndecidedError(f"{where}, no path tried attains {claimed}; give one as recovery.")


def epi_limit(
    id: str,
    family: object,
    limit: object,
    variables: object,
    *,
    recovery: object = None,
    at: Sequence[Any] = (),
    **fields: Any,
) -> None:
    """Register the claim that `family` epi-converges to `limit` as s → 0 from above.

    `family` is a SymPy expression in the `variables` and in a symbol named s. `limit` is one in the
    variables, and may hold `Piecewise` and `oo`. `recovery` is a path, in both, that attains the
    limit. Without it the constant path must do so, unless the family is quadratic in the
    variables and rational in s: that epi-limit is computed exactly. `at` lists points to be sure
    to check. The other fields are those of `claim`.
    """
    given = _as_list(variables)
    if not given or not all(isinstance(v, sympy.Symbol) and v.name != "s" for v in given):
        raise InputError(f"variables must be SymPy symbols other than s, not {shorten(variables)}.")
    size, symbols = len(given), tuple(given)
    paths = None if recovery is None else _as_list(recovery)
    points = [[to_fraction(read_number(x, "at")) for x in _as_list(point)] for point in at]
    if any(len(each) != size for each in [*points, symbols if paths is None else paths]):
        raise InputError(f"recovery and each point of at need {size} coordinates, one a variable.")
    statement = EpiLimit(
        Family(_read(family, "family", (*symbols, s)), symbols),
        _read(limit, "limit", symbols),
        None if paths is None else tuple(_read(each, "recovery", (*symbols, s)) for each in paths),
    )
    defaults = {
        "statement": f"{family} epi-converges to {limit} as s → 0.",
        "cases": statement.cases(points),
        "covers": ["finite"],
        "examples": 40,
    }
    claim(id, **defaults | fields)(statement)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | sympy.MatrixBase) else [value]


def _read(value: object, name: str, allowed: Sequence[sympy.Symbol]) -> sympy.Expr:
    if isinstance(value, int | float | Fraction):
        value = sympy.S(value)
    if not isinstance(value, sympy.Expr):
        raise InputTypeError(f"{name} must be a SymPy expression, not {shorten(value)}.")
    expression = value.xreplace(
        {symbol: s for symbol in value.free_symbols if symbol.name == "s"}
        | {number: sympy.Rational(number) for number in value.atoms(sympy.Float)}
    )
    for symbol in sorted(expression.free_symbols - set(allowed), key=str):
        names = ", ".join(map(str, allowed))
        raise InputError(f"{name} holds the symbol {symbol}, but may hold only {names}.")
    return expression
