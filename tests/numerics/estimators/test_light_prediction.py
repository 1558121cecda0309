"""A fitted Gaussian model loads and predicts without the machinery that fitted it."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kernlim as kl
from kernlim.numerics.estimators.final.kernel_sum import KernelSum
from kernlim.numerics.estimators.floats.gaussian import FloatGaussian
from kernlim.numerics.estimators.floats.kernel import float_kernel

X, y = make_blobs(60, random_state=0)
MACHINES = [
    getattr(kl, name)
    for name in kl.__all__
    if name.startswith(("Sparse", "Reduced")) and name != "SparseKernelMachine"
]

SERVE = """
import pickle, sys
from scipy import sparse

models, X = pickle.load(sys.stdin.buffer)
methods = "predict decision_function predict_proba transform score_samples".split()
for model in models:
    repr(model)
    for name in filter(lambda name: hasattr(model, name), methods):
        for rows in (X, X[:1], sparse.csr_array(X)):
            getattr(model, name)(rows)
    print(*{"sympy", "flint"} & sys.modules.keys(), end=";")
"""


def test_loading_and_predicting_imports_neither_sympy_nor_flint():
    models = [machine(4, random_state=0).fit(X, y) for machine in MACHINES]
    models.append(make_pipeline(StandardScaler(with_mean=False), MACHINES[0](4)).fit(X, y))
    served = subprocess.run(
        [sys.executable, "-c", SERVE], input=pickle.dumps((models, X)), capture_output=True
    )
    assert served.stdout.decode() == ";" * len(models), served.stderr.decode()


def test_the_light_gaussian_is_the_defined_one():
    light, defined = FloatGaussian(), float_kernel("gaussian", 2)
    assert np.array_equal(light(X, X[:5]), defined(X, X[:5]))
    assert np.array_equal(light.pair_by_pair(X, X[:5]), defined.pair_by_pair(X, X[:5]))
    assert np.array_equal(light.diagonal(X), defined.diagonal(X))


@pytest.mark.parametrize("count", [1, 2])
def test_each_feature_may_have_its_own_width(count):
    sigma, terms = np.array([0.7, 3.0]), np.zeros((count, 1, 4))
    terms[0] = [1, -2, 3, 0.5]
    values = np.exp(-(((X[:, None] - X[:3]) / sigma) ** 2).sum(axis=2) / 2)
    outputs = KernelSum(FloatGaussian(), sigma, X[:3], terms)(X)
    assert outputs[:, 0] == pytest.approx(values @ [1, -2, 3] + 0.5, abs=1e-13)
