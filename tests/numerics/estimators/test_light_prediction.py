"""A fitted Gaussian model loads and predicts without the machinery that fitted it."""

import pickle
import subprocess
import sys
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kernlim as kl
from kernlim.core.context import working_precision
from kernlim.numerics.estimators.final.kernel_sum import KernelSum
from kernlim.numerics.estimators.floats.gaussian import FloatGaussian
from kernlim.numerics.estimators.floats.kernel import float_kernel
from kernlim.numerics.estimators.floats.long_gaussian import long_gaussian

KEPT = Path(__file__).parents[2] / "workflows" / "kept" / "0.1.0.pickle"
X, y = make_blobs(60, random_state=0)
MACHINES = [
    getattr(kl, name)
    for name in kl.__all__
    if name.startswith(("Sparse", "Reduced")) and name != "SparseKernelMachine"
]

SERVE = """
import pickle, sys
import numpy as np
from scipy import sparse

methods = "predict decision_function predict_proba transform score_samples".split()
for model in map(pickle.loads, pickle.load(sys.stdin.buffer)):
    X = np.random.default_rng(0).normal(size=(1500, model.n_features_in_)).clip(0.5) - 0.5
    repr(model)
    old_fisher = hasattr(model, "mu") and not hasattr(model, "direction_coef_")
    for name in filter(lambda name: hasattr(model, name), methods[: 2 if old_fisher else None]):
        for rows in (X, X[:1], sparse.csr_array(X)):
            getattr(model, name)(rows)
    print(*{"sympy", "flint"} & sys.modules.keys(), end=";")
"""


def test_loading_and_predicting_imports_neither_sympy_nor_flint():
    models = [machine(4, random_state=0).fit(X, y) for machine in MACHINES]
    models.append(make_pipeline(StandardScaler(with_mean=False), MACHINES[0](4)).fit(X, y))
    models.append(kl.SparseKernelRidge(4, kernel="pi*2**(-r**2)", max_iter=0).fit(X, y))
    wide = kl.SparseKernelRidge(6, sigma=1e6, alpha=0, max_iter=0, random_state=0).fit(X, y)
    assert len(wide.expansion_remainders_)
    kept = pickle.loads(KEPT.read_bytes())
    names = ["large margin", "fisher", "reduced svm", "reduced set", "one class", "sparse ridge"]
    old = [kept[name][0] for name in [*names, "sparse pca"]]
    pickles = [*old, *map(pickle.dumps, [*models, wide])]
    served = subprocess.run(
        [sys.executable, "-c", SERVE], input=pickle.dumps(pickles), capture_output=True
    )
    assert served.stdout.decode() == ";" * (len(pickles) - 1) + "flint;", served.stderr.decode()


@pytest.mark.parametrize("kernel", ["gaussian", "matern12", "(1 + dot)**2", "laplacian"])
def test_a_single_row_has_the_outputs_that_it_has_in_a_large_batch(kernel):
    model = kl.SparseKernelRidge(4, kernel=kernel, max_iter=0, random_state=0).fit(X, y)
    expected = model.predict(np.tile(X, (100, 1)))[7]
    for row in (X[7:8], X[7:8].tolist(), sparse.csr_array(X[7:8])):
        assert model.predict(row) == pytest.approx([expected], rel=1e-12)


def test_changed_attributes_are_used_at_once_and_predicting_changes_none():
    model = kl.SparseKernelRidge(4, max_iter=0, random_state=0).fit(X, y)
    before = pickle.dumps(model)
    model.predict(X[:1])
    assert pickle.dumps(model) == before
    model.expansion_vectors_[:] = X[0] + [3, 4]
    model.expansion_coef_[:] = 1
    model.intercept_, model.sigma_ = np.array([10.0]), 5.0
    assert model.predict(X[:1]) == pytest.approx([10 + 4 * np.exp(-0.5)])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (np.array([[np.nan, 0]]), "NaN"),
        ([[np.inf, 0]], "infinity"),
        (np.zeros((1, 3)), "3 features"),
        (np.zeros(2), "2D array"),
        (np.zeros((0, 2)), "0 sample"),
        ([[1j, 0]], "[Cc]omplex"),
        ([["a", "b"]], "strings"),
        (np.ma.masked_equal([[1, -999]], -999), "masked"),
        ([[1, 2], [3]], "inhomogeneous"),
    ],
)
def test_a_single_row_is_still_checked(row, message):
    with pytest.raises(kl.InputError, match=message):
        kl.SparseKernelRidge(2, max_iter=0).fit(X, y).predict(row)


