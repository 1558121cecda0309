"""How far rounding may have moved each coordinate, as far as the numbers themselves tell.

Every constant here is empirical. They decide only whether points are refused, never a result.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple, TypeVar

import numpy as np
from flint import fmpq

from kernlim.core.data import Points
from kernlim.core.exact import log2, read_number, to_float, write_number

T = TypeVar("T")

FLOAT64, FLOAT32, FLOAT16 = 53, 24, 11  # The bits of their mantissas.

# A number is evidently rounded if it uses all but this many bits of a float's mantissa,
_SPARE_BITS = 8
# or if it has as many decimal digits as a float is printed with.
_PRINTED_DIGITS = range(15, 22)
# Arithmetic in float32 or float64 leaves errors of up to this many units in the last place.
_UNITS = 32
# Numbers with fewer steps than this up to their size were rounded once, and not computed with.
_FINE_STEPS = 2**21
# Numbers with fewer steps than this, or with at most so many decimals, are taken to be meant.
_LEAST_STEPS, _MEANT_DECIMALS = 128, 6
# Most float32s are printed with this many digits, and none needs more.
_FLOAT32_DIGITS = (8, 9)
# Arithmetic in float64 hides earlier errors: from a cancellation, or from a stage in float32.
CANCELLED, _ONCE_FLOAT32 = fmpq(1, 2**36), fmpq(1, 2**22)
# An axis's digits are judged from this many of its numbers, and those of at most this many bits.
_SAMPLE, _MAX_BITS = 24, 1_000

_ZERO = fmpq(0)


def mantissa_of(X: object) -> int:
    """The bits of the narrowest floats in an array or a DataFrame."""
    while isinstance(X, list | tuple) and X:
        X = X[0]
    types = str(getattr(X, "dtypes", getattr(X, "dtype", ""))).lower()
    return FLOAT16 if "float16" in types else FLOAT32 if "float32" in types else FLOAT64


def rounding_unit(number: fmpq, mantissa: int = FLOAT64, simplest: bool = False) -> fmpq:
    """The unit in the last place of a number that looks like a rounded float; otherwise 0.

    >>> [float(rounding_unit(fmpq(*x.as_integer_ratio()))) for x in (0.75, 0.1)]
    [0.0, 1.3877787807814457e-17]
    """
    top, bottom = abs(int(number.p)), int(number.q)
    if bottom == 1 or top.bit_length() + simplest * bottom.bit_length() <= mantissa - _SPARE_BITS:
        return _ZERO
    unit = fmpq(2) ** (top.bit_length() - bottom.bit_length() + 1 - mantissa)
    if simplest or (_is_dyadic(number) and top.bit_length() <= mantissa):
        return unit
    if top.bit_length() < 80 and "/" not in (text := write_number(number)):
        _, figures, place = Decimal(text).as_tuple()
        if len(figures) in _PRINTED_DIGITS:
            return max(unit, fmpq(10) ** int(place))
    return _ZERO


def _is_dyadic(number: fmpq) -> bool:
    return bool(number.q & (number.q - 1) == 0)


def _odd_part(number: fmpq) -> tuple[int, int]:
    """The odd m and the e for which a dyadic number other than 0 is ±m·2^e."""
    top = abs(int(number.p))
    zeros = (top & -top).bit_length() - 1
    return top >> zeros, zeros + 1 - number.q.bit_length()


def _looks_rounded(significand: int) -> bool:
    """Whether the last bits are busy. Those of 1 + 2⁻²⁰ look chosen."""
    half = 2 ** (significand.bit_length() // 2)
    rest = min(significand % half, -significand % half)
    return significand >= _LEAST_STEPS and rest**3 > half


def _printed(number: fmpq) -> Decimal | None:
    """The number as it is printed, which for a float is in the fewest digits that identify it."""
    if number.height_bits() >= _MAX_BITS:
        return None
    nearest = to_float(number)
    text = repr(nearest) if read_number(nearest) == number else write_number(number)
    return None if "/" in text else Decimal(text)


def _has_many_decimals(number: fmpq) -> bool:
    """More than a measurement has."""
    printed = _printed(number)
    return printed is None or int(printed.as_tuple().exponent) < -_MEANT_DECIMALS


def _count_digits(printed: Decimal | None) -> int:
    return 0 if printed is None else len("".join(map(str, printed.as_tuple().digits)).rstrip("0"))


def _look_typed(numbers: Sequence[fmpq]) -> bool:
    """Whether these are measurements, but for at most one number such as 2.00000001."""
    long = [_count_digits(_printed(x)) for x in numbers if _has_many_decimals(x)]
    return not long or (len(long) == 1 and 0 < long[0] < _PRINTED_DIGITS.start)


def _printed_float32s(numbers: Sequence[fmpq]) -> list[fmpq] | None:
    """The float32s that all these numbers are prints of. One long number proves too little."""
    floats, long = [], 0
    for number in numbers:
        count = _count_digits(printed := _printed(number))
        if printed is None or count > _FLOAT32_DIGITS[-1] or abs(log2(number)) > 120:
            return None
        nearest = float(np.float32(printed))
        if Decimal(f"{nearest:.{count - 1}e}") != printed:
            return None
        floats.append(read_number(nearest))
        long += count in _FLOAT32_DIGITS and _has_many_decimals(number)
    return floats if long > 1 else None


@dataclass(frozen=True)
class Grain:
    """The coarsest binary format that holds an axis: `bits` of mantissa, none below 2^`place`."""

    bits: int
    place: int

    @classmethod
    def of(cls, numbers: Sequence[fmpq]) -> "Grain | None":
        """None unless the numbers, which are not 0, look rounded to such a format."""
        if not numbers or not all(map(_is_dyadic, numbers)):
            return None
        significands, places = zip(*map(_odd_part, numbers), strict=True)
        grain = cls(max(significands).bit_length(), min(places))
        if grain.is_float32:
            return grain if grain.place < 0 else None  # Integers are meant.
        is_fine = grain.place < -_MEANT_DECIMALS
        return grain if is_fine and any(map(_looks_rounded, significands)) else None

    @property
    def is_float32(self) -> bool:
        return self.bits in (FLOAT32 - 1, FLOAT32)

    def slack(self, number: fmpq) -> fmpq:
        place = self.place
        if number != 0:
            place = max(place, math.floor(log2(number)) + 1 - self.bits)
        return _units(self.bits) * fmpq(2) ** place


def _units(bits: int) -> int:
    """How many units in the last place a number of so many bits may be off."""
    return _UNITS if 2 ** (bits - 1) > _FINE_STEPS else 2


class Slack(NamedTuple):
    """How far a number may be off. Each distance assumes more, and is at least the one before.

    `evident` is for a number that is plainly a rounded float. `possible` holds if its axis was
    rounded to the bits that it has, as widened and printed float32s were. The last two leave no
    trace in float64s: they were `cancelled` against larger numbers, or at the `widest` were
    computed from float32s, as in standardising them.
    """

    evident: fmpq
    possible: fmpq
    cancelled: fmpq
    widest: fmpq


class Axis:
    """One coordinate of all the points.

    `mantissa` is that of the type that the numbers came in, and `largest` is log₂ of the largest
    coordinate on any axis. With `simplest`, the numbers are fractions that stand for floats.
    """

    def __init__(
        self, numbers: Sequence[fmpq], mantissa: int, simplest: bool, largest: float
    ) -> None:
        self._declared, self._simplest = mantissa, simplest
        sample = sorted({str(x): x for x in sampled(numbers, _SAMPLE)}.values())
        self.range = sample[-1] - sample[0]
        self.size = max(abs(sample[0]), abs(sample[-1]))
        # Outliers must not make the other numbers seem crowded.
        self.spread = min(self.range, 2 * (sample[3 * len(sample) // 4] - sample[len(sample) // 4]))
        self._computed = any(self._unit(x, FLOAT64) for x in sample) and not _look_typed(sample)
        self._grain = self._find_grain([x for x in sample if x and x.height_bits() < _MAX_BITS])
        widened = self._grain is not None and self._grain.is_float32
        bits = min(mantissa, FLOAT32) if widened else mantissa
        self._residues = self._find_residues(numbers, bits, largest)

    def _find_grain(self, sample: list[fmpq]) -> Grain | None:
        # A float that was printed in full, or made a fraction, is judged as the float again.
        floats = [
            x if _is_dyadic(x) or not self._unit(x, FLOAT64) else read_number(to_float(x))
            for x in sample
        ]
        return Grain.of(_printed_float32s(floats) or floats)

    def _find_residues(
        self, numbers: Sequence[fmpq], bits: int, largest: float
    ) -> dict[fmpq, fmpq]:
        """Numbers such as cos(π/2) that stand for 0, each with its slack."""
        sizes = np.array(list(map(log2, numbers)))
        top, nonzero = sizes.max(), np.isfinite(sizes)
        if not nonzero.any():
            return {}
        # A whole axis of them is tiny beside the other axes, and too tiny for a choice of units.
        if top < min(largest - bits + max(bits // 4, 3), -0.56 * bits):
            floats = [x for x in numbers if x and _has_many_digits(x)]
            return dict.fromkeys(floats, _UNITS * fmpq(2) ** math.ceil(top))
        # Otherwise they lie far below the axis's other numbers, as logarithmic steps do not.
        small = np.flatnonzero(nonzero & (sizes < top - bits / 2))
        if bits == FLOAT16 or not len(small) or sizes[small].max() >= top - bits + _SPARE_BITS:
            return {}
        floats = [numbers[row] for row in small.tolist()]
        return {
            x: _UNITS * fmpq(2) ** (int(top) - bits)
            for x in floats
            if (x.q > 1 and _is_dyadic(x)) or self._unit(x, bits) or _has_many_digits(x)
        }

    def _unit(self, number: fmpq, mantissa: int) -> fmpq:
        return rounding_unit(number, mantissa, self._simplest)

    def slack(self, number: fmpq) -> Slack:
        narrow = self._unit(number, self._declared) if self._declared < FLOAT64 else _ZERO
        evident = max(narrow, _UNITS * self._unit(number, FLOAT64))
        if self._residues:
            evident = self._residues.get(number, evident)
        traced = _ZERO if self._grain is None else self._grain.slack(number)
        possible = max(evident, _units(self._declared) * narrow, traced)
        size = min(abs(number), self.range) if self._computed else _ZERO
        return Slack(
            evident, possible, max(possible, size * CANCELLED), max(possible, size * _ONCE_FLOAT32)
        )

    @property
    def is_flat(self) -> bool:
        """Whether finely rounded numbers may all stand for one."""
        slack = self.slack(self.size).possible
        return bool(self.range <= slack <= self.size * _UNITS * 4 / _FINE_STEPS)


def _has_many_digits(number: fmpq) -> bool:
    """More than a tiny number that was meant has, as 1e-20 and 2.5e-30 do."""
    return _count_digits(_printed(number)) > 3


def sampled(items: Sequence[T], count: int) -> Sequence[T]:
    """About so many, from all over the sequence. An odd stride meets both parities."""
    return items[:: len(items) // count | 1]


def read_axes(points: Points, mantissa: int, simplest: bool, beside: Points = ()) -> list[Axis]:
    """`beside` are other points in the same units."""
    some = [*sampled(points, _SAMPLE), *sampled(beside, _SAMPLE)]
    largest = log2(max(abs(x) for point in some for x in point))
    return [Axis(numbers, mantissa, simplest, largest) for numbers in zip(*points, strict=True)]
