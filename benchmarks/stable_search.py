"""Hunt for a call of StableKernelRidge that breaks its promise, against certified values.

Usage: python benchmarks/stable_search.py FIRST_SEED LAST_SEED [--band]

Each seed is one problem, so a long search can be run in pieces and its counts added up. A call is
one `predict(at, return_std=True)`, at one test point or at all of them. Its means and deviations
are both held to the promise. Each float64 route is also held to its own error estimate. A call
that is refused is made again for the means alone.

With --band, each ridge is at or a little above the least at which refined Cholesky gives a mean.
"""

import contextlib
import math
import sys
from collections import Counter
from dataclasses import dataclass, field, replace
from fractions import Fraction

import mpmath
import numpy as np
from flint import fmpq
from scipy.spatial.distance import cdist

import kernlim as kl
from kernlim.core.context import working_precision
from kernlim.numerics.estimators.stable.base import DeclinedError, RidgeSystem, width_rest
from kernlim.numerics.estimators.stable.planner import plan_routes
from kernlim.numerics.estimators.stable.refined import Refined

BISECTIONS = 9
# One seed in so many draws hundreds of tied rows, which take seconds to certify.
TIED_EVERY = 64
# The certified values are rounded to float64 before they are compared.
ROUNDING = 2.0**-53


@dataclass(frozen=True)
class Case:
    """Each column of `points` and `at` is given to the estimator `copies` times."""

    points: np.ndarray
    at: np.ndarray
    copies: int
    targets: np.ndarray
    gamma: Fraction
    alpha: Fraction
    digits: int

    def widened(self, points):
        return np.repeat(points, self.copies, axis=1)


@dataclass
class Findings:
    routes: Counter = field(default_factory=Counter)  # Of the calls, by `route_` or "refused".
    violations: list = field(default_factory=list)
    worst_call: float = 0.0  # The largest error of a call, as a share of what is promised.
    estimates: Counter = field(default_factory=Counter)
    worst_estimates: Counter = field(default_factory=Counter)


def power_of_ten(exponent):
    """Also where that is past the range of float64."""
    return Fraction(10 ** (exponent % 1)) * Fraction(10) ** math.floor(exponent)


def draw_points(random, n, d):
    X = random.random((n, d))
    small = 10 ** random.uniform(-16, -2)
    steps = np.arange(n)[:, None] if random.random() < 0.5 else X[:, :1]
    line = steps * np.append(1, random.choice([1 / 3, 0.7, 1, random.random()], d - 1))
    groups = X[random.integers(random.integers(1, 5), size=n) % n]
    shapes = [
        X,
        line + small * X,
        line.round(random.integers(5, 16)),
        X[:, :1] ** (1 + np.arange(d) % 3) + small * X,
        np.cos(6 * X[:, :1] + np.arange(d) * np.pi / 2),
        groups + small * X,
        groups,
        np.vstack([X[1:], X[-1] + small * X[0]]),
        random.integers(random.integers(2, 6), size=(n, d)) / 3,
        np.eye(n, d) * 0.7,
        X * 10 ** random.uniform(-8, 0, d),
        np.vstack([10 ** random.uniform(0, 3) * X[:1], X[1:]]),
        np.hstack([X[:, :1], np.repeat(X[:, -1:], d - 1, axis=1) * 10 ** random.uniform(-9, 0)]),
    ]
    offset = random.choice([0, 10 ** random.uniform(0, 10)], p=[0.8, 0.2])
    scale = random.choice([1, 10 ** random.uniform(-30, 30)], p=[0.8, 0.2])
    return (shapes[random.integers(len(shapes))] + offset) * scale


def draw_targets(random, X, extent):
    t = (X - X[0]).sum(axis=1) / extent / math.sqrt(X.shape[1])
    noise, spike = random.normal(size=len(X)), np.arange(len(X)) == 0
    kinds = [np.sin(1 + 3 * t), noise, 1 + t, t * t, 1e6 + noise, np.full(len(X), 0.3), spike]
    Y = np.column_stack([kinds[k] for k in random.integers(7, size=random.choice([1, 1, 2, 3]))])
    return Y * 10.0 ** random.choice([0, 0, 0, -150, 100], Y.shape[1])


