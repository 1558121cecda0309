"""Kernel matrices in balls or rationals, from exact squared distances and dot products."""

import contextlib
import functools
import math
from collections.abc import Iterable, Sequence

import numpy as np
import sympy
from flint import arb, fmpq, fmpq_mat, fmpz, fmpz_mat
from numpy.typing import NDArray

from kernlim.core.caching import cached_property
from kernlim.core.context import working_precision
from kernlim.core.data import Point
from kernlim.core.errors import InputError, shorten
from kernlim.core.exact import to_float, to_fraction, write_number
from kernlim.core.progress import counted
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    Labels,
    as_array,
    each,
    entries,
    from_lower,
    rational_matrix,
)
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError, Number
from kernlim.theory.algebra import (
    BALLS,
    RATIONALS,
    Algebra,
    NotRationalError,
    Numbers,
    evaluate,
    to_sympy,
)
from kernlim.theory.constants import PRECISIONS, InfiniteError, UndefinedError, applied, sign
from kernlim.theory.kernels import Kernel, r2
from kernlim.theory.kernels.formula import dot, r
from kernlim.theory.series.singularities import value_at

_CHUNK = 2000
_DISTANCE = sympy.sqrt(r2)
# Enough to tell where a formula is singular, or exactly 0.
PROBE_BITS = 64

# Some of a matrix's pairs of points.
Part = slice | NDArray[np.intp]


def squared_distances(rows: Sequence[Point], columns: Sequence[Point]) -> fmpq_mat:
    """‖x − z‖² for every pair, exactly, as one matrix product."""
    left, right = _distance_factors(np.array(rows, object), np.array(columns, object))
    return rational_matrix(left) * rational_matrix(right.T)


def _distance_factors(x: Entries, z: Entries) -> tuple[Entries, Entries]:
    left = np.column_stack([x, (x * x).sum(axis=1), np.full(len(x), 1, object)])
    return left, np.column_stack([-2 * z, np.full(len(z), 1, object), (z * z).sum(axis=1)])


def _common_denominator(numbers: Iterable[fmpq]) -> fmpz | None:
    """The least common one, unless it is much longer than the numbers' own."""
    denominators, common = {number.q for number in numbers}, fmpz(1)
    longest = 2 * max(denominators).bit_length() + 128
    for denominator in denominators:
        common = common.lcm(denominator)
        if common.bit_length() > longest:
            return None
    return common


@functools.lru_cache(maxsize=64)
def _multiples(formula: sympy.Expr) -> dict[sympy.Expr, tuple[sympy.Expr, list[sympy.Expr]]]:
    """The largest parts that are a variable, or the distance, times constants: each with those."""
    factors = sympy.Mul.make_args(formula)
    varying = [factor for factor in factors if factor.free_symbols]
    if len(varying) == 1 and (varying[0].is_Symbol or varying[0] == _DISTANCE):
        return {formula: (varying[0], [factor for factor in factors if not factor.free_symbols])}
    return {part: split for inner in formula.args for part, split in _multiples(inner).items()}


