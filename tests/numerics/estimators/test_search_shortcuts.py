"""Float32 and sampled rows make the search cheaper, and must leave W much as it is."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from kernlim.numerics.estimators.floats.kernel import float_kernel
from kernlim.numerics.estimators.inner import class_problem
from kernlim.numerics.estimators.inner.hinge import Hinge
from kernlim.numerics.estimators.inner.joint_hinge import JointHinge
from kernlim.numerics.estimators.inner.quadratic import RidgeProblem
from kernlim.numerics.estimators.inner.softmax import Softmax
from kernlim.numerics.estimators.search.direct import JITTER
from kernlim.numerics.estimators.search.objective import MarginalFunction, SearchPrecision

X, y = make_blobs(4000, 4, centers=3, cluster_std=0.17, center_box=(-1, 1), random_state=0)
ONES, Z = np.ones(len(y)), X[:8]
PROBLEMS = {
    "hinge": lambda: Hinge(np.where(y == 1, 1.0, -1.0)[None], ONES),
    "joint": lambda: JointHinge(y, 3, ONES),
    "softmax": lambda: Softmax(y, 3, ONES),
    "ridge": lambda: RidgeProblem(np.sin(3 * X[:, :1]), ONES, 1.0),
}


def function(problem, tol, points=X):
    stage = problem.stages()[-1]
    return MarginalFunction(float_kernel("rbf", 4), points, stage, JITTER, SearchPrecision(tol))


@pytest.mark.parametrize("name", PROBLEMS)
def test_float32_keeps_w_and_its_gradient(monkeypatch, name):
    # Where a rough solve happens to stop would change the gradient more than float32 does.
    monkeypatch.setattr(class_problem, "_ROUGH", 1e-7)
    single, double = (function(PROBLEMS[name](), tol)(Z) for tol in (5e-4, 0))
    assert (single.single, double.single) == (True, False)
    assert single.value == pytest.approx(double.value, rel=5e-5)
    largest = np.abs(double.gradient).max()
    np.testing.assert_allclose(single.gradient, double.gradient, atol=0.01 * largest)


@pytest.mark.parametrize(
    ("shrinking", "shift", "alpha", "tol"),
    [(0.01, 0, 1e-12, 5e-4), (1, 1000, 1, 5e-4), (1, 0, 1, 1e-9)],
    ids=["wide kernel", "far from the origin", "tiny tol"],
)
def test_float32_is_left_where_it_would_harm(shrinking, shift, alpha, tol):
    points = X * shrinking + shift
    problem = RidgeProblem(np.sin(3 * X[:, :1]), ONES, alpha)
    assert function(problem, tol, points)(points[:8]).value == (
        function(problem, 0, points)(points[:8]).value
    )


@pytest.mark.parametrize("name", ["hinge", "joint", "softmax"])
def test_a_sample_of_the_rows_has_much_the_same_w(name):
    whole = function(PROBLEMS[name](), 0)
    value = whole(Z).value
    rows, sampled = whole.problem.shrink()
    assert len(rows) < 0.7 * len(X)
    assert sampled.costs.sum() == pytest.approx(len(X), rel=0.2)
    found = MarginalFunction(whole.kernel, X[rows], sampled, JITTER)(Z).value
    assert found == pytest.approx(value, rel=0.02)
