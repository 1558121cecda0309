"""Random sparse fits, held against solutions in MPFR that share no code with kernlim.

For a long hunt, run `python tests/numerics/estimators/sparse_hunt.py FIRST_SEED LAST_SEED`.
"""

import sys
import warnings
from collections import Counter

import gmpy2
import mpmath
import numpy as np
from gmpy2 import exp, mpfr, sqrt
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import kernlim as kl
from kernlim.numerics.estimators.inner.quadratic import ReducedSet

BITS = 2000
ALLOWED = 1e-5

KERNELS = {
    "gaussian": lambda r, dot: exp(-r * r / 2),
    "inverse_quadratic": lambda r, dot: 1 / (1 + r * r),
    "inverse_multiquadric": lambda r, dot: 1 / sqrt(1 + r * r),
    "matern12": lambda r, dot: exp(-r),
    "matern32": lambda r, dot: (1 + sqrt(3) * r) * exp(-sqrt(3) * r),
    "matern52": lambda r, dot: (1 + sqrt(5) * r + 5 * r * r / 3) * exp(-sqrt(5) * r),
    "exponential_dot": lambda r, dot: exp(dot),
    "(1 + dot)**3": lambda r, dot: (1 + dot) ** 3,
    "1000 + exp(-r**2)": lambda r, dot: 1000 + exp(-r * r),
}
MACHINES = ("ridge", "pca", "margin", "fisher", "one-class", "rsvm", "mrsvm", "rs", "mrs")

long = np.frompyfunc(lambda value: mpfr(float(value)), 1, 1)


def gram(model, left, right):
    left, right = long(left) / model.sigma_, long(right) / model.sigma_
    squares = ((left[:, None] - right) ** 2).sum(axis=2)
    formula = KERNELS[model.kernel_]
    return np.frompyfunc(lambda r2, dot: formula(sqrt(r2), dot), 2, 1)(squares, left @ right.T)


def solve(matrix, right):
    work, size = np.column_stack([matrix, right]), len(matrix)
    for k in range(size):
        pivot = k + np.abs(work[k:, k]).argmax()
        work[[k, pivot]] = work[[pivot, k]]
        work[k, k:] = work[k, k:] / work[k, k]
        others = np.arange(size) != k
        work[others, k:] -= np.outer(work[others, k], work[k, k:])
    return work[:, size:].reshape(np.shape(right))


