"""The same quantities in plain mpmath, by the textbook's formulas.

This shares no arithmetic with the Arb routes, which is its purpose. It proves nothing: a value is
accepted when two precisions agree.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import mpmath
import numpy as np
import sympy
from flint import arb, fmpq

from kernlim.core.bounds import Work
from kernlim.core.caching import cached_property
from kernlim.core.data import Point
from kernlim.core.errors import CheckFailedError
from kernlim.model.problem import Problem, require_structure
from kernlim.model.spellings import Width
from kernlim.model.structure import PLAIN_SQUARE_LOSS
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.precision import EXTRA_BITS, NeedsPrecisionError, bits_for
from kernlim.numerics.certified.certify import Answer, certify
from kernlim.numerics.certified.ranges import Range
from kernlim.numerics.certified.system import System
from kernlim.numerics.certified.values import Value
from kernlim.theory.algebra import from_sympy
from kernlim.theory.kernels.formula import coordinates, dot, r

# A number or a matrix of mpmath, which has no types.
MpNumbers = Any

_OF_MATRIX = ("inverse", "det", "logdet", "logdet_sign", "condition")


class Textbook:
    """One problem at one precision, in an mpmath context of its own."""

    def __init__(self, problem: Problem, bits: int) -> None:
        self.problem, self.n = problem, problem.n
        self.stretches: list[fmpq] = []
        self.mp = mpmath.mp.clone()
        self.mp.prec = bits
        self.sigma = self.mp.sqrt(self.number(problem.width_squared))
        ridge = problem.ridge
        self.alpha = self.number(ridge.alpha) * self.sigma ** (-2 * self.number(ridge.p))
        self.y = self.mp.matrix([self.number(target) for target in problem.targets])
        self._constant = functools.cache(self._compile)

    def number(self, rational: fmpq | int) -> MpNumbers:
        return self.mp.mpf(int(rational.numerator)) / int(rational.denominator)

    def _compile(self, expression: sympy.Expr) -> Callable[[list[MpNumbers]], MpNumbers]:
        symbols = [r, dot, *coordinates("x", self.problem.dim), *coordinates("z", self.problem.dim)]
        # Python's source cannot hold very long integers, so those numbers become arguments.
        numbers = expression.atoms(sympy.Rational)
        long = {q: sympy.Dummy() for q in numbers if from_sympy(q).height_bits() > 2000}
        formula = sympy.lambdify(
            [list(long.values()), symbols], expression.xreplace(long), self.modules
        )
        return functools.partial(formula, [self.number(q) for q in long])

    @cached_property
    def modules(self) -> list[MpNumbers]:
        """Makes `lambdify` compute in this context."""
        names = {name: getattr(self.mp, name) for name in dir(mpmath) if hasattr(self.mp, name)}
        return [names, "mpmath"]

    @cached_property
    def _formula(self) -> MpNumbers:
        return self._compile(self.problem.kernel.expression)

    def kernel(self, x: Point, z: Point) -> MpNumbers:
        if self.stretches:
            x, z = Width(fmpq(1), tuple(self.stretches)).scaled((x, z))
        distance = self.mp.sqrt(self.number(sum((a - b) ** 2 for a, b in zip(x, z, strict=True))))
        inner = self.number(sum(a * b for a, b in zip(x, z, strict=True)))
        values = [distance / self.sigma, inner / self.sigma**2]
        values += [self.number(a) / self.sigma for a in (*x, *z)]
        try:
            value = self._formula(values)
        except ZeroDivisionError:
            value = self.mp.nan
        if not self.mp.isfinite(value) and 0 in values[:2]:
            # The value at a removable singularity is derived once, for both engines.
            pair = Gram(self.problem.kernel, self.problem.width_squared, [x], [z])
            value = self._constant(pair.exact_entry(0, 0))(values)
        if not self.mp.isfinite(value):
            raise NeedsPrecisionError
        return self.number(self.problem.amplitude) * value

    def gram(self, rows: Sequence[Point]) -> MpNumbers:
        return self.mp.matrix([[self.kernel(x, z) for z in self.problem.points] for x in rows])

    @cached_property
    def K(self) -> MpNumbers:
        return self.gram(self.problem.points)

    @cached_property
    def A(self) -> MpNumbers:
        return self.K + self.alpha * self.mp.eye(self.n)

    @cached_property
    def _bordered(self) -> MpNumbers:
        """A, with the row and column that make the coefficients sum to 0 if there is a bias."""
        if not self.problem.bias:
            return self.A
        return self.mp.matrix([[*row, 1] for row in self.A.tolist()] + [[1] * self.n + [0]])

    @cached_property
    def _solution(self) -> MpNumbers:
        return self.mp.lu_solve(self._bordered, [*self.y, 0][: self._bordered.rows])

    def require_precision(self, name: str) -> None:
        """Below the condition number, two precisions can lose the same term and agree."""
        matrix = self.A if name in _OF_MATRIX else self._bordered
        try:
            probe = self.mp.lu_solve(matrix, [self.mp.sin(k * k + 1) for k in range(matrix.rows)])
        except TypeError:  # How mpmath meets a column of zeros.
            raise NeedsPrecisionError from None
        if not self.mp.mnorm(matrix) * self.mp.norm(probe) < self.mp.ldexp(1, self.mp.prec - 32):
            raise NeedsPrecisionError

    def coefficients(self) -> MpNumbers:
        return self._solution[: self.n]

    def solvable(self) -> MpNumbers:
        """`require_precision` has found that it is."""
        return self.mp.one

    def bias(self) -> MpNumbers:
        return self._solution[self.n] if self.problem.bias else self.mp.zero

    def predict(self, at: Sequence[Point]) -> MpNumbers:
        return self.gram(at) * self.coefficients() + self.bias()

    def fitted(self) -> MpNumbers:
        return self.K * self.coefficients() + self.bias()

    def variance(self, at: Sequence[Point]) -> MpNumbers:
        rows = [(x, self.gram([x])) for x in at]
        return [self.kernel(x, x) - (k * self._inverse * k.T)[0] for x, k in rows]

    def norm(self) -> MpNumbers:
        return (self.coefficients().T * self.K * self.coefficients())[0]

    def objective(self) -> MpNumbers:
        return self.alpha * self.norm() + self.mp.norm(self.fitted() - self.y) ** 2

    def leave_one_out(self) -> MpNumbers:
        inverse = self.mp.inverse(self._bordered)
        return [self.y[i] - self._solution[i] / inverse[i, i] for i in range(self.n)]

    def log_likelihood(self) -> MpNumbers:
        fit = (self.y.T * self.coefficients())[0]
        return -(fit + self.logdet() + self.n * self.mp.log(2 * self.mp.pi)) / 2

    def log_likelihood_gradient(self) -> MpNumbers:
        """By central differences, whose error falls as the precision rises."""
        problem, step = self.problem, fmpq(1, 2 ** (self.mp.prec // 2))
        widths = [self.number(w) for w in problem.axis_widths or []] or [self.sigma]
        units = [*widths, self.number(problem.amplitude), self.number(problem.amplitude)]

        def moved(parameter: int, change: fmpq) -> MpNumbers:
            amplitude = problem.amplitude * (1 + change * (parameter == len(widths)))
            other = Textbook(replace(problem, amplitude=amplitude), 3 * self.mp.prec // 2)
            if parameter < len(widths):
                axes = [parameter] if problem.axis_widths else range(problem.dim)
                other.stretches = [1 + change * (axis in axes) for axis in range(problem.dim)]
            elif parameter > len(widths):
                other.alpha += other.number(change * problem.amplitude)
            return other.log_likelihood()

        return [
            (moved(parameter, step) - moved(parameter, -step)) / (2 * self.number(step) * unit)
            for parameter, unit in enumerate(units)
        ]

    @cached_property
    def _inverse(self) -> MpNumbers:
        return self.mp.inverse(self.A)

    def inverse(self) -> MpNumbers:
        return self._inverse

    def det(self) -> MpNumbers:
        return self.mp.det(self.A) or self.mp.nan  # mpmath gives 0 when it runs out of digits.

    def logdet(self) -> MpNumbers:
        return self.mp.log(abs(self.det()))

    def logdet_sign(self) -> MpNumbers:
        return self.mp.sign(self.det())

    def eigenvalues(self) -> MpNumbers:
        return sorted(self.mp.eigsy(self.A, eigvals_only=True), reverse=True)

    def condition(self) -> MpNumbers:
        sizes = [abs(value) for value in self.eigenvalues()]
        return max(sizes) / min(sizes)


def _evaluate(textbook: Textbook, name: str, at: Sequence[Point]) -> list[arb]:
    method = getattr(textbook, name)
    result = method(at) if at else method()
    cells = result.tolist() if hasattr(result, "tolist") else result
    numbers = np.array(cells, object).ravel().tolist()
    if not all(hasattr(number, "_mpf_") for number in numbers):
        raise NeedsPrecisionError  # Rounding has made the value complex.
    return [arb(number) for number in numbers]


def evaluate_twice(
    textbook: Callable[[int], Textbook], name: str, at: Sequence[Point], bits: int
) -> list[arb]:
    """A quantity at two precisions, with their spread as an estimate of the error."""
    coarse, fine = (_evaluate(textbook(b), name, at) for b in (bits, bits + bits // 2))
    # Two precisions can agree by losing the same term, so no spread counts as none.
    floors = [arb(2) ** -bits * (1 if x.is_zero() else abs(x)) for x in fine]
    if name == "eigenvalues":
        floors = [max(floors, key=arb.mid)] * len(fine)  # Each errs by a part of the largest.
    return [
        x + arb(0, (4 * abs(x - rough) + floor).abs_upper())
        for rough, x, floor in zip(coarse, fine, floors, strict=True)
    ]


class MpmathEngine:
    def __init__(self, problem: Problem, unlimited: bool) -> None:
        require_structure(problem, PLAIN_SQUARE_LOSS, "The mpmath engine")
        self.problem, self.unlimited = problem, unlimited
        self._loss = 2 * System(problem).condition_bits + 32
        self._textbook = functools.lru_cache(2)(functools.partial(Textbook, problem))

    def compute(self, name: str, at: Sequence[Point], digits: int) -> Answer:
        def work(bits: int) -> Work:
            n = self.problem.n
            operations = 12 * n * n * (n + len(at) + 60)
            return cost.scalar_work(operations, bits) + cost.storage(12 * n * (n + len(at)), bits)

        def enclose(bits: int) -> list[arb]:
            if name != "eigenvalues":
                self._textbook(bits).require_precision(name)
            return evaluate_twice(self._textbook, name, at, bits)

        found = certify(
            enclose,
            digits,
            bits_for(digits) + self._loss,
            work=work,
            unlimited=self.unlimited,
            extra_bits=EXTRA_BITS + self._loss,
        )
        values = [replace(value, certified=False) for value in found.values]
        return replace(found, values=values, route="mpmath")


def require_agreement(name: str, proved: Sequence[Value], estimated: Sequence[Value]) -> None:
    """Fail unless each estimate has the proved digits or, where either has none, overlaps."""
    for index, (value, estimate) in enumerate(zip(proved, estimated, strict=True)):
        if isinstance(value, Range):
            agree = value == estimate
        elif value.resolved and estimate.resolved:
            agree = value.text == estimate.text
        else:
            agree = value.ball().overlaps(estimate.ball())
        if not agree:
            raise CheckFailedError(
                f"The engines disagree on value {index + 1} of {name}: "
                f"Arb gives {value}, and mpmath {estimate}."
            )
