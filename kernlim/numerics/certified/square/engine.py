"""Square loss in Arb: certify a formula by the planner's route, and settle zeros and ties."""

import contextlib
import functools
from collections.abc import Sequence

import numpy as np
from flint import fmpq

from kernlim.core.caching import cached_property
from kernlim.core.context import working_precision
from kernlim.core.data import Point, name_rows
from kernlim.core.errors import SingularError
from kernlim.model.problem import Problem, require_structure
from kernlim.model.structure import PLAIN_SQUARE_LOSS
from kernlim.numerics.arithmetic.arrays import Labels
from kernlim.numerics.arithmetic.precision import Number
from kernlim.numerics.certified.certify import Answer
from kernlim.numerics.certified.square.formulas import FORMULAS, influence
from kernlim.numerics.certified.square.routes.base import Request, Route
from kernlim.numerics.certified.square.routes.planner import Planner
from kernlim.numerics.certified.square.routes.rational import Rational
from kernlim.numerics.certified.square.symmetry import balanced_mean
from kernlim.numerics.certified.system import System
from kernlim.theory.algebra import NotRationalError

_MAX_SYMMETRY_POINTS = 2000


class ArbEngine:
    """`rows` are the user's row numbers of the problem's points, for messages."""

    def __init__(self, problem: Problem, rows: Sequence[int], unlimited: bool) -> None:
        # The proofs by symmetry take the rows to be alike but for their points.
        require_structure(problem, PLAIN_SQUARE_LOSS, "The Arb engine")
        self.system, self.rows = System(problem), rows
        self.planner = Planner(self.system, unlimited)
        self._regular: set[str] = set()

    def compute(self, name: str, at: Sequence[Point], digits: int) -> Answer:
        needs, formula = FORMULAS[name]

        def evaluate(route: Route) -> list[Number]:
            return list(np.asarray(formula(route, at), object).flat)

        def exactly(indices: list[int]) -> dict[int, Number]:
            proved: dict[int, Number] = dict(self._by_symmetry(name, at, indices))
            if len(proved) < len(indices) and self._rational is not None:
                with contextlib.suppress(NotRationalError, ZeroDivisionError):
                    with working_precision(64):
                        numbers = evaluate(self._rational)
                    proved |= {i: numbers[i] for i in indices if isinstance(numbers[i], fmpq)}
            return proved

        request = Request(frozenset(needs), at)
        explain = functools.partial(self._refuse_if_singular, name)
        return self.planner.run(request, evaluate, digits, exactly, explain)

    @cached_property
    def _rational(self) -> Rational | None:
        return Rational.attempt(self.system)

    def _refuse_if_singular(self, name: str) -> None:
        """Rational arithmetic can prove what balls only ever fail to disprove."""
        if name in self._regular or self.system.kernel.definite or self._rational is None:
            return
        route, advice = self._rational, "Give a ridge, or another one, or drop a row."
        if rows := [self.rows[i] for i in route.dependent_rows()]:
            cause = "is zero" if len(rows) == 1 else "are linearly dependent"
            raise SingularError(
                f"The kernel matrix is singular: its row{'s' * (len(rows) > 1)} "
                f"{name_rows(rows)} {cause}. {advice}"
            )
        is_of_fit = FORMULAS[name][0] & {"cross", "products", "solution"}
        if is_of_fit and self.system.problem.bias and route.products()[1, 1] == 0:
            fit = "solution" if self.system.problem.ridge else "interpolant"
            effect = f"no {fit} exists" if route.products()[0, 1] else f"the {fit} is not unique"
            raise SingularError(
                f"With a bias, this kernel's system is singular on these points: {effect}. {advice}"
            )
        if name == "leave_one_out" and (zeros := np.flatnonzero(influence(route) == 0)).size:
            raise SingularError(
                f"Without row {self.rows[zeros[0]] + 1} the problem is singular, so it cannot be "
                "left out. Give a ridge, or another one."
            )
        self._regular.add(name)

    @cached_property
    def _labels(self) -> Labels:
        # The ridge sets the diagonal apart from other entries of the same kernel value.
        return 2 * self.system.gram.labels() + np.eye(self.system.n, dtype=np.intp)

    def _by_symmetry(self, name: str, at: Sequence[Point], indices: list[int]) -> dict[int, fmpq]:
        problem, n = self.system.problem, self.system.n
        balanced = problem.bias or sum(problem.targets) == 0 or name == "leave_one_out"
        if n > _MAX_SYMMETRY_POINTS or not balanced:
            return {}
        cross = self.system.cross_gram(at).labels() if name == "predict" else None

        def mean(vector: Labels) -> fmpq | None:
            return balanced_mean(self._labels, vector, problem.targets, problem.bias)

        def value(index: int) -> fmpq | None:
            others = np.arange(n) != index
            match name:
                case "predict" if cross is not None:
                    return mean(cross[index])
                case "fitted":
                    return mean(others.astype(np.intp))
                case "coefficients":
                    return None if mean(others.astype(np.intp)) is None else fmpq(0)
                case "bias":
                    return mean(np.zeros(n, np.intp))
                case "leave_one_out":
                    targets = problem.targets[:index] + problem.targets[index + 1 :]
                    rest = self._labels[:, others]
                    return balanced_mean(rest[others], rest[index], targets, problem.bias)
            return None

        return {i: exact for i in indices if (exact := value(i)) is not None}
