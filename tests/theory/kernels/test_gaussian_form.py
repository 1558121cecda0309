"""A formula that is a Gaussian up to constants is taken for one, and no other formula is."""

import math

import numpy as np
import pytest

import kernlim as kl
from kernlim.numerics.certified.square.routes import planner
from kernlim.numerics.certified.square.routes.dense import Dense
from kernlim.theory.kernels import read_kernel

FORMS = {
    "gaussian": (1, 1),
    "exp(-r**2)": (1, 2),
    "3*exp(-r**2/7)": (3, 2 / 7),
    "gaussian**2": (1, 2),
    "gaussian*gaussian(width=2)": (1, 1.25),
    "2**(-r**2)": (1, math.log(4)),
    "(1/2)**(r**2 + 1)": (0.5, math.log(4)),
    "exp(1 - pi*r**2)": (math.e, 2 * math.pi),
    "exp((1 - r)*(1 + r))": (math.e, 2),
    "exp(r**2)*3**(-r**2)": (1, math.log(9) - 2),
    "sqrt(pi*gaussian - gaussian)": ((math.pi - 1) ** 0.5, 0.5),
}
OTHERS = [
    "-gaussian",
    "0*gaussian",
    "(3 - pi)*gaussian",
    "(sin(1)**2 + cos(1)**2 - 1)*gaussian",
    "exp(r**2)",
    "exp(r**2)*2**(-r**2)",
    "exp((1 - sin(1)**2 - cos(1)**2)*r**2)",
    "exp(-r)",
    "exp(-r**4)",
    "exp(-(r + 1)**2)",
    "exp(-r**2 - dot)",
    "exp(-r**2)**r",
    "gaussian + 1",
    "gaussian + gaussian**2",
    "r**2*gaussian",
    "2",
]


@pytest.mark.parametrize(("text", "constants"), FORMS.items())
def test_the_constants_are_found(text, constants):
    kernel = read_kernel(text)
    assert [float(each) for each in kernel.as_gaussian] == pytest.approx(constants)
    assert kernel.definite


@pytest.mark.parametrize("text", OTHERS)
def test_other_formulas_are_not_mistaken(text):
    assert read_kernel(text).as_gaussian is None


@pytest.mark.parametrize("kernel", ["1e30*exp(1 - pi*r**2)", "2**(-r**2/1e40)/1e9"])
@pytest.mark.parametrize(
    ("n", "model"),
    [(60, {"sigma": 1e4, "p": 2.5}), (16, {"sigma": 1e40}), (16, {"sigma": 1e40, "degree": 1})],
)
def test_they_take_the_expansions_and_get_the_dense_digits(kernel, n, model, monkeypatch):
    rng = np.random.default_rng(0)
    X, y, at = rng.uniform(-1, 1, n), rng.normal(size=n), [0.3, 7]
    names = ["predict", "variance", "weights", "leave_one_out", "log_likelihood"]
    fast = kl.Tikhonov(X, y, kernel, **model)
    texts = [str(fast.compute(name, at)) for name in names]
    assert fast.provenance["predict"]["route"] == "expansion"
    assert fast.provenance["predict"]["attempts"] == 1
    assert fast.problem.kernel.name == kernel
    monkeypatch.setattr(planner, "ROUTES", (Dense,))
    dense = kl.Tikhonov(X, y, kernel, **model)
    assert texts == [str(dense.compute(name, at)) for name in names]


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_other_losses_take_the_expansion(loss):
    x = np.random.default_rng(0).uniform(-1, 1, 150)
    y = np.sign(np.sin(9 * x) + x)
    written = kl.Tikhonov(x, y, "3*exp(-2*r**2)", sigma=2000, alpha="1e-6", loss=loss)
    named = kl.Tikhonov(x, y, sigma=1000, amplitude=3, alpha="1e-6", loss=loss)
    assert str(written.predict([0.3])) == str(named.predict([0.3]))
    assert written.provenance["predict"] == named.provenance["predict"]
    assert "expansion" in written.provenance["predict"]["route"]


def test_a_flat_limit_on_a_grid_does_not_depend_on_the_constants():
    X, y = [(i, j) for i in range(3) for j in range(3)], [1, 4, 2, 0, 3, 7, 5, 5, 1]
    found, named = (
        kl.flat_limit(X, y, kernel).predict([["1/2", "1/3"]])
        for kernel in ("2**(-r**2)", "gaussian")
    )
    assert float(found[0]) == float(named[0])