def features(model, points):
    """Coordinates in an orthonormal basis of the vectors' span, by Cholesky's method."""
    vectors = model.expansion_vectors_
    if isinstance(model, kl.ReducedSVM) and not model.modified:
        return gram(model, points, vectors)
    work, columns = gram(model, np.vstack([vectors, points]), vectors), []
    for k in range(len(vectors)):
        if work[k, k] > mpfr(2) ** (-3 * BITS // 4):
            columns.append(work[:, k] / sqrt(work[k, k]))
            work -= np.outer(columns[-1], columns[-1][: len(vectors)])
    return np.column_stack(columns)[len(vectors) :]


def ridge(phi, y, weights, alpha, intercept):
    design = np.column_stack([phi, long(np.ones(len(phi)))]) if intercept else phi
    matrix = design.T * weights @ design
    for k in range(phi.shape[1]):
        matrix[k, k] += mpfr(alpha) or mpfr(2) ** (-3 * BITS // 4)
    solution = solve(matrix, design.T * weights @ y)
    return solution[: phi.shape[1]], solution[-1] * intercept


def hinge(phi, signs, costs, margin, pull):
    """w by an interior point method on the dual, and the middle of the best intercepts."""
    size, signed = len(phi), phi * signs[:, None]
    hessian = signed @ signed.T
    alphas, lower, upper, b = costs / 2, long(np.ones(size)), long(np.ones(size)), mpfr(0)
    lower = upper = lower * (1 + np.abs(hessian @ alphas).max())
    for _ in range(400):
        gap = (alphas @ lower + (costs - alphas) @ upper) / (2 * size)
        if gap < 1e-90 * min(costs[0], 1):
            break
        room, target = costs - alphas, gap / 20
        matrix = np.block([[hessian + np.diag(lower / alphas + upper / room), signs[:, None]],
                           [signs, 0]])  # fmt: skip
        slope = hessian @ alphas - margin + b * signs - target / alphas + target / room
        step = solve(matrix, np.append(-slope, pull - signs @ alphas))
        move = step[:-1]
        lowering = (target - lower * move) / alphas - lower
        raising = (target + upper * move) / room - upper
        rates = np.r_[move / alphas, -move / room, lowering / lower, raising / upper]
        length = 1 / max(1, -rates.min() * 1.02)
        alphas, b = alphas + length * move, b + length * step[-1]
        lower, upper = lower + length * lowering, upper + length * raising
    else:
        raise AssertionError("The reference did not converge.")
    w = signed.T @ alphas
    corners = signs * margin - phi @ w
    order = np.argsort(corners)
    slopes = np.cumsum(costs[order]) - costs[signs > 0].sum() + pull
    level = 1e-12 * costs.sum()
    return w, (corners[order][slopes >= -level][0] + corners[order][slopes > level][0]) / 2


def components(phi, weights, count):
    shares = weights / weights.sum()
    centre = shares @ phi
    scatter = (phi - centre).T * shares @ (phi - centre)
    with mpmath.workprec(BITS // 2):
        exact = np.frompyfunc(lambda x: mpmath.mpf(tuple(map(int, x.as_mantissa_exp()))), 1, 1)
        values, vectors = mpmath.eigsy(mpmath.matrix(exact(scatter).tolist()))
        directions = np.frompyfunc(lambda x: mpfr(str(x)), 1, 1)(np.array(vectors.tolist()))
    directions = (directions * [bool(value > 1e-250) for value in values])[:, ::-1][:, :count]
    directions = np.pad(directions, ((0, 0), (0, count - directions.shape[1])))
    return directions, -centre @ directions


def true_outputs(model, X, y, weights, at, svc=None):
    """What `model.outputs(at)` should be, given the model's vectors."""
    with gmpy2.context(precision=BITS):
        phi, there = np.split(features(model, np.vstack([X, at])), [len(X)])
        weights = long(weights)
        if isinstance(model, kl.SparseKernelRidge):
            w, b = ridge(phi, long(y), weights, model.alpha, int(model.fit_intercept))
        elif isinstance(model, kl.SparseKernelPCA):
            w, b = components(phi, weights, len(model.intercept_))
        elif isinstance(model, kl.SparseOneClassSVM):
            w, b = hinge(phi, long(np.ones(len(X))), weights, 0, model.nu * weights.sum())
        elif svc:
            w, b = phi[svc.support_].T @ long(svc.dual_coef_[0]), svc.intercept_[0]
        else:
            w, b = hinge(phi, long(np.where(y > 0, 1, -1)), model.C * weights, 1, 0)
        return (there @ w + b).astype(float).reshape(len(at), -1)


def projection(svc, count, **options):
    """The reduced set of this very SVC, whose coefficients the reference then knows."""
    points, u = svc.support_vectors_, svc.dual_coef_[0]
    squared_norm = u @ rbf_kernel(points, gamma=svc.gamma) @ u

    class Projection(kl.SparseKernelMachine):
        def inner_problem(self, y, sample_weight):
            return ReducedSet((y * sample_weight)[:, None], squared_norm, svc.intercept_)

    return Projection(count, **options).fit(points, u)


def draw(seed):
    """A fitted model, its data, and the SVC that it compresses, if any."""
    random = np.random.default_rng(seed)
    machine, size, dim = (
        MACHINES[seed % len(MACHINES)],
        random.integers(5, 17),
        random.integers(1, 4),
    )
    X = random.normal(size=(size, dim))
    shape = random.choice(["plain", "plain", "repeated", "clustered", "collinear", "offset"])
    if shape in ("repeated", "clustered"):
        X[-2:] = X[:2] + (shape == "clustered") * 10 ** random.uniform(-13, -3)
    elif shape == "collinear":
        X = X[:, :1] * random.normal(size=dim)
    y = np.sin(2 * X[:, 0]) + random.choice([0, 0.3]) * random.normal(size=size)
    y = y if machine == "ridge" else np.argsort(np.argsort(y)) >= random.integers(2, size - 1)
    weights = random.uniform(0.5, 2, size) if random.random() < 0.3 else np.ones(size)
    kernel = random.choice(["gaussian"] * 4 + list(KERNELS))
    X += 1000 * (shape == "offset" and "dot" not in kernel)
    sigma = 10 ** random.uniform(0, random.choice([1, 3, 7])) * (1 if "dot" in kernel else 0.5)
    strength = 10 ** random.uniform(-2, 4) * sigma ** random.choice([0, 2, 4])
    if seed % 7 == 6 and "dot" not in kernel:
        sigma, strength = random.uniform(0.05, 0.5), 10 ** random.uniform(-2, 8)
    distinct = len(np.unique(X, axis=0))
    count = int(random.choice([distinct, random.integers(2, distinct + 1)]))
    search = {"max_iter": int(random.choice([0, 30])), "random_state": seed}
    search["init"] = str(random.choice(["random", "k-means"]))
    if machine in ("rs", "mrs"):
        svc = SVC(C=strength, gamma=0.5 / sigma**2, max_iter=10_000).fit(X, y)
        model = projection(svc, count, sigma=sigma, **search)
        if machine == "rs":
            return model, X, y, weights**0, svc
        start = {"init": model.expansion_vectors_, "max_iter": 0}
        model = kl.SparseLargeMarginClassifier(C=strength, sigma=sigma, **start)
        return model.fit(X, y), X, y, weights**0, None
    model = {
        "ridge": kl.SparseKernelRidge(
            alpha=(random.random() > 0.15) / strength, fit_intercept=random.random() < 0.5
        ),
        "pca": kl.SparseKernelPCA(n_components=int(random.integers(count + 1)) or None),
        "margin": kl.SparseLargeMarginClassifier(C=strength),
        "fisher": kl.SparseFisherDiscriminant(C=strength),
        "one-class": kl.SparseOneClassSVM(nu=random.uniform(0.01, 0.9)),
        "rsvm": kl.ReducedSVM(C=strength),
        "mrsvm": kl.ReducedSVM(C=strength, modified=True),
    }[machine]
    options = {name: value for name, value in search.items() if name in model.get_params()}
    model.set_params(n_vectors=count, kernel=str(kernel), sigma=sigma, **options)
    return model.fit(X, y, weights), X, y, weights, None


def error_of(model, X, y, weights, svc=None):
    """The largest error at the rows and between them, beside the size of the outputs."""
    at = np.vstack([X, (X[1:] + X[:-1]) / 2])
    got, true = model.outputs(at), true_outputs(model, X, y, weights, at, svc)
    sizes = np.abs(true).max(axis=0)
    if isinstance(model, kl.SparseKernelPCA):
        got *= np.where((got * true).sum(axis=0) < 0, -1, 1)
        if model.n_components is None:
            variances = weights @ true[: len(X)] ** 2
            true[:, (variances < 2e-12 * variances[0]) & (model.explained_variance_ == 0)] = 0
        sizes = np.where((sizes > 0) & bool(model.n_components), sizes, sizes.max())
    return (np.abs(got - true).max(axis=0) / sizes).max()


def outcome(seed):
    """Which way the fit went, and its error."""
    with warnings.catch_warnings(action="ignore"):
        try:
            model, *data = draw(seed)
        except kl.OutsideMethodError:
            return "refused", 0.0
    return "long" if len(model.expansion_remainders_) else "float64", error_of(model, *data)


if __name__ == "__main__":
    counts, worst = Counter(), 0.0
    for seed in range(*map(int, sys.argv[1:])):
        way, error = outcome(seed)
        way = way if error <= ALLOWED else "wrong"
        counts[way] += 1
        worst = max(worst, error)
        if way in ("wrong", "refused"):
            print(seed, MACHINES[seed % len(MACHINES)], way, f"{error:.2g}", flush=True)
    print(dict(counts), f"largest error {worst:.2g}")
