"""The widths that the features' own scales suggest, before any target is seen."""

import math

import numpy as np

from kernlim.numerics.estimators.floats.inputs import LARGEST
from kernlim.numerics.estimators.floats.points import (
    ROUNDING,
    Floats,
    Points,
    dense,
    is_dense,
    middle,
    moved,
)

# A step of more than this many typical ones counts as that many, again and again.
_WILD = 10
_CLIPPINGS = 3
# No row is left farther out than this many typical steps, where squares would lose their digits.
_FARTHEST = 1e5
# The width of a constant feature, beside its value or 1. The model then ignores it.
_IGNORED = 1e12


def natural_widths(points: Points, radial: bool) -> tuple[Floats, Floats]:
    """A width for each feature, and the share of the rows in which that feature varies.

    A feature's scale is its typical step from the median, over the rows that take a step. Unlike
    the standard deviation, that does not magnify a feature that is nearly always 0. On normal
    features, the widths are those of gamma="scale" after standardising.
    """
    origin = middle(points) * radial
    steps = abs(moved(points, origin))
    farthest = dense(steps.max(axis=0))
    varies = farthest > np.maximum(8 * ROUNDING * np.abs(origin), 1 / LARGEST)
    counts = np.maximum((steps != 0).sum(axis=0), 1)
    scales = steps.sum(axis=0) / counts
    for _ in range(_CLIPPINGS):
        _clip(steps, _WILD * scales)
        scales = steps.sum(axis=0) / counts
    shares = varies * counts / points.shape[0]
    # The mean square of a normal variable is π/2 times the square of its mean size.
    widths = np.maximum(scales, farthest / _FARTHEST) * math.sqrt(shares.sum() * math.pi / 4)
    ignored = _IGNORED * np.maximum(np.abs(origin), 1)
    return np.where(varies, widths, ignored).clip(1 / LARGEST, LARGEST), shares


def _clip(steps: Points, limits: Floats) -> None:
    if is_dense(steps):
        np.minimum(steps, limits, out=steps)
    else:
        np.minimum(steps.data, limits[steps.indices], out=steps.data)
