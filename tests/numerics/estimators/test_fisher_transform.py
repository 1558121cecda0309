"""Fisher's directions, against the generalised eigenvalue problem and the linear discriminant."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import eigh
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel

import kernlim as kl
from tests.numerics.estimators.test_joint_margin import WEIGHTS, X, y

Fisher = kl.SparseFisherDiscriminant


def same_but_for_signs(ours, theirs, tolerance):
    signs = np.sign(np.vecdot(ours, theirs, axis=0))
    np.testing.assert_allclose(ours, theirs * signs, atol=tolerance * np.abs(theirs).max())


@pytest.mark.parametrize("labels", [y, y == 1], ids=["five", "two"])
@pytest.mark.parametrize(("vectors", "mu"), [(7, 0.01), (7, 1e-9), (7, 1e6), (2, 0.01)])
def test_the_directions_are_the_generalised_eigenvectors(labels, vectors, mu):
    model = Fisher(init=X[:vectors], gamma=0.3, mu=mu, max_iter=0).fit(X, labels, WEIGHTS)
    psi, shares = rbf_kernel(X, X[:vectors], gamma=0.3), WEIGHTS / WEIGHTS.sum()
    within = sum(
        np.cov(psi[rows].T, aweights=shares[rows], bias=True) * shares[rows].sum()
        for rows in (labels == c for c in model.classes_)
    )
    between = np.cov(psi.T, aweights=shares, bias=True) - within
    ratios, directions = eigh(between, within + mu * rbf_kernel(X[:vectors], gamma=0.3))
    best = slice(-1, -1 - min(len(model.classes_) - 1, vectors), -1)
    ours = model.transform(X)
    same_but_for_signs(ours, (psi - shares @ psi) @ directions[:, best], 1e-7)
    np.testing.assert_allclose(model.fisher_ratios_, ratios[best], rtol=1e-6)
    last = labels == model.classes_[-1]
    assert (shares[last] @ ours[last] > 0).all()
    np.testing.assert_allclose(psi @ model.direction_coef_.T + model.direction_intercept_, ours)


def test_a_very_wide_kernel_gives_the_linear_discriminant():
    flowers, kinds = (part[::5] for part in load_iris(return_X_y=True))
    # The linear terms cost μσ², which is next to nothing, and the squares μσ⁴, which is huge.
    model = Fisher(30, sigma=1e9, mu=1e-27).fit(flowers, kinds)
    assert len(model.direction_remainders_)
    linear = LinearDiscriminantAnalysis(solver="eigen").fit(flowers, kinds).transform(flowers)
    same_but_for_signs(model.transform(flowers), linear - linear.mean(axis=0), 1e-6)


def test_a_direction_that_parts_no_classes_is_zero():
    line = np.array([[0.0], [1], [0], [1], [4], [5]])
    model = Fisher(gamma=1).fit(line, [0, 0, 1, 1, 2, 2])
    assert model.fisher_ratios_[1] == 0 < model.fisher_ratios_[0]
    assert not model.transform(line)[:, 1].any()


def test_data_frames_keep_their_names():
    frame = pd.DataFrame(X, columns=[*"abc"], index=range(5, 5 + len(X)))
    found = Fisher(2, random_state=0).set_output(transform="pandas").fit_transform(frame, y)
    assert list(found) == ["sparsefisherdiscriminant0", "sparsefisherdiscriminant1"]
    assert found.index.equals(frame.index)


def test_a_model_without_directions_says_how_to_get_them():
    with pytest.raises(NotFittedError):
        Fisher().transform(X)
    model = Fisher(3, random_state=0).fit(X, y)
    expected = model.transform(X)
    del model.direction_coef_, model.direction_intercept_, model.direction_remainders_
    with pytest.raises(kl.InputError, match="Fit it again"):
        model.transform(X)
    model.set_params(init=model.expansion_vectors_, max_iter=0).fit(X, y)
    np.testing.assert_allclose(model.transform(X), expected)


@pytest.mark.parametrize(("C", "gamma"), [(1e-12, 1e-6), (1e-12, 1e-12), (1e-20, 0.3)])
def test_faint_projections_have_the_mean_0(C, gamma):
    best = Fisher(init=X[:4], max_iter=0, C=C, gamma=gamma).fit(X, y).transform(X)[:, 0]
    assert abs(best.mean()) < 1e-6 * best.std()
