"""Three arithmetics in which a search can run. Only `Rational` proves anything."""

import math
from contextlib import AbstractContextManager
from typing import Any, Protocol

import gmpy2
import numpy as np
from flint import arb, fmpq

from kernlim.core.exact import to_float
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    ball_matrix,
    each,
    entries,
    solve_exactly,
    zeros,
)

# A float, or one of gmpy2's numbers, which have no types.
Scalar = Any


class Arithmetic(Protocol):
    """`tolerance` is the relative size below which a quantity is taken for rounding error."""

    tolerance: Scalar

    def context(self) -> AbstractContextManager[object]: ...

    def convert(self, numbers: Entries) -> Entries:
        """From balls and rationals."""

    def solve(self, matrix: Entries, right: Entries) -> Entries:
        """matrix⁻¹·right. May raise ZeroDivisionError."""


def to_rational(number: Scalar) -> fmpq:
    """The exact value of a number of any of these arithmetics."""
    return fmpq(*map(int, number.as_integer_ratio()))


def _to_mpq(number: fmpq) -> gmpy2.mpq:
    return gmpy2.mpq(int(number.numerator), int(number.denominator))


class Float64:
    tolerance = 2.0**-34

    def context(self) -> AbstractContextManager[object]:
        return np.errstate(over="raise", invalid="raise", divide="raise", under="ignore")

    def convert(self, numbers: Entries) -> Entries:
        with np.errstate(all="ignore"):
            floats = each(lambda v: to_float(v) if isinstance(v, fmpq) else float(v), numbers)
            converted = floats.astype(float)
        if not np.isfinite(converted).all():
            raise FloatingPointError
        return converted

    def solve(self, matrix: Entries, right: Entries) -> Entries:
        try:
            return np.linalg.solve(matrix, right)
        except np.linalg.LinAlgError:
            raise ZeroDivisionError from None


class Multiprecision:
    """Floating point of `bits` bits, to be used inside `working_precision(bits)`."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        # The rest of the bits absorb the growth of errors in the updated inverse.
        self.tolerance = gmpy2.mpq(1, 2 ** (bits * 5 // 8))

    def context(self) -> AbstractContextManager[object]:
        context: AbstractContextManager[object] = gmpy2.context(precision=self.bits)
        return context

    def convert(self, numbers: Entries) -> Entries:
        return each(self._to_mpfr, numbers)

    @staticmethod
    def _to_mpfr(number: Scalar) -> gmpy2.mpfr:
        if not isinstance(number, arb):
            return gmpy2.mpfr(_to_mpq(number))
        mantissa, exponent = map(int, number.mid().man_exp())
        if exponent > 2**28:
            raise FloatingPointError
        return (
            gmpy2.mul_2exp(gmpy2.mpfr(mantissa), exponent)
            if exponent >= 0
            else (gmpy2.div_2exp(gmpy2.mpfr(mantissa), min(-exponent, 2**31 - 1)))
        )

    def to_balls(self, numbers: Entries) -> Entries:
        def to_ball(number: Scalar) -> arb:
            mantissa, exponent = gmpy2.mpfr(number).as_mantissa_exp()
            return arb((int(mantissa), int(exponent)))

        return each(to_ball, numbers)

    def solve(self, matrix: Entries, right: Entries) -> Entries:
        left, sides = (ball_matrix(self.to_balls(part)) for part in (matrix, right))
        return self.convert(entries(left.solve(sides, algorithm="approx")))


class Rational:
    tolerance = 0

    def context(self) -> AbstractContextManager[object]:
        context: AbstractContextManager[object] = gmpy2.context()
        return context

    def convert(self, numbers: Entries) -> Entries:
        return each(_to_mpq, numbers)

    def solve(self, matrix: Entries, right: Entries) -> Entries:
        return self.convert(solve_exactly(each(to_rational, matrix), each(to_rational, right)))


def convert_bounds(arithmetic: Arithmetic, bounds: Entries, sign: int) -> Entries:
    """Bounds, with an infinity of this sign for None."""
    finite = np.array([bound is not None for bound in bounds], bool)
    converted = arithmetic.convert(np.where(finite, bounds, zeros(len(bounds))))
    converted[~finite] = sign * math.inf
    return converted
