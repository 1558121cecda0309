"""A kernel as a power series in a few polynomials of x and z, with a proof that it converges.

Those polynomials are its arguments: r², dot, and on an axis xₐ − zₐ, xₐ·zₐ, or xₐ and zₐ. Each part
of the formula that has one argument is expanded alone, which is where a singularity can be removed.
The parts are then put together as series in one variable, with a power of it for each argument.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from operator import mul
from typing import NamedTuple

import sympy
from flint import acb, acb_series, arb, ctx, fmpz_mpoly

from kernlim.core.context import working_precision
from kernlim.theory.algebra import evaluate
from kernlim.theory.constants import UndefinedError, hidden
from kernlim.theory.kernels import Kernel
from kernlim.theory.kernels.formula import coordinates, dot, r
from kernlim.theory.series.germs import Germ, Germs
from kernlim.theory.series.truncated import NoSeriesError

# A removable singularity costs as many terms as its order.
_SPARE_TERMS = 16
_BOUND_BITS = 128

_Coordinates = Sequence[fmpz_mpoly]


class Argument(NamedTuple):
    """A homogeneous `polynomial` in x and z of this `degree`, which the formula calls `symbol`.

    Where ‖x‖ and ‖z‖ are at most ρ, the symbol is at most `reach(ρ)`. The polynomial of r is r².
    """

    symbol: sympy.Symbol
    degree: int
    polynomial: Callable[[_Coordinates, _Coordinates], fmpz_mpoly]
    reach: Callable[[arb], arb]
    is_stationary: bool = False


def _inner(x: _Coordinates, z: _Coordinates) -> fmpz_mpoly:
    return sum((a * b for a, b in zip(x, z, strict=True)), 0 * x[0])


def _squared_distance(x: _Coordinates, z: _Coordinates) -> fmpz_mpoly:
    return _inner(x, x) + _inner(z, z) - 2 * _inner(x, z)


DISTANCE = Argument(r, 2, _squared_distance, lambda rho: 2 * rho, is_stationary=True)
DOT = Argument(dot, 2, _inner, lambda rho: rho * rho)


class AnalyticKernel:
    """Raises `NoSeriesError` unless the formula is proved analytic in x and z at 0."""

    def __init__(self, kernel: Kernel) -> None:
        if not (kernel.even and kernel.evidently_symmetric):
            raise NoSeriesError("it is not evidently symmetric and even in r")
        expression, arguments = kernel.expression, [DISTANCE, DOT]
        for axis in sorted({int(symbol.name[1:]) - 1 for symbol in kernel.variables - {r, dot}}):
            expression, own = _along_axis(expression, axis)
            arguments += own
        self.arguments = [each for each in arguments if each.symbol in expression.free_symbols]
        if not 0 < len(self.arguments) == len(expression.free_symbols):
            raise NoSeriesError("it is constant, or has parameters")
        self._parts: dict[sympy.Symbol, sympy.Expr] = {}
        self._whole = self._separated(expression)
        if not all(Kernel("a part", part).even for part in self._parts.values()):
            raise NoSeriesError("a part of it is not evidently even in r")
        self.bound(arb(0))

    @property
    def is_stationary(self) -> bool:
        """Whether it depends on x − z alone."""
        return all(argument.is_stationary for argument in self.arguments)

    def _separated(self, node: sympy.Expr) -> sympy.Expr:
        """The formula with a new symbol for each largest part that has one argument."""
        if len(node.free_symbols) == 1:
            self._parts[name := sympy.Dummy(real=True)] = node
            return name
        if not node.free_symbols:
            return node
        operands = node.args
        if node.is_Add or node.is_Mul:
            groups = sympy.sift(
                operands, lambda o: frozenset(o.free_symbols) if len(o.free_symbols) == 1 else o
            )
            operands = [node.func(*group, evaluate=False) for group in groups.values()]
        return node.func(*map(self._separated, operands), evaluate=False)

    def bound(self, radius: arb) -> arb:
        """A bound on |κ| for complex x and z of at most this norm, where κ is then analytic.

        Raises `NoSeriesError` if that cannot be proved.
        """
        with working_precision(_BOUND_BITS):
            values = self._expand(radius, 0).values
            if not values.is_finite():
                raise NoSeriesError("it may have a pole near 0")
            return values.abs_upper()

    def coefficients(self, through: int) -> dict[tuple[int, ...], arb]:
        """Those of the arguments' powers, up to this total degree in x and z, but for exact 0s."""
        series, strides = self._expand(arb(0), through).at_zero, self._strides(through)[0]
        degrees = [argument.degree for argument in self.arguments]
        found = {
            powers: series[sum(map(mul, powers, strides))].real
            for powers in itertools.product(*(range(through // k + 1) for k in degrees))
            if sum(map(mul, powers, degrees)) <= through
        }
        return {powers: value for powers, value in found.items() if not value.is_zero()}

    def length(self, through: int) -> int:
        """How many terms the series in one variable has, for `coefficients`."""
        return self._strides(through)[1]

    def _strides(self, through: int) -> tuple[list[int], int]:
        """The power of the one variable that stands for each argument, and the first to be cut.

        As digits of an exponent, the degree comes first, and then the power of each argument but
        the first. So terms up to `through` keep apart, and all others lie past the cut (Kronecker).
        """
        unit = math.gcd(*(argument.degree for argument in self.arguments))
        bases = [through // argument.degree + 1 for argument in self.arguments[1:]]
        *places, leading = itertools.accumulate(bases, mul, initial=1)
        pairs = zip(self.arguments, [0, *places], strict=True)
        strides = [argument.degree // unit * leading + place for argument, place in pairs]
        return strides, (through // unit + 1) * leading

    def _expand(self, radius: arb, through: int) -> Germ:
        strides, length = self._strides(through)
        germs = {}
        with working_precision(ctx.prec, max(length, through + _SPARE_TERMS)):
            algebra = Germs(arb(0), length, 1)
            for name, part in self._parts.items():
                place = [{each.symbol} for each in self.arguments].index(part.free_symbols)
                terms, values = _expand_part(part, self.arguments[place], radius, through)
                spread = [acb(0)] * ((len(terms) - 1) * strides[place] + 1)
                spread[:: strides[place]] = terms
                series = acb_series(spread, prec=length), acb_series([values], prec=1)
                germs[name] = Germ(*series, algebra.box)
            whole: Germ = evaluate(self._whole, germs, algebra)
            return whole.shifted_to(0)


def _expand_part(
    part: sympy.Expr, argument: Argument, radius: arb, through: int
) -> tuple[list[acb], acb]:
    """Its coefficients in the argument's polynomial, and a ball that holds its values."""
    step = 2 if argument is DISTANCE else 1
    last = through // argument.degree * step
    algebra = Germs(argument.reach(radius), last + _SPARE_TERMS, _SPARE_TERMS)
    germ = evaluate(part, {argument.symbol: algebra.variable}, algebra).shifted_to(0)
    if germ.at_zero.prec <= last:
        raise NoSeriesError("it divides by too high a power")
    return [germ.at_zero[k] for k in range(0, last + 1, step)], germ.values


def _along_axis(expression: sympy.Expr, axis: int) -> tuple[sympy.Expr, list[Argument]]:
    """The formula in the difference or the product of this axis's coordinates, if it can be."""
    x, z = (coordinates(letter, axis + 1)[axis] for letter in "xz")
    one = sympy.Dummy(real=True)
    for for_x, argument in (
        (one + z, Argument(one, 1, lambda x, z: x[axis] - z[axis], DISTANCE.reach, True)),
        (one / z, Argument(one, 2, lambda x, z: x[axis] * z[axis], DOT.reach)),
    ):
        if z not in (rewritten := hidden(expression, {x: for_x})).free_symbols:
            return rewritten, [argument]
    return expression, [
        Argument(x, 1, lambda x, z: x[axis], lambda rho: rho),
        Argument(z, 1, lambda x, z: z[axis], lambda rho: rho),
    ]


@functools.lru_cache(maxsize=64)
def as_analytic(kernel: Kernel) -> AnalyticKernel | None:
    """
    >>> from kernlim.theory.kernels import read_kernel
    >>> [bool(as_analytic(read_kernel(k))) for k in ("sin(r)/r", "matern52", "r**2*log(r**2)")]
    [True, False, False]
    """
    try:
        return AnalyticKernel(kernel)
    except (NoSeriesError, UndefinedError):
        return None