class Gram:
    """amplitude·κ(x/σ, z/σ) for each x in `rows` and z in `columns` (by default, `rows` again).

    The exact arguments are formed once, and serve every precision.
    """

    def __init__(
        self,
        kernel: Kernel,
        width_squared: fmpq,
        rows: Sequence[Point],
        columns: Sequence[Point] | None = None,
        amplitude: fmpq | int = 1,
    ) -> None:
        self.kernel, self.width_squared, self.amplitude = kernel, width_squared, amplitude
        self.rows, self.columns = rows, rows if columns is None else columns
        self.shape = len(self.rows), len(self.columns)
        self._square = columns is None
        # Then one triangle is enough.
        self._mirrored = self._square and kernel.evidently_symmetric

    @cached_property
    def _pairs(self) -> tuple[NDArray[np.intp], ...]:
        if self._mirrored:
            return np.tril_indices(len(self.rows))
        return tuple(np.indices(self.shape).reshape(2, -1))

    @cached_property
    def _coordinates(self) -> tuple[Entries, Entries, fmpz | None]:
        """The points, as integers over a common denominator where that is short."""
        points = as_array(self.rows if self._square else [*self.rows, *self.columns])
        common = _common_denominator(points.flat)
        if common is not None:
            points = each(fmpq.numer, points * common)
        return points[: self.shape[0]], points[len(points) - self.shape[1] :], common

    @cached_property
    def _steps(self) -> Entries | None:
        """x − z for each pair, if the points are on a line."""
        x, z, _ = self._coordinates
        return x[self._pairs[0], 0] - z[self._pairs[1], 0] if x.shape[1] == 1 else None

    def _inner_products(self, left: Entries, right: Entries) -> Entries:
        """left·rightᵀ for each pair, a band of rows at a time."""
        kind = fmpq_mat if self._coordinates[2] is None else fmpz_mat
        height, bands = max(16, len(left) // 12) if self._mirrored else len(left), []
        for start in counted("Pairing the points", range(0, len(left), height)):
            stop = start + height if self._mirrored else None
            band = entries(kind(left[start:stop].tolist()) * kind(right[:stop].T.tolist()))
            bands.append(
                band[np.tri(len(band), band.shape[1], start, bool)] if stop else band.ravel()
            )
        return np.concatenate(bands)

    @cached_property
    def _arguments(self) -> dict[sympy.Symbol, Entries]:
        """Each variable for each pair, in the units of `_coordinates`."""
        x, z, _ = self._coordinates
        arguments = {}
        for symbol in self.kernel.arguments:
            if symbol == r2 and self._steps is not None:
                arguments[symbol] = self._steps * self._steps
            elif symbol in (r2, dot):
                factors = _distance_factors(x, z) if symbol == r2 else (x, z)
                arguments[symbol] = self._inner_products(*factors)
            else:
                side, coordinate = self._coordinate(symbol)
                arguments[symbol] = coordinate[self._pairs[side]]
        return arguments

    @property
    def _width(self) -> fmpq:
        """σ² in those units."""
        return self.width_squared * (self._coordinates[2] or 1) ** 2

    def _variables(
        self, algebra: Algebra, width: Number, part: Part
    ) -> dict[sympy.Symbol, Entries]:
        return {
            symbol: exact[part] * algebra.power(width, fmpq(-1, 1 if symbol in (r2, dot) else 2))
            for symbol, exact in self._arguments.items()
        }

    def _values(self, algebra: Algebra, width: Number, part: Part) -> Numbers:
        """By the formula alone. Where it is singular, a ball is not finite."""
        return evaluate(self.kernel.in_r2, self._variables(algebra, width, part), algebra)

    def _ball_values(self, part: Part) -> Numbers:
        """The same in balls, with σ and the formula's constant factors applied in one pass."""
        multiples, width = _multiples(self.kernel.in_r2), arb(self._width)
        of_pairs = {variable for variable, _ in multiples.values()} & {r2, dot, _DISTANCE}
        unscaled = {variable: self._unscaled(variable, part) for variable in of_pairs}
        parts = {}
        for multiple, (variable, constants) in multiples.items():
            unit = 1 / width if variable in (r2, dot) else width.rsqrt()
            factor: Numbers = math.prod((evaluate(c, {}, BALLS) for c in constants), start=unit)
            if variable in unscaled:
                parts[multiple] = np.multiply(factor, unscaled[variable])
            else:
                side, coordinate = self._coordinate(variable)
                used, places = np.unique(self._pairs[side][part], return_inverse=True)
                parts[multiple] = np.multiply(factor, coordinate[used])[places]
        return evaluate(self.kernel.in_r2, parts, BALLS)

    def _coordinate(self, symbol: sympy.Symbol) -> tuple[int, Entries]:
        """0 if it belongs to the rows and 1 if to the columns, and its value at each of those."""
        side = "xz".index(symbol.name[0])
        return side, self._coordinates[:2][side][:, int(symbol.name[1:]) - 1]

    def _unscaled(self, variable: sympy.Expr, part: Part) -> Entries:
        if variable != _DISTANCE:
            return self._arguments[variable][part]
        if self._steps is not None:
            return np.abs(self._steps[part])
        return each(arb.sqrt, each(arb, self._arguments[r2][part]))

    def _arrange(self, values: Entries) -> Entries:
        matrix = np.empty(self.shape, values.dtype)
        matrix[self._pairs] = values
        if self._mirrored:
            matrix.T[self._pairs] = values
        return matrix

    def _scaled(self, values: Entries) -> Entries:
        return self._arrange(values if self.amplitude == 1 else values * self.amplitude)

    def _formula_balls(self) -> Entries:
        values = np.empty(len(self._pairs[0]), object)
        for start in counted("Evaluating the kernel", range(0, len(values), _CHUNK)):
            part = slice(start, start + _CHUNK)
            values[part] = self._ball_values(part)
        return values

    def _exact_pair(self, index: np.intp) -> sympy.Expr:
        return self.exact_entry(*(int(side[index]) for side in self._pairs))

    def balls(self) -> Entries:
        """Finite enclosures at the working precision."""
        values = self._formula_balls()
        for index in np.flatnonzero(~finite(values)):
            values[index] = evaluate(self._exact_pair(index), {}, BALLS)
            if not values[index].is_finite():
                raise NeedsPrecisionError
        matrix = self._scaled(values)
        return self._symmetric(matrix) if self._square and not self._mirrored else matrix

    def rationals(self) -> Entries | None:
        """The exact entries, if they are all evidently rational."""
        values = np.empty(len(self._pairs[0]), object)
        try:
            values[:] = self._values(RATIONALS, self._width, slice(None))
        except (NotRationalError, ZeroDivisionError):
            return None
        return self._scaled(values)

    @property
    def _labels_need_both_triangles(self) -> bool:
        """A pair's coordinates depend on which point is first, and a symmetry may reverse that."""
        return self._mirrored and not self.kernel.arguments <= {r2, dot}

    def labels(self) -> Labels:
        """An integer for each entry, such that entries with one label are exactly equal."""
        if self._labels_need_both_triangles:
            return self._swapped().labels()
        return self._arrange(self._numbered(self._arguments.values()))

    def signed_labels(self) -> Labels:
        """Labels such that an entry with −k is minus one with k, and one with 0 is exactly 0."""
        if self._labels_need_both_triangles:
            return self._swapped().signed_labels()
        labels = self._signed_labels()
        with working_precision(PROBE_BITS):
            values = self._formula_balls()
        labels[np.fromiter(map(arb.is_zero, values), bool)] = 0
        for index in np.flatnonzero(~finite(values)):
            # An entry that has no value is refused by `balls`, if it is ever wanted.
            with contextlib.suppress(InputError):
                labels[index] *= self._exact_pair(index) != 0
        return self._arrange(labels)

    def _signed_labels(self) -> Labels:
        """For each pair, and never 0."""
        return 1 + self._numbered(self._arguments.values())

    def _numbered(self, numbers: Iterable[Entries]) -> Labels:
        """For each pair, a number that it shares with those that agree in all of these."""
        seen: dict[tuple[str, ...], int] = {}
        labels = np.zeros(len(self._pairs[0]), np.intp)
        if texts := [map(str, exact) for exact in numbers]:
            labels[:] = [seen.setdefault(key, len(seen)) for key in zip(*texts, strict=True)]
        return labels

    def _exact_variable(self, symbol: sympy.Symbol, x: Point, z: Point) -> sympy.Expr:
        if symbol in (r2, r) and x == z:
            return sympy.S.Zero
        pairs = zip(x, z, strict=True)
        if symbol in (r2, dot):
            total = sum(a * b if symbol == dot else (a - b) ** 2 for a, b in pairs)
            return to_sympy(total / self.width_squared)
        if symbol == r:
            return applied(sympy.Pow, self._exact_variable(r2, x, z), sympy.S.Half)
        coordinate = to_sympy((x if symbol.name[0] == "x" else z)[int(symbol.name[1:]) - 1])
        return coordinate * applied(sympy.Pow, to_sympy(1 / self.width_squared), sympy.S.Half)

    def exact_entry(self, i: int, j: int) -> sympy.Expr:
        """One entry as a constant, without the amplitude."""
        x, z = self.rows[i], self.columns[j]
        point = frozenset((v, self._exact_variable(v, x, z)) for v in self.kernel.variables)
        try:
            return value_at(self.kernel.expression, point)
        except UndefinedError as error:
            raise InputError(
                f"The kernel {shorten(self.kernel.name)} has no finite real value "
                f"between the points {show_point(x)} and {show_point(z)}.{_cause(error)}"
            ) from None

    def _symmetric(self, matrix: Entries) -> Entries:
        self._require_equal(matrix, matrix.T)
        return from_lower(np.asarray(np.frompyfunc(arb.union, 2, 1)(matrix, matrix.T)))

    def require_symmetric(self) -> None:
        """Refuse a formula in coordinates that changes when a row and a column swap places."""
        if not self.kernel.evidently_symmetric:
            with working_precision(PRECISIONS[1]), contextlib.suppress(NeedsPrecisionError):
                self._require_equal(self.balls(), self._swapped().balls().T)

    def _swapped(self) -> "Gram":
        return Gram(self.kernel, self.width_squared, self.columns, self.rows, self.amplitude)

    def _require_equal(self, matrix: Entries, swapped: Entries) -> None:
        for i, j in np.argwhere(np.frompyfunc(arb.overlaps, 2, 1)(matrix, swapped) == 0)[:1]:
            raise InputError(
                f"The kernel {shorten(self.kernel.name)} is not symmetric: swapping the points "
                f"{show_point(self.rows[i])} and {show_point(self.columns[j])} changes its value."
            )


def finite(balls: Entries) -> NDArray[np.bool_]:
    return np.fromiter(map(arb.is_finite, balls.tolist()), bool)


def show_point(point: Point) -> str:
    """A float is shown as Python shows it, not by its fifty exact decimals."""
    texts = (
        repr(to_float(x)) if to_float(x) == to_fraction(x) and x.q > 1 else write_number(x)
        for x in point
    )
    return shorten(f"({', '.join(texts)})", 60).strip("'")


def _cause(error: UndefinedError) -> str:
    """Why a function has no real value, where a number is just outside its domain."""
    argument = error.arguments[0 if error.function is sympy.Pow else -1]
    if isinstance(error, InfiniteError):
        return " It is singular there, and no limit could be proved."
    if argument.free_symbols:
        return ""
    if error.function in (sympy.asin, sympy.acos, sympy.atanh):
        excess = applied(sympy.Abs, argument) - 1
        edge = "exceeds 1" if sign(argument) == 1 else "is below −1"
    elif error.function in (sympy.Pow, sympy.log):
        excess, edge = -argument, "is below 0"
    else:
        return ""
    if sign(excess) != 1:
        return ""
    name = "a root" if error.function is sympy.Pow else error.function.__name__
    cause = f" The argument of {name} {edge} there, by {str(excess.evalf(2)).lower()}."
    if sign(excess - sympy.Rational(1, 10**6)) == -1:
        cause += (
            " A float means its binary value: give the points as text or fractions, or clip the "
            "argument with min and max."
        )
    return cause
