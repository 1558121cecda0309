"""Certified hinge loss beside a certified dense square-loss solve, the other losses, and large n.

Run: python benchmarks/losses.py
"""

import statistics
from unittest import mock

import numpy as np
from measure import median_time, print_header, print_machine, print_row, seconds, times

import kernlim as kl
from kernlim.numerics.certified.convex import expansion
from kernlim.numerics.certified.square.routes import planner
from kernlim.numerics.certified.square.routes.dense import Dense
from kernlim.numerics.certified.square.routes.symmetric import Symmetric
from kernlim.theory.losses import LOSSES, read_loss

TARGET = 20
SIZES, WIDTHS = (50, 200, 500), ("1", "1e3", "1e10")
# Each has a dimension, and a regularization.
REGIMES = {
    "C = 1": (2, {"C": 1}),
    "C = 10σ²": (2, {"C": 10, "p": 1}),
    "C = 10σ⁵": (2, {"C": 10, "p": "2.5"}),
    "C = 10σ⁴, d = 8": (8, {"C": 10, "p": 2}),
}


def data(n, dim, loss="hinge"):
    """Random floats in [−1, 1]^d with a noisy wave or its sign, and 20 test points."""
    rng = np.random.default_rng([n, dim])
    X, at = rng.uniform(-1, 1, (n, dim)), rng.uniform(-1, 1, (20, dim))
    y = np.sin(3 * X[:, 0]) + X[:, 1] + 0.5 * rng.normal(size=n)
    return X, np.sign(y) if read_loss(loss).classifies else y, at


def finite_time(X, y, at, **options):
    def run():
        values = kl.Tikhonov(X, y, bias=True, **options).predict(at, digits=30)
        assert all(value.resolved or isinstance(value, kl.Range) for value in values)

    return median_time(run, budget=0.3)


def hinge_against_dense():
    print_header(["Regularization", "n", "σ", "Hinge loss", "Dense square loss", "Ratio"])
    ratios = {name: [] for name in REGIMES}
    for name, (dim, ridge) in REGIMES.items():
        for n in SIZES:
            for sigma in WIDTHS:
                hinge = finite_time(*data(n, dim), loss="hinge", sigma=sigma, **ridge)
                # The faster of the two routes that factor the whole matrix.
                with mock.patch.object(planner, "ROUTES", (Dense, Symmetric)):
                    dense = finite_time(*data(n, dim), sigma=sigma, **ridge)
                ratios[name].append(hinge / dense)
                print_row([name, n, sigma, seconds(hinge), seconds(dense), times(hinge / dense)])
    ratios["All"] = [ratio for each in ratios.values() for ratio in each]
    print_header(["Regularization", "Geometric mean", "Worst", "Target", "Met"])
    for name, each in ratios.items():
        mean = statistics.geometric_mean(each)
        met = "yes" if mean <= TARGET else "no"
        print_row([name, times(mean), times(max(each)), f"mean ≤ {TARGET}×", met])


def every_loss():
    header = ["Loss (d = 2, C = 10σ⁵)", "n = 200, σ = 1", "n = 200, σ = 1e30", "Limit, n = 1,000"]
    print_header(header)
    ridge = {"C": 10, "p": "2.5"}
    for loss in LOSSES:
        row = [finite_time(*data(200, 2, loss), loss=loss, sigma=s, **ridge) for s in ("1", "1e30")]
        X, y, at = data(1000, 2, loss)

        def limit(X=X, y=y, at=at, loss=loss):
            return kl.flat_limit(X, y, loss=loss, **ridge).predict(at, terms=1)

        print_row([loss, *map(seconds, [*row, median_time(limit, budget=0.3)])])


def expansion_against_dense():
    print_header(
        ["Loss (d = 2, σ = 1e10, C = 10σ⁵)", "Dense, n = 200", "n = 200", "n = 1,000", "n = 10,000"]
    )
    for loss in ("hinge", "huber", "logistic"):
        options = {"loss": loss, "sigma": "1e10", "C": 10, "p": "2.5"}
        with mock.patch.object(expansion, "estimate", return_value=None):
            dense = finite_time(*data(200, 2, loss), **options)
        row = [finite_time(*data(n, 2, loss), **options) for n in (200, 1000, 10_000)]
        print_row([loss, *map(seconds, [dense, *row])])


if __name__ == "__main__":
    print_machine()
    hinge_against_dense()
    every_loss()
    expansion_against_dense()
