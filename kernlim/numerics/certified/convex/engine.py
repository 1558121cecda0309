"""Certify one quantity of a convex loss: raise the precision, and settle zeros and ties."""

import contextlib
import functools
import math
from collections.abc import Sequence
from dataclasses import replace

from flint import fmpq

from kernlim.core import cost
from kernlim.core.bounds import Work
from kernlim.core.context import working_precision
from kernlim.core.data import Point
from kernlim.core.problem import Problem
from kernlim.numerics.certified.arrays import identity
from kernlim.numerics.certified.convex import expansion
from kernlim.numerics.certified.convex.fit import Fit
from kernlim.numerics.certified.convex.machine import Machine
from kernlim.numerics.certified.convex.mirror import Mirror
from kernlim.numerics.certified.convex.piecewise import PiecewiseFit, is_constant
from kernlim.numerics.certified.convex.smooth import SmoothFit, require_minimiser
from kernlim.numerics.certified.precision import CHASE_SECONDS, EXTRA_BITS, NeedsPrecisionError
from kernlim.numerics.certified.ranges import Range, Span, certify_spans
from kernlim.numerics.certified.routes.base import Estimate
from kernlim.numerics.certified.routes.planner import DENSE_PREMIUM, FAST_ATTEMPTS, Answer
from kernlim.numerics.certified.values import bits_for
from kernlim.theory.losses import Loss

_ZERO: Span = fmpq(0), fmpq(0)


