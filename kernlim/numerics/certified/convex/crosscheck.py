"""A second opinion on a convex loss, in plain mpmath. It proves nothing.

The main engine only says where to start. The optimality equations are formed from mpmath's own
kernel values and solved there, and the solution must then meet every optimality condition.
"""

import contextlib
import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import sympy
from flint import arb, fmpq

from kernlim.core.caching import cached_property
from kernlim.core.context import working_precision
from kernlim.core.errors import CertificationError, CheckFailedError
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.precision import ball_log2, bits_for, dyadic, rising_precisions
from kernlim.numerics.certified.certify import Answer
from kernlim.numerics.certified.convex.engine import ConvexEngine
from kernlim.numerics.certified.convex.fit import Fit
from kernlim.numerics.certified.convex.piecewise import PiecewiseFit
from kernlim.numerics.certified.convex.smooth import SmoothFit
from kernlim.numerics.certified.crosscheck import evaluate_twice, input_bits
from kernlim.numerics.certified.elimination import Elimination, MpNumbers
from kernlim.numerics.certified.ranges import Range
from kernlim.numerics.certified.system import Probes
from kernlim.numerics.certified.textbook import Textbook
from kernlim.numerics.certified.values import Value


class TextbookFit(Textbook):
    """One minimiser, at one precision. Identical rows share their multiplier by weight."""

    def __init__(self, hint: Fit, bits: int) -> None:
        super().__init__(replace(hint.convex.problem, sample_weights=None), bits)
        self.hint, self.loss, rows = hint, hint.convex.loss, hint.convex.rows
        self.pooled, self.slack = rows.pooled, fmpq(1, 2 ** (bits // 6))
        self.owners, self.row_weights = rows.owners.tolist(), rows.row_weights
        firsts = [same.first for same in self.pooled]
        # Row i gives the fitted value at pooled row i, from the multipliers and the bias.
        self.design = [
            [self.K[i, j] / (2 * self.alpha) for j in firsts] + [1] * self.problem.bias
            for i in firsts
        ]

    def _solve(self, equations: Sequence[tuple[MpNumbers, MpNumbers, MpNumbers]]) -> MpNumbers:
        """The multipliers and bias with a·uᵢ + b·fᵢ = c, for each row's (a, b, c)."""
        size, bias = len(equations), self.problem.bias
        rows = [[b * q for q in row] for row, (_, b, _) in zip(self.design, equations, strict=True)]
        matrix = self.mp.matrix(rows + [[1] * size + [0]] * bias)
        for i, (a, _, _) in enumerate(equations):
            matrix[i, i] += a
        return Elimination(matrix).solve([c for _, _, c in equations] + [0] * bias)

    def _rational(self, number: MpNumbers) -> fmpq:
        return dyadic(arb(self.mp.chop(number, self.mp.eps**4)))

    def _piecewise(self, hint: PiecewiseFit) -> MpNumbers:
        assert hint.solution is not None
        state, terms = hint.solution.state, [each.loss(self.loss) for each in self.pooled]
        equations = [(1, 0, self.number(u)) for u in state.x]
        for i in state.free:
            edge = terms[i].target - terms[i].tube * int(state.sides[i])
            equations[i] = self.number(terms[i].curvature), 1, self.number(edge)
        unknowns = self._solve(equations)
        for term, u, value in zip(terms, unknowns, self._values(unknowns), strict=False):
            u, value = self._rational(u), self._rational(value)
            near, close = (self.slack * (1 + abs(number)) for number in (value, u))
            least, most = term.multipliers(value + near)[0], term.multipliers(value - near)[1]
            self._require(least - close <= u <= most + close)
        return unknowns

    def _smooth(self, hint: SmoothFit) -> MpNumbers:
        start = [*hint.pooled, hint.bias][: len(self.design[0])]
        unknowns = self.mp.matrix([self.mp.convert(ball.mid()) for ball in start])
        for _ in range(3):
            values = self._values(unknowns)
            slopes, bends = (self._derivative(order, values) for order in (1, 2))
            rows = zip(values, slopes, bends, strict=True)
            unknowns = self._solve([(1, bend, bend * f - slope) for f, slope, bend in rows])
        change = self.mp.norm(self._values(unknowns) - values)
        self._require(change <= self.number(self.slack) * (1 + self.mp.norm(values)))
        return unknowns

    def _derivative(self, order: int, values: MpNumbers) -> list[MpNumbers]:
        function = sympy.lambdify("f, y", self.loss.expression(order), self.modules)
        pairs = zip(self.pooled, values, strict=True)
        return [
            self.number(each.weight) * function(f, self.number(each.target)) for each, f in pairs
        ]

    def _values(self, unknowns: MpNumbers) -> MpNumbers:
        return self.mp.matrix(self.design) * unknowns

    def _require(self, optimal: object) -> None:
        if not optimal:
            raise CheckFailedError("The engines disagree: in mpmath, the solution is not optimal.")

    @cached_property
    def _unknowns(self) -> MpNumbers:
        if isinstance(self.hint, PiecewiseFit):
            return self._piecewise(self.hint)
        assert isinstance(self.hint, SmoothFit)
        return self._smooth(self.hint)

    @cached_property
    def _solution(self) -> MpNumbers:
        shares = [
            self._unknowns[i] * self.number(weight / self.pooled[i].weight) / (2 * self.alpha)
            for i, weight in zip(self.owners, self.row_weights, strict=True)
        ]
        return self.mp.matrix([*shares, self._unknowns[self._unknowns.rows - 1]])

    def objective(self) -> MpNumbers:
        values = self._values(self._unknowns)
        if not self.loss.piecewise:
            return self.alpha * self.norm() + sum(self._derivative(0, values))
        pairs = zip(self.pooled, map(self._rational, values), strict=True)
        total = sum(each.loss(self.loss).value(value) for each, value in pairs)
        return self.alpha * self.norm() + self.number(total)


def _estimates(hint: Fit, name: str, probes: Probes, start: int) -> list[arb]:
    n = hint.convex.problem.n
    work = functools.partial(cost.scalar_work, 30 * n * n * (n + len(probes.points) + 60))
    for bits in rising_precisions(start, start << 7, work, hint.convex.unlimited):
        # mpmath calls a matrix singular when its pivots are merely far apart in size.
        with working_precision(bits), contextlib.suppress(ZeroDivisionError):
            textbook = functools.partial(TextbookFit, hint)
            return evaluate_twice(textbook, name, probes.points, bits, probes.operator)
    raise CertificationError("mpmath finds the optimality equations singular; use engine arb.")


def second_opinion(
    engine: ConvexEngine, name: str, probes: Probes, proved: Answer, digits: int
) -> Answer:
    """mpmath's values. A range or an exact value is kept, if mpmath's minimiser bears it out."""
    hint, bits = engine.best_fit(digits)
    # The chase after an unresolved value may have raised the precision far past the others' need.
    sizes = [ball_log2(value.ball()) for value in proved.values if value.resolved]
    tiny = max((-size for size in sizes if -math.inf < size < 0), default=0)
    enough = engine.precision(bits_for(digits) + math.ceil(min(tiny, bits)))
    bits = min(bits, enough + 4 * engine.convex.system.condition_bits)
    bits += input_bits(engine.convex.problem, probes.points)
    estimates = _estimates(hint, name, probes, bits)
    values: list[Value] = []
    for value, estimate in zip(proved.values, estimates, strict=True):
        with working_precision(bits):
            # An exact 0 comes out of mpmath as rounding error.
            wide = estimate + arb(0, ((1 + abs(estimate)) * arb(2) ** -(bits // 3)).upper())
        if isinstance(value, Range):
            if not value.may_contain(wide):
                raise CheckFailedError(f"The engines disagree: mpmath's {name} is out of range.")
            values.append(value)
        else:
            kept = (value.lower == value.upper or not value.resolved) and wide.overlaps(
                value.ball()
            )
            values.append(replace(value if kept else Value.of(estimate, digits), certified=False))
    return Answer(values, "mpmath", bits, 1)
