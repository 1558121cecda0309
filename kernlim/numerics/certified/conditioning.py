"""Predict how many bits a kernel matrix loses. A poor guess costs time, never a digit."""

import functools
import math

import numpy as np
from flint import arb, fmpq, fmpz
from numpy.typing import NDArray

from kernlim.core.context import working_precision
from kernlim.core.errors import InputError
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError, ball_log2
from kernlim.theory.kernels import KERNELS, Kernel

_MAX_PROBED_DEGREE = 300
_MAX_PAIRWISE = 3000
# Crowding is measured around so many points, and float64 sees no smaller step between two.
_SAMPLED_POINTS = 64
_LEAST_STEP = 1e-17


def log2_condition(
    kernel: Kernel, log2_width: float, unit_points: NDArray[np.float64], degree: int, enough: float
) -> float:
    """About log₂ cond K, for points in [−1, 1]^d and a width σ on that same scale.

    Near the flat limit the least eigenvalue belongs to a divided difference of the highest
    `degree` that the points need. So it is measured on degree + 1 points of a line, at a
    moderate width, and extrapolated along σ with the order that the measurement shows. A
    figure past `enough` is not refined.
    """
    n, dim = unit_points.shape
    if degree == 0:
        return 0.0
    probed = min(degree, _MAX_PROBED_DEGREE)
    radial = kernel if kernel.radial and not kernel.as_gaussian else KERNELS["gaussian"]
    moderate = max(min(log2_width, 4), -20)
    bits = _difference_bits(radial, moderate, probed)
    smooth = radial.even
    if log2_width > moderate:
        order = 2 * probed if smooth else _difference_bits(radial, moderate + 1, probed) - bits
        bits += max(0, round(order)) * (log2_width - moderate)
    if smooth:
        bits *= degree / probed
        # Empirical: scattered points lose this much more than evenly spaced ones.
        bits += min(bits, (1.6 if dim == 1 else 0.7) * degree)
    gap = _log2_least_gap(unit_points) if n <= _MAX_PAIRWISE and bits < enough else 0
    bits += 2 * max(0, min(math.log2(2 / degree), log2_width) - gap)
    return bits + math.log2(n)


def log2_crowding(line: NDArray[np.float64]) -> int:
    """About how many bits the inverse Vandermonde matrix has beyond what `log2_condition` expects.

    That knows only of the nearest two points. Where many crowd together, the product of a
    point's distances to the others is far smaller than at the middle of an even grid.
    """
    x, degree = np.sort(line), len(line) - 1
    rows = np.r_[0 : len(x) : len(x) // _SAMPLED_POINTS + 1, np.diff(x).argmin()]
    steps = np.log2(np.maximum(abs(x[rows, None] - x), _LEAST_STEP))
    steps[np.arange(len(rows)), rows] = 0
    even_step = math.log2(2 / degree)
    even = degree * even_step + 2 * math.lgamma(degree / 2 + 1) / math.log(2)
    allowed = 0.4 * degree + max(0, even_step - steps.min())
    return max(0, int(even - steps.sum(axis=1).min() - allowed))


@functools.lru_cache(maxsize=64)
def _difference_bits(kernel: Kernel, log2_width: float, degree: int) -> float:
    """−log₂ of the Rayleigh quotient of the highest finite difference on an even grid."""
    grid = [(fmpq(2 * k, degree),) for k in range(degree + 1)]
    gram = Gram(kernel, fmpq(*(4.0**log2_width).as_integer_ratio()), grid[:1], grid)
    weights = [(-1) ** k * fmpz.bin_uiui(2 * degree, degree + k) for k in range(degree + 1)]
    bits = 64 + int(degree * (2 * max(log2_width, 0) + 2 * math.log2(degree) + 6))
    try:
        with working_precision(bits):
            values = gram.balls()[0]
            quotient = 2 * np.dot(values, np.array(weights, object)) / weights[0] - values[0]
            scale = ball_log2(sum(map(abs, values), arb(0)) / len(values))
            return 0.0 if quotient.contains(0) else max(0.0, scale - ball_log2(quotient))
    except (InputError, NeedsPrecisionError):
        return 0.0  # The formula need not be defined on the probe's points.


def _log2_least_gap(points: NDArray[np.float64]) -> float:
    squares = sum(np.subtract.outer(axis, axis) ** 2 for axis in points.T)
    least = float(np.min(squares + np.diag(np.full(len(points), np.inf))))
    return math.log2(max(least, 1e-34)) / 2
