"""Kernel matrices in balls or rationals, from exact squared distances and dot products."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import sympy
from flint import arb, fmpq, fmpq_mat, fmpz, fmpz_mat
from numpy.typing import NDArray

from kernlim.core.context import working_precision
from kernlim.core.conventions import Ridge
from kernlim.core.data import Point
from kernlim.core.errors import InputError, shorten
from kernlim.core.exact import write_number
from kernlim.numerics.certified.arrays import Entries, each, entries, rational_matrix
from kernlim.numerics.certified.precision import EXTRA_BITS, NeedsPrecisionError
from kernlim.theory.algebra import BALLS, RATIONALS, Algebra, NotRationalError, evaluate, to_sympy
from kernlim.theory.formula import dot
from kernlim.theory.kernels import Kernel, r2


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


def ridge_ball(ridge: Ridge, width_squared: fmpq) -> arb:
    """nλ at the working precision."""
    exact = ridge.exact(width_squared)
    return arb(exact) if exact is not None else ridge.alpha * arb(width_squared) ** arb(-ridge.p)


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
        # A formula in r and dot is symmetric, so one triangle is enough.
        self._mirrored = self._square and kernel.arguments <= {r2, dot}

    @functools.cached_property
    def _pairs(self) -> tuple[NDArray[np.intp], ...]:
        if self._mirrored:
            return np.tril_indices(len(self.rows))
        return tuple(np.indices(self.shape).reshape(2, -1))

    @functools.cached_property
    def _coordinates(self) -> tuple[Entries, Entries, fmpz | None]:
        """The points, as integers over a common denominator where that is short."""
        x, z = np.array(self.rows, object), np.array(self.columns, object)
        common = _common_denominator(itertools.chain(x.flat, z.flat))
        if common is None:
            return x, z, None
        return each(fmpq.numer, x * common), each(fmpq.numer, z * common), common

    def _inner_products(self, left: Entries, right: Entries) -> Entries:
        """left·rightᵀ for each pair, a band of rows at a time."""
        kind = fmpq_mat if self._coordinates[2] is None else fmpz_mat
        height, bands = max(32, len(left) // 12) if self._mirrored else len(left), []
        for start in range(0, len(left), height):
            stop = start + height if self._mirrored else None
            band = entries(kind(left[start:stop].tolist()) * kind(right[:stop].T.tolist()))
            bands.append(
                band[np.tri(len(band), band.shape[1], start, bool)] if stop else band.ravel()
            )
        return np.concatenate(bands)

    @functools.cached_property
    def _arguments(self) -> dict[sympy.Symbol, Entries]:
        """Each variable for each pair, in the units of `_coordinates`."""
        x, z, _ = self._coordinates
        arguments = {}
        for symbol in self.kernel.arguments:
            if symbol in (r2, dot):
                factors = _distance_factors(x, z) if symbol == r2 else (x, z)
                arguments[symbol] = self._inner_products(*factors)
            else:
                side, axis = "xz".index(symbol.name[0]), int(symbol.name[1:]) - 1
                arguments[symbol] = (x, z)[side][self._pairs[side], axis]
        return arguments

    @property
    def _width(self) -> fmpq:
        """σ² in those units."""
        return self.width_squared * (self._coordinates[2] or 1) ** 2

    def _variables(self, algebra: Algebra, width: Any) -> dict[sympy.Symbol, Entries]:
        return {
            symbol: exact * algebra.power(width, fmpq(-1, 1 if symbol in (r2, dot) else 2))
            for symbol, exact in self._arguments.items()
        }

    def _arrange(self, values: Any) -> Entries:
        matrix = np.empty(self.shape, object)
        matrix[self._pairs] = values if self.amplitude == 1 else values * self.amplitude
        if self._mirrored:
            matrix.T[self._pairs] = matrix[self._pairs]
        return matrix

    def balls(self) -> Entries:
        """Finite enclosures at the working precision."""
        values = np.empty(len(self._pairs[0]), object)
        values[:] = evaluate(self.kernel.in_r2, self._variables(BALLS, arb(self._width)), BALLS)
        for index in np.flatnonzero(~np.fromiter(map(arb.is_finite, values.tolist()), bool)):
            values[index] = evaluate(self._closed_form(int(index)), {}, BALLS)
            if not values[index].is_finite():
                raise NeedsPrecisionError
        matrix = self._arrange(values)
        return self._symmetric(matrix) if self._square and not self._mirrored else matrix

    def rationals(self) -> Entries | None:
        """The exact entries, if they are all evidently rational."""
        try:
            variables = self._variables(RATIONALS, self._width)
            return self._arrange(evaluate(self.kernel.in_r2, variables, RATIONALS))
        except (NotRationalError, ZeroDivisionError):
            return None

    def labels(self) -> NDArray[np.intp]:
        """An integer for each entry, such that entries with one label are exactly equal."""
        seen: dict[tuple[str, ...], int] = {}
        texts = [map(str, exact) for exact in self._arguments.values()]
        labels = np.zeros(self.shape, np.intp)
        if texts:
            keys = zip(*texts, strict=True)
            labels[self._pairs] = [seen.setdefault(key, len(seen)) for key in keys]
        return np.maximum(labels, labels.T) if self._mirrored else labels

    def _closed_form(self, index: int) -> sympy.Expr:
        width = to_sympy(self._width)
        point = frozenset(
            (symbol, to_sympy(exact[index]) / (width if symbol in (r2, dot) else sympy.sqrt(width)))
            for symbol, exact in self._arguments.items()
        )
        value = _value_or_limit(self.kernel.in_r2, point)
        if value is None:
            i, j = (int(side[index]) for side in self._pairs)
            raise InputError(
                f"The kernel {shorten(self.kernel.name)} has no finite real value "
                f"between the points {_show(self.rows[i])} and {_show(self.columns[j])}."
            )
        return value

    def _symmetric(self, matrix: Entries) -> Entries:
        for i, j in itertools.combinations(range(len(matrix)), 2):
            if not matrix[i, j].overlaps(matrix[j, i]):
                raise InputError(
                    f"The kernel {shorten(self.kernel.name)} is not symmetric: swapping the points "
                    f"{_show(self.rows[i])} and {_show(self.rows[j])} changes its value."
                )
            matrix[i, j] = matrix[j, i] = matrix[i, j].union(matrix[j, i])
        return matrix


def _show(point: Point) -> str:
    return shorten(f"({', '.join(map(write_number, point))})", 60).strip("'")


@functools.lru_cache(maxsize=1024)
def _value_or_limit(
    expression: sympy.Expr, point: frozenset[tuple[sympy.Symbol, sympy.Expr]]
) -> sympy.Expr | None:
    """The exact value at a point where balls fail, with a removable singularity removed."""
    values = dict(point)
    moving = r2 if values.get(r2) == 0 or set(values) == {r2} else dot
    try:
        if not _is_singular(expression, values):
            value = expression.subs(values)
        elif moving in values and (len(values) == 1 or moving == r2):
            value = _limit(expression, moving, values)
        else:
            return None
    except (ValueError, TypeError, NotImplementedError, sympy.PoleError):
        return None
    if value is None or _is_singular(value, {}) or value.is_extended_real is False:
        return None
    return value


def _is_singular(expression: sympy.Expr, values: dict[sympy.Symbol, sympy.Expr]) -> bool:
    infinite = (sympy.zoo, sympy.nan, sympy.oo, -sympy.oo, sympy.AccumBounds, sympy.Limit)
    return any(node.subs(values).has(*infinite) for node in sympy.postorder_traversal(expression))


def _limit(
    expression: sympy.Expr, symbol: sympy.Symbol, values: dict[sympy.Symbol, sympy.Expr]
) -> sympy.Expr | None:
    """SymPy's limit, kept only if the values in balls just beside the point bear it out."""
    step, centre = sympy.Dummy(positive=True), values[symbol]
    sides = [1] if symbol == r2 and centre == 0 else [1, -1]
    # Coordinates move with r, so the limit must be the same whether or not the others stay.
    others = list(enumerate(sorted(values.keys() - {symbol}, key=str), 1))
    paths = [{other: values[other] + k * pace for k, other in others} for pace in (0, step)]
    approaches = {
        expression.subs(path | {symbol: centre + side * step**2}, simultaneous=True)
        for side, path in itertools.product(sides, paths)
    }
    limits = {sympy.limit(approach, step, 0, "+") for approach in approaches}
    value = limits.pop()
    if limits or _is_singular(value, {}):
        return None
    with working_precision(EXTRA_BITS):
        limit = evaluate(value, {}, BALLS)
        for approach in approaches:
            nearby = evaluate(approach, {step: arb(2) ** -400}, BALLS)
            if not abs(nearby - limit) < (abs(limit) + 1) * arb(2) ** -30:
                return None
    return value
