"""Pick the cheapest route for a request, and fall back on the dense one when it fails."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from flint import arb

from kernlim.core.bounds import MAX_SECONDS, Work
from kernlim.core.context import working_precision
from kernlim.model.problem import on_rows
from kernlim.numerics.arithmetic.precision import EXTRA_BITS, Number, bits_for
from kernlim.numerics.certified.certify import Answer, certify
from kernlim.numerics.certified.square.routes.base import Request, Route, RoutePlan
from kernlim.numerics.certified.square.routes.bordered import BorderedRefinement
from kernlim.numerics.certified.square.routes.dense import Dense
from kernlim.numerics.certified.square.routes.graded import Graded
from kernlim.numerics.certified.square.routes.interpolation_expansion import InterpolationExpansion
from kernlim.numerics.certified.square.routes.low_rank import LowRank
from kernlim.numerics.certified.square.routes.refinement import Refinement
from kernlim.numerics.certified.square.routes.residual import ResidualRoute
from kernlim.numerics.certified.square.routes.ridge_expansion import RidgeExpansion
from kernlim.numerics.certified.square.routes.schur import Schur
from kernlim.numerics.certified.square.routes.symmetric import Symmetric
from kernlim.numerics.certified.system import System

ROUTES: tuple[type[Route], ...] = (
    Dense,
    Schur,
    Symmetric,
    Refinement,
    BorderedRefinement,
    RidgeExpansion,
    InterpolationExpansion,
    LowRank,
    Graded,
)

# The fast routes bound errors in norm, so a value that they miss this often is probably tiny,
# which the dense route resolves at no extra precision. It takes over unless it is far dearer.
FAST_ATTEMPTS = 2
DENSE_PREMIUM = 20
# Products in slices are as blind to tiny values, so their speed must not keep the others out.
SLICES_HANDICAP = 8
# A log det or an entry of the inverse that they miss is more likely tiny than cancelled. So the
# dense route is next, at the first accuracy, unless it costs so many times their next attempt.
TINY_PREMIUM = 6

# What a refusal tries for its advice. From 500 to 1,500 rows, the estimate itself is slow.
_FEWER_DIGITS = 1000, 100, 30, 17
_FEWER_TEST_POINTS = 10_000, 1000, 100
_FEWER_ROWS = 4000, 2000, 400, 100


class Planner:
    """Serves one system's requests, and keeps each route's last factorization for the next."""

    def __init__(self, system: System, unlimited: bool) -> None:
        self.system, self.unlimited = system, unlimited
        self._kept: dict[type[Route], Route] = {}

    def _is_kept(self, route: type[Route], estimate: RoutePlan) -> bool:
        kept = self._kept.get(route)
        return (
            kept is not None
            and kept.plan.bits >= estimate.bits
            and kept.plan.depth >= estimate.depth
        )

    def choose(
        self,
        request: Request,
        accuracy: int,
        tried: Sequence[type[Route]] = (),
        without: type[Route] | None = None,
    ) -> tuple[type[Route], RoutePlan]:
        able = [
            route
            for route in ROUTES
            if self.system.problem.structure in route.supports and request.needs <= route.serves
            if route.keeps_its_work or not self._kept
            if route is not without and (route.differentiates or request.probes.operator is None)
        ]
        estimates = {
            route: estimate
            for route in able
            if route is not LowRank and (estimate := route.estimate(self.system, request, accuracy))
        }

        is_bulky = bool(request.needs - {"mean", "fit", "products"})

        def price(route: type[Route]) -> tuple[bool, float]:
            work = estimates[route].work
            seconds = work.seconds / (3 if self._is_kept(route, estimates[route]) else 1)
            if route is Dense and len(tried) >= FAST_ATTEMPTS:
                seconds /= DENSE_PREMIUM
            if route is Refinement and len(tried) >= FAST_ATTEMPTS and is_bulky:
                seconds *= SLICES_HANDICAP
            return not work.allowed, seconds

        best = min(estimates, key=price)
        is_refused, seconds = price(best)
        # A low rank can stay cheap at any precision, and would never give the dense route its turn.
        is_dense_turn = best is Dense and len(tried) >= FAST_ATTEMPTS and not is_refused
        if LowRank in able and not is_dense_turn:
            # Its estimate is a search, whose effort depends on what there is to gain.
            rival = max(seconds, MAX_SECONDS * is_refused)
            if estimate := LowRank.estimate(self.system, request, accuracy, rival, self.unlimited):
                estimates[LowRank] = estimate
                best = min(best, LowRank, key=price)
        return best, estimates[best]

    def _passes(self, request: Request, digits: int) -> bool:
        accuracy = bits_for(digits) + self.system.argument_bits(request.at)
        return self.choose(request, accuracy)[1].work.allowed

    def _advice(self, request: Request, digits: int) -> str:
        """A smaller job whose own estimate is within the limit, if one of those tried is."""
        problem = self.system.problem
        for fewer in _FEWER_DIGITS:
            if fewer < digits and self._passes(request, fewer):
                return f"With {fewer:,} digits it would pass."
        for fewer in _FEWER_TEST_POINTS:
            some = request.probes._replace(points=request.at[:fewer])
            if fewer < len(request.at) and self._passes(replace(request, probes=some), digits):
                return f"With {fewer:,} test points at a time it would pass."
        for fewer in _FEWER_ROWS:
            if problem.tail_size <= fewer < problem.n:
                part = on_rows(problem, range(fewer))
                if Planner(System(part), unlimited=False)._passes(request, digits):
                    return f"With the first {fewer:,} rows it would pass."
        return ""

    def run(
        self,
        request: Request,
        formula: Callable[[Route], Sequence[Number]],
        digits: int,
        exactly: Callable[[list[int]], Mapping[int, Number]],
        on_failure: Callable[[], None],
        extra_bits: int = EXTRA_BITS,
        without: type[Route] | None = None,
    ) -> Answer:
        """Certify `formula`'s values. `on_failure` may raise an error that explains a failure."""
        tried: list[type[Route]] = []
        used: list[tuple[str, int]] = []
        accuracy = bits_for(digits) + self.system.argument_bits(request.at)

        @functools.cache
        def choice(wanted: int, attempts: int) -> tuple[type[Route], RoutePlan]:
            route, estimate = self.choose(request, wanted, tried, without)
            # The bits are doubled for a value that could not be told from 0.
            is_missed = set(tried) == {Refinement} and wanted + loss >= 2 * start
            if is_missed and request.needs in ({"inverse"}, {"det"}):
                dense = Dense.estimate(self.system, request, accuracy)
                is_cheap = dense.work.seconds < TINY_PREMIUM * estimate.work.seconds
                if dense.work.allowed and is_cheap:
                    return Dense, dense
            return route, estimate

        start = choice(accuracy, 0)[1].bits
        # The loop counts in the first route's bits; what is not lost to conditioning is accuracy.
        loss = start - accuracy

        def enclose(bits: int) -> Sequence[Number]:
            route, estimate = choice(bits - loss, len(tried))
            tried.append(route)
            with contextlib.suppress(ArithmeticError):
                if not self._is_kept(route, estimate):
                    # The memory may not hold the old one beside the new.
                    self._kept.pop(route, None)
                    with working_precision(estimate.bits):
                        self._kept[route] = route(self.system, estimate)
                built = self._kept[route]
                used.append((built.name, built.plan.bits))
                with working_precision(built.plan.bits):
                    return formula(built)
            on_failure()
            if issubclass(route, ResidualRoute):
                self.system.condition_bits += 32 + self.system.condition_bits // 4
            return [arb.nan()]

        def work(bits: int) -> Work:
            return choice(bits - loss, len(tried))[1].work

        work(start).require(self.unlimited, lambda: self._advice(request, digits))
        certified = certify(
            enclose,
            digits,
            start,
            work=work,
            unlimited=self.unlimited,
            exactly=exactly,
            well_posed=bool(self.system.kernel.definite),
            extra_bits=extra_bits + 2 * self.system.condition_bits,
        )
        name, bits = used[-1]
        return replace(certified, route=name, bits=bits)
