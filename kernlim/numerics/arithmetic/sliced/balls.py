"""From balls to slices and back. Arb handles many entries a call, which is several times faster."""

import math

import numpy as np
from flint import arb, arb_mat, ctx

from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.arrays import Entries, ball_matrix, entries, plus_minus
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.arithmetic.sliced.matrix import Sliced, exponent_above, power_of_two
from kernlim.numerics.arithmetic.sliced.sizes import HALF, WIDTH
from kernlim.numerics.arithmetic.sliced.sums import bands

# So many entries share one long integer, and so many such integers one matrix.
_GROUP = 32
_GROUPS = 32
# Entries with this many bits above the working precision show that the unit was misjudged.
_MAX_EXCESS = 256


def top_exponent(balls: Entries) -> int | None:
    """An e such that all midpoints are below 2^e in magnitude, or None if they are all 0."""
    largest = float(np.abs(balls.astype(float)).max())
    if 1e-300 < largest < 1e300:
        return math.frexp(largest * (1 + 2**-50))[1]
    midpoints = (ball.mid() for ball in balls.flat)
    return max((exponent_above(mid) for mid in midpoints if not mid.is_zero()), default=None)


def to_slices(balls: Entries, exponent: int) -> Sliced:
    """The balls in multiples of 2^exponent.

    Adding an offset puts them all between two powers of two, so that Arb's rounding is to such
    multiples. A product with powers of two then lays their bits side by side in one integer.
    """
    top = top_exponent(balls)
    length = 0 if top is None else max(0, top - exponent)
    if length > ctx.prec + _MAX_EXCESS:
        raise NeedsPrecisionError
    count = (length + 1) // WIDTH + 1
    bits = count * WIDTH
    field = bits // 8 + 1
    # HALF in each place is taken off again below, and leaves the slices centred on 0.
    offset = arb(((1 << bits) + sum(HALF << place for place in range(0, bits, WIDTH)), exponent))
    chunks = -(-balls.size // (_GROUP * _GROUPS))
    groups = -(-balls.size // (_GROUP * chunks))
    padded = np.append(balls, np.zeros(chunks * groups * _GROUP - balls.size, object))
    ones = arb_mat(_GROUP, 1, [1] * _GROUP)
    powers = arb_mat(_GROUP, 1, [power_of_two(8 * field * k - exponent) for k in range(_GROUP)])
    packed, squares = [], arb(0)
    with working_precision(bits + 1):
        offsets = arb_mat(groups, 1, [offset] * groups) * ones.transpose()
    for chunk in padded.reshape(chunks, groups, _GROUP):
        with working_precision(bits + 1):
            fixed = ball_matrix(chunk) + offsets
        with working_precision(8 * field * _GROUP):
            # The sum of a group's radii is no less than their Euclidean norm.
            sums = fixed * ones
            radii = sums - sums.mid()
            numbers = (fixed.mid() * powers).entries()
        squares += (radii.transpose() * radii)[0, 0]
        packed += [int(x.fmpz()).to_bytes(field * _GROUP, "little") for x in numbers]
    if not squares.is_finite():
        raise NeedsPrecisionError
    data, slices = b"".join([*packed, bytes(4)]), np.empty((count, balls.size), np.int32)
    for place, part in enumerate(slices):
        byte, bit = divmod(place * WIDTH, 8)
        words = np.ndarray(balls.size, "<i4", data, byte, (field,))
        part[:] = ((words >> bit) & (2 * HALF - 1)) - HALF
    return Sliced.trimmed(slices.reshape(count, *balls.shape), exponent, squares.abs_upper().sqrt())


def to_balls(matrix: Sliced) -> Entries:
    """Each with the whole error as its radius. An exact matrix stays exact."""
    count, size = len(matrix.slices), math.prod(matrix.shape)
    flat, starts = matrix.slices.reshape(count, size), range(0, count, 2)
    units = [power_of_two(matrix.exponent + place * WIDTH) for place in starts]
    weights, balls = arb_mat([[*units, plus_minus(matrix.error)]]), np.empty(size, object)
    for part in bands(size, _GROUP * _GROUPS):
        pairs = np.ones((len(units) + 1, part.stop - part.start))
        pairs[:-1] = flat[::2, part]
        pairs[: count // 2] += flat[1::2, part] * (2.0 * HALF)
        with working_precision(count * WIDTH + 8):
            balls[part] = entries(weights * ball_matrix(pairs))[0]
    return balls.reshape(matrix.shape)


def total(matrix: Sliced) -> arb:
    """The sum of the entries. By Cauchy–Schwarz, it errs by at most √count times their norm."""
    sums = matrix.slices.sum(axis=(1, 2), dtype=np.int64).tolist()
    whole = sum(part << (place * WIDTH) for place, part in enumerate(sums))
    spread = matrix.error * arb(math.prod(matrix.shape)).sqrt()
    return arb((whole, matrix.exponent)) + plus_minus(spread)
