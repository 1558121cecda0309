"""The sparse classifier's speed: beside SVC, beside the paper's recipe, and as the rows grow.

python benchmarks/sparse_speed.py --data DIR [--only svc recipe growth]
"""

import tracemalloc
import warnings
from statistics import geometric_mean

import numpy as np
from measure import CLOCK, median_time, print_header, print_machine, print_row, seconds, times
from scipy.optimize import minimize
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sparse_data import SMALL, argument_parser, budget, error, parameters, splits, verdict
from threadpoolctl import threadpool_limits

import kernlim as kl

# Vectors, then the targets: error in %, and the ratios of fit and predict time.
AGAINST_SVC = {"ijcnn1": (50, 1.3, 5, 200), "adult": (10, 15.2, 30, None)}
# The error on ijcnn1 varies by 0.13 points from seed to seed, so a median needs many.
SEEDS = 31


def timed(function, *arguments, **options):
    start = CLOCK()
    result = function(*arguments, **options)
    return result, CLOCK() - start


def against_svc(folder):
    print_header(["Data", "Measure", "`SVC`", "kernlim", "Ratio", "Target", "Verdict"])
    for name, (vectors, *targets) in AGAINST_SVC.items():
        compare_with_svc(name, vectors, targets, *splits(folder, name)[0])


def compare_with_svc(name, vectors, targets, X, y, X_test, y_test):
    svc, svc_fit = timed(SVC(**parameters(name)).fit, X, y)
    labels, svc_predict = timed(svc.predict, X_test)

    def with_seed(seed):
        model = kl.SparseLargeMarginClassifier(vectors, random_state=seed, **parameters(name))
        fit = timed(model.fit, X, y)[1]
        return fit, median_time(lambda: model.predict(X_test)), error(model, X_test, y_test)

    fit, predict, wrong = np.median([with_seed(seed) for seed in range(SEEDS)], axis=0)
    print_row([name, "vectors", f"{len(svc.support_):,}", vectors, "", "", ""])
    errors = f"{100 * np.mean(labels != y_test):.2f}%", f"{wrong:.2f}%"
    print_row([name, "error", *errors, "", f"≤ {targets[0]}%", verdict(wrong <= targets[0])])
    for measure, theirs, ours, target in (
        ("fit", svc_fit, fit, targets[1]),
        ("predict", svc_predict, predict, targets[2]),
    ):
        goal = [f"≥ {target}×", verdict(theirs / ours >= target)] if target else ["", ""]
        print_row([name, measure, seconds(theirs), seconds(ours), times(theirs / ours), *goal])


def recipe(X, y, start, C, gamma):
    """L-BFGS for 100 iterations around LIBSVM on the whitened map.

    LIBSVM is stopped after a million steps, which it can need on titanic. That only saves it time.
    """
    norms = (X**2).sum(axis=1)[:, None]

    def marginal(flat):
        Z = flat.reshape(start.shape)
        gram = rbf_kernel(Z, gamma=gamma)
        psi = np.exp(-gamma * (norms + (Z**2).sum(axis=1) - 2 * X @ Z.T))
        values, axes = np.linalg.eigh(gram)
        kept = values > 1e-12 * values[-1]
        whitener = axes[:, kept] / np.sqrt(values[kept])
        svc = SVC(kernel="linear", C=C, max_iter=1_000_000).fit(psi @ whitener, y)
        w, u, support = svc.coef_[0], svc.dual_coef_[0], svc.support_
        beta = whitener @ w
        pull = np.vstack([gram * beta[:, None], -psi[support] * u[:, None]]) * beta
        gradient = 2 * gamma * (pull.T @ np.vstack([Z, X[support]]) - pull.sum(0)[:, None] * Z)
        return np.abs(u).sum() - w @ w / 2, gradient.ravel()

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        found = minimize(
            marginal, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 100}
        )
    return found.x.reshape(start.shape)


