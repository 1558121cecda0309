"""The convex losses v(f, y). Each is one entry of `LOSSES`, from which all else is derived.

A loss is defined in one of two ways: by its dual (`Piecewise`), which the QP solver serves,
or by a formula (`Smooth`), which Newton's method serves. The commands read their options from
this table, so it loads SymPy only for a smooth loss.
"""

import bisect
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from flint import fmpq

from kernlim.core.caching import cached_property
from kernlim.core.errors import InputError, InputTypeError, shorten, suggest
from kernlim.core.exact import read_positive

if TYPE_CHECKING:
    import sympy

    from kernlim.theory.algebra import Numbers

# A closed interval. None is an infinite end.
Interval = tuple[fmpq | None, fmpq | None]

_ZERO, _HALF, _ONE = fmpq(0), fmpq(1, 2), fmpq(1)


class Piecewise(NamedTuple):
    """v(f, y) = max of u·(y − f) − ½·curvature·u² − tube·|u| over lower ≤ u ≤ upper.

    The u that attain the maximum are the multipliers, −∂v/∂f. The box contains 0, and is
    bounded unless there is curvature. For a classifier it is that of y = +1.
    """

    lower: fmpq | None
    upper: fmpq | None
    curvature: fmpq = _ZERO
    tube: fmpq = _ZERO


class Smooth(NamedTuple):
    """v(f, y) as a formula, with ∂²v/∂f² > 0.

    A classifier's falls towards 0 as yf grows. Any other grows without bound with |f|.
    """

    formula: str


class Parameter(NamedTuple):
    """A positive number that a loss takes. Its name is a keyword, and an option of the commands."""

    default: fmpq
    meaning: str
    may_be_zero: bool = False
    below: fmpq | None = None


class Definition(NamedTuple):
    """`form` takes the `parameters` by name."""

    form: Callable[..., Piecewise | Smooth]
    parameters: Mapping[str, Parameter] = {}
    classifies: bool = False


LOSSES = {
    "square": Definition(lambda: Piecewise(None, None, _HALF)),
    "absolute": Definition(lambda: Piecewise(-_ONE, _ONE)),
    "epsilon_insensitive": Definition(
        lambda tube: Piecewise(-_ONE, _ONE, tube=tube),
        {"tube": Parameter(fmpq(1, 10), "epsilon_insensitive's tube", may_be_zero=True)},
    ),
    "huber": Definition(
        lambda delta: Piecewise(-2 * delta, 2 * delta, _HALF),
        {"delta": Parameter(_ONE, "Where huber turns linear")},
    ),
    "pinball": Definition(
        lambda quantile: Piecewise(quantile - 1, quantile),
        {"quantile": Parameter(_HALF, "The quantile that pinball fits", below=_ONE)},
    ),
    "hinge": Definition(lambda: Piecewise(_ZERO, _ONE), classifies=True),
    "squared_hinge": Definition(lambda: Piecewise(_ZERO, None, _HALF), classifies=True),
    "logistic": Definition(lambda: Smooth("log(1 + exp(-y*f))"), classifies=True),
}
LOSS_PARAMETERS = {key: each for loss in LOSSES.values() for key, each in loss.parameters.items()}


@dataclass(frozen=True)
class Loss:
    """A loss by name, with the values of its parameters, such as {"tube": 1/10}."""

    name: str
    parameters: Mapping[str, fmpq] = field(default_factory=dict, hash=False)

    @property
    def classifies(self) -> bool:
        return LOSSES[self.name].classifies

    @cached_property
    def form(self) -> Piecewise | Smooth:
        return LOSSES[self.name].form(**self.parameters)

    @property
    def piecewise(self) -> bool:
        return isinstance(self.form, Piecewise)

    @property
    def is_even(self) -> bool:
        """Whether v(−f, −y) = v(f, y)."""
        if isinstance(self.form, Smooth):
            negated = {symbol: -symbol for symbol in self.expression(0).free_symbols}
            return bool(self.expression(0).xreplace(negated) == self.expression(0))
        return self.classifies or self.form.lower == _negated(self.form.upper)

    def at(self, target: fmpq) -> "RowLoss":
        """A piecewise quadratic loss at one target."""
        assert isinstance(self.form, Piecewise)
        lower, upper, curvature, tube = self.form
        if self.classifies and target < 0:
            lower, upper = _negated(upper), _negated(lower)
        return RowLoss(target, lower, upper, curvature, tube)

    def expression(self, order: int) -> "sympy.Expr":
        """A smooth loss, or that derivative of it in f, in the symbols `f` and `y`."""
        assert isinstance(self.form, Smooth)
        return _derivative(self.form.formula, order)

    def derivative(self, order: int, values: "Numbers", targets: "Numbers") -> "Numbers":
        """The same at balls, or at object arrays of them."""
        from kernlim.theory.algebra import BALLS, evaluate

        expression, given = self.expression(order), {"f": values, "y": targets}
        return evaluate(expression, {s: given[s.name] for s in expression.free_symbols}, BALLS)


