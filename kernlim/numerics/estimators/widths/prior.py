"""Minus the log of the prior on the widths and the amplitude. Its constants are empirical."""

import numpy as np
from scipy.optimize import brentq

from kernlim.numerics.estimators.floats.points import Floats

# Each log width pays this many nats for a unit of distance from the others' middle. So weak signs
# leave the widths alike, and strong ones part them freely. The corner is rounded over `_CORNER`.
_SLOPE = 1.7
_CORNER = 0.15
# The deviation of the mean log width from the natural one.
_COMMON_DEVIATION = 1.5
LIKELIEST_LOG_AMPLITUDE = 1.0
_AMPLITUDE_DEVIATION = 2.5

# The prior's curvature in a log width, at its largest.
WIDTH_STIFFNESS = _SLOPE / _CORNER


def width_prior(logs: Floats) -> tuple[float, Floats]:
    """Its value and gradient in the logs of the stretches."""

    def signs(middle: float) -> Floats:
        return (logs - middle) / np.hypot(logs - middle, _CORNER)

    # The middle is the likeliest one, so its own movement adds nothing to the gradient.
    middle = brentq(lambda middle: signs(middle).sum(), logs.min() - 1, logs.max() + 1)
    distances = np.hypot(logs - middle, _CORNER) - _CORNER
    common = logs.mean() / _COMMON_DEVIATION
    value = _SLOPE * distances.sum() + common**2 / 2
    return float(value), _SLOPE * signs(middle) + common / (_COMMON_DEVIATION * len(logs))


def amplitude_prior(log_amplitude: float) -> tuple[float, float]:
    """Its value and slope."""
    distance = (log_amplitude - LIKELIEST_LOG_AMPLITUDE) / _AMPLITUDE_DEVIATION
    return distance**2 / 2, distance / _AMPLITUDE_DEVIATION
