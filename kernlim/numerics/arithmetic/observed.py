"""Kernel matrices whose rows and columns observe derivatives."""

import functools
import operator
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import sympy
from flint import arb, fmpq
from numpy.typing import NDArray

from kernlim.core.caching import cached_property
from kernlim.core.context import working_precision
from kernlim.core.data import Point
from kernlim.core.errors import InputError, shorten
from kernlim.numerics.arithmetic.arrays import Entries, Labels, as_array, zeros
from kernlim.numerics.arithmetic.gram import PROBE_BITS, Gram, Part, finite, show_point
from kernlim.numerics.arithmetic.precision import Number
from kernlim.theory.algebra import (
    BALLS,
    RATIONALS,
    Algebra,
    NotRationalError,
    Numbers,
    evaluate,
    to_sympy,
)
from kernlim.theory.constants import applied
from kernlim.theory.kernels import Kernel
from kernlim.theory.kernels.chain_rule import Factor, Orders, chain_rule, weight
from kernlim.theory.kernels.pieces import pieces_of, with_lower_orders
from kernlim.theory.operators import Operator, order_of, value_operator
from kernlim.theory.series.smoothness import NoDerivativeError, partials_at

Operators = Sequence[Operator] | None


def observed_gram(
    kernel: Kernel,
    width_squared: fmpq,
    rows: Sequence[Point],
    row_operators: Operators,
    columns: Sequence[Point] | None = None,
    column_operators: Operators = None,
    amplitude: fmpq | int = 1,
) -> Gram:
    """amplitude·LᵢMⱼκ(x/σ, z/σ), where Lᵢ acts on x = `rows[i]`, and Mⱼ on z = `columns[j]`.

    The derivatives are in x and z themselves. Operators of None observe values. Without `columns`
    and their operators, those are the rows and theirs. An entry whose derivative does not exist is
    refused when it is evaluated.
    """
    if columns is None and column_operators is not None:
        columns = rows
    if columns is None:
        column_operators = row_operators
    others = rows if columns is None else columns
    if not ((row_operators or column_operators) and rows and others):
        return Gram(kernel, width_squared, rows, columns, amplitude)
    value = [value_operator(len(rows[0]))]
    in_x = row_operators or value * len(rows)
    in_z = column_operators or value * len(others)
    return ObservedGram(kernel, width_squared, rows, in_x, columns, in_z, amplitude)


