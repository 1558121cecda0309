import itertools
import random

import numpy as np
import pytest

from kernlim import Marginal, Tikhonov, flat_limit
from kernlim.core import bounds
from kernlim.core.bounds import Work
from kernlim.core.errors import InputError, LimitError
from kernlim.model.quantities import QUANTITIES
from kernlim.numerics.forecast import Job

ROWS = 1_960_000


def require_feasible(task, rows, dim, points=None, **asked):
    Job(task, rows=rows, dim=dim, **asked).require_feasible(points)


class Scattered:
    """Endless rows of five coordinates, which counts those read."""

    read = 0

    def __iter__(self):
        draw = random.Random(0)
        for self.read in range(1, ROWS + 1):
            yield [draw.random() for _ in range(5)]


@pytest.fixture(autouse=True)
def _sixteen_gigabytes(monkeypatch):
    monkeypatch.setattr(bounds, "memory_limit", lambda: 16e9)


@pytest.mark.parametrize(
    ("task", "model"),
    [
        ("reference", {"width": 1}),
        ("reference", {"width": 1e30}),
        ("reference", {"width": 1, "has_ridge": True}),
        ("reference", {"width": 30, "has_ridge": True, "has_new_points": False}),
        ("reference", {"kernel": "matern32", "width": 1e3, "has_ridge": True}),
        ("reference", {"width": 1, "has_ridge": True, "loss": "hinge"}),
        ("reference", {"has_ridge": True, "quantities": ["bias", "eigenvalues"]}),
        ("sweep", {"width": 10, "has_ridge": True}),
        ("audit", {}),
        ("limit", {}),
        ("marginal", {"has_ridge": True}),
    ],
)
def test_a_hopeless_table_is_refused_from_a_few_of_its_rows(task, model):
    points = Scattered()
    with pytest.raises(LimitError, match="at least"):
        require_feasible(task, ROWS, 5, points=points, **model)
    assert points.read <= 32_000
    require_feasible(task, ROWS, 5, points=points, unlimited=True, **model)


def test_what_is_linear_in_the_rows_passes():
    require_feasible("reference", 10**6, 5, points=Scattered(), width=1e9, has_ridge=True)
    require_feasible("limit", ROWS, 5, points=Scattered(), has_ridge=True)
    few = itertools.islice(itertools.cycle([[0.0], [1.0]]), 50_000)
    require_feasible("reference", 50_000, 1, points=few, width=1)


def draw_job(draw):
    """The forecast's arguments, and the computation that they describe."""
    n, dim = draw.choice([12, 40, 90]), draw.choice([1, 2, 3])
    task = draw.choice(["reference"] * 6 + ["limit", "marginal"])
    kernel = draw.choice(["gaussian", "gaussian", "exp(-r**2/2)", "matern32"])
    loss = draw.choice(["square", "square", "square", "hinge", "logistic", "huber"])
    names = [name for name, each in QUANTITIES.items() if each.any_loss or loss == "square"]
    quantity, digits = draw.choice(["predict"] * 5 + names), draw.choice([5, 30, 100])
    width, has_ridge = draw.choice([0.1, 3, 1e4, 1e40]), loss != "square" or draw.random() < 0.5
    X = np.random.default_rng(draw.randrange(99)).random((n, dim))
    X = X[np.arange(n) % draw.choice([n, n, 4])]
    y = np.where(X[:, 0] > X[:, 0].mean(), 1, -1) if draw.random() < 0.8 else np.ones(n)
    at, C = draw.choice([None, X[:1] + 0.01]), 1 if has_ridge else None

    def compute():
        if task == "marginal":
            machine = "slmc" if has_ridge else "kfd"
            return Marginal(X, y, X[:2] + 0.01, kernel, sigma=width, C=C, machine=machine).value()
        if task == "limit":
            return flat_limit(X, y, kernel, C=C, loss=loss).predict(at)
        return Tikhonov(X, y, kernel, sigma=width, C=C, loss=loss).compute(quantity, at, digits)

    settings = {"kernel": kernel, "loss": loss, "has_ridge": has_ridge, "quantities": [quantity]}
    settings |= {"digits": digits, "points": X.tolist(), "width": width, "vectors": 2}
    settings |= {"has_new_points": at is not None, "targets_vary": len(set(y)) > 1}
    return lambda: require_feasible(task, n, dim, **settings), compute


@pytest.mark.parametrize("resource", ["seconds", "memory"])
def test_it_never_refuses_what_the_real_estimate_allows(monkeypatch, resource):
    """Under the loosest limit that the forecast refuses, the computation must refuse too."""
    draw, refused, limit = random.Random(resource), 0, 0
    monkeypatch.setattr(Work, "allowed", property(lambda work: getattr(work, resource) <= limit))
    for _ in range(70):
        forecast, compute = draw_job(draw)
        for limit in np.geomspace(1e8, 1e-5, 170):  # noqa: B007
            try:
                forecast()
            except LimitError:
                break
        else:
            continue
        with pytest.raises(InputError) as refusal:
            compute()
        refused += refusal.type is LimitError
    assert refused > 35
