"""The true joint hinge problem, by the method of multipliers on the rounded one."""

from dataclasses import replace

import numpy as np

from kernlim.numerics.estimators.floats.points import Floats
from kernlim.numerics.estimators.inner.class_loss import score_size
from kernlim.numerics.estimators.inner.class_newton import ClassNewton, Iterate
from kernlim.numerics.estimators.inner.joint_fit import JointFit
from kernlim.numerics.estimators.inner.joint_loss import RoundedJointHinge
from kernlim.numerics.estimators.inner.problem import TOLERANCE

# All empirical.
_ROUNDS = 30
_STEPS = 1000
_NARROWING = 0.25
_NARROWEST = 1e-11
# Rounds that may pass without progress, unless the gap is already down to this share of W.
_PATIENCE = 4
_GAP_FLOOR = 1e-14
# A round ends within this share of what the last one gained.
_ROUND_TOL = 1e-4
# A round works on this many rows for each that has a pair in the corner, if they are far fewer.
_NEAR = 3
_LEAST_NEAR = 200
# The error that is aimed at, beside the one that is accepted.
_AIM = 0.5


def exact_fit(loss: RoundedJointHinge, start: Floats) -> JointFit:
    """Solve the true problem, from near the solution with this rounding."""
    shares = loss.levels(start).clip(0, 1)
    best = fit = JointFit(loss, start, shares)
    wanted = TOLERANCE * score_size(loss.scores(start))
    gained, idle = fit.gap, 0
    for _ in range(_ROUNDS):
        # Centred on the last multipliers, the rounded problem is the augmented Lagrangian.
        loss = replace(loss, centres=fit.shares, unit=max(loss.unit * _NARROWING, _NARROWEST))
        noise = 1e-30 * float(np.square(fit.shares * loss.costs).sum())
        before, fit = fit, _round(loss, fit, max(_ROUND_TOL * min(gained, fit.gap), noise))
        gained = loss.unit * float(np.square(fit.shares - before.shares).sum(axis=0) @ loss.costs)
        idle = 0 if fit.gap < best.gap / 2 else idle + 1
        best = min(best, fit, key=lambda each: each.gap)
        if best.bound <= _AIM * wanted:
            break
        # Rounding errors grow as the width falls, and take over in the end.
        if best.converged and idle >= (1 if best.gap <= _GAP_FLOOR * best.value else _PATIENCE):
            break
    return best.finished(_AIM * wanted)


def _round(loss: RoundedJointHinge, fit: JointFit, tolerance: float) -> JointFit:
    def done(at: Iterate) -> bool:
        return at.decrement <= tolerance

    newton, start = ClassNewton(), fit.unknowns
    cornered = ((fit.shares > 0) & (fit.shares < 1)).any(axis=0)
    count = _NEAR * np.count_nonzero(cornered) + _LEAST_NEAR
    if count < 0.7 * len(cornered):
        distances = np.abs(fit.shortfalls)
        distances.put(loss.own, np.inf)
        near = np.zeros(len(cornered), bool)
        near[np.argpartition(distances.min(axis=0) * ~cornered, count)[:count]] = True
        outer_pull = (fit.multipliers() * ~near) @ loss.design
        part = loss.on(np.flatnonzero(near), outer_pull)
        found = newton.minimise(part, start, done, _STEPS)
        shares = loss.levels(found.unknowns).clip(0, 1)
        if done(found) and ((shares == fit.shares).all(axis=0) | near).all():
            shares[:, near] = found.levels.clip(0, 1)
            return JointFit(loss, found.unknowns, shares)
        # Other rows have reached a corner.
        start = min(start, found.unknowns, key=lambda each: Iterate.at(loss, each).value)
    found = newton.minimise(loss, start, done, _STEPS)
    return JointFit(loss, found.unknowns, found.levels.clip(0, 1))
