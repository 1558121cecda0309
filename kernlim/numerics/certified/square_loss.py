"""Square loss and interpolation: what is refused, what is known exactly, and what is computed."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

from flint import fmpq

from kernlim.core.bounds import Work
from kernlim.core.data import Point, group_equal, name_rows, point_key
from kernlim.core.errors import InputError, SingularError
from kernlim.core.problem import Problem
from kernlim.core.quantities import Quantity
from kernlim.numerics.certified.arb_engine import ArbEngine
from kernlim.numerics.certified.definiteness import is_indefinite
from kernlim.numerics.certified.routes.planner import Answer
from kernlim.numerics.certified.textbook import MpmathEngine
from kernlim.numerics.certified.values import Value
from kernlim.theory.formula import write_formula
from kernlim.theory.kernels import read_kernel


class SquareLoss:
    """One problem's quantities, by one engine. Without a ridge, repeated points are merged."""

    def __init__(self, problem: Problem, engine: str, unlimited: bool) -> None:
        self.problem, self.unlimited = problem, unlimited
        self._kernel = read_kernel(problem.kernel)
        self._repeats: list[list[int]] = []
        self._rows: Sequence[int] = range(problem.n)
        if not problem.ridge:
            groups = group_equal(problem.points)
            self._repeats = [group for group in groups if len(group) > 1]
            self._rows = [group[0] for group in groups]
            problem = replace(
                problem,
                points=tuple(problem.points[row] for row in self._rows),
                targets=tuple(problem.targets[row] for row in self._rows),
            )
        self._merged = problem
        self._engine_name = engine
        self._engine = self._start(problem)

    def _start(self, problem: Problem) -> ArbEngine | MpmathEngine:
        if self._engine_name == "arb":
            return ArbEngine(problem, self._rows, self.unlimited)
        return MpmathEngine(problem, self.unlimited)

    def compute(self, quantity: Quantity, at: Sequence[Point], digits: int) -> Answer:
        self._refuse_what_does_not_apply(quantity)
        known = self._known(quantity, at)
        missing = [index for index, number in enumerate(known) if number is None]
        answer = Answer([], "exact")
        # Even a value known in advance needs the matrix to be invertible.
        if missing or not self._kernel.definite:
            try:
                answer = self._compute(self._engine, quantity, at, missing, digits)
            except SingularError:
                if not (self.problem.bias and quantity.needs_targets):
                    raise
                # A bias absorbs a constant added to the kernel. That mends a singular matrix
                # exactly when the problem with the bias has one solution.
                moved = self._start(
                    replace(self._merged, kernel=f"{write_formula(self._kernel.expression)} + 1")
                )
                answer = self._compute(moved, quantity, at, missing, digits)
        computed = dict(zip(missing, answer.values, strict=True))
        values = [computed[i] if x is None else Value.of(x, digits) for i, x in enumerate(known)]
        if quantity.name == "variance" and any(value.upper < 0 for value in values):
            raise _indefinite(quantity)
        return replace(answer, values=values)

    def _compute(
        self,
        engine: ArbEngine | MpmathEngine,
        quantity: Quantity,
        at: Sequence[Point],
        missing: list[int],
        digits: int,
    ) -> Answer:
        if not missing:
            return replace(engine.compute("logdet_sign", (), 1), values=[])
        if quantity.name == "predict" and at == self.problem.points:
            return engine.compute("fitted", (), digits)
        answer = engine.compute(quantity.name, [at[i] for i in missing if at], digits)
        if quantity.shape != "rows":
            return answer
        by_row = dict(zip(self._rows, answer.values, strict=True))
        return replace(answer, values=[by_row[row] for row in missing])

    def _known(self, quantity: Quantity, at: Sequence[Point]) -> list[fmpq | None]:
        """Each value of the quantity that needs no computing, and None for the others."""
        problem, name, zero = self.problem, quantity.name, fmpq(0)
        size = math.prod(quantity.dimensions(problem.n, len(at), problem.width_count))
        Work(size * 2e-5, size * 600).require(self.unlimited)
        level = problem.targets[0] if problem.bias else zero
        linear = quantity.needs_targets and not name.startswith("log_likelihood")
        if linear and all(target == level for target in problem.targets):
            return [level if name in ("predict", "bias", "leave_one_out") else zero] * size
        match name:
            case "predict" | "variance" if not problem.ridge:
                values = problem.targets if name == "predict" else [zero] * problem.n
                nodes = dict(zip(map(point_key, problem.points), values, strict=True))
                return [nodes.get(point_key(point)) for point in at]
            case "leave_one_out" if problem.n == 1:
                return [zero]
            case "leave_one_out":
                repeated = {row for group in self._repeats for row in group}
                return [y if row in repeated else None for row, y in enumerate(problem.targets)]
            case "bias" if not problem.bias:
                return [zero]
            case "objective" if not problem.ridge:
                return [zero]
            case "logdet_sign" if self._kernel.definite:
                return [fmpq(1)]
        return [None] * size

    def _refuse_what_does_not_apply(self, quantity: Quantity) -> None:
        problem = self.problem
        if problem.bias and not quantity.allows_bias:
            raise InputError(f"{quantity.name} belongs to the model without a bias; drop the bias.")
        if quantity.name == "leave_one_out" and problem.bias and problem.n == 1:
            raise InputError("leave_one_out with a bias needs at least two rows.")
        for group in self._repeats:
            conflict = any(problem.targets[row] != problem.targets[group[0]] for row in group)
            if (conflict and quantity.needs_targets) or quantity.needs_invertible:
                effect = (
                    " with different targets"
                    if conflict
                    else f", so the matrix is singular and {quantity.name} is refused"
                )
                raise SingularError(
                    f"Rows {name_rows(group)} are the same point{effect}; "
                    "give a ridge or keep one of them."
                )
        if quantity.needs_definite and self._indefinite:
            raise _indefinite(quantity)

    @functools.cached_property
    def _indefinite(self) -> bool:
        return is_indefinite(self._merged, self.unlimited)


def _indefinite(quantity: Quantity) -> InputError:
    return InputError(
        f"{quantity.name} needs a positive definite kernel, and this one is indefinite. "
        "It has predictions, coefficients and the quantities of its matrix."
    )
