"""The Gaussian kernel to about 70 bits, and its products, in float64 operations alone.

Every number is held as a head and a rest. Heads are multiples of a power of two, so coarse that
BLAS multiplies and adds them exactly, in any order. Only the terms with a rest are rounded, and
those are small. The exponential is a table's entry times a short series.

All bounds here are worst cases, so they hold however the errors line up.
"""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from flint import arb

from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.floats.points import ROUNDING
from kernlim.numerics.estimators.stable.base import DeclinedError, RidgeSystem
from kernlim.numerics.estimators.stable.rounding import (
    ALIGNED,
    coordinate_noise,
    inner_products,
    row_products,
    squared_norms,
)

# The table has e^(−t) for t in steps of 1/_STEPS. From t = _CUTOFF on, the kernel is taken as 0.
_STEPS = 1024
_CUTOFF = 50
# Two heads of so many bits have an exact product.
_HEAD_BITS = 26
# Past this many widths, the exponents' rests are as large as the exponents that matter.
_LARGEST_RADIUS = 3000.0
# The side of a tile. Its work stays in the processor's cache, and its sums are short.
_TILE = 128


class Split(NamedTuple):
    head: Floats
    rest: Floats

    @classmethod
    def zeros(cls, shape: tuple[int, ...]) -> "Split":
        return cls(np.zeros(shape), np.zeros(shape))

    @property
    def whole(self) -> Floats:
        return self.head + self.rest


class Tile(NamedTuple):
    """Some entries of a kernel matrix. `whole` is `head` + `rest`, rounded."""

    rows: slice
    columns: slice
    head: Floats
    rest: Floats
    whole: Floats

    def transposed(self) -> "Tile":
        return Tile(self.columns, self.rows, self.head.T, self.rest.T, self.whole.T)

    def add_product(self, factor: Split, total: Split) -> None:
        """The heads' product is exact, if `factor` comes from `SplitKernel.split_columns`."""
        head, rest = factor.head[self.columns], factor.rest[self.columns]
        total.head[self.rows] += self.head @ head
        total.rest[self.rows] += self.rest @ head + self.whole @ rest


def _power_above(sizes: Floats | float) -> Floats:
    powers: Floats = np.ldexp(1.0, np.frexp(sizes)[1])
    return powers


def _on_grid(values: Floats, step: Floats | float) -> Floats:
    """The nearest multiples of a power of two, for values of less than 2⁵¹ steps."""
    shift = 1.5 * 2.0**52 * step
    rounded: Floats = values + shift
    rounded -= shift
    return rounded


def _regrid(number: Split, step: Floats | float) -> Split:
    head = _on_grid(number.whole, step)
    return Split(head, (number.head - head) + number.rest)


def _times(left: Split, right: Split) -> Split:
    """Both heads must be short."""
    rest = left.head * right.rest + left.rest * right.whole
    return Split(left.head * right.head, rest)


def _shortened(balls: list[arb]) -> Split:
    floats = np.array([float(ball) for ball in balls])
    heads = _on_grid(floats, _power_above(floats) / 2**_HEAD_BITS)
    return Split(heads, np.array([float(ball - h) for ball, h in zip(balls, heads, strict=True)]))


@functools.cache
def _table() -> tuple[Floats, Floats]:
    """Short floats T and corrections a, with e^(−j/_STEPS) = Tⱼ·e^(aⱼ). The last T is 0."""
    run = 256
    with working_precision(128):
        coarse = _shortened([(arb(-j) / _STEPS).exp() for j in range(0, _CUTOFF * _STEPS, run)])
        fine = _shortened([(arb(-j) / _STEPS).exp() for j in range(run)])
    product = _times(Split(coarse.head[:, None], coarse.rest[:, None]), fine)
    head, rest = _regrid(product, _power_above(product.whole) / 2**_HEAD_BITS)
    return np.append(head, 0), np.append(np.log1p(rest / head), 0)


def _exponential(exact: Floats, small: Floats, step: float) -> tuple[Floats, Floats, Floats]:
    """e^(exact + small): its head on the grid, its rest, and their sum. Overwrites both inputs."""
    entries, corrections = _table()
    nearest = exact + small
    nearest *= -_STEPS
    places = np.rint(nearest, out=nearest).astype(np.intp)
    nearest *= 1 / _STEPS
    exact += nearest
    small += corrections.take(places, mode="clip", out=nearest)
    # What is left is e^r = (1 + r's head) + (r's rest + r²/2 + … + r⁵/120), by Horner's rule.
    r = exact + small
    rest = np.multiply(r, 1 / 120, out=nearest)
    for coefficient in (1 / 24, 1 / 6, 1 / 2):
        rest += coefficient
        rest *= r
    rest *= r
    leading = _on_grid(r, 2.0**-_HEAD_BITS)
    exact -= leading
    rest += exact
    rest += small
    leading += 1
    entry = entries.take(places, mode="clip", out=small)
    leading *= entry
    rest *= entry
    whole = np.add(leading, rest, out=r)
    head = _on_grid(whole, step)
    leading -= head
    rest += leading
    return head, rest, whole


