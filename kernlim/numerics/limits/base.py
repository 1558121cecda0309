"""What the limits of every loss share."""

from abc import ABC, abstractmethod
from typing import ClassVar

import sympy

from kernlim.core.caching import cached_property
from kernlim.core.errors import InputError
from kernlim.core.pickles import PickledState
from kernlim.model.problem import Problem, require_structure, with_settings_of_release_0_1
from kernlim.model.reader import read_test_points
from kernlim.model.structure import Structure
from kernlim.numerics.limits.ambiguity import Rounding
from kernlim.numerics.limits.hypotheses import Hypothesis, hypotheses
from kernlim.numerics.limits.results import Coefficient, as_sympy, sigma
from kernlim.numerics.limits.rounding import read_axes
from kernlim.numerics.limits.series.frame import ridge_order
from kernlim.numerics.limits.square.solution import top_scale
from kernlim.numerics.limits.square.truncation import SeriesTruncation
from kernlim.theory.losses import SQUARE
from kernlim.theory.series.kernel_series import kernel_series

# For each power of σ, the coefficient of each basis function.
FunctionTerms = dict[sympy.Expr, dict[sympy.Expr, Coefficient]]


class FitLimit(ABC):
    """`mantissa` is that of the floats whose rounding may have moved the points, if any may."""

    _supports: ClassVar[Structure]

    def __init__(
        self, problem: Problem, digits: int | None, unlimited: bool, mantissa: int | None = None
    ) -> None:
        require_structure(problem, self._supports, type(self).__name__)
        self.problem, self.digits, self.unlimited = problem, digits, unlimited
        self._refuses_ambiguous = mantissa is not None
        kernel_series(problem.kernel, 1)
        self._refuse_at_once()
        if mantissa is not None:
            self._refuse_ambiguous(mantissa)

    def __getstate__(self) -> PickledState:
        names = "problem", "digits", "unlimited", "_refuses_ambiguous"
        return {name: getattr(self, name) for name in names}

    def __setstate__(self, state: PickledState) -> None:
        vars(self).update(with_settings_of_release_0_1(state))
        self.__dict__ = self.__getstate__()  # That release also kept what it had derived.

    def __repr__(self) -> str:
        problem = self.problem
        loss = "" if problem.loss == SQUARE else f"{problem.loss.name} loss, "
        ridge = f"p = {problem.ridge.p}" if problem.ridge else "interpolation"
        sizes = f"n = {problem.n}, d = {problem.dim}"
        return f"<FlatLimit: {problem.kernel.name}, {loss}{ridge}, {sizes}>"

    @cached_property
    def _truncation(self) -> SeriesTruncation:
        return SeriesTruncation(self.problem, self.unlimited)

    @abstractmethod
    def _refuse_at_once(self) -> None:
        """Raise what is quick to find, since the test for ambiguous points can take seconds."""

    def _refuse_ambiguous(self, mantissa: int) -> None:
        """Raise if the points are within rounding of a layout with another limit."""
        problem, p = self.problem, ridge_order(self.problem)
        axes = read_axes(problem.points, mantissa, problem.reading == "simplest")
        rounding = Rounding(problem.points, axes, self._truncation.budget)
        basis = self._truncation.basis()
        top = top_scale(problem.kernel, basis.degrees[-1] + 1, p)
        # Past the ridge's order the points' layout no longer matters, and past a spline's order
        # only which of them coincide.
        if top < min(p, basis.degrees[-1] + 1):
            rounding.refuse_coincident()
        rounding.refuse_degenerate(basis, top)

    def _require_targets(self) -> None:
        if not self.problem.has_targets:
            raise InputError("This needs targets; give y.")

    @abstractmethod
    def function_terms(self, order: object = 0) -> FunctionTerms: ...

    def series(self, order: object = 0) -> sympy.Expr:
        """f down to σ^(−order), as a SymPy expression in x1, x2, … and `sigma`."""
        terms = self.function_terms(order).items()
        return sympy.Add(*(sigma**power * _combine(shapes) for power, shapes in terms))

    @cached_property
    def leading(self) -> tuple[sympy.Expr, sympy.Expr]:
        """k and g, where f ≈ σ^k·g. Unless f diverges somewhere, k = 0 and g is the limit."""
        power, shapes = next(iter(self.function_terms().items()), (sympy.S.Zero, {}))
        return power, _combine(shapes)

    @property
    def polynomial(self) -> sympy.Expr | None:
        """The limit in x1, x2, …, which for a Matérn kernel is a spline; None if f diverges."""
        power, function = self.leading
        return None if power else function

    def hypotheses(self, at: object = None) -> dict[str, Hypothesis]:
        """Which hypotheses of Theorems 12 and 14 hold. The results here need none of them."""
        points = () if at is None else read_test_points(self.problem, at)
        return hypotheses(self.problem, self._truncation.basis(), points)


def _combine(shapes: dict[sympy.Expr, Coefficient]) -> sympy.Expr:
    return sympy.Add(*(as_sympy(coefficient) * shape for shape, coefficient in shapes.items()))
