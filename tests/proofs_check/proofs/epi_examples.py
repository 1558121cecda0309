"""Families, each with its epi-limit, worked out by definition, and a false one."""

from sympy import (
    Abs,
    Eq,
    Max,
    Min,
    Piecewise,
    Rational,
    atan,
    cos,
    cosh,
    exp,
    log,
    oo,
    pi,
    sin,
    sqrt,
    symbols,
    tanh,
)

x, y, z, s = symbols("x y z s")
half, origin = Rational(1, 2), Eq(x, 0) & Eq(y, 0)


def only(where, value):
    return Piecewise((value, where), (oo, True))


def dip(where, value, elsewhere):
    return Piecewise((value, where), (elsewhere, True))


def at_zero(true, false):
    return only(Eq(x, 0), true), only(Eq(x, 0), false)


def thin(true, false, value=0):
    return only(true, value), only(false, value)


EXAMPLES = [
    (Abs(7 * x / s - 1), *at_zero(0, 1)),
    ((100 * x / s - 1) ** 4, *at_zero(0, 1)),
    ((x * exp(1 / s) - 1) ** 2, *at_zero(0, 1)),
    (
        (x + y / s) ** 2 + 100 * (y / s) ** 2 + x**4,
        only(Eq(y, 0), 100 * x**2 / 101 + x**4),
        only(Eq(y, 0), x**2 + x**4),
    ),
    ((13 * x - 17 * y) ** 2 / s, *thin(Eq(13 * x, 17 * y), origin)),
    ((x**2 - y) ** 2 / s, *thin(Eq(y, x**2), origin)),
    ((x / s**7 - 1000) ** 6 + 2, *at_zero(2, 3)),
    ((x * log(s) - 3) ** 2, *at_zero(0, 9)),
    (Abs(x / s ** Rational(2, 7) + 5) ** half, *at_zero(0, sqrt(5))),
    ((x / s) ** 4 - (x / s) ** 2, *at_zero(-Rational(1, 4), 0)),
    (Abs(x / s - 1) + 2 * Abs(x / s - 30), *at_zero(29, 28)),
    (((x - s) / s**3 - 11) ** 4, *at_zero(0, oo)),
    ((x**2 / s - 2) ** 2, *at_zero(0, 4)),
    ((x**2 / s + 2) ** 2, *at_zero(4, 0)),
    (Max(x / s - 9, 1 - 3 * x / s), *at_zero(-Rational(13, 2), 1)),
    (exp(x / s) + exp(-x / s), *at_zero(2, 0)),
    (1 - exp(-((x / s - 40) ** 2)), dip(Eq(x, 0), 0, 1), 1),
    (x**2 / (x**2 + s), dip(Eq(x, 0), 0, 1), 1),
    (x * s / (x**2 + s**2), dip(Eq(x, 0), -half, 0), 0),
    (tanh(x / s), dip(x <= 0, -1, 1), Piecewise((-1, x < 0), (0, Eq(x, 0)), (1, True))),
    (exp(x / s), *thin(x <= 0, x < 0)),
    (x / s, only(x <= 0, -oo), Piecewise((-oo, x < 0), (0, Eq(x, 0)), (oo, True))),
    ((x**2 - y**2) / s, *thin(x**2 <= y**2, x**2 < y**2, -oo)),
    (x**2 / s**2 + 6 * x / s - y**2, only(Eq(x, 0), -9 - y**2), only(Eq(x, 0), -(y**2))),
    ((x**2 - 2) ** 2 / s, *thin(Eq(x**2, 2), Eq(x, sqrt(2)))),
    ((x - pi) ** 4 / s + cos(x), only(Eq(x, pi), -1), oo),
    ((x**3 - x - 1) ** 2 / s + x, only(Eq(x**3, x + 1), x), oo),
    (sin(x) ** 2 / s, *thin(Eq(sin(x), 0), Eq(x, 0))),
    ((x**2 + y**2 - 3) ** 2 / s, only(Eq(x**2 + y**2, 3), 0), oo),
    (((x**2 + y**2 - 1) / s - 5) ** 2, *(only(Eq(x**2 + y**2, 1), v) for v in (0, 25))),
    ((x * y - 1) ** 2 / s + x, *thin(Eq(x * y, 1), Eq(x * y, 1) & (x > 0), x)),
    ((x * y / s - 1) ** 2, only(Eq(x * y, 0), 0), dip(origin, 1, only(Eq(x * y, 0), 0))),
    (Abs(y - sin(x)) / s + y**2, *thin(Eq(y, sin(x)), origin, y**2)),
    (Max(0, x + y - 1000) ** 2 / s, only(x + y <= 1000, 0), 0),
    (
        (x + y + z - 1) ** 2 / s + (x - 2 * y) ** 2 / s**3 + z**2,
        *thin(Eq(x, 2 * y) & Eq(3 * y + z, 1), Eq(x, 0) & Eq(y, 0) & Eq(z, 1), z**2),
    ),
    (Abs(x + y / s) + Abs(y / s) / 3, only(Eq(y, 0), Abs(x) / 3), only(Eq(y, 0), Abs(x))),
    ((x**2 + y / s) ** 2 + (y / s) ** 2, only(Eq(y, 0), x**4 / 2), only(Eq(y, 0), x**4)),
    (Abs((x - y) / s - 1) + ((x + y) / s**2 + 7) ** 4, only(origin, 0), only(origin, 1)),
    (sqrt(x**2 + s) + atan(y), Abs(x) + atan(y), dip(Eq(x, 10**6), 0, Abs(x) + atan(y))),
    (Min(1, Abs((x - 123) / s - 50)), dip(Eq(x, 123), 0, 1), 1),
    ((3 * x / sqrt(s) + 17) ** 2 + 5, *at_zero(5, 294)),
    (Abs(x * exp(2 / s**2) - 10**9) ** 3, *at_zero(0, 10**27)),
    ((x * 2 ** (1 / s) - 1) ** 4 + x, *at_zero(0, 1)),
    ((x / (s * log(1 / s)) - pi) ** 2, *at_zero(0, pi**2)),
    ((x / sin(s) - 1) ** 2, *at_zero(0, 1)),
    ((x**3 / s + 8) ** 2, *at_zero(0, 64)),
    (((x / s) ** 2 - 50) ** 2, *at_zero(0, 2500)),
    ((x / s) ** 6 - 6 * x / s, *at_zero(-5, 0)),
    (cosh(x / s - 12), *at_zero(1, cosh(12))),
    (log(1 + (x / s - 31) ** 2), *at_zero(0, log(962))),
    (sqrt(1 + (x / s**2 - 9) ** 2), *at_zero(1, sqrt(82))),
    ((x / s - 1) ** 2 * (x / s**2 - 1) ** 2, *at_zero(0, 1)),
    (((7 * x - 3) / s - 1) ** 4, only(Eq(7 * x, 3), 0), only(Eq(7 * x, 3), 1)),
    ((x - Rational(22, 7)) ** 2 * (x + 19) ** 2 / s, *thin(Eq(7 * x, 22) | Eq(x, -19), Eq(x, -19))),
    (Abs(x**2 - 5) / s + x, *thin(Eq(x**2, 5), Eq(x, -sqrt(5)), x)),
    ((exp(x) - 3) ** 2 / s, only(Eq(x, log(3)), 0), oo),
    (-exp(-(((x - 5) / s) ** 2)) + x**2, dip(Eq(x, 5), 24, x**2), x**2),
    (1 / (1 + (x / s - 77) ** 2), 0, dip(Eq(x, 0), Rational(1, 5930), 0)),
    (-1 / (1 + (x / s - 77) ** 2), dip(Eq(x, 0), -1, 0), dip(Eq(x, 0), -Rational(1, 5930), 0)),
    (atan(x / s), dip(x <= 0, -pi / 2, pi / 2), dip(x < 0, -pi / 2, pi / 2)),
    (s * log(1 + exp(x / s)), Max(0, x), dip(Eq(x, 0), log(2), Max(0, x))),
    (Max(0, Abs(x) - 41) / s, only(Abs(x) <= 41, 0), only(Abs(x) < 41, 0)),
    (Abs(x) ** (1 / s), only(Abs(x) <= 1, 0), dip(Eq(Abs(x), 1), 1, only(Abs(x) < 1, 0))),
    ((101 * x + 103 * y - 1) ** 4 / s**3, only(Eq(101 * x + 103 * y, 1), 0), oo),
    ((y - x**3 + 2 * x) ** 2 / sqrt(s) + Abs(x), *thin(Eq(y, x**3 - 2 * x), origin, Abs(x))),
    ((y**2 - x**3) ** 2 / s, *thin(Eq(y**2, x**3), Eq(y**2, x**3) & (y >= 0))),
    ((y - exp(x)) ** 2 / s, *thin(Eq(y, exp(x)), Eq(x, 0) & Eq(y, 1))),
    ((x - sqrt(2) * y) ** 2 / s, *thin(Eq(x, sqrt(2) * y), origin)),
    (Max(0, x**2 + y**2 - 49) / s + x, *thin(x**2 + y**2 <= 49, x**2 + y**2 < 49, x)),
    (x**2 * y**2 / s, *thin(Eq(x, 0) | Eq(y, 0), Eq(x, 0))),
    (
        (x - y / s**2) ** 2 + 999 * (y / s**2) ** 2,
        only(Eq(y, 0), 999 * x**2 / 1000),
        only(Eq(y, 0), x**2),
    ),
    ((x + y / s) ** 4 + (y / s) ** 4, only(Eq(y, 0), x**4 / 8), only(Eq(y, 0), x**4)),
    (
        (sin(x) + y / s) ** 2 + 3 * (y / s) ** 2,
        only(Eq(y, 0), 3 * sin(x) ** 2 / 4),
        only(Eq(y, 0), sin(x) ** 2),
    ),
    ((y / s) ** 2 + x * y / s, only(Eq(y, 0), -(x**2) / 4), only(Eq(y, 0), 0)),
    (x * y / s, *thin(x * y <= 0, x * y < 0, -oo)),
    (
        (x - y) ** 2 / s**2 + (x - 3) / s,
        only(Eq(x, y) & (x <= 3), -oo),
        only(Eq(x, y) & (x < 3), -oo),
    ),
    (Abs(x / s - 4) + Abs(y / s**3 + 9) + Abs(z), only(origin, Abs(z)), only(origin, Abs(z) + 4)),
    ((x * y - z) ** 2 / s + z**2, *thin(Eq(z, x * y), Eq(z, 0) & Eq(x * y, 0), z**2)),
    (Max(Abs(x / s - 2), Abs((y - x) / s + 6)), only(origin, 0), only(origin, 2)),
    ((x**2 + y**2) ** 2 / s**2 - 4 * (x**2 + y**2) / s, only(origin, -4), only(origin, 0)),
]
