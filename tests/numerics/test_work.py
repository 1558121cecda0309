"""Refusals come before the work, advice passes, and the searches take few costly steps."""

import re

import mpmath
import numpy as np
import pytest
from flint import ctx

from kernlim import Marginal, Tikhonov, flat_limit
from kernlim.core import bounds
from kernlim.core.bounds import Work
from kernlim.core.errors import LimitError
from kernlim.core.progress import listening
from kernlim.numerics.certified.sparse_objective import marginal
from kernlim.numerics.certified.square.routes import planner
from kernlim.numerics.certified.square.routes.dense import Dense
from kernlim.numerics.certified.square.routes.symmetric import Symmetric
from kernlim.numerics.limits.ambiguity import Rounding
from kernlim.numerics.limits.series import frame
from kernlim.numerics.limits.square import truncation
from kernlim.numerics.optimize.newton import Regression
from kernlim.numerics.optimize.qp.pivoting import Search
from kernlim.workflows.render.objective_report import MarginalReport


class StartedError(Exception):
    """The work has begun, so its estimate has passed."""


def start(*_):
    raise StartedError


def start_at_an_attempt(stages):
    if any(stage.name.startswith("Attempt") for stage in stages):
        start()


def scattered(n, dim=2):
    return np.random.default_rng(0).random((n, dim))


def decimals(points, places):
    return np.char.mod(f"%.{places}f", points).tolist()


@pytest.fixture(autouse=True)
def _four_gigabytes(monkeypatch):
    monkeypatch.setattr(bounds, "memory_limit", lambda: 4e9)


@pytest.mark.parametrize(("n", "dim", "places"), [(300, 2, 12), (500, 3, 10)])
def test_an_exact_limit_is_refused_before_any_large_solve(monkeypatch, n, dim, places):
    convert = frame.rational_matrix
    monkeypatch.setattr(frame, "rational_matrix", lambda a: convert(a) if len(a) < 50 else start())
    monkeypatch.setattr(Rounding, "refuse_degenerate", start)
    points = decimals(scattered(n, dim), places)
    with pytest.raises(LimitError, match="give digits"):
        flat_limit(points, range(n)).predict([[0] * dim])


def test_a_limit_past_even_balls_is_refused_before_its_basis(monkeypatch):
    monkeypatch.setattr(truncation, "find_basis", start)
    with pytest.raises(LimitError):
        flat_limit(scattered(3000), range(3000)).predict([[0, 0]])


@pytest.mark.parametrize(("n", "dim"), [(55, 2), (60, 4)])
def test_the_predicted_length_of_exact_numbers_is_near_the_true_one(n, dim):
    limit = flat_limit(decimals(scattered(n, dim), 6), range(n), reading="exact")
    basis = truncation.SeriesTruncation(limit.problem, unlimited=False).basis()
    nodes = np.array(limit.problem.points, object)
    measured = frame._last_height(frame.vandermonde(nodes, basis.monomials))
    assert frame._likely_height(nodes, basis) == pytest.approx(measured, rel=0.2)


@pytest.mark.parametrize(
    ("n", "tests", "digits", "advised"),
    [(8000, 1, 30, "rows"), (700, 1, 10_000, "digits"), (400, 30_000, 30, "test points")],
)
def test_advice_is_given_only_if_its_estimate_passes(n, tests, digits, advised, monkeypatch):
    if advised == "test points":  # Refinement takes them a band at a time, so any number fits.
        monkeypatch.setattr(planner, "ROUTES", (Dense, Symmetric))

    def predict(n, tests, digits):
        fit = Tikhonov(scattered(n, 3), range(n), sigma="0.05", alpha=1)
        with listening(start_at_an_attempt):
            fit.predict(scattered(tests, 3) + 0.01, digits)

    with pytest.raises(LimitError) as refusal:
        predict(n, tests, digits)
    ((number, noun),) = re.findall(r"([\d,]+) (rows|digits|test points)", str(refusal.value))
    assert noun == advised
    sizes = {"rows": n, "test points": tests, "digits": digits}
    with pytest.raises(StartedError):
        predict(*(sizes | {noun: int(number.replace(",", ""))}).values())


def test_a_huge_cost_takes_few_evaluations_of_the_loss_at_many_bits(monkeypatch):
    precisions, rows = [], Regression.rows
    monkeypatch.setattr(Regression, "rows", lambda *a: precisions.append(ctx.prec) or rows(*a))
    fit = Tikhonov(scattered(6), [1, -1, 1, 1, -1, -1], sigma=1, loss="logistic", C="1e2000")
    assert all(value.resolved for value in fit.predict())
    assert sum(bits > 2048 for bits in precisions) < 40


def test_a_huge_cost_gives_the_margin_of_its_equation():
    """On ±1 with opposite labels, the margin m solves m(1 + eᵐ) = C(1 − e⁻²)."""
    (value,) = Tikhonov([-1, 1], [-1, 1], sigma=1, loss="logistic", C="1e10000").predict([1])
    with mpmath.workdps(50):
        right = 10_000 * mpmath.log(10) + mpmath.log(1 - mpmath.exp(-2))
        margin = mpmath.findroot(lambda m: mpmath.log(m * (1 + mpmath.exp(m))) - right, 23_000)
        assert abs(value.to_mpmath() / margin - 1) < 1e-29


def test_a_rare_class_that_lies_apart_is_not_taken_for_a_crowd(monkeypatch):
    monkeypatch.setattr(bounds, "MAX_SECONDS", 2)
    X = scattered(500, 1)
    X[:15] += 2
    fit = Tikhonov(X, X[:, 0] > 1.5, sigma=20, loss="hinge", C=1000, bias=True)
    assert [float(value) > 0 for value in fit.predict([0.5, 2.5])] == [False, True]


def test_a_crowded_margin_is_refused_after_a_few_small_rounds(monkeypatch):
    sizes, drive = [], Search._drive
    monkeypatch.setattr(Search, "_drive", lambda *a: sizes.append(a[0].program.size) or drive(*a))
    monkeypatch.setattr(bounds, "MAX_SECONDS", 2)
    fit = Tikhonov(scattered(500, 1), np.arange(500) < 15, sigma=10, loss="hinge", C=1, bias=True)
    with pytest.raises(LimitError):
        fit.objective()
    assert 0 < sum(sizes) < 100 * 500


@pytest.mark.parametrize("sigma", ["1e-4", "3e-3", "1e20"])
def test_the_estimate_of_w_counts_the_attempts_that_the_width_needs(monkeypatch, sigma):
    judged, attempted, X = [], [], scattered(16)
    monkeypatch.setattr(Work, "require", lambda work, *_: judged.append(work.seconds))
    w = Marginal(X[:12], X[:12, 0] > 0.5, X[12:], sigma=sigma, C=10, extra_bits=4000)
    before, at = max(judged), marginal.LargeMarginAt

    def attempt(dual):
        attempted.append(w._work(ctx.prec).seconds)
        return at(dual)

    monkeypatch.setattr(marginal, "LargeMarginAt", attempt)
    MarginalReport.compute(w, 30)
    assert len(attempted) > 1
    assert sum(attempted) / 2 < before < 5 * sum(attempted)
