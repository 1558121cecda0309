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
# Numbers with fewer steps than this, as 0.25 and 1.2 have, are taken to be meant.
_LEAST_STEPS = 128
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


@dataclass(frozen=True)
class Digits:
    """A number's size: `significand`·`base`^`place`, where the significand has `count` digits."""

    base: int
    significand: int
    count: int
    place: int

    @property
    def look_rounded(self) -> bool:
        """Whether the last digits are busy, as in 0.333333. Those of 1.000001 look chosen."""
        half = self.base ** (self.count // 2)
        rest = min(self.significand % half, -self.significand % half)
        return bool(self.significand >= _LEAST_STEPS and rest**3 > half)


def _binary(number: fmpq) -> Digits | None:
    if not _is_dyadic(number):
        return None
    top = abs(int(number.p))
    zeros = (top & -top).bit_length() - 1
    return Digits(2, top >> zeros, top.bit_length() - zeros, zeros + 1 - number.q.bit_length())


def _decimal(number: fmpq) -> Digits | None:
    """The digits as they are printed, which for a float are the fewest that identify it."""
    nearest = to_float(number)
    is_float = math.isfinite(nearest) and read_number(nearest) == number
    text = repr(nearest) if is_float else write_number(number)
    if "/" in text:
        return None
    _, figures, place = Decimal(text).as_tuple()
    kept = "".join(map(str, figures)).rstrip("0")
    return Digits(10, int(kept), len(kept), int(place) + len(figures) - len(kept))


@dataclass(frozen=True)
class Grain:
    """The coarsest format that holds an axis: `count` digits, and none below `place`."""

    base: int
    count: int
    place: int

    @classmethod
    def of(cls, numbers: Sequence[Digits | None]) -> "Grain | None":
        known = [each for each in numbers if each is not None]
        if not known or len(known) < len(numbers):
            return None
        count, place = max(each.count for each in known), min(each.place for each in known)
        return cls(known[0].base, count, place) if place < 0 else None  # Integers are meant.

    def slack(self, number: fmpq) -> fmpq:
        place = self.place
        if number != 0:
            lead = math.floor(log2(number) / math.log2(self.base)) + 1
            place = max(place, lead - self.count)
        return _units(self.base, self.count) * fmpq(self.base) ** place


def _units(base: int, count: int) -> int:
    """How many units in the last place a number of so many digits may be off."""
    if base ** (count - 1) > _FINE_STEPS:
        return _UNITS
    return 2 if base == 2 else 1


def _prints_a_float32(number: fmpq, digits: Digits | None) -> bool:
    if digits is None or digits.count < 8 or abs(log2(number)) > 120:
        return False
    nearest = read_number(float(np.float32(to_float(number))))
    return bool(2 * abs(nearest - number) <= fmpq(10) ** digits.place)


class Slack(NamedTuple):
    """How far a number may be off. Each distance assumes more, and is at least the one before.

    `evident` is for a number that is plainly a rounded float. `possible` holds if its axis was
    rounded to the digits that it has, as widened and printed floats were. The last two leave no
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
        self._computed = any(rounding_unit(x, FLOAT64, simplest) for x in sample)
        self._mantissa = mantissa
        self._grains = self._find_grains([x for x in sample if x and x.height_bits() < _MAX_BITS])
        self._residues = self._find_residues(numbers, largest)

    def _find_grains(self, sample: list[fmpq]) -> list[Grain]:
        # A float that was printed in full, or made a fraction, is judged as the float again.
        floats = [
            x if _is_dyadic(x) or not self._unit(x, FLOAT64) else read_number(to_float(x))
            for x in sample
        ]
        grains = []
        binary, decimal = list(map(_binary, floats)), list(map(_decimal, floats))
        if grain := Grain.of(binary):
            widened = grain.count in (FLOAT32 - 1, FLOAT32)
            if widened:
                self._mantissa = min(self._mantissa, FLOAT32)
            if widened or any(each and each.look_rounded for each in binary):
                grains.append(grain)
            if grain.count <= FLOAT64 - _SPARE_BITS:  # 0.375 is 3/8, and no rounded decimal.
                return grains
        if (grain := Grain.of(decimal)) and (
            any(each and each.look_rounded for each in decimal)
            or (grain.count <= 9 and any(map(_prints_a_float32, floats, decimal)))
        ):
            grains.append(grain)
        return grains

    def _find_residues(self, numbers: Sequence[fmpq], largest: float) -> dict[fmpq, fmpq]:
        """Numbers such as cos(π/2) that stand for 0, each with its slack."""
        bits = self._mantissa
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
        traced = [grain.slack(number) for grain in self._grains]
        possible = max(evident, _units(2, self._declared) * narrow, *traced)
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
    digits = _decimal(number) if number.height_bits() < _MAX_BITS else None
    return digits is not None and digits.count > 3


def sampled(items: Sequence[T], count: int) -> Sequence[T]:
    """About so many, from all over the sequence. An odd stride meets both parities."""
    return items[:: len(items) // count | 1]


def read_axes(points: Points, mantissa: int, simplest: bool, beside: Points = ()) -> list[Axis]:
    """`beside` are other points in the same units."""
    some = [*sampled(points, _SAMPLE), *sampled(beside, _SAMPLE)]
    largest = log2(max(abs(x) for point in some for x in point))
    return [Axis(numbers, mantissa, simplest, largest) for numbers in zip(*points, strict=True)]
