"""Functions of one variable t that are proved analytic on a box around 0 in the complex plane.

This is an `Algebra`. A value is a Taylor series at 0, together with one whose coefficients hold
those at every point of the box. Each step checks that the second keeps clear of poles, branch cuts
and kinks, and raises `NoSeriesError` if it cannot. So a result is analytic on the box, equals the
formula on its real points, and has a bound there.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import sympy
from flint import acb, acb_series, arb, fmpq

from kernlim.theory.algebra import BALLS
from kernlim.theory.matern import Matern
from kernlim.theory.series.truncated import NoSeriesError

# Each function, and the signs in 2·C′(ν) = ±C(ν − 1) ± C(ν + 1).
_BESSEL: dict[sympy.FunctionClass, tuple[Callable[[acb, acb], acb], int, int]] = {
    sympy.besselj: (acb.bessel_j, 1, -1),
    sympy.bessely: (acb.bessel_y, 1, -1),
    sympy.besseli: (acb.bessel_i, 1, 1),
    sympy.besselk: (acb.bessel_k, -1, -1),
}
# These have no branch cuts, and at a pole Arb's enclosure is not finite.
_MEROMORPHIC: dict[sympy.FunctionClass, Callable[[acb_series], acb_series]] = {
    sympy.exp: acb_series.exp,
    sympy.sin: acb_series.sin,
    sympy.cos: acb_series.cos,
    sympy.erf: acb_series.erf,
    sympy.erfc: acb_series.erfc,
    sympy.gamma: acb_series.gamma,
}


def _require(is_proved: bool, what: str) -> None:
    if not is_proved:
        raise NoSeriesError(f"it may have {what} near 0")


@dataclass(frozen=True)
class Germ:
    """t^shift·g(t), where g has the series `at_zero`, and series within `on_box` on the `box`."""

    at_zero: acb_series
    on_box: acb_series
    box: acb
    shift: int = 0

    @property
    def values(self) -> acb:
        """A ball that holds g at every point of the box."""
        return self.on_box[0]

    def mapped(self, function: Callable[[acb_series], acb_series]) -> "Germ":
        """The same with function(g) for g."""
        on_box = function(self.on_box)
        _require(on_box[0].is_finite(), "a pole")
        return replace(self, at_zero=function(self.at_zero), on_box=on_box)

    def shifted_to(self, shift: int) -> "Germ":
        """The same function, with this power of t taken out."""
        k, at_zero, on_box = shift - self.shift, self.at_zero, self.on_box
        if k < 0:
            at_zero = acb_series([0] * -k + at_zero.coeffs(), prec=at_zero.prec)
            for _ in range(-k):
                on_box *= acb_series([self.box, 1], prec=on_box.prec)
        elif k > 0:
            is_known = k < min(at_zero.prec, on_box.prec)
            _require(is_known and all(at_zero[j].is_zero() for j in range(k)), "a pole")
            # By Taylor's remainder as an integral, coefficient j of g/t^k at a point is a mean of
            # coefficient j + k of g on the way there from 0. The balls are convex, and so hold it.
            at_zero, on_box = (
                acb_series(series.coeffs()[k:], prec=series.prec - k)
                for series in (at_zero, on_box)
            )
        return Germ(at_zero, on_box, self.box, shift)

    def __add__(self, other: "Germ") -> "Germ":
        a, b = (germ.shifted_to(min(self.shift, other.shift)) for germ in (self, other))
        return replace(a, at_zero=a.at_zero + b.at_zero, on_box=a.on_box + b.on_box)

    def __mul__(self, other: "Germ") -> "Germ":
        at_zero, on_box = self.at_zero * other.at_zero, self.on_box * other.on_box
        return Germ(at_zero, on_box, self.box, self.shift + other.shift)

    def __neg__(self) -> "Germ":
        return self.mapped(acb_series.__neg__)

    def __sub__(self, other: "Germ") -> "Germ":
        return self + -other

    def inverse(self) -> "Germ":
        germ = self.shifted_to(self.shift + max(0, self.at_zero.valuation()))
        _require(not (germ.values.contains(0) or germ.at_zero[0].contains(0)), "a pole")
        return replace(germ.mapped(acb_series.inv), shift=-germ.shift)

    def positive(self) -> "Germ":
        """With no shift, once it is proved to keep to the right of the branch cuts."""
        germ = self.shifted_to(0)
        _require(germ.values.real > 0, "a branch point")
        return germ

    def sign(self) -> int:
        """That of its real part, which must be the same on all the box."""
        real = self.shifted_to(0).values.real
        _require(real > 0 or real < 0, "a kink")
        return 1 if real > 0 else -1


class Germs:
    """The arithmetic, for |t| ≤ `radius`, with series of these lengths at 0 and on the box."""

    def __init__(self, radius: arb, terms: int, box_terms: int) -> None:
        self.box = acb(arb(0, radius), arb(0, radius))
        self._terms, self._box_terms = terms, box_terms

    def number(self, value: arb | fmpq | int) -> Germ:
        at_zero, on_box = (acb_series([value], prec=k) for k in (self._terms, self._box_terms))
        return Germ(at_zero, on_box, self.box)

    @property
    def variable(self) -> Germ:
        return replace(self.number(1), shift=1)

    def constant(self, number: sympy.Expr) -> Germ:
        value = BALLS.constant(number)
        _require(value.is_finite(), "a constant that is not finite")
        return self.number(value)

    def power(self, base: Germ, exponent: fmpq) -> Germ:
        if exponent.q != 1:
            return base.positive().mapped(functools.partial(_root, acb(exponent)))
        if exponent < 0:
            return self.power(base.inverse(), -exponent)
        if exponent <= 1:
            return base if exponent == 1 else self.number(1)
        half = self.power(base, fmpq(exponent.p // 2))
        return half * half * base if exponent.p % 2 else half * half

    def call(self, function: sympy.FunctionClass, *arguments: Germ) -> Germ:
        x = arguments[-1]
        if function in _MEROMORPHIC:
            return x.shifted_to(0).mapped(_MEROMORPHIC[function])
        if function in _BESSEL:
            order = arguments[0].at_zero[0]
            is_whole = order.is_exact() and order.contains_integer()
            is_entire = is_whole and function in (sympy.besselj, sympy.besseli)
            x = x.shifted_to(0) if is_entire else x.positive()
            return x.mapped(functools.partial(_bessel, function, order))
        match function:
            case sympy.log:
                return x.positive().mapped(acb_series.log)
            case sympy.atan:
                _require(abs(x.shifted_to(0).values.imag) < 1, "a branch point")
                return x.shifted_to(0).mapped(acb_series.atan)
            case sympy.Abs:
                return x if x.sign() > 0 else -x
            case sympy.Max | sympy.Min:
                side = 1 if function is sympy.Max else -1
                return functools.reduce(lambda a, b: a if (a - b).sign() == side else b, arguments)
        return self._by_identity(function, arguments[0], x)

    def _by_identity(self, function: sympy.FunctionClass, first: Germ, x: Germ) -> Germ:
        """The other functions, in terms of those of `call`. `x` is the last argument."""
        call, one, half = self.call, self.number(1), self.number(fmpq(1, 2))
        exp, log = (functools.partial(call, each) for each in (sympy.exp, sympy.log))
        identities: dict[sympy.FunctionClass, Callable[[], Germ]] = {
            sympy.Pow: lambda: exp(x * log(first)),
            sympy.tan: lambda: call(sympy.sin, x) * call(sympy.cos, x).inverse(),
            sympy.cot: lambda: call(sympy.cos, x) * call(sympy.sin, x).inverse(),
            sympy.sinc: lambda: call(sympy.sin, x) * x.inverse(),
            sympy.sinh: lambda: (exp(x) - exp(-x)) * half,
            sympy.cosh: lambda: (exp(x) + exp(-x)) * half,
            sympy.tanh: lambda: call(sympy.sinh, x) * call(sympy.sech, x),
            sympy.coth: lambda: call(sympy.cosh, x) * call(sympy.sinh, x).inverse(),
            sympy.sech: lambda: call(sympy.cosh, x).inverse(),
            sympy.asin: lambda: call(sympy.atan, x * self.power(one - x * x, fmpq(-1, 2))),
            sympy.acos: lambda: self.number(arb.pi() / 2) - call(sympy.asin, x),
            sympy.asinh: lambda: log(x + self.power(one + x * x, fmpq(1, 2))),
            sympy.atanh: lambda: (log(one + x) - log(one - x)) * half,
            Matern: lambda: (
                call(sympy.Pow, x * half, first)
                * call(sympy.besselk, first, x)
                * (call(sympy.gamma, first) * half).inverse()
            ),
        }
        _require(function in identities, "a function with no known series")
        return identities[function]()


def _root(exponent: acb, x: acb_series) -> acb_series:
    """x to this power, as a square. FLINT 3.6 aborts on the square root of some sparse series."""
    half = x ** (exponent / 2)
    whole = half * half
    # This is tighter, and may be exact, as a removable singularity needs.
    whole[0] = x[0] ** exponent
    return whole


def _bessel(function: sympy.FunctionClass, order: acb, x: acb_series) -> acb_series:
    """Taylor's series at the constant term of x, applied to the rest of x."""
    bessel, below, above = _BESSEL[function]
    rest = acb_series([0, *x.coeffs()[1:]], prec=x.prec)
    if not rest.length():
        return acb_series([bessel(x[0], order)], prec=x.prec)
    last = (x.prec - 1) // rest.valuation()
    # Coefficient k for each order, in steps of 1. Each k has two orders fewer than the last.
    row = np.array([bessel(x[0], order + step) for step in range(-last, last + 1)], object)
    coefficients = [row[last]]
    for k in range(1, last + 1):
        row = (row[:-2] * below + row[2:] * above) / (2 * k)
        coefficients.append(row[last - k])
    return acb_series(coefficients, prec=x.prec)(rest)
