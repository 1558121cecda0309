"""Squared distances as one product in slices: ‖x − z‖² = [x, ‖x‖², 1]·[−2z, 1, ‖z‖²]."""

import math
from collections.abc import Sequence

import numpy as np
from flint import arb

from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.arrays import as_array
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.sliced.balls import to_slices, top_exponent
from kernlim.numerics.arithmetic.sliced.matrix import Sliced, power_of_two
from kernlim.numerics.arithmetic.sliced.sizes import WIDTH


def squared_distances(gram: Gram, bits: int) -> Sliced:
    """r² for each pair, with so many bits beside the largest."""
    centre = np.array(gram.rows[0], object)
    with working_precision(bits):
        unit = arb(gram.width_squared).rsqrt()
        x = (as_array(gram.rows) - centre) * unit
        z = x if gram.columns is gram.rows else (as_array(gram.columns) - centre) * unit
        top = top_exponent(np.vstack([x, z])) or 0
        left = to_slices(x, top - bits)
        right = left if z is x else to_slices(z, top - bits)
    tolerance = power_of_two(2 * top - bits)
    ones = [Sliced(np.ones((1, len(side), 1), np.int32)).shifted(top) for side in (x, z)]
    norms = [side.T.column_dots(side.T, tolerance).T.shifted(-top) for side in (left, right)]
    first = _side_by_side([left, norms[0], ones[0]], top - bits, bits)
    second = _side_by_side([-right.shifted(1), ones[1], norms[1]], top - bits, bits)
    return first.times(second.T, tolerance * math.prod(gram.shape) ** 0.5)


def _side_by_side(parts: Sequence[Sliced], exponent: int, bits: int) -> Sliced:
    ends = np.cumsum([0, *(part.shape[1] for part in parts)]).tolist()
    windows = [(slice(None), slice(*ends[k : k + 2])) for k in range(len(parts))]
    shape, places = (parts[0].shape[0], ends[-1]), bits // WIDTH + 3
    return Sliced.joined(shape, exponent, places, zip(windows, parts, strict=True))
