"""Flat limits, beside SymPy's exact solve over ℚ(s). Run: python benchmarks/flat_limits.py"""

from fractions import Fraction

import numpy as np
import sympy
from measure import CLOCK, median_time, print_header, print_machine, print_row, seconds, times
from sympy.polys.matrices import DomainMatrix

import kernlim as kl

AT = (Fraction(1, 3), Fraction(2, 7))


def grid(m):
    return [(Fraction(i, m - 1), Fraction(j, m - 1)) for i in range(m) for j in range(m)]


def cardinal(points):
    return [1] + [0] * (len(points) - 1)


def sympy_limit(points):
    """The inverse quadratic interpolant as a rational function of s, at s = 0."""
    field, s = sympy.field("s", sympy.QQ)

    def row(x):
        squares = (sum((a - b) ** 2 for a, b in zip(x, z, strict=True)) for z in points)
        return [1 / (1 + s**2 * sympy.QQ(q.numerator, q.denominator)) for q in squares]

    def matrix(rows):
        return DomainMatrix(rows, (len(rows), len(rows[0])), field.to_domain())

    c = matrix([row(x) for x in points]).lu_solve(matrix([[field(y)] for y in cardinal(points)]))
    return (matrix([row(AT)]) * c).to_Matrix()[0].subs(s.as_expr(), 0)


def limit(X, y, kernel="gaussian", **options):
    """From the raw input to the limit and the next term. No result is kept between calls."""
    (value,) = kl.flat_limit(X, y, kernel, **options).predict([np.resize(AT, len(X[0]))])
    assert len(value.terms) == 2
    return value


def timed(*arguments, **options):
    return median_time(lambda: limit(*arguments, **options), repeats=20)


def verdict(met):
    return "met" if met else "missed"


def main():
    print_machine()
    draw, small, large = np.random.default_rng(0), grid(4), grid(10)
    start = CLOCK()
    expected = sympy_limit(small)
    baseline = CLOCK() - start
    assert limit(small, cardinal(small), "inverse_quadratic").limit == expected

    print_header(["The limit and the next term, in a warm process", "Time", "Target", "Result"])
    print_row(["SymPy's `DomainMatrix`, 4 × 4 grid, inverse quadratic", seconds(baseline), "", ""])
    took = timed(small, cardinal(small), "inverse_quadratic")
    result = f"{times(baseline / took)}: {verdict(baseline / took >= 500)}"
    print_row(["The same, exactly", seconds(took), "500× faster", result])
    for name, took in {
        "10 × 10 grid, exactly": timed(large, cardinal(large), "inverse_quadratic"),
        "100 random floats in the plane, 30 digits": timed(
            draw.random((100, 2)), draw.random(100), "inverse_quadratic", digits=30
        ),
    }.items():
        print_row([name, seconds(took), "below SymPy's 4 × 4", verdict(took < baseline)])

    print_header(["n (p = 2.5, d = 2, random floats, 30 digits)", "Time", "For each point"])
    each = []
    for n in (1_000, 10_000, 100_000):
        took = timed(draw.random((n, 2)), draw.random(n), p=2.5)
        each.append(took / n)
        print_row([f"{n:,}", seconds(took), f"{each[-1] * 1e6:.1f} µs"])
    slope = 1 + np.log10(each[-1] / each[0]) / 2
    print(f"\nTime grows as n^{slope:.2f}. Target: linear. Result: {verdict(slope < 1.1)}.")

    print_header(["Other inputs", "Time"])
    integers = draw.integers(0, 1000, (100, 3))
    for name, X, y, options in [
        ("100 random integer points in the plane, exactly", integers[:, :2], integers[:, 2], {}),
        ("200 random floats in the plane", draw.random((200, 2)), draw.random(200), {}),
        ("100 random floats on a line", draw.random((100, 1)), draw.random(100), {}),
        ("100 random floats, d = 50", draw.random((100, 50)), draw.random(100), {}),
        (
            "200 random floats in the plane, Matérn 3/2",
            draw.random((200, 2)),
            draw.random(200),
            {"kernel": "matern32"},
        ),
    ]:
        print_row([name, seconds(timed(X, y, **options))])


if __name__ == "__main__":
    main()
