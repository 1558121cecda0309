"""Families of functions f_s written in SymPy, and their exact limits as s → 0."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy

from kernlim.core.errors import shorten
from kernlim.proofs_check.epi.branches import inert
from kernlim.proofs_check.epi.cells import Cell
from kernlim.proofs_check.epi.intervals import Span
from kernlim.proofs_check.epi.local import epi_bounds
from kernlim.proofs_check.epi.spans import Approach
from kernlim.proofs_check.registry import UndecidedError

Point = Sequence[sympy.Expr]


def limit(expression: sympy.Expr) -> sympy.Expr:
    """Of an expression in s alone."""
    found = Approach(Cell(), {}).span(inert(expression, {}))
    return _only_value(found, f"limit of {shorten(expression)}")


def _only_value(found: Span, name: str) -> sympy.Expr:
    if not found.is_point:
        raise UndecidedError(f"The {name} is only known to lie in [{found.low}, {found.high}].")
    return found.low


@dataclass(frozen=True)
class Family:
    """f_s(x) for small s > 0, as an expression in `s` and the `variables`."""

    expression: sympy.Expr
    variables: tuple[sympy.Symbol, ...]

    def at(self, path: Point) -> sympy.Expr:
        return inert(self.expression, dict(zip(self.variables, map(sympy.S, path), strict=True)))

    def pointwise_limit(self, point: Point) -> sympy.Expr:
        return limit(self.at(point))

    def minimiser(self) -> list[sympy.Expr]:
        """The stationary point of a strictly convex quadratic, as a function of s."""
        gradient = [sympy.expand(self.expression.diff(v)) for v in self.variables]
        (solution,) = sympy.linsolve(gradient, self.variables)
        return list(solution)

    def epi_bounds(self, point: Point, cell: Cell) -> Span:
        """Proved bounds on the epi-limit, at a point that may hold the cell's symbols."""
        moving = [sympy.Symbol(f"{v}′") for v in self.variables]
        targets = dict(zip(moving, map(sympy.S, point), strict=True))
        return epi_bounds(self.at(moving), cell, targets)

    def epi_limit(self, point: Point) -> sympy.Expr:
        return _only_value(self.epi_bounds(point, Cell()), "epi-limit")
