"""A radial kernel's Taylor polynomial in r² on an interval, with Lagrange's bound on the rest."""

import functools
from collections.abc import Callable

import sympy
from flint import arb, arb_series, ctx, fmpq

from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.theory.algebra import BALLS, Numbers, evaluate
from kernlim.theory.kernels import Kernel, r2

# The polynomials hold for |u| up to this, which leaves room for rounding in choosing one.
REACH = 1 + 2.0**-10
_BOUND_BITS = 64

_SERIES: dict[sympy.FunctionClass, Callable[[arb_series], arb_series]] = {
    sympy.exp: arb_series.exp,
    sympy.log: arb_series.log,
    sympy.sin: arb_series.sin,
    sympy.cos: arb_series.cos,
    sympy.atan: arb_series.atan,
    sympy.erf: arb_series.erf,
    sympy.erfc: arb_series.erfc,
}


@functools.lru_cache(maxsize=64)
def has_series(kernel: Kernel) -> bool:
    """Whether it is radial, and its formula takes r² only through the functions known here."""
    varying = [node for node in sympy.preorder_traversal(kernel.in_r2) if node.has(r2)]
    return kernel.arguments == {r2} and all(
        node == r2 or node.is_Add or node.is_Mul or node.is_Pow or node.func in _SERIES
        for node in varying
    )


def _require(is_smooth: bool) -> None:
    if not is_smooth:
        raise NeedsPrecisionError


class _Series:
    """An `Algebra` in which constants stay balls. Each step must be smooth on the first term."""

    def constant(self, number: sympy.Expr) -> arb:
        return BALLS.constant(number)

    def power(self, base: Numbers, exponent: fmpq) -> Numbers:
        if isinstance(base, arb):
            return BALLS.power(base, exponent)
        if exponent.q == 2:
            _require(base[0] > 0)
            return self.power(base.sqrt() if exponent > 0 else base.rsqrt(), abs(2 * exponent))
        if exponent.q != 1:
            return self.call(sympy.Pow, base, arb(exponent))
        if exponent < 0:
            _require(not base[0].contains(0))
            return self.power(base.inv(), -exponent)
        return BALLS.power(base, exponent)

    def call(self, function: sympy.FunctionClass, *arguments: Numbers) -> Numbers:
        if all(isinstance(argument, arb) for argument in arguments):
            return BALLS.call(function, *arguments)
        if function is sympy.Pow:
            return self.call(sympy.exp, arguments[1] * self.call(sympy.log, arguments[0]))
        (series,) = arguments
        _require(series[0] > 0 if function is sympy.log else series[0].is_finite())
        return _SERIES[function](series)


def taylor_polynomial(
    kernel: Kernel, centre: arb, half_width: arb, tolerance: arb, most: int
) -> list[arb] | None:
    """The coefficients of a p such that |κ(centre + u·half_width) − p(u)| ≤ `tolerance`.

    That holds for |u| ≤ REACH. It is None if the `most` terms allowed do not prove it. After k
    terms the rest is uᵏ times coefficient k at some point of the interval, and the series at the
    ball of all those points holds that.
    """

    def expand(point: arb, bits: int, terms: int) -> arb_series:
        with working_precision(bits, terms):
            variable = arb_series([point, half_width], prec=terms)
            series: arb_series = evaluate(kernel.in_r2, {r2: variable}, _Series())
        _require(series.prec >= terms)
        return series

    try:
        anywhere = expand(arb(centre, half_width * REACH), _BOUND_BITS, most + 1)
        small = tolerance / arb(REACH) ** most
        count = most
        while count > 2 and abs(anywhere[count - 1]) <= small:
            count -= 1
        _require(abs(anywhere[count]) <= small and anywhere[0].is_finite())
        series = expand(centre, ctx.prec, count)
    except NeedsPrecisionError:
        return None
    return [series[k] for k in range(count)]
