"""The values that need no computing, provided that the problem has just one solution."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from kernlim.core.caching import cached_property
from kernlim.core.data import Point, point_key
from kernlim.model.problem import Problem
from kernlim.model.quantities import Quantity
from kernlim.model.tail import observed_monomials, polynomial_targets
from kernlim.numerics.arithmetic.arrays import Entries, as_array, solve_exactly
from kernlim.numerics.certified.system import Probes
from kernlim.theory.monomials import monomials
from kernlim.theory.operators import Operator, combination, value_operator

_ZERO = fmpq(0)


class KnownValues:
    """For a problem whose interpolated rows are independent. None stands for what is not known.

    `is_well_posed` says that a theorem gives one solution, also without any one row.
    """

    def __init__(self, problem: Problem, is_well_posed: bool) -> None:
        self.problem, self.is_well_posed = problem, is_well_posed

    def of(self, quantity: Quantity, at: Sequence[Point], operator: Operator | None) -> Entries:
        """`at` is in the problem's coordinates, and the operator in the user's."""
        problem, name = self.problem, quantity.name
        known = np.full(quantity.dimensions(problem, len(at)), None, object)
        # This view always has the targets' axis.
        by_target = known[..., None] if len(problem.target_columns) == 1 else known
        if quantity.needs_targets and not name.startswith("log_likelihood"):
            for target, tail in enumerate(self._polynomials):
                if tail is not None and (self.is_well_posed or name != "leave_one_out"):
                    by_target[..., target] = self._of_polynomial(name, tail, at, operator)
        if quantity.has_test_points:
            for index, weights in self._interpolated(at, operator).items():
                self._fill(name, known, index, weights)
        match name:
            case "weights" if problem.n == problem.tail_size:
                rows = self._tail_at(problem.points, problem.operators)
                wanted = self._tail_at(at, Probes(at, operator).operators)
                known[...] = solve_exactly(rows.T, wanted.T).T
            case "weights" if self._is_separable:
                for row, point in zip(known, at, strict=True):
                    row[_unused_rows(problem, point, operator)] = _ZERO
            case "cholesky":
                known[np.triu_indices(problem.n, 1)] = _ZERO
            case "log_likelihood" | "log_likelihood_gradient" if problem.n == problem.tail_size:
                known[...] = _ZERO
            case "leave_one_out" if problem.n == 1:
                known[...] = _ZERO
            case "bias" if not problem.bias:
                known[...] = _ZERO
            case "objective" if not problem.ridge:
                known[...] = _ZERO
            case "logdet_sign" if self.is_well_posed and problem.kernel.is_semidefinite(
                problem.dim
            ):
                known[...] = fmpq(1)
        return known

    @cached_property
    def _polynomials(self) -> list[list[fmpq] | None]:
        return polynomial_targets(self.problem)

    def _tail_at(self, points: Sequence[Point], operators: Sequence[Operator] | None) -> Entries:
        problem = self.problem
        given = problem.width.scaled(tuple(points), 1) if problem.width else points
        return observed_monomials(
            as_array(given), monomials(problem.dim, problem.degree), operators
        )

    def _of_polynomial(
        self, name: str, tail: list[fmpq], at: Sequence[Point], operator: Operator | None
    ) -> object:
        """Targets that the tail fits leave c = 0."""
        if name == "tail":
            return tail
        if name == "bias" and tail:
            return tail[0]
        if name == "predict" and tail:
            return self._tail_at(at, Probes(at, operator).operators) @ np.array(tail)
        if name == "leave_one_out" and tail:
            return self._tail_at(self.problem.points, self.problem.operators) @ np.array(tail)
        return _ZERO

    @cached_property
    def _exact_rows_at(self) -> dict[tuple[object, ...], list[int]]:
        found: dict[tuple[object, ...], list[int]] = {}
        for row in self.problem.exact_rows:
            found.setdefault(point_key(self.problem.points[row]), []).append(row)
        return found

    def _interpolated(
        self, at: Sequence[Point], operator: Operator | None
    ) -> dict[int, dict[int, fmpq]]:
        """The test points where interpolated rows determine Lf, with those rows' weights."""
        problem, found = self.problem, {}
        value = value_operator(problem.dim)
        for index, point in enumerate(at if self._exact_rows_at else ()):
            if rows := self._exact_rows_at.get(point_key(point)):
                own = [problem.operators[row] if problem.operators else value for row in rows]
                if (weights := combination(operator or value, own)) is not None:
                    found[index] = dict(zip(rows, weights, strict=True))
        return found

    def _fill(self, name: str, known: Entries, index: int, weights: dict[int, fmpq]) -> None:
        if name == "predict":
            columns = self.problem.target_columns
            values = [sum((w * y[row] for row, w in weights.items()), _ZERO) for y in columns]
            known[index] = values if len(values) > 1 else values[0]
            return
        known[index] = _ZERO
        if name == "covariance":
            known[:, index] = _ZERO
        if name == "weights":
            known[index, list(weights)] = list(weights.values())

    @property
    def _is_separable(self) -> bool:
        problem = self.problem
        is_plain = not (problem.ridge or problem.bias or problem.operators)
        return is_plain and problem.kernel.as_gaussian is not None


def _unused_rows(problem: Problem, point: Point, operator: Operator | None) -> list[int]:
    """The rows whose weight is 0 because the Gaussian is a product over the axes.

    Take a set of axes that holds those of a derivative, and the nodes that agree with the test
    point on all the others. If they show every position that any node has on the set, their
    columns of K span the right-hand side, so no other node is needed.
    """
    axes, used = range(problem.dim), set[int]()
    off_grid = {a for a in axes if all(node[a] != point[a] for node in problem.points)}
    if len(off_grid) == problem.dim:
        return []
    for derivative, _ in operator or value_operator(problem.dim):
        moving = off_grid | {a for a in axes if derivative[a]}
        fixed = [a for a in axes if a not in moving]
        along = [i for i, x in enumerate(problem.points) if all(x[a] == point[a] for a in fixed)]
        places = {point_key(tuple(x[a] for a in moving)) for x in problem.points}
        if len(along) < len(places):
            return []
        used.update(along)
    return [row for row in range(problem.n) if row not in used]
