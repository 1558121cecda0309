"""The public face of a convex loss's flat limit."""

import functools
from typing import Any, NoReturn

import sympy
from flint import fmpq

from kernlim.core.bounds import DEFAULT_DIGITS, check_count
from kernlim.core.errors import InputError
from kernlim.core.labels import Classes
from kernlim.numerics.certified.arrays import Entries, identity
from kernlim.numerics.certified.ranges import NotUniqueError, Range
from kernlim.numerics.certified.values import Number, Value
from kernlim.numerics.limits.convex.enclosed import (
    EnclosedMinimiser,
    IsolatedMinimiser,
    SmoothMinimiser,
)
from kernlim.numerics.limits.convex.exact import ExactMinimisers
from kernlim.numerics.limits.convex.model import Model
from kernlim.numerics.limits.flat import FlatLimit
from kernlim.numerics.limits.frame import FlatProblem
from kernlim.numerics.limits.results import Coefficient, Limit, Term
from kernlim.theory.algebra import to_sympy
from kernlim.theory.expansion import monomial_expression
from kernlim.theory.losses import Loss
from kernlim.theory.plain_symbols import with_plain_symbols


class ConvexLimit(FlatLimit):
    """The minimisers of nλ̃R_p(f) + Σ v(f(xᵢ), yᵢ), for a loss other than the square.

    A number that they all share is its limit as σ → ∞. Any other is given by its range.
    """

    def __init__(
        self,
        problem: FlatProblem,
        digits: int | None,
        reading: str,
        unlimited: bool,
        loss: Loss,
        classes: Classes | None,
    ) -> None:
        if not problem.ridge:
            raise InputError(f"{loss.name} loss needs regularization; give p, and lam, alpha or C.")
        super().__init__(problem, digits, reading, unlimited)
        self.loss, self.classes = loss, classes
        self._model = Model(problem, loss, unlimited)

    @functools.cached_property
    def _minimisers(self) -> ExactMinimisers | EnclosedMinimiser:
        self._require_solution()
        if not self.loss.piecewise:
            return SmoothMinimiser(self._model)
        return (ExactMinimisers if self._model.rational else IsolatedMinimiser)(self._model)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k != "_minimisers"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "polynomial_coefficients" in state:  # Version 0.1.0 stored them in real symbols.
            pairs = self.polynomial_coefficients.items()
            self.polynomial_coefficients = {with_plain_symbols(m): each for m, each in pairs}

    def __repr__(self) -> str:
        return super().__repr__().replace(", ", f", {self.loss.name} loss, ", 1)

    def _written(self, number: Number) -> Coefficient:
        assert isinstance(number, fmpq)
        return to_sympy(number) if self.digits is None else Value.of(number, self.digits)

    def _limits(self, functionals: Entries) -> list[Limit]:
        minimisers = self._minimisers
        if isinstance(minimisers, EnclosedMinimiser):
            values = minimisers.values(functionals, self.digits or DEFAULT_DIGITS)
            anything = Limit(None, range=(-sympy.oo, sympy.oo))
            return [anything if isinstance(v, Range) else limit_of_value(v) for v in values]
        limits = []
        for low, high in minimisers.spans(functionals):
            least = -sympy.oo if low is None else self._written(low)
            greatest = sympy.oo if high is None else self._written(high)
            shared = low is not None and low == high
            limits.append(limit_of_value(least) if shared else Limit(None, range=(least, greatest)))
        return limits

    def predict(self, at: object = None, terms: int | None = None) -> list[Limit]:
        """f at each test point, by default the training points; its range, where it varies."""
        if terms is not None and check_count(terms, "terms") > 1:
            self._refuse("A term past the limit")
        return self._limits(self._model.functionals(self.read_at(at)))

    def objective(self) -> Coefficient:
        """The least value of nλ̃R_p(f) + Σ v, which is also the limit of that at finite σ."""
        minimisers = self._minimisers
        if isinstance(minimisers, EnclosedMinimiser):
            return minimisers.values(None, self.digits or DEFAULT_DIGITS)[0]
        return self._written(minimisers.objective)

    @functools.cached_property
    def polynomial_coefficients(self) -> dict[sympy.Expr, Limit]:
        """The coefficient of each monomial, or its range. That of 1 is the intercept."""
        basis = self._model.monomials
        limits = self._limits(identity(len(basis)))
        return dict(zip(map(monomial_expression, basis), limits, strict=True))

    @property
    def unique(self) -> bool:
        """Whether there is just one minimiser."""
        return all(each.limit is not None for each in self.polynomial_coefficients.values())

    def function_terms(self, order: object = 0) -> dict[sympy.Expr, dict[sympy.Expr, Coefficient]]:
        if order != 0:
            self._refuse("A term past the limit")
        if not self.unique:
            raise NotUniqueError(
                "The limiting minimiser is not unique, so there is no one polynomial. predict and "
                "polynomial_coefficients give ranges, and objective the value that all share."
            )
        pairs = self.polynomial_coefficients.items()
        return {sympy.S.Zero: {m: each.terms[0].coefficient for m, each in pairs if each.terms}}

    def leading_if_quick(self, seconds: float = 2) -> tuple[sympy.Expr, sympy.Expr] | None:
        return self.leading if self.unique else None

    def _refuse(self, what: str) -> NoReturn:
        raise InputError(
            f"{what} is given for square loss only. For {self.loss.name} loss there is the limit "
            "itself; `kernlim reference` (in Python, Tikhonov) certifies values at any finite σ."
        )

    def coefficients(self, terms: int = 1) -> list[Limit]:
        self._refuse("The growth of the coefficients cᵢ")

    def det(self) -> Limit:
        self._refuse("The determinant")

    def eigenvalues(self) -> list[Limit]:
        self._refuse("The spectrum")


def limit_of_value(number: Coefficient) -> Limit:
    """A limit of which no further terms are known."""
    zero = number.lower == number.upper == 0 if isinstance(number, Value) else number == 0
    return Limit(number, () if zero else (Term(sympy.S.Zero, number),))