class SplitKernel:
    """k(x, x′) for the training points x′, and points x up to `radius` widths from their centre.

    Attributes
    ----------
    noise, floor
        A value k, as the exact sum of its head and rest, is off by at most `noise`·k + `floor`.
    """

    def __init__(self, system: RidgeSystem, radius: float) -> None:
        if not system.radius < _LARGEST_RADIUS:
            raise DeclinedError
        self._system = system
        # Farther out, every value is past the cutoff.
        self._horizon = system.radius + math.sqrt(2 * _CUTOFF) + 1
        radius = 1.001 * max(min(radius, self._horizon), system.radius, 1e-3)
        # In this unit the points' heads are whole numbers, with exact squared lengths.
        self._unit = float(_power_above(radius * system.sigma)) / 2**_HEAD_BITS
        self._centre = np.rint(system.centre / self._unit)
        # The terms of an exponent add up to 2·radius² at most, which is 2⁵² of these steps.
        self._exponent_step = float(_power_above(2 * radius**2)) / 2**52
        # This makes the rests of the kernel and of a column equally small.
        self._step = 2.0 ** -((52 - system.n.bit_length()) // 2)
        with working_precision(128):
            sigma = arb(system.sigma) + system.sigma_rest
            self._scale = _shortened([(self._unit / sigma) ** 2])
        self._prepare_columns()
        self.noise = self._bound_noise(radius)
        self.floor = ROUNDING * self._step + 1.001 * math.exp(-_CUTOFF)

    def _bound_noise(self, radius: float) -> float:
        dim = self._system.dim
        # Each coordinate's rest is at most half a unit, in either point and in either length.
        rests = math.sqrt(dim) * (
            2 * radius * self._unit / self._system.sigma + 2**_HEAD_BITS * self._exponent_step / 2
        )
        # Splitting the scale and the squared lengths leaves more, and takes a few roundings.
        rests += 8 * radius**2 / 2**_HEAD_BITS
        exponent = (coordinate_noise(2 * dim + 2) / ALIGNED + 10 * ROUNDING) * rests
        # The series lacks r⁶/720. It has eight roundings of r²/2, and the table's are fewer.
        r = 1.01 / (2 * _STEPS)
        series = r**6 / 720 + 16 * ROUNDING * r**2 / 2
        return float(exponent + series)

    def _coordinates(self, points: Floats) -> Split:
        rest = points / self._unit
        head = np.rint(rest)
        rest -= head
        head -= self._centre
        return Split(head, rest)

    def _half_squares(self, x: Split) -> Split:
        """‖z‖²/2"""
        rests = 2 * row_products(x.head, x.rest) + squared_norms(x.rest)
        squares = Split(squared_norms(x.head), rests)
        head, rest = _times(_regrid(squares, 2.0 ** (_HEAD_BITS + 1)), self._scale)
        return _regrid(Split(head / 2, rest / 2), self._exponent_step)

    def _prepare_columns(self) -> None:
        """With the lengths as two more coordinates, one product gives z·z′ − ‖z‖²/2 − ‖z′‖²/2."""
        x = self._coordinates(self._system.points)
        scaled = _regrid(_times(x, self._scale), self._exponent_step)
        half, minus = self._half_squares(x), np.full(len(x.head), -1.0)
        self._exact_columns = np.column_stack([scaled.head, minus, -half.head])
        self._small_columns = np.column_stack([scaled.rest, scaled.whole, minus, -half.rest])

    def _rows(self, at: Floats) -> tuple[Floats, Floats]:
        """The other factors of those two products."""
        x = self._coordinates(at)
        half, ones = self._half_squares(x), np.ones(len(at))
        # Far points are outside the grid, and get values that make their kernel 0.
        far = ~(half.whole <= self._horizon**2 / 2)
        x.head[far], x.rest[far], half.head[far], half.rest[far] = 0, 0, 2 * _CUTOFF, 0
        return (
            np.column_stack([x.head, half.head, ones]),
            np.column_stack([x.head, x.rest, half.rest, ones]),
        )

    def tiles(self, at: Floats, lower: bool = False) -> Iterator[Tile]:
        """Of k(at, points). With `lower`, only those on and below the diagonal."""
        n = self._system.n
        exact_rows, small_rows = self._rows(at)
        height = _TILE * max(1, _TILE // n)
        for top in range(0, len(at), height):
            rows = slice(top, top + height)
            for left in range(0, top + 1 if lower else n, _TILE):
                columns = slice(left, left + _TILE)
                exact = exact_rows[rows] @ self._exact_columns[columns].T
                small = inner_products(small_rows[rows], self._small_columns[columns])
                yield Tile(rows, columns, *_exponential(exact, small, self._step))

    def split_columns(self, columns: Split) -> Split:
        """The same numbers, with heads whose products with the kernel's heads sum exactly."""
        sizes = np.abs(columns.whole).sum(axis=0)
        return _regrid(columns, _power_above(sizes) / 2**52 / self._step)

    def product_errors(self, columns: Split, sizes: Floats) -> Floats:
        """Bounds on the error of k(x)ᵀc for each column c, given the `sizes` k(x)ᵀ|c|."""
        heads, rests = np.abs(columns.head).sum(axis=0), np.abs(columns.rest).sum(axis=0)
        n = self._system.n
        roundings = min(n, _TILE) + n // _TILE + 4
        sums = roundings * ROUNDING * (heads * self._step / 2 + rests)
        errors: Floats = self.noise * sizes + self.floor * (heads + rests) + sums
        return errors
