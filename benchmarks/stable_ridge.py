"""StableKernelRidge: its digits against certified values, and its time against KernelRidge.

Usage: python benchmarks/stable_ridge.py [speed] [band] [growth] [accuracy]
"""

import itertools
import math
import sys
import warnings
from collections import Counter
from functools import partial

import numpy as np
from measure import median_time, print_header, print_machine, print_row, seconds, times
from sklearn.kernel_ridge import KernelRidge

import kernlim as kl
from kernlim.workflows.auditing.accuracy import correct_digits

SIGMAS = [0.1, 0.5, 2, 5, 10, 30, 1e3, 1e6, 1e12]
POWERS = [0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5]
# n, d, σ, the noise of the targets, their columns, and the number of test points.
BAND = [
    (20, 1, 0.3, 0.1, 1, 20),
    (20, 100, 300, 0.1, 1, 10_000),
    (50, 3, 1, 0, 3, 20_000),
    (100, 5, 2, 0.1, 10, 10_000),
    (100, 30, 100, 0, 1, 10),
    (200, 1, 0.1, 0, 1, 200),
    (200, 2, 1, 0, 1000, 200),
    (200, 10, 3, 0.1, 1, 10_000),
    (200, 100, 1000, 0.1, 40, 200),
    (500, 2, 0.1, 0.1, 1, 4000),
    (500, 2, 1.4, 0.1, 3, 500),
    (500, 5, 2, 0, 1, 10),
    (500, 5, 2, 0.1, 500, 500),
    (500, 10, 3, 0.1, 1, 500),
    (1000, 3, 0.3, 0, 1, 1000),
    (1000, 30, 10, 0.1, 10, 1000),
    (3000, 10, 3, 0.1, 1, 100),
]


def data(n, d, test_points=20, side=None):
    """Noisy targets on the unit cube, scattered or on a grid with `side` points an axis."""
    random = np.random.default_rng([n, d])
    X = random.random((n, d))
    if side:
        X = np.array(list(itertools.product(np.linspace(0, 1, side), repeat=d)))
    y = np.sin(3 * X.sum(axis=1) / math.sqrt(d)) + random.normal(size=len(X)) / 10
    return X, y, random.random((test_points, d))


def met(condition):
    return "met" if condition else "MISSED"


def accuracy_row(label, X, y, at, models, may_certify):
    digits, routes = [], Counter()
    for model in models:
        stable = kl.StableKernelRidge(**model).fit(X, y)
        truth = kl.Tikhonov(X, y, **model).predict(at, 15).to_numpy()
        digits.append(correct_digits(stable.predict(at), truth))
        routes[stable.route_] += 1
    taken = [routes[name] for name in ("cholesky", "expansion", "certified")]
    good = min(digits) >= 10 and (may_certify or not routes["certified"])
    print_row([*label, min(digits), f"{np.median(digits):.1f}", *taken, "≥ 10", met(good)])


def accuracy():
    columns = ["least digits", "median", "cholesky", "expansion", "certified", "target", ""]
    print("\nWith a ridge: λ̃ = 1, p from 0 to 3.5, σ from 0.1 to 1e12")
    print_header(["d", "n", *columns])
    models = [{"sigma": sigma, "p": p} for sigma in SIGMAS for p in POWERS]
    for d, n in itertools.product([1, 2, 3, 10], [20, 100, 500]):
        # A certified solve of 500 points in 10 dimensions takes seconds.
        some = models[::-5] if (d, n) == (10, 500) else models
        accuracy_row([d, n], *data(n, d), some, may_certify=False)
    print("\nInterpolation: σ from 0.1 to 1e12")
    print_header(["d", "points", *columns])
    models = [{"sigma": sigma} for sigma in SIGMAS]
    for d, sides in [(1, (10, 60)), (2, (4, 7)), (3, (3, 4))]:
        for n, side in zip((20, 60), sides, strict=True):
            accuracy_row([d, f"{n} scattered"], *data(n, d), models, may_certify=True)
            accuracy_row([d, f"{side**d} on a grid"], *data(n, d, side=side), models, True)


def race(X, y, at, sigma, alpha, budget=0.6):
    """Both times for fit and predict, KernelRidge's digits next to ours, and our route."""
    ours = kl.StableKernelRidge(sigma, alpha, fallback=False)
    theirs = KernelRidge(kernel="rbf", gamma=0.5 / sigma**2, alpha=alpha)
    answers = {}

    def run(model):
        answers[model] = model.fit(X, y).predict(at)

    # Whichever ran first would otherwise pay for growing the heap.
    run(theirs)
    mine, other = (median_time(partial(run, model), budget, 40) for model in (ours, theirs))
    return mine, other, correct_digits(answers[theirs], answers[ours]), ours.route_


