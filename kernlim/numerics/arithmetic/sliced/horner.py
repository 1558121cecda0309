"""Horner's rule on the slices of many numbers at once, each with a polynomial of its own."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import arb
from numpy.typing import NDArray

from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.arithmetic.sliced.sizes import WIDTH
from kernlim.numerics.arithmetic.sliced.sums import Slices, Sums
from kernlim.numerics.arithmetic.sliced.taylor import REACH

# With more places, their units would near the end of float64's range.
_MAX_PLACES = 32

Indices = NDArray[np.intp]


class Polynomial(NamedTuple):
    """Its coefficients' `slices`, by degree and then by place, from one place below the unit.

    `error` is how far its values are from those that it stands for, in units.
    """

    slices: Slices
    error: float


class Polynomials:
    """Side by side. For |u| ≤ REACH, `error` bounds that of a value, and `slope` the derivative.

    Both are in units, as the values are.
    """

    def __init__(self, polynomials: Sequence[Polynomial]) -> None:
        terms, places = np.max([each.slices.shape for each in polynomials], axis=0)
        if places > _MAX_PLACES:
            raise NeedsPrecisionError
        self._units = 2.0 ** (WIDTH * np.arange(-1, places + 3))[:, None]
        self._terms = np.zeros((terms, places + 4, len(polynomials)))
        for index, (slices, _) in enumerate(polynomials):
            self._terms[: len(slices), : slices.shape[1], index] = slices
        self._terms *= self._units
        growth, sizes = 1.001 * REACH**terms, np.abs(self._terms).sum(axis=1)
        # A step leaves out the products below row 0, which come to a quarter of a unit for each
        # place, and then rounds by a half. The later steps multiply that by u.
        rounding = growth * terms * (places / 4 + 1)
        partial_sums = growth * np.cumsum(sizes[::-1], axis=0)[::-1].max(axis=1) + rounding
        self._places = [
            math.frexp(size)[1] // WIDTH + 1 for size in (1.001 * partial_sums).tolist()
        ]
        self.places = self._places[0]
        rounding = growth * sum(count / 4 + 0.5 for count in self._places)
        self.error = arb(rounding + growth * max(each.error for each in polynomials))
        self.slope = arb(growth * (np.arange(terms) @ sizes).max())

    def horner(self, argument: Sums, which: Indices) -> Floats:
        """The slices of the values, from those of u, all of which lie below its units.

        Each slice is held at its true size. Every sum is then fewer than 2^53 of its own unit.
        """
        falling = argument[::-1][: self.places] / self._units[2 : self.places + 2]
        value, length = np.empty((self.places + 1, len(which))), 0
        carry, term = np.empty((2, len(which)))
        for coefficients, places in zip(self._terms[::-1], self._places[::-1], strict=True):
            # Row 0 is one place below the unit, and only its carry is kept.
            for place, row in enumerate(value[: places + 1]):
                if place < length:
                    factors = falling[: length - place], value[place + 1 : length + 1]
                    np.einsum("kn,kn->n", *factors, out=row)
                    row += coefficients[place].take(which, out=term, mode="clip")
                else:
                    coefficients[place].take(which, out=row, mode="clip")
                if place:
                    row += carry
                if place < places:
                    # Beside this number, float64 rounds to multiples of the next unit.
                    large = 1.5 * 2**52 * self._units[place + 1, 0]
                    np.add(row, large, out=carry)
                    carry -= large
                    row -= carry
            length = places
        return np.asarray(value[1:] / self._units[1 : self.places + 1])
