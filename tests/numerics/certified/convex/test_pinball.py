"""Pinball loss, against order statistics, scikit-learn and SciPy's solver of its dual."""

import json
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import QuantileRegressor

import kernlim as kl

DRAW = np.random.default_rng(0)
X = DRAW.integers(-40, 40, (15, 2)) / 8
Y = DRAW.integers(-99, 99, 15) / 16


@pytest.mark.parametrize(("quantile", "expected"), [("1/10", 1), (None, 4), ("3/4", 7)])
def test_a_constant_is_that_quantile_of_the_targets(quantile, expected):
    limit = kl.flat_limit(range(5), [3, 1, 9, 4, 7], loss="pinball", quantile=quantile, p="1/2")
    assert limit.predict([9])[0].limit == expected


@pytest.mark.parametrize("quantile", [0.25, 0.875])
def test_the_limit_is_linear_quantile_regression(quantile):
    limit = kl.flat_limit(X, Y, loss="pinball", quantile=quantile, p="3/2")
    theirs = QuantileRegressor(quantile=quantile, alpha=0).fit(X, Y).predict(X)
    assert [float(each) for each in limit.predict()] == pytest.approx(theirs, abs=1e-8)


@pytest.mark.parametrize("quantile", [0.25, 0.875])
def test_a_fit_solves_the_dual(quantile):
    K = np.exp(-((X[:, None] - X) ** 2).sum(axis=2) / 2)
    # With C = 1, the coefficients minimise ½cᵀKc − cᵀy in the box [q − 1, q].
    dual = minimize(
        lambda c: (c @ K @ c / 2 - c @ Y, K @ c - Y),
        np.zeros(len(Y)),
        jac=True,
        bounds=[(quantile - 1, quantile)] * len(Y),
        options={"ftol": 0, "gtol": 1e-12},
    )
    fit = kl.Tikhonov(X, Y, sigma=1, C=1, loss="pinball", quantile=quantile, cross_check=True)
    assert fit.coefficients().to_numpy() == pytest.approx(dual.x, abs=1e-6)


def test_targets_that_are_odd_give_no_odd_fit():
    """The shortcut by symmetry, which gives 0 here, holds only for the median."""
    fits = [
        kl.Tikhonov([-1, 1], [-5, 5], sigma=1, C=1, loss="pinball", quantile=q) for q in (0.5, 0.75)
    ]
    median, upper = (float(fit.predict([0])[0]) for fit in fits)
    assert (median, upper) == (0, pytest.approx(np.exp(-0.5) / 2))


@pytest.mark.parametrize("quantile", [0, 1, 90, -0.5])
def test_a_quantile_lies_between_0_and_1(quantile):
    with pytest.raises(kl.InputError, match="quantile must be"):
        kl.Tikhonov(X, Y, sigma=1, C=1, loss="pinball", quantile=quantile)


def test_the_command_takes_it_and_writes_a_file_that_rechecks(cli, tmp_path):
    data, out = tmp_path / "data.csv", tmp_path / "pinball.json"
    data.write_text("x,y\n0,3\n1,1\n2,9\n3,4\n4,7\n")
    model = "--loss", "pinball", "--quantile", "3/4", "--sigma", "1e30", "--C", "1", "--bias"
    assert cli("reference", str(data), *model, "--quantity", "bias", "--out", str(out)).status == 0
    document = json.loads(out.read_text())
    assert (document["format_version"], document["problem"]["quantile"]) == (2, "0.75")
    assert Fraction(document["results"]["bias"]) == 7
    assert kl.recheck(out)
