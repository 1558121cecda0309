"""The true joint hinge problem, by the method of multipliers on the rounded one."""

from dataclasses import replace

import numpy as np

from kernlim.numerics.estimators.floats.points import Floats
from kernlim.numerics.estimators.inner.class_loss import score_size
from kernlim.numerics.estimators.inner.class_newton import ClassNewton, Iterate
from kernlim.numerics.estimators.inner.hinge_newton import SUM_ROUNDING
from kernlim.numerics.estimators.inner.joint_fit import JointFit
from kernlim.numerics.estimators.inner.joint_loss import RoundedJointHinge
from kernlim.numerics.estimators.inner.problem import TOLERANCE

# All empirical.
_ROUNDS = 26
_STEPS = 1000
_NARROWING = 0.25
# The narrowest width for a cost of 1, and the range in which it stays.
_NARROWEST = 2e-16
_NARROWEST_RANGE = 4e-15, 2e-12
# Rounds that may pass without progress, once the width is within this many of the largest miss.
_PATIENCE = 4
_FELT_WITHIN = 10
# A miss below this share of the scores' size is rounding.
_LEAST_MISS = 1e-14
# A round ends within this share of what the last one gained.
_ROUND_TOL = 1e-4
_LATE_MISS = 1e-6
_STALLS = 25
# A round works on this many rows for each that has a pair in the corner, if they are far fewer.
_NEAR = 3
_LEAST_NEAR = 200
# The error that is aimed at, beside the one that is accepted.
_AIM = 0.5


def exact_fit(loss: RoundedJointHinge, start: Floats) -> JointFit:
    """Solve the true problem, from near the solution with this rounding."""
    shares = loss.levels(start).clip(0, 1)
    best = fit = JointFit(loss, start, shares)
    size = score_size(loss.scores(start))
    wanted = _AIM * TOLERANCE * size
    narrowest = float(np.clip(_NARROWEST * loss.costs.max(), *_NARROWEST_RANGE))
    gained, idle = fit.gap, 0
    for _ in range(_ROUNDS):
        # Centred on the last multipliers, the rounded problem is the augmented Lagrangian.
        loss = replace(loss, centres=fit.shares, unit=max(loss.unit * _NARROWING, narrowest))
        before, fit = fit, _round(loss, fit, _ROUND_TOL * min(gained, fit.slack))
        gained = loss.unit * float(np.square(fit.shares - before.shares).sum(axis=0) @ loss.costs)
        # A round moves a multiplier by its miss over the width, so tiny misses have to wait.
        waiting = _LEAST_MISS * size < fit.largest_miss < loss.unit / _FELT_WITHIN
        idle = 0 if fit.gap < best.gap / 2 or waiting else idle + 1
        best = min(best, fit, key=lambda each: each.gap)
        if best.bound <= wanted or (best.converged and loss.unit == narrowest):
            break
        # Rounding errors grow as the width falls, and take over in the end.
        if best.converged and idle >= _PATIENCE:
            break
    return best.finished(wanted)


def _round(loss: RoundedJointHinge, fit: JointFit, tolerance: float) -> JointFit:
    least, stalls = np.inf, 0

    def done(at: Iterate) -> bool:
        """Near the end w and the multipliers must agree too, as closely as they can be made to."""
        nonlocal least, stalls
        if not at.decrement <= tolerance or fit.largest_miss > _LATE_MISS:
            return at.decrement <= tolerance
        stalls = 0 if at.decrement < least / 2 else stalls + 1
        least = min(least, at.decrement)
        return at.decrement <= noise or stalls >= _STALLS

    noise = SUM_ROUNDING**2 * float(np.square(fit.shares * loss.costs).sum())
    tolerance = max(tolerance, noise)
    newton, start = ClassNewton(), fit.unknowns
    cornered = ((fit.shares > 0) & (fit.shares < 1)).sum(axis=0) > 0
    count = _NEAR * np.count_nonzero(cornered) + _LEAST_NEAR
    if count < 0.7 * len(cornered):
        distances = np.abs(fit.shortfalls)
        distances.put(loss.own, np.inf)
        near = np.zeros(len(cornered), np.bool_)
        near[np.argpartition(distances.min(axis=0) * ~cornered, count)[:count]] = True
        outer_pull = (fit.multipliers() * ~near) @ loss.design
        part = loss.on(np.flatnonzero(near), outer_pull)
        found = newton.minimise(part, start, done, _STEPS)
        shares = loss.levels(found.unknowns).clip(0, 1)
        if found.decrement <= tolerance and ((shares == fit.shares).all(axis=0) | near).all():
            shares[:, near] = found.levels.clip(0, 1)
            return JointFit(loss, found.unknowns, shares)
        # Other rows have reached a corner.
        start = min(start, found.unknowns, key=lambda each: Iterate.at(loss, each).value)
        least, stalls = np.inf, 0
    found = newton.minimise(loss, start, done, _STEPS)
    return JointFit(loss, found.unknowns, found.levels.clip(0, 1))