class ObservedGram(Gram):
    """Each entry is a sum of exact polynomials times partial derivatives of the formula."""

    def __init__(
        self,
        kernel: Kernel,
        width_squared: fmpq,
        rows: Sequence[Point],
        row_operators: Sequence[Operator],
        columns: Sequence[Point] | None,
        column_operators: Sequence[Operator],
        amplitude: fmpq | int,
    ) -> None:
        super().__init__(kernel, width_squared, rows, columns, amplitude)
        assert (len(row_operators), len(column_operators)) == self.shape
        self.row_operators, self.column_operators = row_operators, column_operators
        self._pieces = pieces_of(kernel)

    @cached_property
    def _multipliers(self) -> dict[Orders, Entries]:
        """For each partial derivative and pair, the polynomial's value."""
        i, j = self._pairs
        x, z = as_array(self.rows), as_array(self.columns)
        found: dict[Orders, Entries] = {}
        column_parts = list(_shared_parts(self.column_operators))
        for in_x, rows, left in _shared_parts(self.row_operators):
            for in_z, columns, right in column_parts:
                some = np.flatnonzero(rows[i] & columns[j])
                products = _Products(x[i[some]], z[j[some]])
                for orders, terms in chain_rule(self._pieces.arguments, in_x, in_z).items():
                    value = _total(products[factors] * c for factors, c in terms.items())
                    for shares, index in ((left, i), (right, j)):
                        value = value if shares is None else value * shares[index[some]]
                    found.setdefault(orders, zeros(len(i)))[some] += value
        return found

    @cached_property
    def _partials(self) -> dict[Orders, sympy.Expr]:
        needed = with_lower_orders(self._multipliers, len(self._pieces.arguments))
        return {orders: self._pieces.partial(orders) for orders in needed}

    def _values(self, algebra: Algebra, width: Number, part: Part) -> Numbers:
        variables: dict[sympy.Symbol, Numbers] = self._variables(algebra, width, part)
        for switch, seam in self._pieces.seams.items():
            variables[switch] = np.frompyfunc(_switch, 1, 1)(evaluate(seam, variables, algebra))
        partials = evaluate(sympy.Tuple(*self._partials.values()), variables, algebra)
        sigma_squared = arb(self.width_squared) if algebra is BALLS else self.width_squared
        values = np.full(len(self._pairs[0][part]), algebra.constant(sympy.S.Zero), object)
        for orders, partial in zip(self._partials, partials, strict=True):
            if orders in self._multipliers:
                scale = algebra.power(
                    sigma_squared, fmpq(-weight(self._pieces.arguments, orders), 2)
                )
                values += self._multipliers[orders][part] * partial * scale
        if algebra is BALLS:
            # Even beside a polynomial that is 0, an infinite derivative may be a corner.
            values[~finite(np.broadcast_to(np.array(_total(partials)), values.shape))] = arb.nan()
        return values

    def _ball_values(self, part: Part) -> Numbers:
        return self._values(BALLS, arb(self._width), part)

    def rationals(self) -> Entries | None:
        with working_precision(PROBE_BITS):
            is_regular = finite(self._formula_balls())
        values = zeros(len(is_regular))
        try:
            if (regular := np.flatnonzero(is_regular)).size:
                values[regular] = self._values(RATIONALS, self._width, regular)
            for index in np.flatnonzero(~is_regular):
                values[index] = RATIONALS.constant(self._exact_pair(index))
        except NotRationalError:
            return None
        return self._scaled(values)

    def exact_entry(self, i: int, j: int) -> sympy.Expr:
        in_x, in_z = self.row_operators[i], self.column_operators[j]
        value, order = super().exact_entry(i, j), order_of(in_x) + order_of(in_z)
        if not order:
            return value * to_sympy(in_x[0][1] * in_z[0][1])
        x, z, arguments = self.rows[i], self.columns[j], self._pieces.arguments
        polynomials = chain_rule(arguments, in_x, in_z)
        point = tuple(self._exact_variable(symbol, x, z) for symbol in arguments)
        try:
            partials = partials_at(self.kernel, point, tuple(polynomials), order)
        except NoDerivativeError as error:
            where = "and itself" if x == z else f"and {show_point(z)}"
            raise InputError(
                f"Derivatives of total order {order} are needed between the point {show_point(x)} "
                f"{where}, but the kernel {shorten(self.kernel.name)} {error}. Choose a smoother "
                "kernel, a lower order or another point."
            ) from None
        products, terms = _Products(as_array([x]), as_array([z])), []
        for orders in polynomials.keys() & partials.keys():
            (multiplier,) = _total(products[f] * c for f, c in polynomials[orders].items())
            whole, half = divmod(weight(arguments, orders), 2)
            scale = to_sympy(multiplier / self.width_squared**whole)
            if half:
                scale *= applied(sympy.Pow, to_sympy(self.width_squared), -sympy.S.Half)
            terms.append(scale * partials[orders])
        return sympy.Add(*terms)

    def labels(self) -> Labels:
        signed = self.signed_labels()
        return np.unique(signed, return_inverse=True)[1].reshape(self.shape)

    def _signed_labels(self) -> Labels:
        """An entry is linear in its multipliers, so their first that is not 0 gives its sign."""
        signs = np.zeros(len(self._pairs[0]), np.intp)
        for multipliers in self._multipliers.values():
            signs = np.where(signs, signs, (multipliers > 0).astype(int) - (multipliers < 0))
        signs[signs == 0] = 1
        positive = (np.where(signs > 0, each, -each) for each in self._multipliers.values())
        return signs * (1 + self._numbered([*self._arguments.values(), *positive]))

    def _swapped(self) -> Gram:
        rows = self.columns, self.column_operators
        return observed_gram(
            self.kernel, self.width_squared, *rows, self.rows, self.row_operators, self.amplitude
        )


class _Products(dict[tuple[Factor, ...], Entries]):
    """Products of coordinates and of their differences, for each pair. Each is formed once."""

    def __init__(self, x: Entries, z: Entries) -> None:
        super().__init__({(): np.full(len(x), 1, object)})
        self._x, self._z = x, z

    def __missing__(self, factors: tuple[Factor, ...]) -> Entries:
        if len(factors) > 1:
            self[factors] = self[factors[:-1]] * self[factors[-1:]]
        else:
            ((kind, axis),) = factors
            x, z = self._x[:, axis], self._z[:, axis]
            self[factors] = x - z if kind == "d" else x if kind == "x" else z
        return self[factors]


def _shared_parts(
    operators: Sequence[Operator],
) -> Iterator[tuple[Operator, NDArray[np.bool_], Entries | None]]:
    """A few operators of which all are sums: each, the rows that have it, and their multiples.

    They are the distinct operators, whose multiples are 1; or the monomials, if those are fewer,
    as they are for normal derivatives along a boundary.
    """
    monomials = list(dict.fromkeys(monomial for each in operators for monomial, _ in each))
    left = np.ones(len(operators), bool)
    whole: list[tuple[Operator, NDArray[np.bool_]]] = []
    while left.any() and len(whole) < len(monomials):
        first = operators[int(left.argmax())]
        whole.append((first, np.array([other == first for other in operators])))
        left &= ~whole[-1][1]
    if not left.any():
        yield from ((first, rows, None) for first, rows in whole)
        return
    tables = list(map(dict, operators))
    for monomial in monomials:
        multiples = np.array([table.get(monomial, fmpq(0)) for table in tables], object)
        yield ((monomial, fmpq(1)),), multiples != 0, multiples


def _switch(side: arb | fmpq) -> arb | fmpq:
    """On a seam, or too near it to tell, it has no value."""
    return type(side)(int(side > 0)) if side > 0 or side < 0 else arb.nan()


def _total(terms: Iterable[Numbers]) -> Numbers:
    return functools.reduce(operator.add, terms)
