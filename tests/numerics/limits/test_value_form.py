import pytest
import sympy

import kernlim as kl

s = sympy.Symbol("s")
SIX = [(0, 0), (1, 0), (0, 1), (2, 1), (1, 3), (3, 2)]


def test_the_series_is_sympys():
    nodes, path = [0, 1, 3], [1 + s, 2, s**2 - s ** sympy.Rational(1, 2)]
    K = sympy.Matrix(3, 3, lambda i, j: 1 / (1 + (s * (nodes[i] - nodes[j])) ** 2))
    exact = s**3 * (sympy.Matrix([path]) * K.inv() * sympy.Matrix(path))[0]
    series, t = (
        kl.ValueForm(nodes, "inverse_quadratic", "3/2").series(path, 2),
        sympy.Dummy(positive=True),
    )
    error = sympy.cancel(((exact - series) / s**2).subs(s, t**2))
    assert error.subs(t, 0) == 0 != series


@pytest.mark.parametrize(
    ("points", "kernel", "p"),
    [
        (SIX, "besselj(0, r)", 1),
        (SIX, "besselj(0, r)", 2),
        ([(i, j) for i in range(3) for j in range(3)], "inverse_quadratic", 3),
        ([(i, 0) for i in range(5)], "matern32", "3/2"),
    ],
)
def test_epi_limits_outside_theorem_12(points, kernel, p):
    form = kl.ValueForm(points, kernel, p)
    y = [{1: a + 2 * b + 1, 2: a * a - b * b}.get(p, a * a * (b + 1)) for a, b in points]
    least, path = form.epi_limit(y), form.recovery_path(y)
    assert 0 < least < sympy.oo
    assert [each.subs(s, 0) for each in path] == y
    assert form.limit_along(path) == least <= form.pointwise_limit(y)
    for k in (1, 2, 3):
        assert form.limit_along([path[0] + s**k, *path[1:]]) >= least


def test_refusals():
    with pytest.raises(kl.OutsideMethodError, match="indefinite"):
        kl.ValueForm([0, 1, 2], "multiquadric", 1).epi_limit([0, 1, 2])
    assert kl.ValueForm([0, 1], "multiquadric").pointwise_limit([0, 1]) == -sympy.oo
    with pytest.raises(kl.OutsideMethodError, match="rational"):
        kl.ValueForm([0, 1], "exp(-pi*r**2)").epi_limit([1, 1])
    with pytest.raises(kl.SingularError):
        kl.ValueForm([0, 1, 1])
    for path in ([1 / s, 0], [sympy.exp(s), 0], [1]):
        with pytest.raises(kl.InputError):
            kl.ValueForm([0, 1]).series(path)
