"""Minimise ½ Σ ‖w_k‖² plus a smooth convex loss of the classes' scores.

The Newton matrix has (classes × features)² entries, and costs as much as many gradients. So it
is kept from step to step, and from one problem to the next, and L-BFGS makes up for its age.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from kernlim.core.caching import cached_property
from kernlim.numerics.estimators.floats.points import Floats
from kernlim.numerics.estimators.inner.class_loss import ClassLoss
from kernlim.numerics.estimators.inner.class_pairs import CALL_FLOPS, Inverse
from kernlim.numerics.estimators.inner.line_search import flat_length

# All empirical. A solve takes so many steps even with a fresh matrix.
_USUAL_STEPS = 2
_MEMORY = 20
_FLATNESS = 0.3


@dataclass
class Iterate:
    """`pull` is minus the gradient, and `decrement` about twice what is left to gain."""

    loss: ClassLoss
    unknowns: Floats
    levels: Floats
    slopes: Floats
    decrement: float = np.inf

    def __post_init__(self) -> None:
        self.multipliers = self.loss.multipliers(self.slopes, self.loss.unit)
        self.pull = np.add(self.multipliers @ self.loss.design, self.loss.outer_pull, dtype=float)
        self.pull[:, :-1] -= self.weights
        # The intercepts' pulls add up to 0. Shared out, their rounding would swamp a light class.
        heaviest = np.vecdot(self.multipliers, self.multipliers).argmax()
        self.pull[heaviest, -1] -= self.pull[:, -1].sum()

    @classmethod
    def at(cls, loss: ClassLoss, unknowns: Floats) -> Self:
        levels = loss.levels(unknowns)
        return cls(loss, unknowns, levels, loss.slopes(levels))

    @property
    def weights(self) -> Floats:
        return self.unknowns[:, :-1]

    @cached_property
    def value(self) -> float:
        penalty = float(np.vdot(self.weights, self.weights)) / 2
        return penalty + self.loss.value(self.levels)


class ClassNewton:
    """Holds the last Newton matrix, and renews it once the steps with it have cost as much."""

    def __init__(self) -> None:
        self.inverse: Inverse | None = None
        self._spent = 0.0

    def minimise(
        self, loss: ClassLoss, unknowns: Floats, done: Callable[[Iterate], bool], steps: int
    ) -> Iterate:
        """Step from `unknowns` until `done`, or until the steps run out or lead nowhere."""
        # The solution adds up to 0 over the classes, and so does each step.
        at = Iterate.at(loss, unknowns - unknowns.mean(axis=0))
        history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
        step_flops = 4 * at.levels.size * (unknowns.shape[1] + 50) + 10 * CALL_FLOPS
        for number in range(steps):
            fresh = self.inverse is None or self._spent >= self.inverse.making_flops
            if self.inverse is None or fresh:
                self.inverse, self._spent = loss.inverse(at.levels), 0.0
                if self.inverse.whole:
                    history.clear()
            step = _direction(at.pull, self.inverse, history)
            at.decrement = float(np.vdot(step, at.pull))
            if done(at):
                break
            if number >= _USUAL_STEPS:
                self._spent += step_flops + self.inverse.solving_flops
            following = _along(at, step)
            if following is not None:
                move, change = following.unknowns - at.unknowns, at.pull - following.pull
                if (curvature := float(np.vdot(move, change))) > 0:
                    history.append((move, change, curvature))
                at = following
            elif fresh:
                break
            else:
                self.inverse = None
                history.clear()
        return at


def _direction(
    pull: Floats, inverse: Inverse, history: deque[tuple[Floats, Floats, float]]
) -> Floats:
    direction, shares = pull.copy(), []
    for move, change, curvature in reversed(history):
        shares.append(np.vdot(move, direction) / curvature)
        direction -= shares[-1] * change
    direction = inverse(direction)
    for (move, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / curvature) * move
    return direction


def _along(at: Iterate, step: Floats) -> Iterate | None:
    """The point near the minimum along the step, or None if it does not lead down."""
    if not at.decrement > 0:
        return None
    rates = at.loss.differences(step / at.loss.unit)
    before, curvature = np.vdot(at.slopes, rates), np.vdot(step[:, :-1], step[:, :-1])
    tried: dict[float, tuple[Floats, Floats]] = {}

    def slope(length: float) -> float:
        levels = at.levels + (rates if length == 1 else length * rates)
        slopes = at.loss.slopes(levels)
        tried.clear()
        tried[length] = levels, slopes
        return float(length * curvature - at.decrement + (np.vdot(slopes, rates) - before))

    length = flat_length(slope, at.decrement, _FLATNESS, at.loss.first_length(at.levels, rates))
    if length not in tried:
        return None
    return Iterate(at.loss, at.unknowns + length * step, *tried[length], at.decrement)