@pytest.mark.parametrize("model", [kl.SparseKernelRidge(2), kl.StableKernelRidge(alpha=1)])
def test_masked_entries_are_refused(model):
    model.fit(np.ma.array(X), y)
    masked = np.ma.masked_less(X, 0)
    for call in (
        lambda: model.predict(masked),
        lambda: model.fit(masked, y),
        lambda: model.fit(X, np.ma.masked_equal(y, 0)),
    ):
        with pytest.raises(kl.InputError, match="masked"):
            call()


def test_a_single_row_must_have_the_names_of_the_columns():
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = kl.SparseKernelRidge(2, max_iter=0).fit(frame, y)
    with pytest.raises(kl.InputError, match="feature names"):
        model.predict(frame[["b", "a"]][:1])
    with pytest.warns(UserWarning, match="feature names"):
        assert model.predict(X[:1]) == model.predict(frame[:1])


def test_the_long_gaussian_keeps_its_bits_far_from_the_origin():
    points, sigma = np.array([[1e12 + 0.3, 0], [0, 0]]), np.array([0.7, 3.0])
    vectors = points + np.array([0.5, 0.1])
    for given in (points, sparse.csr_array(points)):
        with working_precision(200), mpmath.workprec(300):
            found = long_gaussian(given, vectors, sigma).diagonal()
            for x, z, value in zip(points, vectors, found, strict=True):
                steps = [(mpmath.mpf(a) - b) / s for a, b, s in zip(x, z, sigma, strict=True)]
                true = mpmath.exp(-mpmath.fdot(steps, steps) / 2)
                assert abs(mpmath.mpf(value.mid().str(70, radius=False)) - true) < 2.0**-195


def test_a_gaussian_with_other_constants_predicts_by_its_formula():
    model = kl.SparseKernelRidge(4, kernel="pi*2**(-r**2)", max_iter=0, random_state=0).fit(X, y)
    squares = ((X[:, None] - model.expansion_vectors_) ** 2).sum(axis=2) / model.sigma_**2
    expected = np.pi * 2**-squares @ model.expansion_coef_[0] + model.intercept_
    for rows in (X, np.tile(X, (100, 1))):
        assert model.predict(rows)[:60] == pytest.approx(expected, abs=1e-12)


def test_the_light_gaussian_is_the_defined_one():
    light, defined = FloatGaussian(), float_kernel("gaussian", 2)
    assert np.array_equal(light(X, X[:5]), defined(X, X[:5]))
    assert np.array_equal(light.pair_by_pair(X, X[:5], 3.0), defined.pair_by_pair(X, X[:5], 3.0))
    assert np.array_equal(light.diagonal(X), defined.diagonal(X))


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("kernel", ["gaussian", "inverse_quadratic"])
def test_each_feature_may_have_its_own_width(count, kernel):
    sigma, terms = np.array([0.7, 3.0]), np.zeros((count, 1, 4))
    terms[0] = [1, -2, 3, 0.5]
    squares = (((X[:, None] - X[:3]) / sigma) ** 2).sum(axis=2)
    values = np.exp(-squares / 2) if kernel == "gaussian" else 1 / (1 + squares)
    expansion = KernelSum(float_kernel(kernel, 2), sigma, X[:3], terms)
    for outputs in (expansion(X), expansion(sparse.csr_array(X)), expansion.in_fixed_order(X)):
        assert outputs[:, 0] == pytest.approx(values @ [1, -2, 3] + 0.5, abs=1e-13)
