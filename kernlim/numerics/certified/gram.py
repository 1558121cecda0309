"""Kernel matrices in balls or rationals, from exact squared distances and dot products."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy
from flint import arb, arb_mat, fmpq, fmpq_mat
from numpy.typing import NDArray

from kernlim.core.context import working_precision
from kernlim.core.conventions import Ridge
from kernlim.core.data import Point
from kernlim.core.errors import InputError, shorten
from kernlim.core.exact import write_number
from kernlim.numerics.certified.precision import EXTRA_BITS, NeedsPrecisionError
from kernlim.theory.algebra import BALLS, RATIONALS, NotRationalError, evaluate, to_sympy
from kernlim.theory.formula import dot
from kernlim.theory.kernels import Kernel, r2

Entries = NDArray[Any]

_to_balls = np.frompyfunc(arb, 1, 1)


def entries(matrix: Any) -> Entries:
    """A FLINT matrix as an object array, which can be sliced."""
    shape = matrix.nrows(), matrix.ncols()
    return np.fromiter(matrix.entries(), object, shape[0] * shape[1]).reshape(shape)


def ball_matrix(array: Entries) -> arb_mat:
    return arb_mat(array.shape[0], array.shape[1], array.ravel().tolist())


def rational_matrix(array: Entries) -> fmpq_mat:
    return fmpq_mat(array.shape[0], array.shape[1], array.ravel().tolist())


def squared_distances(rows: Sequence[Point], columns: Sequence[Point]) -> fmpq_mat:
    """‖x − z‖² for every pair, exactly, as one matrix product."""
    left = fmpq_mat([[*x, sum(a * a for a in x), 1] for x in rows])
    right = fmpq_mat([[*(-2 * a for a in z), 1, sum(a * a for a in z)] for z in columns])
    return left * right.transpose()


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
        self._mirrored = self._square and kernel.in_r2.free_symbols <= {r2, dot}

    @functools.cached_property
    def _pairs(self) -> tuple[NDArray[np.intp], ...]:
        if self._mirrored:
            return np.tril_indices(len(self.rows))
        return tuple(np.indices(self.shape).reshape(2, -1))

    @functools.cached_property
    def _arguments(self) -> dict[sympy.Symbol, Entries]:
        """Each variable at σ = 1, for each pair."""
        arguments = {}
        for symbol in self.kernel.in_r2.free_symbols:
            if symbol == r2:
                arguments[r2] = entries(squared_distances(self.rows, self.columns))[self._pairs]
            elif symbol == dot:
                left, right = (fmpq_mat(list(map(list, p))) for p in (self.rows, self.columns))
                arguments[dot] = entries(left * right.transpose())[self._pairs]
            else:
                side, axis = "xz".index(symbol.name[0]), int(symbol.name[1:]) - 1
                points = (self.rows, self.columns)[side]
                arguments[symbol] = np.array([p[axis] for p in points], object)[self._pairs[side]]
        return arguments

    def _scaled(self, symbol: sympy.Symbol, algebra: Any, width_squared: Any) -> Any:
        return algebra.power(width_squared, fmpq(-1) if symbol in (r2, dot) else fmpq(-1, 2))

    def _arrange(self, values: Any) -> Entries:
        matrix = np.empty(self.shape, object)
        matrix[self._pairs] = values if self.amplitude == 1 else values * self.amplitude
        if self._mirrored:
            matrix.T[self._pairs] = matrix[self._pairs]
        return matrix

    def balls(self) -> Entries:
        """Finite enclosures at the working precision."""
        width = arb(self.width_squared)
        variables = {
            symbol: _to_balls(exact) * self._scaled(symbol, BALLS, width)
            for symbol, exact in self._arguments.items()
        }
        values = np.empty(len(self._pairs[0]), object)
        values[:] = evaluate(self.kernel.in_r2, variables, BALLS)
        for index, ball in enumerate(values.tolist()):
            if not ball.is_finite():
                values[index] = evaluate(self._closed_form(index), {}, BALLS)
                if not values[index].is_finite():
                    raise NeedsPrecisionError
        matrix = self._arrange(values)
        return self._symmetric(matrix) if self._square and not self._mirrored else matrix

    def rationals(self) -> Entries | None:
        """The exact entries, if they are all evidently rational."""
        try:
            variables = {
                symbol: exact * self._scaled(symbol, RATIONALS, self.width_squared)
                for symbol, exact in self._arguments.items()
            }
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
        width = to_sympy(self.width_squared)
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
            centre = values.pop(moving)
            value = _limit(expression.subs(values), moving, centre)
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


def _limit(expression: sympy.Expr, symbol: sympy.Symbol, centre: sympy.Expr) -> sympy.Expr | None:
    """SymPy's limit, kept only if the values in balls just beside the point bear it out."""
    step = sympy.Dummy(positive=True)
    sides = [1] if symbol == r2 and centre == 0 else [1, -1]
    approaches = [expression.subs(symbol, centre + side * step**2) for side in sides]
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
