import numpy as np
import pytest
import sympy
from scipy.interpolate import CubicSpline

import kernlim as kl

x1, x2, sigma, s = sympy.symbols("x1 x2 sigma s")
LINE = [(i, 0) for i in range(5)], [1, 0, 0, 0, 0], "inverse_quadratic"


@pytest.mark.parametrize("digits", [None, 20])
def test_a_limit_is_differentiated_and_evaluated(digits):
    f = kl.flat_limit([0, 1, 2], [0, 1, 4], digits=digits).polynomial
    assert [float(f.diff(x1, 2)), float(f.subs("x1", 3))] == [2, 9]


def test_a_spline_is_differentiated_and_integrated_as_scipys_is():
    knots, targets, at = [0, 1, 3, 4], [0, 1, 0, 2], np.arange(0, 4.5, 0.5)
    f = kl.flat_limit(knots, targets, "matern32").polynomial
    spline = CubicSpline(knots, targets, bc_type="natural")
    for order in range(3):
        derivative = f.diff(x1, order)
        expected = pytest.approx(spline(at, order), abs=1e-12)
        assert [float(derivative.subs("x1", t)) for t in at] == expected
        assert sympy.lambdify(x1, derivative)(at) == expected
    assert float(f.integrate((x1, 0, 4))) == pytest.approx(spline.integrate(0, 4))


def test_the_command_writes_a_spline_with_absolute_values(cli, tmp_path):
    (tmp_path / "data.csv").write_text("0,0\n1,1\n3,0\n")
    result = cli("limit", tmp_path / "data.csv", "--kernel", "matern32")
    assert "3*(x1 - 1)**2*Abs(x1 - 1)/16" in result.out


def test_every_result_is_in_plain_symbols():
    line, form = kl.flat_limit(*LINE), kl.ValueForm([0, 1, 2])
    convex = kl.flat_limit([0, 1, 2], [0, 1, 2], p=1, lam="1/100", loss="absolute")
    plane = kl.flat_limit([(0, 0), (1, 0), (0, 1), (2, 3)], [0, 1, 0, 0], "matern12")
    results = [
        (line.series(0), {x1, x2, sigma}),
        (line.leading[1], {x2}),
        (sum(line.function_terms()[0]), {x1, x2}),
        (line.predict([(0, 1)])[0].expression, {sigma}),
        (line.det().expression, {sigma}),
        (plane.polynomial, {x1, x2}),
        (convex.polynomial, {x1}),
        (sum(convex.polynomial_coefficients), {x1}),
        (sum(kl.expansion(dim=2).basis), {x1, x2}),
        (kl.expansion("multiquadric").validity().witness, {x1}),
        (kl.regularizer().form, {sympy.Symbol("q_1")}),
        (kl.regularizer()("x1*x2", x1), {x2}),
        (form.series([1, 0, 0]), {s}),
        (sum(form.recovery_path([1, 1, 1])), {s}),
    ]
    for expression, symbols in results:
        assert expression.free_symbols == symbols


@pytest.mark.parametrize("assumptions", [{}, {"real": True}, {"positive": True}])
def test_symbols_are_read_by_name(assumptions):
    x, r, t = sympy.symbols("x1 r s", **assumptions)
    R = kl.regularizer(sympy.exp(-(r**2) / 2), 1, 2)
    assert R(x**2) == R(t**2, t) == R(t**2, "s") == 2
    # With one point, K = 1 and f_s(y) = y². The answer is in the path's own symbol.
    assert kl.ValueForm([0]).series([1 + t], 2) == 1 + 2 * t + t**2
