"""Wherever points go with training points in a DataFrame, their columns are matched by name."""

import pandas as pd
import pytest

import kernlim as kl

X = pd.DataFrame({"a": [0.0, 1, 0, 2, 3], "b": [0.0, 0, 1, 3, 1]})
Y = [1, -1, 1, -1, 1]
Z = pd.DataFrame({"a": [0.5, 2], "b": [1.5, 0.25]})

USES = {
    "Tikhonov": lambda z: kl.Tikhonov(X, Y, sigma=1).predict(z),
    "flat_limit": lambda z: kl.flat_limit(X, Y).predict(z),
    "sweep": lambda z: kl.sweep(X, Y, sigma=1, at=z).to_json(),
    "audit": lambda z: kl.audit("scipy", X, Y, z, sigma=1).problem["at"],
    "vectors": lambda z: kl.Marginal(X, Y, z, sigma=1, C=10).value(),
    "direction": lambda z: kl.Marginal(X, Y, Z, sigma=1, C=10).derivative(z),
    "init": lambda z: kl.SparseKernelRidge(init=z, max_iter=0).fit(X, Y).objective_,
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_the_order_of_named_columns_does_not_matter(use):
    swapped = Z[["b", "a"]]
    assert use(swapped) == use(Z.to_numpy()) != use(swapped.to_numpy())
    with pytest.raises(kl.InputError, match="'b' is missing"):
        use(Z.rename(columns={"b": "c"}))
