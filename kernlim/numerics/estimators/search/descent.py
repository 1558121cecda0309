"""L-BFGS on W(Z), in the metric of the kernel's feature space.

SciPy's L-BFGS takes no preconditioner, and forgets its curvature whenever the function changes,
as W does between the stages and each time the rows are shrunk.
"""

from collections import deque
from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.search.objective import Evaluation

# All empirical. Lengths are in units of σ.
_MEMORY = 10
_FIRST_STEP = 0.2
_LONGEST_STEP = 1.0
_BACKTRACKS = 10
_SUFFICIENT_DECREASE = 1e-4
_DAMPING = 0.01
_FLOOR = 0.3


def _inverse_metric(at: Evaluation) -> Callable[[Floats], Floats]:
    """Moving each z_u by δ_u moves w = Σ β_u φ(z_u) by about Σ β_u β_v κ(z_u, z_v) δ_u·δ_v.

    So vectors with large coefficients get short steps, and those that cancel move together.
    """
    importances = at.importances()
    metric = importances @ importances.T * at.gram
    diagonal = metric.diagonal()
    typical = np.sort(diagonal)[len(diagonal) // 2]
    metric.flat[:: len(metric) + 1] += _DAMPING * diagonal + _FLOOR * typical
    factor, failed = lapack.dpotrf(metric)
    if failed:
        return np.copy
    inverse = lapack.dtrtri(factor)[0]
    return lambda gradient: inverse @ (inverse.T @ gradient)


def _longest(step: Floats) -> float:
    return float(np.sqrt(np.vecdot(step, step).max()))


class Descent:
    """Takes L-BFGS steps, and remembers the curvature that it has met."""

    def __init__(self) -> None:
        self._pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)

    def step(self, at: Evaluation) -> Evaluation | None:
        """A point with a lower W, or None if none is found."""
        following = self._search(at)
        if following is None and self._pairs:
            self._pairs.clear()
            return self._search(at)
        return following

    def _direction(self, at: Evaluation) -> Floats:
        precondition = _inverse_metric(at)
        direction = -at.gradient
        shares = []
        for move, change, curvature in reversed(self._pairs):
            shares.append(np.vdot(move, direction) / curvature)
            direction -= shares[-1] * change
        direction = precondition(direction)
        if not self._pairs:
            return direction * np.divide(_FIRST_STEP, _longest(direction))  # type: ignore[no-any-return]
        _, change, curvature = self._pairs[-1]
        direction *= curvature / np.vdot(change, precondition(change))
        for (move, change, curvature), share in zip(self._pairs, reversed(shares), strict=True):
            direction += (share - np.vdot(change, direction) / curvature) * move
        return direction

    def _search(self, at: Evaluation) -> Evaluation | None:
        move = self._direction(at)
        move *= _LONGEST_STEP / max(_LONGEST_STEP, _longest(move))
        for _ in range(_BACKTRACKS):
            promised = -float(np.vdot(move, at.gradient))
            # This is also false for the NaN that a gradient of zero leads to.
            if not promised > 1e-14 * abs(at.value):
                return None
            trial = at.function(at.vectors + move)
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
