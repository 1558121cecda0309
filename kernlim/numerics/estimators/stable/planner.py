"""The float64 routes worth trying on a system, in order. A poor order costs only time."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from kernlim.core.bounds import Work
from kernlim.core.errors import LimitError
from kernlim.numerics.estimators.stable.base import FloatRoute, RidgeSystem
from kernlim.numerics.estimators.stable.cholesky import (
    Cholesky,
    Factor,
    cholesky_work,
    may_use_products,
)
from kernlim.numerics.estimators.stable.features import log_tail_trace
from kernlim.numerics.estimators.stable.graded import Graded, graded_work
from kernlim.numerics.estimators.stable.least_squares import LeastSquares, least_squares_work
from kernlim.numerics.estimators.stable.refined import Refined, refined_work
from kernlim.theory.monomials import count_monomials

_WIDENINGS = 2, 5, 10, 20, 50, 100, 1000

_MAX_DEGREE = 150
_MAX_FEATURES = 20_000
# With more points than this, a much cheaper expansion goes before Cholesky.
_MANY_POINTS = 1_000
# Cholesky's estimate has probes for each target. With more, refining is the cheaper way.
_FEW_TARGETS = 3
# Cholesky seldom has ten digits below this α/n.
_SMALL_RIDGE = 1e-7


class Plan(NamedTuple):
    build: Callable[[RidgeSystem], FloatRoute]
    work: Work


def plan_routes(system: RidgeSystem) -> list[Plan]:
    first, *later = _cholesky_plans(system)
    one_point = (system.box[0] == system.box[1]).all()
    # Outside this range the series is too long, or ‖z‖² underflows.
    if not (one_point or 1e-140 < system.radius < math.sqrt(_MAX_DEGREE / 3)):
        return [first, *later]
    linear, graded = _least_squares_plans(system), _graded_plans(system)
    cheap = [plan for plan in linear if plan.work.seconds < refined_work(system).seconds]
    rest = sorted(linear[len(cheap) :] + graded, key=lambda plan: plan.work.seconds)
    ahead = 0
    if system.n > _MANY_POINTS or system.log_alpha < math.log(_SMALL_RIDGE * system.n):
        ahead = sum(plan.work.seconds < cholesky_work(system).seconds / 2 for plan in cheap)
    return [*cheap[:ahead], first, *cheap[ahead:], *later, *rest]


def _cholesky_plans(system: RidgeSystem) -> list[Plan]:
    work, factor, products = cholesky_work(system), Factor(), may_use_products(system)
    plans = [
        Plan(functools.partial(Cholesky, products=products, factor=factor), work),
        Plan(functools.partial(Refined, factor=factor), refined_work(system)),
    ]
    if system.targets.shape[1] > _FEW_TARGETS:
        plans.reverse()
    return [*plans, Plan(Cholesky, work)] if products else plans


def _degrees(system: RidgeSystem, most: int) -> list[int]:
    """The degrees that have at most so many features."""
    degrees = range(_MAX_DEGREE + 1)
    return list(itertools.takewhile(lambda q: count_monomials(system.dim, q) <= most, degrees))


def _tail_is_below(system: RidgeSystem, degree: int, ratio: float) -> bool:
    return log_tail_trace(system, degree) <= system.log_alpha + math.log(ratio)


def _least_squares_plans(system: RidgeSystem) -> list[Plan]:
    """The least degree with a negligible tail, then higher ones for points far outside."""
    degrees = _degrees(system, min(_MAX_FEATURES, max(2 * system.n, 500)))
    enough = [q for q in degrees if _tail_is_below(system, q, 1e-15)]
    if not enough or system.log_alpha == -math.inf:
        return []
    chosen = {min(enough[0] + more, enough[-1]) for more in (0, 3, 12, 48)}
    return [
        Plan(functools.partial(LeastSquares, degree=q), least_squares_work(system, q))
        for q in sorted(chosen)
    ]


def _graded_plans(system: RidgeSystem) -> list[Plan]:
    """The least degree whose tail does not dwarf the ridge or whose features fill the space.

    Higher ones move more of the matrix into features, which halves the digits that it loses.
    """
    degrees = _degrees(system, min(_MAX_FEATURES, max(5 * system.n, 1_500)))
    if not degrees:
        return []
    first = next(
        (
            q
            for q in degrees
            if _tail_is_below(system, q, 1e4) or count_monomials(system.dim, q) >= system.n
        ),
        degrees[-1],
    )
    chosen = {min(first + more, degrees[-1]) for more in (0, 1, 4, 16)}
    return [
        Plan(functools.partial(Graded, degree=q), graded_work(system, q)) for q in sorted(chosen)
    ]


def too_large(system: RidgeSystem) -> LimitError:
    """Neither digits nor the ridge change the work of Cholesky's route, so neither is advised."""
    rows = system.n
    while rows > 1 and not cholesky_work(replace(system, points=system.points[:rows])).allowed:
        rows = int(float(f"{0.9 * rows:.2g}"))
    advice = f"With {rows:,} rows"
    for factor in _WIDENINGS:
        wider = replace(system, sigma=factor * system.sigma)
        if any(plan.work.allowed for plan in plan_routes(wider)):
            advice += f", or with sigma = {wider.sigma:.6g},"
            break
    cheapest = min((plan.work for plan in plan_routes(system)), key=lambda work: work.memory)
    return cheapest.refusal(advice=f"{advice} it would pass.")
