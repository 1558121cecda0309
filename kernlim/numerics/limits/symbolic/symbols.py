"""Find the symbols in y and in the ridge, and put numbers in their place."""

import math
import re
from dataclasses import dataclass
from typing import Any

import sympy

from kernlim.core.columns import column_names
from kernlim.core.data import as_rows, read_column
from kernlim.core.errors import InputError, LimitError, shorten
from kernlim.core.exact import read_number
from kernlim.model.spellings import Spellings
from kernlim.theory.algebra import to_sympy
from kernlim.theory.kernels.formula import write_formula

# Each is a column of targets to solve for.
MAX_FACTORS = 300
# For one target, multiplied out, before like terms are collected.
MAX_PRODUCTS = 2_000
_RIDGES = ("lam", "alpha", "C")


def is_symbolic(value: object) -> bool:
    return isinstance(value, sympy.Basic | sympy.MatrixBase) and bool(value.free_symbols)


def holds_symbols(values: Any) -> bool:
    """Only what can be read twice is looked into."""
    if isinstance(values, list | tuple):
        return any(map(holds_symbols, values))
    if column_names(values) is not None:
        return "object" in list(values.dtypes) and holds_symbols(values.to_numpy())
    if getattr(values, "dtype", None) == "object" and hasattr(values, "tolist"):
        return holds_symbols(values.tolist())
    return is_symbolic(values)


def symbolic_ridge(ridge: Spellings, reading: str) -> tuple[str, sympy.Expr] | None:
    """The keyword that has symbols, and its expression."""
    for name in _RIDGES:
        if is_symbolic(value := ridge[name]):
            expression = _checked(value, name, reading)
            if expression.is_positive is False:
                text = shorten(write_formula(expression))
                raise InputError(f"{name} must be positive, and {text} is not.")
            return name, expression
        if holds_symbols(value):
            raise InputError(f"A list for {name} cannot hold symbols; give one, and sample_weight.")
    return None


@dataclass(frozen=True)
class Targets:
    """y = table·factors, where the table is rational and the factors are distinct products."""

    table: list[list[sympy.Expr]]
    factors: tuple[sympy.Expr, ...]


def split_targets(y: object, reading: str) -> Targets:
    rows, seen = [], set[sympy.Expr]()
    for i, cell in enumerate(read_column(y, len(as_rows(y, "y")), "y, with symbols,"), 1):
        name = f"Row {i} of y"
        if is_symbolic(cell):
            parts = _expanded(_checked(cell, name, reading), name).as_coefficients_dict()
        else:
            parts = {sympy.S.One: to_sympy(read_number(cell, name, reading))}
        rows.append({factor: weight for factor, weight in parts.items() if weight})
        seen.update(rows[-1])
        if len(seen) > MAX_FACTORS:
            raise LimitError(
                f"The symbols in y, and their products, are past the limit of {MAX_FACTORS}. "
                "The quantity weights gives the factor of each target, for any number of them."
            )
    factors = tuple(dict.fromkeys(factor for row in rows for factor in row)) or (sympy.S.One,)
    return Targets([[row.get(factor, 0) for factor in factors] for row in rows], factors)


def _expanded(target: sympy.Expr, name: str) -> sympy.Expr:
    def count(part: sympy.Basic) -> int:
        """Denominators and the arguments of functions are multiplied out too."""
        counts, total = list(map(count, part.args)), 1
        if part.is_Add:
            total = sum(counts)
        elif part.is_Mul:
            total = math.prod(counts)
        elif part.is_Pow:
            power = min(int(abs(part.exp.expand().as_coeff_Add()[0])), MAX_PRODUCTS)
            total = math.comb(counts[0] + power - 1, power)
        if total > MAX_PRODUCTS:
            raise LimitError(
                f"{name}, multiplied out, is past the limit of {MAX_PRODUCTS:,} terms. Put one "
                "symbol in its place, and substitute in the result."
            )
        return total

    count(target)
    return sympy.expand(target)


def _checked(value: object, name: str, reading: str) -> sympy.Expr:
    """With each float as the rational that it is read as."""
    if not isinstance(value, sympy.Expr) or not value.is_commutative:
        raise InputError(f"{name} must be one number or expression, not {shorten(value)}.")
    if value.has(sympy.nan, sympy.oo, -sympy.oo, sympy.zoo):
        raise InputError(f"{name} is {shorten(value)}, which is not finite.")
    for symbol in sorted(map(str, value.free_symbols)):
        if re.fullmatch(r"x[0-9]+|sigma", symbol):
            raise InputError(
                f"{name} holds the symbol {symbol}, in which the results are written; rename it."
            )
    floats = value.atoms(sympy.Float)
    return value.xreplace({x: to_sympy(read_number(x, name, reading)) for x in floats})