class ConvexEngine:
    """Keeps its last `fit`, made with `bits` bits, for the next quantity."""

    def __init__(self, problem: Problem, loss: Loss, unlimited: bool) -> None:
        self.machine = Machine(problem, loss, unlimited)
        self.fit: Fit | None = None
        self.bits = 0
        self._cheapest_work(64).require(unlimited)
        self._constant = loss.piecewise and is_constant(self.machine)
        if not loss.piecewise:
            require_minimiser(self.machine)

    def precision(self, accuracy: int) -> int:
        """The gap of a loss with kinks is linear in the error, so it needs the bits twice."""
        lost = self.machine.lost_bits
        return 3 * lost + (2 * accuracy if self.machine.loss.piecewise else accuracy) + 64

    def _plan(self, bits: int, attempts: int = 0) -> Estimate | None:
        """The expansion, unless the dense matrix is cheaper or due its turn after `attempts`."""
        plan, dense = expansion.estimate(self.machine, bits), self.machine.work(bits)
        premium = DENSE_PREMIUM if attempts >= FAST_ATTEMPTS else 1
        if plan is None or (dense.allowed and dense.seconds <= premium * plan.work.seconds):
            return None
        return plan

    def _cheapest_work(self, bits: int, attempts: int = 0) -> Work:
        plan = self._plan(bits, attempts)
        return plan.work if plan else self.machine.work(bits)

    def fit_with(self, bits: int, attempts: int = 0) -> Fit:
        plan, machine, last = self._plan(bits, attempts), self.machine, self.fit
        if self.fit is None or self.bits < bits or (attempts and self.fit.expansion and not plan):
            with working_precision(bits):
                features = expansion.Expansion(machine, plan.depth) if plan else None
                if machine.loss.piecewise:
                    start = last.solution if isinstance(last, PiecewiseFit) else None
                    self.fit = PiecewiseFit(machine, features or machine.matrix(), start)
                else:
                    earlier = last if isinstance(last, SmoothFit) else None
                    self.fit = SmoothFit(machine, earlier, features)
            self.bits = bits
        return self.fit

    @functools.cached_property
    def _exact_fit(self) -> PiecewiseFit | None:
        if self._constant:
            return PiecewiseFit(self.machine, None)
        if not self.machine.loss.piecewise or self.machine.exact_matrix is None:
            return None
        start = self.fit.solution if isinstance(self.fit, PiecewiseFit) else None
        return PiecewiseFit(self.machine, self.machine.exact_matrix, start)

    def best_fit(self, digits: int) -> tuple[Fit, int]:
        """The surest solution found so far, and the most bits that its equations can need."""
        bits = max(self.bits, self.precision(bits_for(digits)))
        exact = vars(self).get("_exact_fit")
        if self._constant and self.machine.strict:
            # The multipliers cancel at each point, whichever definite matrix stands for Q.
            exact = PiecewiseFit(self.machine, identity(self.machine.size))
        if exact is not None and exact.solution is not None:
            return exact, bits + 2 * self.machine.system.condition_bits * self.machine.strict
        return self.fit_with(bits), bits

    def compute(self, name: str, at: Sequence[Point], digits: int) -> Answer:
        machine, attempts = self.machine, 0
        if name == "coefficients" and not machine.strict:
            # Balls cannot tell how a singular matrix leaves the coefficients open.
            exact = machine.loss.piecewise and machine.exact_matrix is not None
        else:
            exact = self._constant

        def enclose(bits: int) -> list[Span]:
            nonlocal attempts
            attempts += 1
            if exact:
                assert self._exact_fit is not None
                with working_precision(self.precision(bits)):
                    return _evaluate(self._exact_fit, name, at, thorough=False)
            fit = self.fit_with(self.precision(bits), attempts - 1)
            with working_precision(self.bits):
                spans = _evaluate(fit, name, at, thorough=attempts > 1)
                return self._by_symmetry(fit, name, at, spans)

        def exactly(indices: list[int]) -> dict[int, Span]:
            if self._exact_fit is None or (name == "coefficients" and not machine.strict):
                return {}
            with working_precision(64):
                spans = _evaluate(self._exact_fit, name, at, thorough=False)
            rational = [i for i in indices if all(isinstance(e, fmpq | None) for e in spans[i])]
            return {index: spans[index] for index in rational}

        def work(bits: int) -> Work:
            bits = self.precision(bits)
            if plan := self._plan(bits, attempts):
                return plan.work + expansion.prediction_work(machine, plan, at)
            return self.machine.work(bits) + cost.kernel_work(len(at) * machine.size, bits)

        first = bits_for(digits)
        if not (machine.loss.piecewise or self._plan(self.precision(first))):
            newton = cost.newton_by_matrix(machine.size, self.precision(first))
            (work(first) + newton).require(machine.unlimited)
        found = certify_spans(
            enclose,
            digits,
            first,
            exactly,
            work=work,
            unlimited=machine.unlimited,
            well_posed=machine.strict,
            extra_bits=EXTRA_BITS + 2 * machine.system.condition_bits,
        )
        value = found.values[0]
        if name == "bias" and not (exact or isinstance(value, Range)) and self._bias_varies():
            found = replace(found, values=[Range(value, value, digits)])
        expanded = self.fit is not None and self.fit.expansion is not None
        route = "exact" if exact else "duality gap, expansion" if expanded else "duality gap"
        return Answer(found.values, route, 0 if exact else self.bits, found.attempts)

    def _bias_varies(self) -> bool:
        """Whether the bias is proved to have a range, though one too narrow for its digits to show.

        At large σ such a range is about as wide as 1/σ², or a low power of that.
        """
        machine, start = self.machine, bits_for(1)
        flat = math.ceil(max(64, 2 * machine.system.log2_width))
        for bits in (self.precision(start + power * flat) for power in (0, 1, 2, 4)):
            if self._cheapest_work(bits).seconds > CHASE_SECONDS and bits > self.bits:
                break
            with contextlib.suppress(NeedsPrecisionError, ZeroDivisionError):
                fit = self.fit_with(bits)
                with working_precision(self.bits):
                    low, high = fit.offsets
                    if low is None or high is None or low < high:
                        return True
                    if fit.has_unique_bias():
                        return False
        return False

    def _by_symmetry(
        self, fit: Fit, name: str, at: Sequence[Point], spans: list[Span]
    ) -> list[Span]:
        """Put an exact 0 for each span that looks like one, if the data's symmetry proves it."""
        suspects = [i for i, span in enumerate(spans) if all(map(_may_be_zero, span))]
        pairs = cost.kernel_work(self.machine.size * (self.machine.size + len(at)), 64)
        if not (pairs.allowed or self.machine.unlimited):
            return spans
        if not suspects or not (mirror := Mirror(self.machine, fit.candidates())).balanced:
            return spans
        machine, proved = self.machine, []
        if name == "coefficients" and machine.strict:
            places = machine.rows.row_places[suspects]
            proved = [
                len(machine.rows.groups[point]) == 1 and mirror.cancels(point) for point in places
            ]
        elif name == "norm":
            proved = [all(mirror.vanishes(machine.rows.points))]
        elif name in ("predict", "bias") and fit.has_unique_bias():
            proved = mirror.vanishes([at[i] for i in suspects]) if at else [True]
        zeros = {index for index, zero in zip(suspects, proved, strict=False) if zero}
        return [_ZERO if index in zeros else span for index, span in enumerate(spans)]


def _may_be_zero(end: object) -> bool:
    return hasattr(end, "contains") and bool(end.contains(0))


def _evaluate(fit: Fit, name: str, at: Sequence[Point], thorough: bool) -> list[Span]:
    match name:
        case "predict":
            return fit.predict(at, thorough)
        case "coefficients":
            return fit.coefficients()
        case "bias":
            return [fit.offsets]
        case _:
            number = fit.norm() if name == "norm" else fit.objective()
            return [(number, number)]
