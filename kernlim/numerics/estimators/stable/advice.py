"""Refuse a system that is too large for every float64 route, and say what would pass."""

from dataclasses import replace

from kernlim.core.errors import LimitError
from kernlim.numerics.estimators.stable.base import RidgeSystem
from kernlim.numerics.estimators.stable.cholesky import cholesky_work
from kernlim.numerics.estimators.stable.planner import plan_routes

_WIDENINGS = 2, 5, 10, 20, 50, 100, 1000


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
