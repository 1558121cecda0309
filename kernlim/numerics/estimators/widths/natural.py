"""The widths that the features' own scales suggest, before any target is seen."""

import math

import numpy as np

from kernlim.numerics.estimators.floats.inputs import LARGEST
from kernlim.numerics.estimators.floats.kernel import FloatKernel
from kernlim.numerics.estimators.floats.points import (
    ROUNDING,
    Floats,
    Points,
    dense,
    is_dense,
    middle,
    moved,
)

# All empirical. A step of more than this many typical ones counts as that many.
_WILD = 10
# The width of a constant feature, beside its value or 1. The model then ignores it.
_IGNORED = 1e12
# The widths are doubled, up to so many times, until a sample of the rows is this much alike.
_DOUBLINGS = 10
_SAMPLE = 64
_ALIKE = 0.05


def natural_widths(points: Points, kernel: FloatKernel) -> tuple[Floats, Floats]:
    """A width for each feature, and the share of the rows in which that feature varies.

    A feature's scale is its typical step from the median, over the rows that take a step. Unlike
    the standard deviation, that does not magnify a feature that is nearly always 0. On normal
    features, the Gaussian's widths are those of gamma="scale" after standardising.
    """
    origin = middle(points) * kernel.radial
    steps = abs(moved(points, origin))
    varies = dense(steps.max(axis=0)) > np.maximum(8 * ROUNDING * np.abs(origin), 1 / LARGEST)
    counts = np.maximum((steps != 0).sum(axis=0), 1)
    scales, before = steps.sum(axis=0) / counts, np.inf
    while (scales < before / 2).any():
        steps = clipped(steps, _WILD * scales)
        scales, before = steps.sum(axis=0) / counts, scales
    shares = varies * counts / points.shape[0]
    # The mean square of a normal variable is π/2 times the square of its mean size.
    widths = scales * math.sqrt(shares.sum() * math.pi / 4)
    widths = np.where(varies, widths, _IGNORED * np.maximum(np.abs(origin), 1))
    widths = widths.clip(1 / LARGEST, LARGEST)
    sample = moved(points[:: points.shape[0] // _SAMPLE + 1], origin, widths)
    return np.minimum(widths * _widening(kernel, sample), LARGEST), shares


def clipped(points: Points, limits: Floats) -> Points:
    """With each column within ± its limit."""
    if is_dense(points):
        return points.clip(-limits, limits)
    points = points.copy()
    points.data = points.data.clip(-limits[points.indices], limits[points.indices])
    return points


def _widening(kernel: FloatKernel, sample: Points) -> float:
    """A kernel that falls faster than the Gaussian may see no neighbours, and so has no slope."""
    apart = ~np.eye(sample.shape[0], dtype=bool)
    for doublings in range(_DOUBLINGS if apart.any() else 0):
        nearer = sample / 2**doublings
        gram = kernel(nearer, nearer)
        if np.abs(gram[apart]).mean() >= _ALIKE * gram.diagonal().mean():
            return 2.0**doublings
    return 1.0
