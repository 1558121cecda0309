"""Build SymPy expressions so that the signs of their constants are decided in balls.

SymPy simplifies as it builds, and reads the sign of a constant off a few digits. That is wrong for
besselj(0, 2.404826), and it takes acos(1 − 1e−30) for 0. So it is shown only sums of products of
rationals, their roots, π and e, whose error it tracks. Any other is hidden in a `Constant`.
"""

import contextlib
from collections.abc import Iterator, Mapping

import sympy
from flint import arb

from kernlim.core.context import working_precision
from kernlim.theory.algebra import (
    BALLS,
    CONSTANTS,
    FUNCTIONS,
    RATIONALS,
    Constant,
    NotRationalError,
    evaluate,
    from_sympy,
    to_sympy,
)

PRECISIONS = (128, 4096, 40_000)
# SymPy multiplies out powers and factorials, and factors the numbers under a root.
MAX_POWER = 200
MAX_ROOT_BITS = 1333
_NOT_FINITE = (sympy.zoo, sympy.nan, sympy.oo, -sympy.oo, sympy.AccumBounds)


class UndefinedError(ArithmeticError):
    """`function` has no real value at these `arguments`, or none that can be bounded."""

    def __init__(self, function: sympy.FunctionClass, *arguments: sympy.Expr) -> None:
        self.function, self.arguments = function, arguments


class InfiniteError(UndefinedError):
    """The arguments are exactly at a pole, as in 1/0 or log 0."""


def enclosures(number: sympy.Expr) -> Iterator[arb]:
    """Ever tighter balls around a constant."""
    for bits in PRECISIONS:
        with working_precision(bits):
            ball = evaluate(number, {}, BALLS)
        yield ball


def sign(number: sympy.Expr) -> int | None:
    """The proved sign of a constant, or None. Parameters count by their assumptions."""
    if number.is_Rational or number.free_symbols:
        number = hidden(number)
        return 1 if number.is_positive else -1 if number.is_negative else 0 if number == 0 else None
    return next(
        (1 if ball > 0 else -1 for ball in enclosures(number) if ball > 0 or ball < 0), None
    )


def applied(function: sympy.FunctionClass, *arguments: sympy.Expr) -> sympy.Expr:
    """`function` at arguments whose constants are hidden. It may also be `Pow`, `Add` or `Mul`."""
    if function in (sympy.Abs, sympy.Max, sympy.Min):
        return _compared(function, arguments)
    if function is sympy.Pow:
        result = _power(*arguments)
    elif function is sympy.gamma and arguments[0].is_Rational and abs(arguments[0]) > MAX_POWER:
        is_pole = arguments[0].is_Integer and arguments[0] < 0
        result = sympy.zoo if is_pole else function(_constant(arguments[0]))
    elif function in (sympy.besselj, sympy.besseli) and not arguments[0].is_Integer:
        order, x = arguments
        # SymPy would pull out a minus sign, which makes both factors complex.
        result = function(
            order, _constant(-sympy.S.One) * -x if x.could_extract_minus_sign() else x
        )
    else:
        result = function(*arguments)
    if result.has(*_NOT_FINITE):
        raise InfiniteError(function, *arguments)
    if result.has(sympy.I):
        raise UndefinedError(function, *arguments)
    return _with_constants_hidden(result)


def hidden(expression: sympy.Expr, values: Mapping[sympy.Expr, sympy.Expr] = {}) -> sympy.Expr:
    """The same expression with its constants hidden, and with `values` for some of its symbols."""
    if expression.is_Atom:
        return values.get(expression, expression)
    return applied(expression.func, *(hidden(part, values) for part in expression.args))


def _power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    if isinstance(exponent, Constant) and exponent.expression.is_Rational and base in (0, 1):
        return base**exponent.expression
    number, rest = base.as_coeff_Mul()
    if not (number and exponent.is_Rational and exponent.q > 1):
        return base**exponent
    if from_sympy(number).height_bits() > MAX_ROOT_BITS:
        size = abs(number)
        root = _constant(size) ** exponent
        with contextlib.suppress(NotRationalError):
            root = to_sympy(RATIONALS.power(from_sympy(size), from_sympy(exponent)))
        return root * (sympy.sign(number) * rest) ** exponent
    if exponent.q <= 1000:
        return base**exponent
    # Prime by prime, since SymPy puts an integer of p digits under the root of 40**(p/q).
    primes = sympy.factorrat(abs(number), limit=2**15).items()
    powers = (sympy.Pow(prime, k * exponent) for prime, k in primes)
    return sympy.Mul((sympy.sign(number) * rest) ** exponent, *powers)


def _compared(function: sympy.FunctionClass, arguments: tuple[sympy.Expr, ...]) -> sympy.Expr:
    """abs, max or min. SymPy compares two numbers without tracking any error, even π and 22/7."""
    if function is sympy.Abs:
        (argument,) = arguments
        if not argument.free_symbols and (side := sign(argument)) is not None:
            return side * argument
        kept = [argument]
    else:
        arguments = tuple(part for argument in arguments for part in function.make_args(argument))
        beaten = -1 if function is sympy.Max else 1
        kept = [
            argument
            for argument in arguments
            if not any(
                not (argument - other).free_symbols and sign(argument - other) == beaten
                for other in arguments
            )
        ]
        if len(set(kept)) == 1:
            return kept[0]
    try:
        result = function(*(_constant(a) if a.is_number and not a.is_Rational else a for a in kept))
    except ValueError:
        raise UndefinedError(function, *arguments) from None
    return _with_constants_hidden(result)


def _is_plain(number: sympy.Expr) -> bool:
    """Whether this is a rational, π or e, or a positive one of those to a rational power."""
    base, exponent = number.as_base_exp()
    is_positive = base in CONSTANTS or (base.is_Rational and base > 0)
    return bool(number.is_Rational or (is_positive and exponent.is_Rational))


def _with_constants_hidden(expression: sympy.Expr) -> sympy.Expr:
    if expression.is_Atom:
        return expression
    parts = tuple(map(_with_constants_hidden, expression.args))
    is_call = expression.is_Pow or expression.func in FUNCTIONS
    if not is_call or expression.free_symbols:
        return expression if parts == expression.args else expression.func(*parts)
    if _is_plain(expression):
        return expression
    whole = _constant(expression if parts == expression.args else expression.func(*parts))
    if not (expression.is_Pow and expression.exp.is_Rational):
        return whole
    # The power itself stays in view, so that it can cancel against others of the same base.
    return (_constant(parts[0]) if parts[0].is_number else parts[0]) ** expression.exp


def _constant(number: sympy.Expr) -> Constant:
    if not any(ball.is_finite() for ball in enclosures(number)):
        raise UndefinedError(number.func, *number.args)
    return Constant(number, sign(number))


def unexpanded(exponent: sympy.Expr) -> Constant:
    """A rational exponent that SymPy cannot multiply out."""
    return _constant(exponent)
