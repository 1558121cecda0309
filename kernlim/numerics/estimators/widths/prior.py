"""Minus the log of the prior on the widths and the amplitude. Its constants are empirical."""

import numpy as np
from scipy.optimize import brentq

from kernlim.numerics.estimators.floats.points import Floats

# Each log width pays up to this many nats for a unit of distance from the others' middle, and half
# as much once their mean distance is `_SPREAD`. So weak signs leave the widths alike, and strong
# ones part them freely. The corner at the middle is rounded over `_CORNER`.
_SLOPE = 4.0
_SPREAD = 0.25
_CORNER = 0.15
# The deviation of the mean log width from the natural one.
_COMMON_DEVIATION = 1.5
_AMPLITUDE_DEVIATION = 2.5

# The prior's typical curvature in a log width.
WIDTH_STIFFNESS = _SLOPE / (2 * _CORNER)


def width_prior(logs: Floats) -> tuple[float, Floats]:
    """Its value and gradient in the logs of the stretches."""

    def signs(middle: float) -> Floats:
        return (logs - middle) / np.hypot(logs - middle, _CORNER)

    # The middle is the likeliest one, so its own movement adds nothing to the gradient.
    middle = brentq(lambda middle: signs(middle).sum(), logs.min() - 1, logs.max() + 1)
    spread = (np.hypot(logs - middle, _CORNER).mean() - _CORNER) / _SPREAD
    common = logs.mean() / _COMMON_DEVIATION
    value = _SLOPE * _SPREAD * len(logs) * np.log1p(spread) + common**2 / 2
    slope = _SLOPE / (1 + spread)
    return float(value), slope * signs(middle) + common / (_COMMON_DEVIATION * len(logs))


def amplitude_prior(log_ratio: float) -> tuple[float, float]:
    """Its value and slope, in the log of the amplitude over the likeliest one."""
    distance = log_ratio / _AMPLITUDE_DEVIATION
    return distance**2 / 2, distance / _AMPLITUDE_DEVIATION
