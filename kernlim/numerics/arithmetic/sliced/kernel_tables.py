"""A radial kernel's matrix straight into slices, with no ball for each entry.

The squared distances are one product in slices. Each octave of r² is cut into intervals, on which
the kernel is a Taylor polynomial, and Horner's rule runs on the slices of many entries at once.
The few entries that no polynomial is worth making for, such as those with r = 0, are left to Arb.
"""

import contextlib
from typing import TypeGuard

import numpy as np
from flint import arb, ctx, fmpq

from kernlim.core.context import working_precision
from kernlim.core.data import Point
from kernlim.core.errors import InputError
from kernlim.numerics.arithmetic.arrays import Entries, as_array
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.arithmetic.sliced.balls import to_slices, top_exponent
from kernlim.numerics.arithmetic.sliced.distances import squared_distances
from kernlim.numerics.arithmetic.sliced.horner import Indices, Polynomial, Polynomials
from kernlim.numerics.arithmetic.sliced.matrix import Sliced, power_of_two
from kernlim.numerics.arithmetic.sliced.sizes import WIDTH
from kernlim.numerics.arithmetic.sliced.sums import Slices, bands, carried
from kernlim.numerics.arithmetic.sliced.taylor import REACH, has_series, taylor_polynomial
from kernlim.theory.kernels import Kernel

# Empirical: with fewer entries in all, or with more bits, Arb is quicker.
MIN_ENTRIES = 50_000
MAX_BITS = 330
# Empirical: a polynomial costs as much as so many stray entries, and one of those as so many in a
# whole block.
_WORTH_A_POLYNOMIAL = 10
_STRAY_COST = 12
# The polynomials reach so many octaves below a block's largest r².
_OCTAVES = 19
# Those octaves, and the short intervals, magnify the error of r² by up to so many bits.
_DISTANCE_GUARD = 2 * WIDTH
# Horner's rule loses about so many.
_HORNER_GUARD = 4
_SAMPLE = 32
# If a smaller share of a sample has polynomials, the block has too many strays.
_PROMISING = 0.7
# Horner's rule takes so many entries at a time, which stay in the cache.
_CHUNK = 2**14
_NO_INTERVAL = np.iinfo(np.intp).min


def is_tabulated(kernel: Kernel, entries: float, bits: int) -> bool:
    return entries >= MIN_ENTRIES and bits <= MAX_BITS and has_series(kernel)


