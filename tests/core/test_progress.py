import numpy as np
import pytest
from flint import arb

from kernlim import Marginal, Tikhonov, flat_limit
from kernlim.core.progress import Stage, counted, listening, stage
from kernlim.numerics.arithmetic.arrays import identity
from kernlim.numerics.arithmetic.ldl import Factor

X = np.random.default_rng(0).random((70, 2))
LABELS = np.where(X[:, 0] > X[:, 1], 1, -1)


def heard(work):
    reports = []
    with listening(reports.append):
        work()
    return reports


def test_stages_nest_and_count():
    def work():
        with stage("outer"):
            assert list(counted("inner", "ab")) == ["a", "b"]

    outer = Stage("outer", 0, None)
    inner = [(outer, Stage("inner", done, 2)) for done in range(3)]
    assert heard(work) == [(outer,), *inner, (outer,), ()]


def test_an_abandoned_loop_does_not_disturb_later_stages():
    def work():
        with stage("first"):
            abandoned = counted("inner", "ab")
            next(abandoned)
        with stage("second"), stage("third", 1) as step:
            abandoned.close()
            step()

    assert heard(work)[-3:] == [
        (Stage("second", 0, None), Stage("third", 1, 1)),
        (Stage("second", 0, None),),
        (),
    ]


def fit(n=30, **model):
    return Tikhonov(X[:n], LABELS[:n], **model)


@pytest.mark.parametrize(
    ("name", "work"),
    [
        ("Factoring the matrix", lambda: Factor(identity(70) + arb(1), arb(0), 64)),
        ("Evaluating the kernel", lambda: fit(70, sigma=1, alpha=1).norm()),
        ("Reducing the matrix", lambda: fit(8, sigma=1).eigenvalues()),
        ("Passing over the points", lambda: fit(70, sigma="1e30", alpha=1).predict([[0, 0]])),
        ("Pivoting", lambda: fit(sigma=1, loss="hinge", C=1).objective()),
        ("Pivoting", lambda: Marginal(X, LABELS, X[:2] + 1, sigma=1, C=1).value()),
        ("Newton steps", lambda: fit(10, sigma=1, loss="logistic", C=1).objective()),
        ("Solving order by order", lambda: flat_limit([0, 1, 2], [1, 0, 4]).predict([3])),
    ],
)
def test_long_loops_report_and_stay_within_their_totals(name, work):
    reports = heard(work)
    stages = [each for report in reports for each in report]
    assert all(each.total is None or each.done <= each.total for each in stages)
    last = max((each for each in stages if each.name == name), key=lambda each: each.done)
    assert last.done > 0
    assert last.total in (None, last.done)
    assert reports[-1] == ()
