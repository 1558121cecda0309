"""A low guess at how many pivots a kernel needs on some points, from its name and their floats."""

import functools
import itertools
import math
from collections.abc import Collection, Sequence

from kernlim.numerics.arithmetic import cost

_SMOOTH = {"gaussian", "inverse_quadratic", "inverse_multiquadric", "multiquadric"}
# The power of r in the first term that is not smooth.
_ROUGH = {"matern12": 1, "laplacian": 1, "linear": 1, "thin_plate_spline": 2}
_ROUGH |= {"matern32": 3, "cubic": 3, "matern52": 5, "quintic": 5}
_SAMPLE = 3 * cost.MAX_RANK
# What float64 can vouch for of a monomial that the ones before it miss, in the mean square.
_RESOLVED = 1e-20


def least_rank(name: str, points: Collection[Sequence[float]], width: float, bits: int) -> int:
    """For distinct points, and an error of 2^−bits. Of other kernels only SymPy could tell."""
    if name not in {*_SMOOTH, *_ROUGH} or not points or not 0 < width < math.inf:
        return 1
    # Another spelling of the width may mean √2 times as much as it does for the Gaussian.
    width *= 1 if name == "gaussian" else 1.5
    sample = list(itertools.islice(points, _SAMPLE))
    # Points that are this far apart on some axis each need a pivot.
    halvings = min(bits / _ROUGH[name], 40) if name in _ROUGH else 0
    step = max(4 * width * 2.0**-halvings, 1e-300)
    apart = max(_separated(axis, step) for axis in zip(*sample, strict=True))
    return max(apart, _heavy_monomials(sample, width, bits)) if name in _SMOOTH else apart


def _separated(numbers: Sequence[float], step: float) -> int:
    count, last = 0, -math.inf
    for number in sorted(numbers):
        if number - last > step + 2 * math.ulp(number):
            count, last = count + 1, number
    return max(count, 1)


def _heavy_monomials(sample: list[Sequence[float]], width: float, bits: int) -> int:
    """How many of the Gaussian's features matter. The other smooth kernels' weights fall slower."""
    import numpy as np

    points = np.array(sample)
    with np.errstate(all="ignore"):
        half_side = np.ptp(points, axis=0).max() / 2
    # Rounding to floats must not have lifted the points off a curve.
    if not np.abs(points).max() < 1000 * half_side < math.inf:
        return 1
    axes = (points - points.mean(axis=0)).T / half_side
    log2_width = max(0, math.log2(width) - math.log2(half_side))
    graded = itertools.chain.from_iterable(
        itertools.combinations_with_replacement(axes, degree) for degree in itertools.count()
    )
    monomials = list(itertools.islice(graded, min(len(points), cost.MAX_RANK + 100)))
    ones = np.ones(len(points))
    values = np.transpose([functools.reduce(np.multiply, factors, ones) for factors in monomials])
    squares = np.diagonal(np.linalg.qr(values, mode="r")) ** 2 / len(points)
    return sum(
        square > _RESOLVED
        and math.log2(square) + cost.log2_feature_weight(log2_width, len(factors)) > -bits
        for square, factors in zip(squares.tolist(), monomials, strict=True)
    )