def speed():
    columns = ["route", "ours", "KernelRidge", "its digits", "ratio", "target", ""]
    print("\nFit, and predict as many points, where KernelRidge has ten digits")
    print_header(["points", "d", "σ", "α", *columns])
    cases = [
        (n, d, None, math.sqrt(d), alpha)
        for n, d, alpha in itertools.product([100, 500, 2000], [2, 10, 100], [1, 1e-3])
    ]
    cases += [(5000, 10, None, 1, 0.1), (2000, 2, None, 0.05, 1e-3), (2025, 2, 45, 0.05, 1e-2)]
    # At the smallest α KernelRidge has barely ten digits, and plain Cholesky needs refining.
    cases += [(500, d, None, math.sqrt(d), alpha) for alpha in (1e-4, 3e-5) for d in (2, 10)]
    for n, d, side, sigma, alpha in cases:
        mine, other, digits, route = race(*data(n, d, n, side), sigma, alpha)
        target = 1.3 if digits >= 11 else 4
        verdict = met(mine <= target * other) if digits >= 10 else "does not apply"
        label = [f"{n:,}{' on a grid' * bool(side)}", d, f"{sigma:.2g}", f"{alpha:g}", route]
        cells = [seconds(mine), seconds(other), digits, f"{mine / other:.2f}"]
        print_row([*label, *cells, f"≤ {target}", verdict])

    print("\nn = 5,000, d = 2, σ = 1e3: fit, and predict 1,000 points")
    print_header(["p", *columns[:4], "faster by", "target", ""])
    for p in (0, 2):
        mine, other, digits, route = race(*data(5000, 2, 1000), 1e3, 5000 * 1e3 ** (-2 * p))
        cells = [seconds(mine), seconds(other), digits, times(other / mine)]
        print_row([p, route, *cells, "≥ 20×", met(other >= 20 * mine)])


def least_ridge(X, y, at, sigma):
    """About the least α at which KernelRidge has ten digits."""
    enough, too_small = 0.0, -14.0
    for _ in range(6):
        middle = (enough + too_small) / 2
        theirs = KernelRidge(kernel="rbf", gamma=0.5 / sigma**2, alpha=10**middle).fit(X, y)
        try:
            truth = kl.StableKernelRidge(sigma, 10**middle, fallback=False).fit(X, y).predict(at)
        except kl.CertificationError:
            too_small = middle
            continue
        if correct_digits(theirs.predict(at), truth) >= 10:
            enough = middle
        else:
            too_small = middle
    return 10**enough


def band():
    print("\nAt the least α where KernelRidge has ten digits, and at 3 and 10 times that")
    sizes = ["n", "d", "σ", "noise", "targets", "test points"]
    print_header([*sizes, "least α", "its digits", "ratios", "target", ""])
    worst = 0
    for n, d, sigma, noise, outputs, test_points in BAND:
        X, _, at = data(n, d, test_points)
        y = np.sin(3 * X.sum(axis=1, keepdims=True) / math.sqrt(d) + np.arange(outputs))
        y += noise * np.random.default_rng(0).normal(size=y.shape)
        alpha = least_ridge(X, y, at, sigma)
        races = [race(X, y, at, sigma, factor * alpha, 0.15) for factor in (1, 3, 10)]
        ratios = [mine / other for mine, other, _, _ in races]
        worst = max(worst, *ratios)
        label = [f"{n:,}", d, f"{sigma:g}", noise, outputs, f"{test_points:,}", f"{alpha:.1e}"]
        shown = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        print_row([*label, races[0][2], shown, "≤ 4", met(max(ratios) <= 4)])
    print(f"\nThe worst ratio is {worst:.2f}, for a target of 4: {met(worst <= 4)}")


def growth():
    print("\nd = 2, σ = 1e3, p = 2.5: fit, and predict as many points")
    print_header(["n", "time", "µs a point", "target", ""])
    first = None
    for n in (10_000, 100_000, 1_000_000):
        X, y, at = data(n, 2, n)
        model = kl.StableKernelRidge(1e3, p=2.5, fallback=False)
        taken = median_time(lambda m=model, X=X, y=y, at=at: m.fit(X, y).predict(at), 2)
        first = first or taken / n
        cells = [seconds(taken), f"{1e6 * taken / n:.2f}", "within 2× of the first row"]
        print_row([f"{n:,}", *cells, met(taken / n <= 2 * first)])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_machine()
    parts = {part.__name__: part for part in (speed, band, growth, accuracy)}
    for name in sys.argv[1:] or parts:
        parts[name]()
