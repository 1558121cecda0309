"""The line search of the inner problems, which are convex."""

from collections.abc import Callable

import numpy as np

_STEPS = 60


def flat_length(
    slope: Callable[[float], float], decrement: float, flatness: float, first: float = 1.0
) -> float:
    """A length at which `slope`, which rises from −`decrement`, is within that share of it from 0.

    Failing that, it is the longest length that was seen to lead down.
    """
    low, low_slope, high, high_slope, length = 0.0, -decrement, np.inf, 0.0, first
    for _ in range(_STEPS):
        found = slope(length)
        if abs(found) <= flatness * decrement:
            return length
        if found < 0:
            low, low_slope = length, found
        else:
            high, high_slope = length, found
        if high == np.inf:
            length *= 4
        else:
            share = low_slope / (low_slope - high_slope)
            length = low + (high - low) * min(max(share, 0.1), 0.9)
    return low if high < np.inf else 0.0
