"""L-BFGS on W(Z), in the metric of the kernel's feature space.

SciPy's L-BFGS takes no preconditioner, and forgets its curvature whenever the function changes,
as W does between the stages and each time the rows are shrunk.
"""

from collections import deque
from collections.abc import Callable
from typing import Protocol, Self, TypeVar

import numpy as np

from kernlim.numerics.arithmetic.arrays import Floats

# All empirical. Lengths are in units of σ.
_MEMORY = 10
_FIRST_STEP = 0.2
_LONGEST_STEP = 1.0
_BACKTRACKS = 10
_SUFFICIENT_DECREASE = 1e-4


class Position(Protocol):
    """A point of the search, at which the function is known."""

    @property
    def value(self) -> float: ...

    @property
    def gradient(self) -> Floats: ...

    def inverse_metric(self) -> Callable[[Floats], Floats]:
        """A guess at the inverse of the Hessian, up to a factor."""

    def length(self, move: Floats) -> float: ...

    def moved(self, move: Floats) -> Self: ...


P = TypeVar("P", bound=Position)


class Descent:
    """Takes L-BFGS steps, and remembers the curvature that it has met."""

    def __init__(self) -> None:
        self._pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)

    def step(self, at: P) -> P | None:
        """A point with a lower W, or None if none is found."""
        following = self._search(at)
        if following is None and self._pairs:
            self._pairs.clear()
            return self._search(at)
        return following

    def _direction(self, at: Position) -> Floats:
        precondition = at.inverse_metric()
        direction = -at.gradient
        shares = []
        for move, change, curvature in reversed(self._pairs):
            shares.append(np.vdot(move, direction) / curvature)
            direction -= shares[-1] * change
        direction = precondition(direction)
        if not self._pairs:
            return direction * np.divide(_FIRST_STEP, at.length(direction))  # type: ignore[no-any-return]
        _, change, curvature = self._pairs[-1]
        direction *= curvature / np.vdot(change, precondition(change))
        for (move, change, curvature), share in zip(self._pairs, reversed(shares), strict=True):
            direction += (share - np.vdot(change, direction) / curvature) * move
        return direction

    def _search(self, at: P) -> P | None:
        move = self._direction(at)
        move *= _LONGEST_STEP / max(_LONGEST_STEP, at.length(move))
        for _ in range(_BACKTRACKS):
            promised = -float(np.vdot(move, at.gradient))
            # This is also false for the NaN that a gradient of zero leads to.
            if not promised > 1e-14 * abs(at.value):
                return None
            trial = at.moved(move)
            gained = at.value - trial.value
            if gained >= _SUFFICIENT_DECREASE * promised:
                self._remember(move, trial.gradient - at.gradient, promised)
                return trial
            # To the minimum of the parabola through what is known, within limits.
            move *= min(0.5, max(0.1, promised / (2 * (promised - gained))))
        return None

    def _remember(self, move: Floats, change: Floats, promised: float) -> None:
        curvature = float(np.vdot(move, change))
        if curvature > 1e-3 * promised:
            self._pairs.append((move, change, curvature))
        else:
            # W is not convex here, so halve the curvature in order to take longer steps.
            self._pairs = deque(((2 * m, c, 2 * k) for m, c, k in self._pairs), _MEMORY)