def draw_test_points(random, X, extent, width):
    """On the rows, near them, between them, and far outside."""
    rows = X[random.integers(len(X), size=7)]
    distances = [
        extent * 10 ** random.uniform(-15, -8),
        extent * 10 ** random.uniform(-8, -1),
        extent,
        extent * max(1e4, width / extent) ** random.random(),
        width * 10 ** random.uniform(-2, 1.5),
    ]
    directions = random.normal(size=(5, X.shape[1])) / math.sqrt(X.shape[1])
    moved = rows[:5] + np.array(distances)[:, None] * directions
    along = rows[5] + np.array([[0.5], [random.uniform(-3, 3)]]) * (rows[6] - rows[5])
    return np.vstack([rows[5:], along, moved])


def draw_case(random):
    n = random.choice([1, 2, 3, 5, 8, 12, 20, 45], p=[0.02, 0.06, 0.12, 0.2, 0.3, 0.15, 0.1, 0.05])
    d = random.choice([1, 2, 3, 6, 12, 50], p=[0.2, 0.38, 0.2, 0.1, 0.08, 0.04])
    copies, size = 1, random.random()
    if size < 0.25:
        shares = [0.2, 0.2, 0.2, 0.18, 0.02, 0.1, 0.1]
        columns = random.choice([4, 16, 48, 128, 784, 2000, 10_000], p=shares)
        copies = max(1, int(columns // d))
    elif size < 0.26:
        n, d = min(n, 5), random.choice([150, 2000, 10_000], p=[0.7, 0.2, 0.1])
    elif size < 0.27:
        n, d = 120, min(d, 3)
    X = draw_points(random, n, d)
    extent = np.linalg.norm(np.ptp(X, axis=0)) or np.abs(X).max() or 1.0
    width = extent * 10 ** random.uniform(-1.3, random.choice([0.5, 2, 6, 12]))
    alpha = power_of_ten(random.uniform(*[(-8, 2), (-20, -4), (-80, -10)][random.integers(3)]))
    if n <= 8 and random.random() < 0.1:
        width = extent * 10 ** random.uniform(12, 110)
        alpha = power_of_ten(random.uniform(-500, -80))
    if random.random() < 0.15:
        X, alpha = random.permutation(np.unique(X, axis=0)), Fraction(0)
    Y = draw_targets(random, X, extent)
    at = np.vstack([draw_test_points(random, X, extent, width) for _ in range(2)])
    if alpha and 0.27 < size < 0.3:
        count = random.choice([100, 300, 1000], p=[0.85, 0.13, 0.02])
        rows = random.integers(min(len(X), 8), size=count)
        X, Y = X[rows], Y[rows]
    sigma = width * math.sqrt(copies)
    gammas = [
        1 / (2 * Fraction(sigma) ** 2),
        Fraction(0.5 / sigma**2),
        Fraction(1, int(d) * copies),
    ]
    gamma = gammas[random.choice(3, p=[0.7, 0.27, 0.03])]
    return Case(X, at, copies, Y, gamma, alpha, int(random.choice([10, random.integers(1, 16)])))


def draw_tied_case(random):
    """Hundreds of distinct rows in a few groups, whose kernel values share rounding errors."""
    n, levels = random.choice([300, 600]), random.random(random.integers(2, 7))
    groups, numbers = random.integers(len(levels), size=n), random.random(n)
    angles = 2 * np.pi * numbers
    shapes = [
        np.column_stack([levels[groups], numbers * 10 ** random.uniform(-3, -1)]),
        levels[groups, None] * np.column_stack([np.cos(angles), np.sin(angles)]),
    ]
    X, width = shapes[random.choice(2, p=[0.8, 0.2])], 10 ** random.uniform(-0.2, 0.5)
    along = np.column_stack([np.linspace(-1, 2, 8), np.full(8, X[:, 1].mean())])
    at = np.vstack([draw_test_points(random, X, 1.0, width), along, np.zeros((1, 2))])
    copies = int(random.choice([1, 7, 60]))
    gamma = 1 / (2 * Fraction(width * math.sqrt(copies)) ** 2)
    Y, alpha = random.normal(size=(len(levels), 1))[groups], power_of_ten(random.uniform(-7, -3))
    return Case(X, at, copies, Y, gamma, alpha, int(random.integers(8, 13)))


def is_served(case, routes, at):
    model = kl.StableKernelRidge(None, case.alpha, gamma=case.gamma, digits=case.digits)
    try:
        model.set_params(fallback=False).fit(case.widened(case.points), case.targets)
        if model.route_ in routes:
            model.predict(case.widened(at), return_std=True)
    except kl.CertificationError:
        return False
    return model.route_ in routes


def system_of(case):
    """As the routes are given it, and the units of its targets."""
    units = np.ldexp(1.0, np.frexp(np.abs(case.targets).max(axis=0))[1])
    squared = 1 / (2 * case.gamma)
    sigma, alphas = math.sqrt(squared), (float(case.alpha), float(mpmath.log(case.alpha)))
    rest = width_rest(sigma, fmpq(*squared.as_integer_ratio()))
    return RidgeSystem(case.widened(case.points), case.targets / units, sigma, *alphas, rest), units


def is_refined(case, at):
    try:
        with np.errstate(all="ignore"):
            values, errors = Refined(system_of(case)[0]).mean(case.widened(at))
    except DeclinedError:
        return False
    return (errors <= 10.0**-case.digits * np.abs(values).max(axis=0)).all()


def least_exponent(case, serves, outside):
    """Of a ridge at which the case is only just served."""
    inside = 1.0
    for _ in range(BISECTIONS):
        middle = (inside + outside) / 2
        if serves(replace(case, alpha=power_of_ten(middle))):
            inside = middle
        else:
            outside = middle
    return inside


def at_the_edge(random, case):
    """The case with a ridge at which Cholesky, or float64 at all, only just serves a test point."""
    routes = [("cholesky",), ("cholesky", "expansion")][random.integers(2)]
    at = case.at[random.integers(len(case.at))][None]
    outside = -16.0 if len(routes) == 1 else random.uniform(-90, -20)
    edge = least_exponent(case, lambda trial: is_served(trial, routes, at), outside)
    return replace(case, alpha=power_of_ten(edge))


def in_the_band(random, case):
    at = np.vstack([case.points[:8], case.at[random.integers(len(case.at))]])
    edge = least_exponent(case, lambda trial: is_refined(trial, at), -17.0)
    return replace(case, alpha=power_of_ten(edge + random.choice([0, random.uniform(0, 5)])))


def certify(case):
    """Means and deviations. Copies of the columns multiply γ, exactly."""
    model = {"gamma": case.gamma * case.copies, "alpha": case.alpha}
    fits = [kl.Tikhonov(case.points, column, **model) for column in case.targets.T]
    means = np.column_stack([fit.predict(case.at, 18).to_numpy() for fit in fits])
    rows = np.unique(case.points, axis=0)
    fitted = np.array([np.abs(fit.predict(rows, 6).to_numpy()).max() for fit in fits])
    variances = fits[0].variance(case.at, 18)
    with working_precision(128):
        deviations = [float(value.ball().nonnegative_part().sqrt()) for value in variances]
    return means, fitted, np.array(deviations)[:, None]


def spell(random, case):
    """The estimator's parameters for this very problem, in one of the ways to write it."""
    amplitude = Fraction(random.choice([1, 10 ** random.uniform(-20, 20)]))
    sigma, p = math.sqrt(1 / (2 * case.gamma)), int(random.integers(1, 4))
    ridge, n = case.alpha * amplitude, len(case.points)
    if case.gamma == Fraction(1, case.points.shape[1] * case.copies):
        width = {}
    elif 2 * case.gamma * Fraction(sigma) ** 2 == 1:
        width = {"sigma": sigma}
    else:
        width = {"gamma": case.gamma}
    ridges = [
        {"alpha": ridge},
        {"lam": str(ridge / n)},
        {"lam": ridge / n / (2 * case.gamma) ** p, "p": p},
    ]
    flags = {"fallback": random.random() < 0.15, "unlimited": random.random() < 0.5}
    return width | (ridges[random.integers(3)] if ridge else {}) | flags | {"amplitude": amplitude}


def share_of(found, truth, allowed):
    """The largest error, as a share of what is allowed. Nan counts as too large."""
    errors = np.abs(found - truth)
    shares = errors / (allowed + 2 * ROUNDING * np.abs(truth) + sys.float_info.min)
    return float(np.nan_to_num(shares, nan=np.inf).max(initial=0))


def call(model, at):
    """Means and deviations, or no deviations if only those are refused."""
    try:
        return model.predict(at, return_std=True)
    except kl.CertificationError:
        if model.fallback:
            raise
        return model.predict(at), None


def check_calls(seed, case, parameters, truth, findings):
    means, fitted, deviations = truth
    deviations = deviations * math.sqrt(parameters["amplitude"])
    distances = cdist(case.at, case.points, "sqeuclidean").min(axis=1)
    nearness = np.exp(-distances * float(case.gamma * case.copies))
    ignored, tolerance = 1e-290 * np.abs(case.targets).max(axis=0), 10.0 ** -parameters["digits"]
    calls = [slice(None), *(slice(row, row + 1) for row in range(len(case.at)))]
    try:
        model = kl.StableKernelRidge(**parameters).fit(case.widened(case.points), case.targets)
    except kl.CertificationError:
        findings.routes["refused"] += len(calls)
        return
    for rows in calls:
        try:
            mean, deviation = call(model, case.widened(case.at[rows]))
        except (kl.CertificationError, kl.OutsideMethodError) as error:
            if model.fallback and np.isfinite(means[rows]).all():
                findings.violations.append(f"seed {seed}: refused without need: {error}")
            findings.routes["refused"] += 1
            continue
        findings.routes[model.route_] += 1
        size = np.maximum(np.abs(means[rows]).max(axis=0), nearness[rows].max() * fitted)
        shares = {"mean": share_of(mean, means[rows], tolerance * size + ignored)}
        if deviation is not None:
            allowed = tolerance * deviations[rows].max()
            shares["deviation"] = share_of(deviation, deviations[rows], allowed)
        findings.worst_call = max(findings.worst_call, *shares.values())
        findings.violations += [
            f"seed {seed}: a {name} by {model.route_} is off by {share:.3g} times the promise"
            for name, share in shares.items()
            if share > 1
        ]


def check_estimates(seed, case, truth, findings):
    """Also of the routes that the estimator did not reach, and at any number of digits."""
    (system, units), at = system_of(case), case.widened(case.at)
    means, _, deviations = truth
    truths = {"mean": means / units, "variance": deviations**2}
    # A certified mean may have underflowed before it was divided by its unit.
    ignored = {"mean": 1e-290 + sys.float_info.min / units, "variance": 1e-290}
    for plan in plan_routes(system):
        # Large expansions are slow to build, so only some problems try them.
        if plan.work.seconds > (0.004 if seed % 8 else 0.1):
            continue
        with contextlib.suppress(DeclinedError):
            route = plan.build(system)
            for quantity, true in truths.items():
                values, errors = getattr(route, quantity)(at)
                # A mean counts next to the targets, too. A variance has only its own size.
                sizes = np.maximum(np.abs(values), quantity == "mean")
                usable = np.isfinite(values) & (errors < sizes / 5)
                share = share_of(values[usable], true[usable], (errors + ignored[quantity])[usable])
                name = f"{type(route).__name__}.{quantity}"
                findings.estimates[name] += int(usable.sum())
                findings.worst_estimates[name] = max(findings.worst_estimates[name], share)
                if share > 1:
                    findings.violations.append(f"seed {seed}: {name} is {share:.3g} estimates off")


def draw_problem(random, band):
    case = draw_case(random)
    if band and len(case.points) <= 120:
        return in_the_band(random, case)
    bisected = case.alpha and len(case.points) <= 120 and random.random() < 0.5
    return at_the_edge(random, case) if bisected else case


def search(seeds, band=False):
    findings = Findings()
    for seed in seeds:
        random = np.random.default_rng(seed)
        case = draw_problem(random, band) if seed % TIED_EVERY else draw_tied_case(random)
        truth = certify(case)
        for digits in (case.digits, int(random.integers(1, 16))):
            parameters = spell(random, case) | {"digits": digits}
            # Certifying thousands of columns in every call would take most of the time.
            parameters["fallback"] &= case.widened(case.points).size < 500
            check_calls(seed, case, parameters, truth, findings)
        with np.errstate(all="ignore"):
            check_estimates(seed, case, truth, findings)
    return findings


def report(findings):
    routes, total = findings.routes, findings.routes.total()
    for name in ("cholesky", "expansion", "certified", "refused"):
        print(f"{name}: {routes[name]} calls, {routes[name] / total:.1%}")
    print(f"largest error of a call: {findings.worst_call:.3g} of the promise")
    for name, count in sorted((+findings.estimates).items()):
        worst = findings.worst_estimates[name]
        print(f"{name}: {count} values, largest error {worst:.3g} of the estimate")
    print(f"violations: {len(findings.violations)}", *findings.violations, sep="\n")


if __name__ == "__main__":
    first, last = map(int, sys.argv[1:3])
    found = search(range(first, last + 1), band="--band" in sys.argv[3:])
    report(found)
    sys.exit(bool(found.violations))