def race(name, samples, vectors, settings):
    """Both start from the same vectors. Only kernlim's time includes finding them."""
    runs = []
    for seed, (X, y) in enumerate(samples):
        model = kl.SparseLargeMarginClassifier(vectors, random_state=seed, **settings)
        start = model.set_params(max_iter=0).fit(X, y).expansion_vectors_
        found, theirs = timed(recipe, X, y, start, **settings)
        model = kl.SparseLargeMarginClassifier(vectors, random_state=seed, **settings)
        ours = timed(model.fit, X, y)[1]
        runs.append([theirs, ours, model.objective_ / model.marginal(found, X, y)[0]])
    theirs, ours, _ = np.mean(runs, axis=0)
    ratios = np.array(runs)[:, 2]
    objectives = f"{geometric_mean(ratios):.3f}", f"{ratios.max():.3f}"
    print_row([name, vectors, seconds(theirs), seconds(ours), times(theirs / ours), *objectives])
    return theirs / ours, geometric_mean(ratios)


def against_recipe(folder):
    header = ["Data", "Vectors", "Recipe", "kernlim", "Ratio", "W over the recipe's", "Worst split"]
    print_header(header)
    results = [
        race(
            name, [split[:2] for split in splits(folder, name)], budget(name, 10), parameters(name)
        )
        for name in SMALL
    ]
    X, y = splits(folder, "ijcnn1")[0][:2]
    sample = np.random.default_rng(0).choice(len(X), 5000, replace=False)
    results.append(race("ijcnn1, 5,000 rows", [(X[sample], y[sample])], 50, parameters("ijcnn1")))
    speed, worst = geometric_mean(r[0] for r in results), max(r[1] for r in results)
    print(f"\nGeometric mean: {times(speed)}; target ≥ 10×, {verdict(speed >= 10)}.", end=" ")
    print(f"Highest ratio of W on a set: {worst:.3f}; target ≤ 1.01, {verdict(worst <= 1.01)}.")

    print_header(["Other data", *header[1:]])
    digits, digit = datasets.load_digits(return_X_y=True)
    others = {
        "digits, odd or even": (digits, digit % 2),
        "Wisconsin breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "Hastie's spheres": datasets.make_hastie_10_2(2000, random_state=0),
        "adult, 3,000 rows": tuple(part[:3000] for part in splits(folder, "adult")[0][:2]),
    }
    for name, (X, y) in others.items():
        race(name, [(scale(X), y)], 20, {"C": 10, "gamma": 1 / X.shape[1]})


def peak_memory(function, *arguments):
    tracemalloc.start()
    function(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth(folder):
    """Rows of ijcnn1, drawn with noise so that none repeats, and 50 vectors."""
    X, y = splits(folder, "ijcnn1")[0][:2]
    print_header(
        ["Rows", "Steps", "Fit", "Fit a row", "Fit memory", "Memory a row", "Predict", "Its memory"]
    )
    costs = []
    for rows in (10_000, 100_000, 1_000_000):
        random = np.random.default_rng(rows)
        drawn = random.integers(len(X), size=rows)
        points, labels = X[drawn] + 0.01 * random.normal(size=(rows, X.shape[1])), y[drawn]
        model = kl.SparseLargeMarginClassifier(50, random_state=0, **parameters("ijcnn1"))
        fit = timed(model.fit, points, labels)[1]
        steps, predict = model.n_iter_, timed(model.decision_function, points)[1]
        beyond = peak_memory(model.decision_function, points) - 8 * rows
        # The peak comes in every pass over all the rows, so a short fit shows it.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            memory = peak_memory(model.set_params(max_iter=9).fit, points, labels)
        costs.append([fit / rows, memory / rows])
        fitting = seconds(fit), f"{1e6 * fit / rows:.0f} µs", f"{memory / 1e6:,.0f} MB"
        predicting = seconds(predict), f"{beyond / 1e6:.1f} MB beside the result"
        print_row([f"{rows:,}", steps, *fitting, f"{memory / rows:,.0f} B", *predicting])
    time, memory = np.divide(costs[-1], costs[0])
    print(
        f"\nA row costs {time:.2f} times the time and {memory:.2f} times the memory at 1,000,000 "
        f"rows as at 10,000; linear, taken as at most 1.5, is {verdict(max(time, memory) <= 1.5)}."
    )


def main():
    parts = {"svc": against_svc, "recipe": against_recipe, "growth": growth}
    arguments = argument_parser(__doc__, list(parts)).parse_args()
    print_machine()
    kl.SparseLargeMarginClassifier(2).fit(*datasets.make_moons(20))  # Imports are not timed.
    with threadpool_limits(1):
        for name in arguments.only:
            parts[name](arguments.data)


if __name__ == "__main__":
    main()
