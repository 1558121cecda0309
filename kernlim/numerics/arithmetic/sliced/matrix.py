"""A matrix of long numbers, as a stack of short integer matrices and one bound on its error."""

import bisect
import functools
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from flint import arb

from kernlim.core.caching import cached_property
from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.arithmetic.sliced.sizes import HALF, INTEGER_TERMS, WIDTH
from kernlim.numerics.arithmetic.sliced.sums import (
    Pairs,
    Parts,
    Slices,
    Window,
    carried,
    column_sums,
    entrywise_sums,
    matrix_sums,
    row_bands,
)


def power_of_two(exponent: int) -> arb:
    return arb((1, exponent))


def exponent_above(ball: arb) -> int:
    """An e such that the ball is less than 2^e in magnitude: the least one, but for 0."""
    if not ball.is_finite():
        raise NeedsPrecisionError
    mantissa, exponent = ball.abs_upper().man_exp()
    return int(exponent) + int(mantissa.bit_length())


@dataclass(frozen=True, eq=False)
class Sliced:
    """All matrices within `error` of Σ slices[k]·2^(exponent + k·WIDTH), in the Frobenius norm.

    Each result contains the true one for all matrices that the operands contain. A `tolerance`
    is about how much an operation may add to the error. It sets the work, never the validity.
    """

    slices: Slices
    exponent: int = 0
    error: arb = field(default_factory=arb)

    @staticmethod
    def trimmed(slices: Slices, exponent: int, error: arb) -> "Sliced":
        """Without the slices at either end that are 0."""
        first, stop = 0, len(slices)
        while stop and not slices[stop - 1].any():
            stop -= 1
        while first < stop and not slices[first].any():
            first += 1
        return Sliced(slices[first:stop], exponent + first * WIDTH, error.abs_upper())

    @staticmethod
    def near(floats: Floats, exponent: int = 0) -> "Sliced":
        """An exact matrix that is close to floats·2^exponent."""
        largest = float(np.abs(floats).max())
        if not math.isfinite(largest):
            raise NeedsPrecisionError
        unit = math.frexp(largest)[1] - (WIDTH - 1)
        rest, slices = np.ldexp(floats, -unit), np.empty((3, *floats.shape), np.int32)
        for part in slices[::-1]:
            part[:] = np.rint(rest)
            rest -= part
            rest *= 2 * HALF
        return Sliced.trimmed(slices, exponent + unit - 2 * WIDTH, arb(0))

    @staticmethod
    def joined(
        shape: tuple[int, int], exponent: int, places: int, parts: Iterable[tuple[Window, "Sliced"]]
    ) -> "Sliced":
        """From parts that do not overlap, in so many places from 2^exponent up. The rest is 0."""
        slices, squares = np.zeros((places, *shape), np.int32), arb(0)
        for window, given in parts:
            part = given.in_units(exponent)
            squares += part.error * part.error
            if count := len(part.slices):
                first = (part.exponent - exponent) // WIDTH
                if first + count > places:
                    raise NeedsPrecisionError
                slices[first : first + count, *window] = part.slices
        return Sliced.trimmed(slices, exponent, squares.abs_upper().sqrt())

    @property
    def shape(self) -> tuple[int, int]:
        return self.slices.shape[1], self.slices.shape[2]

    @cached_property
    def _norms(self) -> list[arb]:
        """A bound on each slice's share. Float64 sums 10^12 squares to within 0.1%."""
        squares = np.einsum("kij,kij->k", self.slices, self.slices, dtype=float)
        places = itertools.count(self.exponent, WIDTH)
        roots = (1.001 * np.sqrt(squares)).tolist()
        return [power_of_two(place) * root for root, place in zip(roots, places, strict=False)]

    @cached_property
    def _below(self) -> list[arb]:
        """For each k, a bound on the norm of the first k slices together."""
        return [total.upper() for total in itertools.accumulate(self._norms, initial=arb(0))]

    @property
    def size(self) -> arb:
        """A bound on the norm of the midpoint."""
        return self._below[-1]

    @property
    def norm(self) -> arb:
        """A bound on the Frobenius norm of every matrix contained."""
        return (self.size + self.error).upper()

    def _with_same_norms(self, slices: Slices, error: arb) -> "Sliced":
        other = Sliced(slices, self.exponent, error)
        vars(other)["_norms"] = self._norms
        return other

    @property
    def T(self) -> "Sliced":
        return self._with_same_norms(self.slices.transpose(0, 2, 1), self.error)

    def __getitem__(self, window: Window) -> "Sliced":
        return replace(self, slices=self.slices[:, *window])

    def mid(self) -> "Sliced":
        return self._with_same_norms(self.slices, arb(0))

    def widened(self, bound: arb) -> "Sliced":
        return replace(self, error=(self.error + bound).abs_upper())

    def signed(self, signs: Slices) -> "Sliced":
        """With each row times its own 1 or −1."""
        if signs.min() > 0:
            return self
        return self._with_same_norms(self.slices * signs[:, None], self.error)

    def diagonal(self) -> "Sliced":
        """As a row."""
        return replace(self, slices=self.slices.diagonal(axis1=1, axis2=2)[:, None])

    def as_diagonal(self) -> "Sliced":
        """The diagonal matrix of a row."""
        return replace(self, slices=self.slices * np.eye(self.shape[1], dtype=np.int32))

    def shifted(self, bits: int) -> "Sliced":
        """Times 2^bits."""
        return Sliced(self.slices, self.exponent + bits, self.error * power_of_two(bits))

    def mirrored(self) -> "Sliced":
        """The symmetric matrix that has this lower triangle, whose errors it thus has twice."""
        lower = np.tri(*self.shape, dtype=bool)
        slices = np.where(lower, self.slices, self.slices.transpose(0, 2, 1))
        return Sliced.trimmed(slices, self.exponent, self.error * arb(2).sqrt())

    def _without(self, count: int) -> "Sliced":
        error = self.error + self._below[count]
        return Sliced(self.slices[count:], self.exponent + count * WIDTH, error.upper())

    def _negligible(self, tolerance: arb) -> int:
        """How many of the lowest slices are within the tolerance together."""
        return max(0, bisect.bisect_right(self._below, tolerance.mid()) - 1)

    def in_units(self, exponent: int) -> "Sliced":
        """With no slice below 2^exponent, and the others a whole number of places above it."""
        moved = self
        if (bits := (self.exponent - exponent) % WIDTH) and len(self.slices):
            sums = np.zeros((len(self.slices) + 1, *self.shape), np.int64)
            sums[:-1] = self.slices
            slices = carried(sums << bits).astype(np.int32)
            moved = Sliced.trimmed(slices, self.exponent - bits, self.error)
        below = min((exponent - moved.exponent) // WIDTH, len(moved.slices))
        return moved._without(below) if below > 0 else moved

    def rounded(self, tolerance: arb) -> "Sliced":
        return self._without(self._negligible(tolerance))

    def floats(self) -> tuple[Floats, int, arb]:
        """F, e and ε such that the matrix is within ε of one that rounds to F·2^e, once."""
        top = self._without(max(0, len(self.slices) - 4))
        floats = np.zeros(self.shape)
        for rows in row_bands(self.shape):
            for place in range(0, len(top.slices), 2):
                # Two slices are exact in float64, so only the sum of the two pairs is rounded.
                pair = top.slices[place : place + 2, rows].astype(float)
                pair[1:] *= 2 * HALF
                floats[rows] += pair.sum(axis=0) * 2.0 ** (WIDTH * (place - len(top.slices)))
        return floats, top.exponent + WIDTH * len(top.slices), top.error

    def __neg__(self) -> "Sliced":
        return replace(self, slices=-self.slices)

    def __sub__(self, other: "Sliced") -> "Sliced":
        return self + -other

    def __add__(self, other: "Sliced") -> "Sliced":
        terms, error = (
            [term for term in (self, other) if len(term.slices)],
            self.error + other.error,
        )
        if len(terms) < 2:
            return replace(terms[0] if terms else self, error=error)
        lowest = min(term.exponent for term in terms)
        moves = [(term.slices, *divmod(term.exponent - lowest, WIDTH)) for term in terms]
        count = max(len(slices) + places for slices, places, _ in moves) + 1
        total = np.empty((count, *self.shape), np.int32)
        for rows in row_bands(self.shape):
            sums = np.zeros(total[:, rows].shape, np.int64)
            for slices, places, bits in moves:
                sums[places : places + len(slices)] += slices[:, rows].astype(np.int64) << bits
            total[:, rows] = carried(sums)
        return Sliced.trimmed(total, lowest, error)

    def times(self, other: "Sliced", tolerance: arb, mirrored: bool = False) -> "Sliced":
        """The matrix product. If `mirrored`, its lower triangle stands for the upper one too."""
        (height, inner), parts = self.shape, functools.partial(matrix_sums, lower=mirrored)
        product = self._bilinear(other, tolerance, (height, other.shape[1]), inner, parts)
        return product.mirrored() if mirrored else product

    def entrywise(self, other: "Sliced", tolerance: arb) -> "Sliced":
        """The product of each entry with the other's."""
        return self._bilinear(other, tolerance, self.shape, 1, entrywise_sums)

    def column_dots(self, other: "Sliced", tolerance: arb) -> "Sliced":
        """The diagonal of selfᵀ·other, as a row."""
        return self._bilinear(other, tolerance, (1, self.shape[1]), self.shape[0], column_sums)

    def _bilinear(
        self,
        other: "Sliced",
        tolerance: arb,
        shape: tuple[int, int],
        terms: int,
        parts: Callable[[Slices, Slices, Pairs, int], Parts],
    ) -> "Sliced":
        """Any product with ‖X·Y‖ ≤ ‖X‖‖Y‖, whose entries are sums of so many `terms`.

        That inequality bounds the share of the operands' errors, and of each pair of slices that
        is left out. `parts` gives the exact sums of the other pairs.
        """
        if terms * min(len(self.slices), len(other.slices)) > INTEGER_TERMS:
            raise NeedsPrecisionError
        error = self.error * other.norm + self.size * other.error
        kept = []
        for own, norm in enumerate(self._norms):
            if not norm.is_zero():
                first = other._negligible(tolerance / (4 * norm))
                error += norm * other._below[first]
                if first < len(other.slices):
                    kept.append((own, first))
        if not kept:
            return Sliced(np.zeros((0, *shape), np.int32), 0, error.upper())
        lowest = min(map(sum, kept))
        exponent = self.exponent + other.exponent + lowest * WIDTH
        places = (exponent_above(self.size * other.size) - exponent + 1) // WIDTH + 1
        places = max(places, len(self.slices) + len(other.slices) - 1 - lowest)
        # The slices below a place add up to less than its unit, in each entry.
        unit = power_of_two(exponent) * arb(math.prod(shape)).sqrt()
        cut = min(max(0, (exponent_above(tolerance / unit) - 1) // WIDTH), places)
        if cut:
            error += unit * power_of_two(cut * WIDTH)
        slices = np.zeros((places - cut, *shape), np.int32)
        pairs = [(own, first, own + first - lowest) for own, first in kept]
        for window, sums in parts(self.slices, other.slices, pairs, places):
            slices[:, *window] = carried(sums)[cut:]
        return Sliced.trimmed(slices, exponent + cut * WIDTH, error)
