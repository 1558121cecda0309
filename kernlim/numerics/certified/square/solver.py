"""Square loss and interpolation: what is refused, what is known exactly, and what is computed."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import replace

import sympy
from flint import arb, fmpq

from kernlim.core.bounds import Work
from kernlim.core.caching import cached_property
from kernlim.core.context import working_precision
from kernlim.core.data import Point, group_equal, point_key, repeated_rows
from kernlim.core.errors import CertificationError, InputError
from kernlim.model.problem import Problem, kernel_alone, on_rows, require_structure
from kernlim.model.quantities import Quantity
from kernlim.model.structure import PLAIN_SQUARE_LOSS
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.certified.certify import Answer
from kernlim.numerics.certified.crosscheck import MpmathEngine
from kernlim.numerics.certified.definiteness import indefinite, least_eigenvalue
from kernlim.numerics.certified.square.engine import ArbEngine
from kernlim.numerics.certified.square.equal_rows import are_equal, equal_rows
from kernlim.numerics.certified.system import System
from kernlim.numerics.certified.values import Value
from kernlim.theory.kernels import Kernel

Engine = ArbEngine | MpmathEngine

_UNLIKELY_CONSTANT = sympy.Rational(7919, 7907)


class SquareLoss:
    """One problem's quantities, by one engine.

    Without a ridge, rows that are one point to the kernel are merged. `_rows` has the first row
    of each point of `_merged`, and `_repeats` all the rows of those that have several.
    """

    def __init__(self, problem: Problem, engine: str, unlimited: bool) -> None:
        require_structure(problem, PLAIN_SQUARE_LOSS, "Square loss's solver")
        self.problem, self.unlimited = problem, unlimited
        self._kernel, self._engine_name = problem.kernel, engine
        self._repeats: list[list[int]] = []
        self._rows: Sequence[int] = range(problem.n)
        self._merged = problem
        self._floor: arb | None = None
        if not problem.ridge:
            groups = self._equal_points()
            self._repeats = [group for group in groups if len(group) > 1]
            self._rows = [group[0] for group in groups]
            self._merged = on_rows(problem, self._rows)

    def _equal_points(self) -> list[list[int]]:
        groups = group_equal(self.problem.points)
        if self._kernel.definite is not None:
            return groups
        system = System(kernel_alone(self.problem, self.problem.points))
        bits = 96 + math.ceil(2 * max(0, system.log2_width))
        cost.kernel_work(system.n**2, bits).require(self.unlimited)
        alike = equal_rows(system.gram, bits)
        return [sorted(row for point in points for row in groups[point]) for points in alike]

    def _start(self, problem: Problem) -> Engine:
        if self._engine_name == "arb":
            return ArbEngine(problem, self._rows, self.unlimited)
        return MpmathEngine(problem, self.unlimited)

    @cached_property
    def _matrix_engine(self) -> Engine:
        return self._start(self._merged)

    @cached_property
    def _fit_engine(self) -> Engine:
        """The routes solve with A, which may be singular though the problem with a bias is not.

        The bias absorbs a constant added to the kernel, and all constants but one mend that.
        """
        # The multiquadric's own matrix is invertible (Micchelli, 1986).
        is_invertible = self._kernel.definite is False and not self.problem.ridge
        if self._is_well_posed or is_invertible or not self.problem.bias:
            return self._matrix_engine
        moved = Kernel(self._kernel.name, self._kernel.expression + _UNLIKELY_CONSTANT)
        return self._start(replace(self._merged, kernel=moved))

    @property
    def _is_well_posed(self) -> bool:
        """Whether a theorem says that the merged problem, and each part of it, has one solution."""
        regularized = self.problem.ridge and self._kernel.is_semidefinite(self.problem.dim)
        return bool(self._kernel.definite or regularized)

    def compute(self, quantity: Quantity, at: Sequence[Point], digits: int) -> Answer:
        self._refuse_what_does_not_apply(quantity, at)
        engine = self._fit_engine if quantity.needs_targets else self._matrix_engine
        known = self._known(quantity, at)
        missing = [index for index, number in enumerate(known) if number is None]
        answer = Answer([], "exact")
        if missing:
            answer = self._compute(engine, quantity, at, missing, digits)
        elif not self._kernel.definite:
            # A value that is known in advance still presupposes one solution, and a kernel that
            # is defined at its test point.
            answer = replace(engine.compute("solvable", (), 1), values=[])
            if at and at != self.problem.points:
                with working_precision(64), contextlib.suppress(NeedsPrecisionError):
                    System(self._merged).cross_gram(at).balls()
        computed = dict(zip(missing, answer.values, strict=True))
        values = [computed[i] if x is None else Value.of(x, digits) for i, x in enumerate(known)]
        return replace(answer, values=values)

    def _compute(
        self,
        engine: Engine,
        quantity: Quantity,
        at: Sequence[Point],
        missing: list[int],
        digits: int,
    ) -> Answer:
        if quantity.name == "predict" and at == self.problem.points:
            return engine.compute("fitted", (), digits)
        answer = engine.compute(quantity.name, [at[i] for i in missing if at], digits)
        if quantity.shape != "rows":
            return answer
        by_row = dict(zip(self._rows, answer.values, strict=True))
        return replace(answer, values=[by_row[row] for row in missing])

    def _known(self, quantity: Quantity, at: Sequence[Point]) -> list[fmpq | None]:
        """Each value that needs no computing if there is one solution, and None for the others."""
        problem, name, zero = self.problem, quantity.name, fmpq(0)
        size = math.prod(quantity.dimensions(problem, len(at)))
        Work(size * 2e-5, size * 600).require(self.unlimited)
        constant = problem.targets[0] if problem.bias else zero
        linear = quantity.needs_targets and not name.startswith("log_likelihood")
        # Leaving a row out poses another problem, which must have one solution too.
        linear = linear and (self._is_well_posed or name != "leave_one_out")
        if linear and all(target == constant for target in problem.targets):
            return [constant if name in ("predict", "bias", "leave_one_out") else zero] * size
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
            case "logdet_sign" if self._is_well_posed:
                return [fmpq(1)]
        return [None] * size

    def _refuse_what_does_not_apply(self, quantity: Quantity, at: Sequence[Point]) -> None:
        problem = self.problem
        if problem.bias and not quantity.allows_bias:
            raise InputError(f"{quantity.name} belongs to the model without a bias; drop the bias.")
        if quantity.name == "leave_one_out" and problem.bias and problem.n == 1:
            raise InputError("leave_one_out with a bias needs at least two rows.")
        for group in self._repeats:
            self._refuse_repeat(group, quantity, at)
        if quantity.needs_definite and not self._kernel.is_semidefinite(problem.dim):
            if self._floor is None:
                self._floor = least_eigenvalue(self._merged, quantity.name, self.unlimited)
            self._refuse_indefinite_with(at, quantity.name)

    def _refuse_repeat(self, group: list[int], quantity: Quantity, at: Sequence[Point]) -> None:
        problem = self.problem
        points = kernel_alone(problem, tuple(problem.points[row] for row in group)).points
        same = "the same point" if len(points) == 1 else "one point to this kernel"
        if any(problem.targets[row] != problem.targets[group[0]] for row in group) and (
            quantity.needs_targets or quantity.needs_invertible
        ):
            raise repeated_rows(group, " with different targets", same)
        if quantity.needs_invertible:
            effect = f", so the matrix is singular and {quantity.name} is refused"
            raise repeated_rows(group, effect, same)
        if len(points) > 1 and at and not self._kernel.is_semidefinite(problem.dim):
            # Only for a semidefinite kernel do equal rows stay equal at every other point.
            cross = Gram(self._kernel, problem.width_squared, at, points)
            for i, j in ((i, j) for i in range(len(at)) for j in range(1, len(points))):
                if not (equal := are_equal(cross, i, 0, j)):
                    doubt = "perhaps not" if equal is None else "not"
                    error = repeated_rows(group, f", but {doubt} at test point {i + 1}", same)
                    raise CertificationError(*error.args) if equal is None else error

    def _refuse_indefinite_with(self, at: Sequence[Point], purpose: str) -> None:
        """A variance also needs the kernel to be semidefinite with its test point added."""
        bare = kernel_alone(self._merged, self._merged.points)
        nodes = set(map(point_key, self.problem.points))
        doubtful = [point for point in at if point_key(point) not in nodes]
        if doubtful and self._floor is not None and self._floor > 0:
            # Beside a definite block, the variance without a ridge is the last pivot.
            pivots = ArbEngine(bare, self._rows, self.unlimited).compute("variance", doubtful, 1)
            if any(pivot.upper < 0 for pivot in pivots.values):
                raise indefinite(purpose)
            doubtful = [x for x, v in zip(doubtful, pivots.values, strict=True) if v.lower < 0]
        for point in doubtful:
            least_eigenvalue(replace(bare, points=(*bare.points, point)), purpose, self.unlimited)
