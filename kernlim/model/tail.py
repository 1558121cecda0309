"""The unpenalised polynomials, as the rows observe them."""

import math
from collections.abc import Sequence

import numpy as np
from flint import fmpq, fmpq_mat, nmod_mat
from numpy.typing import NDArray

from kernlim.core.bounds import Work
from kernlim.core.errors import SingularError, count, shorten
from kernlim.model.problem import Problem, on_rows
from kernlim.theory.monomials import (
    Monomial,
    modulo,
    monomial_values,
    monomials,
    pivot_columns,
    prime_for,
    write_polynomial,
)
from kernlim.theory.operators import Operator

# Rationals, with a row for each point.
ExactRows = NDArray[np.object_]


def observed_monomials(
    points: ExactRows, basis: Sequence[Monomial], operators: Sequence[Operator] | None = None
) -> ExactRows:
    """Lᵢx^I at each point, with a column for each monomial: the confluent Vandermonde matrix."""
    table = np.full((len(points), len(basis)), fmpq(0), object)
    if operators is None:
        ones = np.full(len(points), fmpq(1), object)
        for j, values in enumerate(monomial_values(list(points.T), basis, ones)):
            table[:, j] = values
        return table
    for operator, rows in rows_of_operators(operators).items():
        for derivative, weight in operator:
            kept = [j for j, m in enumerate(basis) if all(map(int.__ge__, m, derivative))]
            lowered = [tuple(map(int.__sub__, basis[j], derivative)) for j in kept]
            factors = [weight * math.prod(map(math.perm, basis[j], derivative)) for j in kept]
            table[np.ix_(rows, kept)] += observed_monomials(points[rows], lowered) * factors
    return table


def rows_of_operators(operators: Sequence[Operator]) -> dict[Operator, list[int]]:
    groups: dict[Operator, list[int]] = {}
    for row, operator in enumerate(operators):
        groups.setdefault(operator, []).append(row)
    return groups


def require_determined_tail(problem: Problem, unlimited: bool, subject: str = "The points") -> None:
    """Refuse a tail that has a polynomial which no row can tell from 0, and name that."""
    degree, n, size = problem.degree, problem.n, problem.tail_size
    if degree < 0 or (degree == 0 and not problem.operators):
        return
    refusal = f"{subject} do not determine a tail of degree {degree}"
    if size > n:
        many = f"{size:,}" if degree <= n and size < 10**9 else "more"
        raise SingularError(
            f"{refusal}: it has {many} terms, for {count(n, 'row')}. Lower the degree."
        )
    Work(size**3 * 2e-9 + size**2 * 4e-6, 300.0 * size**2).require(unlimited)
    if _is_surely_independent(_on_rows(problem, _spread(range(n), size))):
        return
    Work(n * size**2 * 1e-6, 300.0 * n * size).require(unlimited)
    echelon, rank = fmpq_mat(_on_rows(problem, range(n)).tolist()).rref()
    if rank < size:
        free = min(set(range(size)) - set(pivot_columns(echelon, rank)))
        weights = [*(-echelon[j, free] for j in range(free)), fmpq(1)]
        pairs = zip(monomials(problem.dim, degree), weights, strict=False)
        polynomial = write_polynomial(reversed([(m, w) for m, w in pairs if w != 0]))
        effect = "is invisible to every row" if problem.operators else "vanishes on all of them"
        raise SingularError(
            f"{refusal}: {shorten(polynomial, 80)[1:-1]} {effect}. Lower the degree, or add points."
        )


def _on_rows(problem: Problem, rows: Sequence[int]) -> ExactRows:
    """Those rows of P, in the user's coordinates."""
    part = on_rows(problem, rows)
    basis = monomials(problem.dim, problem.degree)
    return observed_monomials(np.array(part.given_points, object), basis, part.operators)


def _spread(rows: range, size: int) -> range:
    """So many of them and a few more, which nearly always settle a rank."""
    return rows[:: len(rows) // (size + 8) | 1]


def _is_surely_independent(columns: ExactRows) -> bool:
    """A full rank modulo a prime proves it."""
    prime = prime_for(columns.tolist(), 0)
    residues = [modulo(row, prime) for row in columns.tolist()]
    return bool(nmod_mat(residues, prime).rank() == columns.shape[1])


def essential_rows(problem: Problem) -> list[int]:
    """The rows without any one of which the tail is no longer determined."""
    n, size = problem.n, problem.tail_size
    halves = (_on_rows(problem, _spread(range(start, n, 2), size)) for start in (0, 1))
    if not size or (n >= 2 * size and all(map(_is_surely_independent, halves))):
        return []
    echelon, rank = fmpq_mat(_on_rows(problem, range(n)).T.tolist()).rref()
    pivots = zip(pivot_columns(echelon, rank), echelon.tolist(), strict=True)
    return [pivot for pivot, row in pivots if sum(entry != 0 for entry in row) == 1]


def polynomial_targets(problem: Problem) -> list[list[fmpq] | None]:
    """For each column of y that a polynomial of the tail fits exactly, its coefficients."""
    n, size = problem.n, problem.tail_size
    if not size or (size == 1 and not problem.operators):
        levels = [(column[0] * size, column) for column in problem.target_columns]
        return [[b] * size if all(y == b for y in column) else None for b, column in levels]
    rows = _spread(range(n), size)
    some = _on_rows(problem, rows)

    def fit(column: Sequence[fmpq]) -> list[fmpq] | None:
        if _is_surely_independent(np.column_stack([some, [column[row] for row in rows]])):
            return None
        whole = np.column_stack([_on_rows(problem, range(n)), np.array(column)])
        echelon, rank = fmpq_mat(whole.tolist()).rref()
        return [echelon[j, size] for j in range(size)] if rank == size else None

    return list(map(fit, problem.target_columns))
