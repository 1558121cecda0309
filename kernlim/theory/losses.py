"""The convex losses v(f, y). Each is one entry of `LOSSES`, from which all else is derived.

A loss is defined in one of two ways: by its dual (`Piecewise`), which the QP solver serves,
or by a formula (`Smooth`), which Newton's method serves.
"""

import bisect
import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy
from flint import fmpq

from kernlim.core.conventions import read_positive
from kernlim.core.data import read_targets
from kernlim.core.errors import InputError, shorten, suggest
from kernlim.core.labels import Classes, read_labels
from kernlim.theory.algebra import BALLS, Algebra, evaluate

f, y = sympy.symbols("f y", real=True)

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

    expression: sympy.Expr


@dataclass(frozen=True)
class Definition:
    """`form` takes the value of the `parameter`, if there is one."""

    form: Callable[..., Piecewise | Smooth]
    classifies: bool = False
    parameter: str | None = None
    default: fmpq | None = None
    may_be_zero: bool = False


LOSSES = {
    "square": Definition(lambda: Piecewise(None, None, _HALF)),
    "absolute": Definition(lambda: Piecewise(-_ONE, _ONE)),
    "epsilon_insensitive": Definition(
        lambda tube: Piecewise(-_ONE, _ONE, tube=tube),
        parameter="tube",
        default=fmpq(1, 10),
        may_be_zero=True,
    ),
    "huber": Definition(
        lambda delta: Piecewise(-2 * delta, 2 * delta, _HALF), parameter="delta", default=_ONE
    ),
    "hinge": Definition(lambda: Piecewise(_ZERO, _ONE), classifies=True),
    "squared_hinge": Definition(lambda: Piecewise(_ZERO, None, _HALF), classifies=True),
    "logistic": Definition(lambda: Smooth(sympy.log(1 + sympy.exp(-y * f))), classifies=True),
}


@dataclass(frozen=True)
class Loss:
    """A loss by name, with the value of its parameter."""

    name: str
    parameter: fmpq | None = None

    @property
    def classifies(self) -> bool:
        return LOSSES[self.name].classifies

    @property
    def settings(self) -> dict[str, fmpq]:
        """The parameter under its name, such as {"tube": 1/10}."""
        name = LOSSES[self.name].parameter
        return {} if name is None or self.parameter is None else {name: self.parameter}

    @functools.cached_property
    def form(self) -> Piecewise | Smooth:
        return LOSSES[self.name].form(*self.settings.values())

    @property
    def piecewise(self) -> bool:
        return isinstance(self.form, Piecewise)

    @property
    def is_even(self) -> bool:
        """Whether v(−f, −y) = v(f, y)."""
        if isinstance(self.form, Smooth):
            return bool(self.form.expression.subs({f: -f, y: -y}) == self.form.expression)
        return self.classifies or self.form.lower == _negated(self.form.upper)

    def read_targets(
        self, values: object, rows: int, reading: str = "exact"
    ) -> tuple[tuple[fmpq, ...], Classes | None]:
        """The targets and, for a classifier, the labels that became −1 and +1."""
        if self.classifies:
            return read_labels(values, rows)
        return read_targets(values, rows, reading), None

    def term(self, target: fmpq) -> "Term":
        """A piecewise quadratic loss at one target."""
        assert isinstance(self.form, Piecewise)
        lower, upper, curvature, tube = self.form
        if self.classifies and target < 0:
            lower, upper = _negated(upper), _negated(lower)
        return Term(target, lower, upper, curvature, tube)

    def derivative(self, order: int, values: Any, targets: Any, algebra: Algebra = BALLS) -> Any:
        """A smooth loss or its derivative in f, at balls or at object arrays of them."""
        assert isinstance(self.form, Smooth)
        return evaluate(_derivative(self.form.expression, order), {f: values, y: targets}, algebra)


SQUARE = Loss("square")


@functools.cache
def _derivative(expression: sympy.Expr, order: int) -> sympy.Expr:
    # Factored, a small derivative is not the difference of large terms.
    return sympy.factor(expression.diff(f, order)) if order else expression


def read_loss(name: object = "square", reading: str = "exact", **parameters: object) -> Loss:
    """A loss from its name, and its parameter among `parameters`, where None means not given.

    >>> read_loss("huber", delta="0.5", tube=None).settings
    {'delta': 1/2}
    """
    key = re.sub(r"[ _-]+", "_", str(name).strip().lower())
    if key not in LOSSES:
        raise InputError(f"Unknown loss {shorten(name)}. {suggest(key, list(LOSSES))}")
    definition = LOSSES[key]
    for given, value in parameters.items():
        if value is not None and given != definition.parameter:
            owners = " or ".join(n for n, each in LOSSES.items() if each.parameter == given)
            raise InputError(
                f"{given} has no meaning for {key} loss; drop it"
                + (f", or give loss={owners}." if owners else ".")
            )
    if definition.parameter is None or parameters.get(definition.parameter) is None:
        return Loss(key, definition.default)
    value = parameters[definition.parameter]
    return Loss(
        key, read_positive(value, definition.parameter, reading, zero=definition.may_be_zero)
    )


def _negated(end: fmpq | None) -> fmpq | None:
    return None if end is None else -end


class Term(NamedTuple):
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

        >>> read_loss("huber").term(fmpq(0)).value(fmpq(3))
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


def best_offsets(terms: Sequence[Term], fitted: Sequence[fmpq]) -> Interval:
    """Every b that minimises Σ v(fittedᵢ + b, yᵢ).

    Each end falls as any fitted value rises, and by no more than it does.

    >>> terms = [read_loss("absolute").term(fmpq(target)) for target in (1, 2, 5, 9)]
    >>> best_offsets(terms, [fmpq(0)] * 4)
    (2, 5)
    """
    pairs = list(zip(terms, fitted, strict=True))
    knots = sorted(knot - value for term, value in pairs for knot in term.breakpoints())

    def end(side: int) -> fmpq | None:
        """Coming from the left (+1) or the right (−1), where the loss stops falling."""

        def fall(offset: fmpq, ahead: bool = True) -> fmpq:
            which = int((side > 0) != ahead)
            return side * sum((t.multipliers(value + offset)[which] for t, value in pairs), _ZERO)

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