class KernelTables:
    """Keeps the polynomials for the blocks of matrices that have so many `entries` in all."""

    def __init__(self, entries: int) -> None:
        self.entries = entries
        # Empirical: more entries pay for more intervals, which need fewer terms.
        self._steps = min(max(entries.bit_length() // 2 - 3, 4), 9)
        self._units: dict[tuple[Kernel, str], int | None] = {}
        self._polynomials: dict[tuple[Kernel, str, int], dict[int, Polynomial | None]] = {}

    def applies(self, block: object) -> TypeGuard[Gram]:
        return type(block) is Gram and is_tabulated(block.kernel, self.entries, ctx.prec)

    def sliced(self, gram: Gram, exponent: int) -> Sliced:
        """In multiples of 2^exponent. The tables must apply to it."""
        # A stray pair that has no value is refused by the block, which can name its points.
        with contextlib.suppress(InputError, NeedsPrecisionError):
            return self._by_polynomials(gram, exponent)
        return to_slices(gram.balls(), exponent)

    def unit_for(self, gram: Gram) -> int | None:
        """An exponent that gives about the working precision, and is the same for each block."""
        key = gram.kernel, str(gram.amplitude)
        if self._units.get(key) is None:
            some = gram.columns[:: len(gram.columns) // _SAMPLE + 1]
            sample = Gram(gram.kernel, gram.width_squared, gram.rows[:1], some, gram.amplitude)
            top = top_exponent(sample.balls())
            self._units[key] = None if top is None else top - ctx.prec - _HORNER_GUARD
        return self._units[key]

    def _by_polynomials(self, gram: Gram, exponent: int) -> Sliced:
        is_square = gram.rows is gram.columns
        pairs = np.nonzero(np.tri(*gram.shape, 0 if is_square else gram.shape[1], bool))
        squares = squared_distances(gram, ctx.prec + _DISTANCE_GUARD)
        intervals = self._intervals(squares)[pairs]
        # A kernel that swings too fast shows on a sample, before all its polynomials are tried.
        sample = intervals[:: len(intervals) // _SAMPLE + 1]
        found = self._polynomials_for(gram, exponent, sample)
        if np.isin(sample, list(found)).mean() < _PROMISING:
            raise NeedsPrecisionError
        polynomials = self._polynomials_for(gram, exponent, intervals)
        is_covered = np.isin(intervals, list(polynomials))
        covered, strays = (tuple(axis[m] for axis in pairs) for m in (is_covered, ~is_covered))
        if _STRAY_COST * len(strays[0]) > len(intervals):
            raise NeedsPrecisionError
        values, error = self._evaluate(polynomials, squares, covered, intervals[is_covered])
        others = _stray_values(gram, strays, exponent)
        first = (others.exponent - exponent) // WIDTH if len(others.slices) else 0
        slices = np.zeros((max(len(values), first + len(others.slices)), *gram.shape), np.int32)
        slices[: len(values), covered[0], covered[1]] = values
        slices[first : first + len(others.slices), strays[0], strays[1]] = others.slices[:, 0]
        spread = error * power_of_two(exponent) * arb(values.shape[1]).sqrt() + others.error
        block = Sliced.trimmed(slices, exponent, spread)
        return block.mirrored() if is_square else block

    def _intervals(self, squares: Sliced) -> Indices:
        """The number of each entry's interval: its octave, then its step. Or the least integer."""
        floats, exponent, _ = squares.floats()
        fractions, octaves = np.frexp(floats)
        if abs(exponent) > 2**40:
            raise NeedsPrecisionError
        steps = np.ldexp(fractions - 0.5, self._steps + 1).astype(np.intp)
        numbers = ((octaves.astype(np.intp) + exponent) << self._steps) + steps
        return np.where(floats > floats.max() / 2**_OCTAVES, numbers, _NO_INTERVAL)

    def _located(self, intervals: Indices) -> tuple[Indices, Indices]:
        """m and e such that the interval is (m ± 1)·2^e."""
        octaves, steps = np.divmod(intervals, 1 << self._steps)
        return (2 << self._steps) + 2 * steps + 1, octaves - self._steps - 2

    def _polynomials_for(
        self, gram: Gram, exponent: int, intervals: Indices
    ) -> dict[int, Polynomial]:
        known = self._polynomials.setdefault((gram.kernel, str(gram.amplitude), exponent), {})
        numbers, counts = np.unique(intervals[intervals != _NO_INTERVAL], return_counts=True)
        is_common = counts * self.entries >= _WORTH_A_POLYNOMIAL * len(intervals)
        if new := [number for number in numbers[is_common].tolist() if number not in known]:
            known.update(zip(new, self._expand(gram, exponent, new), strict=True))
        return {number: found for number in numbers.tolist() if (found := known.get(number))}

    def _expand(self, gram: Gram, exponent: int, intervals: list[int]) -> list[Polynomial | None]:
        most, tolerance = ctx.prec // self._steps + 4, power_of_two(exponent) / gram.amplitude
        table = np.full((len(intervals), most), arb(0), object)
        counts = []
        with working_precision(ctx.prec + _DISTANCE_GUARD):
            located = zip(
                *(part.tolist() for part in self._located(np.array(intervals))), strict=True
            )
            for row, (middle, power) in zip(table, located, strict=True):
                centre, half_width = arb((middle, power)), power_of_two(power)
                terms = taylor_polynomial(gram.kernel, centre, half_width, tolerance, most) or []
                row[: len(terms)] = terms
                counts.append(len(terms))
            table = table[:, : max(*counts, 1)]
            cut = to_slices(
                table if gram.amplitude == 1 else table * gram.amplitude, exponent - WIDTH
            )
        lowest = (cut.exponent - exponent) // WIDTH + 1 if len(cut.slices) else 0
        slices = np.pad(cut.slices, ((lowest, 0), (0, 0), (0, 0))).transpose(1, 2, 0)
        # One unit is Lagrange's rest.
        error = 1 + float(cut.error * power_of_two(-exponent) * most)
        return [
            Polynomial(s[:k], error) if k else None for s, k in zip(slices, counts, strict=True)
        ]

    def _evaluate(
        self,
        polynomials: dict[int, Polynomial],
        squares: Sliced,
        pairs: tuple[Indices, ...],
        intervals: Indices,
    ) -> tuple[Slices, arb]:
        """The values at these pairs, and a bound on the error of each, in units."""
        numbers, table = np.array(list(polynomials)), Polynomials(list(polynomials.values()))
        middles, powers = self._located(numbers)
        # u = r²/2^power − middle. Once r² is moved up by its shift, its first slice is this many
        # places below the units of u. The shifts are less than WIDTH + _OCTAVES, and fit an int64.
        depth = -((squares.exponent - int(powers.max())) // WIDTH)
        shifts, point = squares.exponent + depth * WIDTH - powers, max(depth, table.places)
        drift = squares.error * power_of_two(-int(powers.min()))
        if not drift < (REACH - 1) / 2:
            raise NeedsPrecisionError
        which, slices = np.searchsorted(numbers, intervals), squares.slices[:, pairs[0], pairs[1]]
        values = np.empty((table.places, len(which)), np.int32)
        for part in bands(len(which), _CHUNK):
            sums = np.zeros((point + max(len(slices) - depth, 0) + 2, len(which[part])), np.int64)
            sums[point - depth :][: len(slices)] = slices[:, part] << shifts[which[part]]
            sums[point] -= middles[which[part]]
            carried(sums)
            sums[point - 1] += sums[point] << WIDTH
            values[:, part] = table.horner(sums[:point], which[part])
        return values, table.error + table.slope * drift


def _stray_values(gram: Gram, pairs: tuple[Indices, ...], exponent: int) -> Sliced:
    """As a row. A radial kernel has the same value between x − z and the origin."""
    if not len(pairs[0]):
        return Sliced(np.zeros((0, 1, 0), np.int32))
    steps: Entries = as_array(gram.rows)[pairs[0]] - as_array(gram.columns)[pairs[1]]
    origin: Point = (fmpq(0),) * steps.shape[1]
    moved = Gram(gram.kernel, gram.width_squared, [origin], list(map(tuple, steps)), gram.amplitude)
    return to_slices(moved.balls(), exponent)
