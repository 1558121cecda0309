import pickle

import pytest
import sympy
from sympy import Rational as Q

import kernlim as kl
from kernlim.theory.kernels.formula import coordinates
from kernlim.theory.monomials import factorial, monomials_of_degree

a, b, c, x, y, r = sympy.symbols("a b c x y r")


@pytest.mark.parametrize("kernel", ["multiquadric", "1/(1-dot)", "exp(x1*z2 + x2*z1 - r**2)"])
def test_m_holds_the_kernels_derivatives(kernel):
    found = kl.expansion(kernel, dim=2, degree=2)
    variables = coordinates("x", 2) + coordinates("z", 2)
    formula = found.kernel.in_coordinates(2)
    for i, left in enumerate(found.monomials):
        for j, right in enumerate(found.monomials[: i + 1]):
            derivative = formula.diff(*zip(variables, left + right, strict=True))
            value = derivative.subs(dict.fromkeys(variables, 0)) / factorial(left + right)
            assert found.matrix[i, j] == found.matrix[j, i] == value


@pytest.mark.parametrize(
    ("kernel", "values"),
    [
        ("gaussian", [1, 2, 6, 24]),
        ("inverse_quadratic", [Q(1, 2), Q(1, 5), Q(1, 12), Q(5, 149)]),
        ("inverse_multiquadric", [1, Q(1, 2), Q(1, 4), Q(8, 71)]),
    ],
)
def test_known_values_on_a_line(kernel, values):
    assert [kl.regularizer(kernel, 1, p)(x**p + 3) for p in range(1, 5)] == values


@pytest.mark.parametrize(("dim", "p"), [(1, 0), (2, 3), (3, 2), (3, 4)])
def test_the_gaussian_has_lemma_13s_form(dim, p):
    weights = map(factorial, monomials_of_degree(dim, p))
    assert kl.regularizer("gaussian", dim, p).matrix == sympy.diag(*weights)


def test_the_inverse_quadratic_does_not():
    R = kl.regularizer("inverse_quadratic", 2, 2)
    assert R(a * x**2 + b * x * y + c * y**2) == sympy.expand(
        (5 * a**2 - 2 * a * c + 5 * c**2) / 24 + b**2 / 8
    )
    assert R("x1*x2") == R(sympy.Poly(a * b, a, b)) == R(a * b, a, b) == Q(1, 8)
    assert (R(7), R(x**3)) == (0, sympy.oo)
    assert pickle.loads(pickle.dumps(R)).form == R.form
    assert R._repr_latex_().startswith("$R_{2}(q)")


def test_a_fractional_p_only_bounds_the_degree():
    R = kl.regularizer("gaussian", 2, 2.5)
    assert (R(x * y), R(x**2 * y), R.form) == (0, sympy.oo, 0)


def test_parameters_stay_symbolic():
    R = kl.regularizer((1 + r**2) ** -a, 2, 2)
    assert R.matrix.subs(a, 1) == kl.regularizer("inverse_quadratic", 2, 2).matrix
    assert R.validity.valid is None
    assert all(each.subs(a, 1) > 0 for each in R.validity.conditions)
    assert any(each.subs(a, -Q(1, 2)) < 0 for each in R.validity.conditions)
    width = sympy.Symbol("w", positive=True)
    assert kl.expansion(sympy.exp(-width * r**2), 2, 3).validity().valid is True


@pytest.mark.parametrize(
    ("kernel", "dim", "degree"),
    [
        ("multiquadric", 1, 1),
        ("besselj(0, r)", 2, 2),
        ("besselj(0, r)", 3, 2),
        ("exp(-(x1**3 - z1**3)**2)", 1, 1),
        ("(1 + dot)**2", 2, 3),
        ("sinc(pi*r)", 3, 2),
    ],
)
def test_a_failure_of_validity_has_a_true_witness(kernel, dim, degree):
    assert kl.expansion(kernel, dim, degree - 1).validity()
    found = kl.expansion(kernel, dim, degree)
    validity = found.validity()
    assert validity.valid is False
    witness = sympy.Poly(validity.witness, *sympy.symbols(f"x1:{dim + 1}"))
    v = sympy.Matrix([witness.coeff_monomial(each) for each in found.basis])
    assert any(v)
    assert sympy.simplify((v.T * found.matrix * v)[0] - validity.value) == 0
    assert validity.value <= 0


def test_an_invalid_kernel_is_flagged_or_refused():
    R = kl.regularizer("multiquadric", 1, 1)
    assert R(x) < 0
    assert "not valid" in repr(R)
    with pytest.raises(kl.OutsideMethodError, match="singular"):
        kl.regularizer("besselj(0, r)", 2, 2)
    with pytest.raises(kl.OutsideMethodError, match="not analytic"):
        kl.regularizer("matern52", 1, 1)
    assert kl.regularizer("matern52", 1, 1, partial=True)(x) == Q(3, 5)
    with pytest.raises(kl.OutsideMethodError, match="not analytic"):
        kl.regularizer("matern52", 1, 3, partial=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda: kl.regularizer(dim=0),
        lambda: kl.regularizer(p=-1),
        lambda: kl.regularizer(p="1e300"),
        lambda: kl.expansion(degree=1.5),
        lambda: kl.expansion(dim=10**30),
        lambda: kl.expansion(dim=50, degree=50),
        lambda: kl.expansion("exp(x2*z2)", dim=1),
        lambda: kl.regularizer()("exp(x1)"),
        lambda: kl.regularizer()("x2"),
        lambda: kl.regularizer()(x * y),
        lambda: kl.regularizer()(a**2),
        lambda: kl.regularizer()([1, 2]),
    ],
)
def test_bad_input(call):
    with pytest.raises(kl.InputError):
        call()
