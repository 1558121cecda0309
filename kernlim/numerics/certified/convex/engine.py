"""Certify one quantity of a convex loss: raise the precision, and settle zeros and ties."""

import contextlib
import math
from dataclasses import replace

from flint import fmpq

from kernlim.core.bounds import Work
from kernlim.core.caching import cached_property
from kernlim.core.context import working_precision
from kernlim.model.problem import Problem
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import identity
from kernlim.numerics.arithmetic.precision import (
    CHASE_SECONDS,
    EXTRA_BITS,
    TOO_FEW_BITS,
    bits_for,
)
from kernlim.numerics.certified.certify import Answer
from kernlim.numerics.certified.convex import expansion
from kernlim.numerics.certified.convex.fit import Fit, split_operator
from kernlim.numerics.certified.convex.piecewise import PiecewiseFit, constant_fits
from kernlim.numerics.certified.convex.problem import ConvexProblem
from kernlim.numerics.certified.convex.sign_symmetry import SignSymmetry
from kernlim.numerics.certified.convex.smooth import SmoothFit, require_minimiser
from kernlim.numerics.certified.ranges import Range, Span, certify_spans
from kernlim.numerics.certified.square.routes.planner import DENSE_PREMIUM, FAST_ATTEMPTS
from kernlim.numerics.certified.system import Probes

_ZERO: Span = fmpq(0), fmpq(0)