SQUARE = Loss("square")


@functools.cache
def _derivative(formula: str, order: int) -> "sympy.Expr":
    import sympy

    # Factored, a small derivative is not the difference of large terms.
    return sympy.factor(sympy.diff(formula, "f", order)) if order else sympy.sympify(formula)


def read_loss(name: object = "square", reading: str = "exact", **parameters: object) -> Loss:
    """A loss from its name and its `parameters`, where None means not given.

    >>> read_loss("huber", delta="0.5", tube=None).parameters
    {'delta': 1/2}
    """
    key = re.sub(r"[ _-]+", "_", str(name).strip().lower())
    if key not in LOSSES:
        raise InputError(f"Unknown loss {shorten(name)}. {suggest(key, list(LOSSES))}")
    own = LOSSES[key].parameters
    values = {keyword: parameter.default for keyword, parameter in own.items()}
    for keyword, value in parameters.items():
        if keyword not in LOSS_PARAMETERS:
            raise InputTypeError(f"There is no argument named {shorten(keyword)}.")
        if value is None:
            continue
        if keyword not in own:
            owners = " or ".join(n for n, each in LOSSES.items() if keyword in each.parameters)
            raise InputError(
                f"{keyword} has no meaning for {key} loss; drop it, or give loss={owners}."
            )
        values[keyword] = read_positive(value, keyword, reading, zero=own[keyword].may_be_zero)
        if (bound := own[keyword].below) is not None and values[keyword] >= bound:
            raise InputError(f"{keyword} must be below {bound}, not {shorten(value)}.")
    return Loss(key, values)


def _negated(end: fmpq | None) -> fmpq | None:
    return None if end is None else -end


class RowLoss(NamedTuple):
    """One row's piecewise quadratic loss, as a function of the fitted value. All is exact."""

    target: fmpq
    lower: fmpq | None
    upper: fmpq | None
    curvature: fmpq
    tube: fmpq

    def multipliers(self, fitted: fmpq) -> tuple[fmpq, fmpq]:
        """The least and the greatest u in −∂v(fitted)."""
        above, below = self.target - fitted - self.tube, self.target - fitted + self.tube
        if self.curvature != 0:
            u = (above if above > 0 else below if below < 0 else _ZERO) / self.curvature
            u = u if self.lower is None else max(u, self.lower)
            u = u if self.upper is None else min(u, self.upper)
            return u, u
        assert self.lower is not None
        assert self.upper is not None
        least = self.upper if above > 0 else _ZERO if below > 0 else self.lower
        return least, self.lower if below < 0 else _ZERO if above < 0 else self.upper

    def value(self, fitted: fmpq) -> fmpq:
        """v(fitted, target).

        >>> read_loss("huber").at(fmpq(0)).value(fmpq(3))
        5
        """
        u = self.multipliers(fitted)[0]
        return u * (self.target - fitted) - self.curvature * u * u / 2 - self.tube * abs(u)

    def fitted(self, u: fmpq) -> Interval:
        """The fitted values at which `u` is a multiplier."""
        centre = self.target - self.curvature * u
        return (
            None if u == self.upper else centre - (self.tube if u >= 0 else -self.tube),
            None if u == self.lower else centre + (self.tube if u <= 0 else -self.tube),
        )

    def breakpoints(self) -> list[fmpq]:
        """The fitted values at which the loss may pass from one piece to the next."""
        ends = [u for u in (self.lower, _ZERO, self.upper) if u is not None]
        return [end for u in ends for end in self.fitted(u) if end is not None]


def best_biases(terms: Sequence[RowLoss], fitted: Sequence[fmpq]) -> Interval:
    """Every b that minimises Σ v(fittedᵢ + b, yᵢ).

    Each end falls as any fitted value rises, and by no more than it does.

    >>> terms = [read_loss("absolute").at(fmpq(target)) for target in (1, 2, 5, 9)]
    >>> best_biases(terms, [fmpq(0)] * 4)
    (2, 5)
    """
    pairs = list(zip(terms, fitted, strict=True))
    knots = sorted(knot - value for term, value in pairs for knot in term.breakpoints())

    def end(side: int) -> fmpq | None:
        """Coming from the left (+1) or the right (−1), where the loss stops falling."""

        def fall(bias: fmpq, ahead: bool = True) -> fmpq:
            which = int((side > 0) != ahead)
            return side * sum((t.multipliers(value + bias)[which] for t, value in pairs), _ZERO)

        ordered = knots[::side]
        index = bisect.bisect_left(ordered, True, key=lambda knot: bool(fall(knot) <= 0))
        near = ordered[index - 1] if index else ordered[0] - side
        far = ordered[index] if index < len(ordered) else ordered[-1] + side
        start, finish = fall(near), fall(far, ahead=False)
        if start == finish:
            return far if start > 0 else None
        if finish > 0 and index < len(ordered):
            return far
        return near + (far - near) * start / (start - finish)

    return end(1), end(-1)