class ConvexEngine:
    """Keeps its last `fit`, made with `bits` bits, for the next quantity."""

    def __init__(self, problem: Problem, unlimited: bool) -> None:
        self.convex, loss = ConvexProblem(problem, unlimited), problem.loss
        self.fit: Fit | None = None
        self.bits = 0
        self.cheapest_work(64).require(unlimited)
        self._constant = loss.piecewise and bool(
            constant_fits(self.convex.rows, loss, problem.bias)
        )
        if not loss.piecewise:
            require_minimiser(self.convex)

    def precision(self, accuracy: int) -> int:
        """The gap of a loss with kinks is linear in the error, so it needs the bits twice."""
        lost = self.convex.lost_bits
        return 3 * lost + (2 * accuracy if self.convex.loss.piecewise else accuracy) + 64

    def _plan(self, bits: int, attempts: int = 0) -> expansion.FeaturePlan | None:
        """The expansion, unless the dense matrix is cheaper or due its turn after `attempts`."""
        plan, dense = expansion.estimate(self.convex, bits), self.convex.work(bits)
        premium = DENSE_PREMIUM if attempts >= FAST_ATTEMPTS else 1
        if plan is None or (dense.allowed and dense.seconds <= premium * plan.work.seconds):
            return None
        return plan

    def cheapest_work(self, bits: int, attempts: int = 0) -> Work:
        plan = self._plan(bits, attempts)
        return plan.work if plan else self.convex.work(bits)

    def fit_with(self, bits: int, attempts: int = 0) -> Fit:
        plan, convex, last = self._plan(bits, attempts), self.convex, self.fit
        if self.fit is None or self.bits < bits or (attempts and self.fit.expansion and not plan):
            with working_precision(bits):
                features = expansion.build(convex, plan) if plan else None
                if convex.loss.piecewise:
                    start = last.solution if isinstance(last, PiecewiseFit) else None
                    self.fit = PiecewiseFit(convex, features or convex.matrix(), start)
                else:
                    earlier = last if isinstance(last, SmoothFit) else None
                    self.fit = SmoothFit(convex, earlier, features)
            self.bits = bits
        return self.fit

    @cached_property
    def _exact_fit(self) -> PiecewiseFit | None:
        if self._constant:
            return PiecewiseFit(self.convex, None)
        if not self.convex.loss.piecewise or self.convex.exact_matrix is None:
            return None
        start = self.fit.solution if isinstance(self.fit, PiecewiseFit) else None
        return PiecewiseFit(self.convex, self.convex.exact_matrix, start)

    def best_fit(self, digits: int) -> tuple[Fit, int]:
        """The surest solution found so far, and the most bits that its equations can need."""
        bits = max(self.bits, self.precision(bits_for(digits)))
        exact = vars(self).get("_exact_fit")
        if self._constant and self.convex.strict:
            # The multipliers cancel at each point, whichever definite matrix stands for Q.
            exact = PiecewiseFit(self.convex, identity(self.convex.size))
        if exact is not None and exact.solution is not None:
            return exact, bits + 2 * self.convex.system.condition_bits * self.convex.strict
        return self.fit_with(bits), bits

    def compute(self, name: str, probes: Probes, digits: int) -> Answer:
        convex, at, attempts = self.convex, probes.points, 0
        if name == "coefficients" and not convex.strict:
            # Balls cannot tell how a singular matrix leaves the coefficients open.
            exact = convex.loss.piecewise and convex.exact_matrix is not None
        else:
            exact = self._constant

        def enclose(bits: int) -> list[Span]:
            nonlocal attempts
            attempts += 1
            if exact:
                assert self._exact_fit is not None
                with working_precision(self.precision(bits)):
                    return _evaluate(self._exact_fit, name, probes, thorough=False)
            fit = self.fit_with(self.precision(bits), attempts - 1)
            with working_precision(self.bits):
                spans = _evaluate(fit, name, probes, thorough=attempts > 1)
                return self._by_symmetry(fit, name, probes, spans)

        def exactly(indices: list[int]) -> dict[int, Span]:
            if self._exact_fit is None or (name == "coefficients" and not convex.strict):
                return {}
            with working_precision(64):
                spans = _evaluate(self._exact_fit, name, probes, thorough=False)
            rational = [i for i in indices if all(isinstance(e, fmpq | None) for e in spans[i])]
            return {index: spans[index] for index in rational}

        def work(bits: int) -> Work:
            bits = self.precision(bits)
            if plan := self._plan(bits, attempts):
                return plan.work + expansion.prediction_work(convex, plan, probes)
            return self.convex.work(bits) + cost.kernel_work(len(at) * convex.size, bits)

        first = bits_for(digits)
        if not (convex.loss.piecewise or self._plan(self.precision(first))):
            newton = cost.newton_by_matrix(convex.size, self.precision(first))
            (work(first) + newton).require(convex.unlimited)
        found = certify_spans(
            enclose,
            digits,
            first,
            exactly,
            work=work,
            unlimited=convex.unlimited,
            well_posed=convex.strict,
            extra_bits=EXTRA_BITS + 2 * convex.system.condition_bits,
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
        convex, start = self.convex, bits_for(1)
        flat = math.ceil(max(64, 2 * convex.system.log2_width))
        for bits in (self.precision(start + power * flat) for power in (0, 1, 2, 4)):
            if self.cheapest_work(bits).seconds > CHASE_SECONDS and bits > self.bits:
                break
            with contextlib.suppress(*TOO_FEW_BITS):
                fit = self.fit_with(bits)
                with working_precision(self.bits):
                    low, high = fit.biases
                    if low is None or high is None or low < high:
                        return True
                    if fit.has_unique_bias():
                        return False
        return False

    def _by_symmetry(self, fit: Fit, name: str, probes: Probes, spans: list[Span]) -> list[Span]:
        """Put an exact 0 for each span that looks like one, if the data's symmetry proves it."""
        suspects = [i for i, span in enumerate(spans) if all(map(_may_be_zero, span))]
        at, (derivative, factor) = probes.points, split_operator(probes.operator)
        pairs = cost.kernel_work(self.convex.size * (self.convex.size + len(at)), 64)
        if not (pairs.allowed or self.convex.unlimited):
            return spans
        if not suspects:
            return spans
        convex, symmetry, proved = self.convex, SignSymmetry(self.convex, fit.candidates()), []
        if name == "coefficients" and convex.strict:
            places = convex.rows.row_places[suspects]
            proved = [
                len(convex.rows.groups[point]) == 1 and symmetry.cancels(point) for point in places
            ]
        elif name == "norm":
            proved = [symmetry.balanced and all(symmetry.vanishes(convex.rows.points))]
        elif name in ("predict", "bias") and (
            factor == 0 or not convex.problem.bias or (symmetry.balanced and fit.has_unique_bias())
        ):
            points = [at[i] for i in suspects] if at else []
            parts = [symmetry.vanishes(points)] if points and factor != 0 else []
            parts += [symmetry.vanishes(points, derivative)] if derivative else []
            proved = list(map(all, zip(*parts, strict=True))) if points else [True]
        zeros = {index for index, zero in zip(suspects, proved, strict=False) if zero}
        return [_ZERO if index in zeros else span for index, span in enumerate(spans)]


def _may_be_zero(end: object) -> bool:
    return hasattr(end, "contains") and bool(end.contains(0))


def _evaluate(fit: Fit, name: str, probes: Probes, thorough: bool) -> list[Span]:
    match name:
        case "predict":
            return fit.observe(probes, thorough)
        case "coefficients":
            return fit.coefficients()
        case "bias":
            return [fit.biases]
        case "norm" | "objective":
            number = fit.norm() if name == "norm" else fit.objective()
            return [(number, number)]
    raise NotImplementedError(name)
