"""Sparse machines with gamma="learn", beside a neural network of their size.

    python benchmarks/tabular.py --data DIR [--only network defaults others paper]

Every other parameter is at its default, so there are 50 vectors. The network is scikit-learn's,
with 50 hidden units. Features are standardised on the training rows, and for the network the
targets are too. An error is in % or an RMSE, averaged over the splits; a time is their median.
"""

import functools
import statistics
import warnings
from dataclasses import dataclass

import numpy as np
from measure import CLOCK, print_header, print_machine, print_row, seconds
from sklearn import datasets
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sparse_data import SMALL, argument_parser, budget, error, parameters, splits, verdict
from threadpoolctl import threadpool_limits

import kernlim as kl

TABULAR = ["letter", "vowel", "phoneme", "bike", "concrete"]
# GPyTorch's sparse variational Gaussian process, with 50 inducing points and a width for each
# feature, as measured once on these splits.
SVGP = {"phoneme": 14.8, "bike": 41.8, "concrete": 6.32}
NETWORK = {"hidden_layer_sizes": (50,), "learning_rate_init": 0.01, "alpha": 1e-3}


BUNDLED = ["diabetes", "wine", "breast_cancer", "digits", "iris"]
# Each gives X and y from a seed, and has a number of rows to train on.
GENERATED = {
    "friedman1": (functools.partial(datasets.make_friedman1, 2300, 15, noise=1), 300),
    "friedman2": (functools.partial(datasets.make_friedman2, 2200, noise=100), 200),
    "friedman3": (functools.partial(datasets.make_friedman3, 2200, noise=0.1), 200),
    "2 classes, 33 of 40 features noise": (
        functools.partial(datasets.make_classification, 2500, 40, n_informative=5, flip_y=0.05),
        500,
    ),
    "4 classes, 15 of 25 features noise": (
        functools.partial(
            datasets.make_classification, 3500, 25, n_informative=8, n_classes=4, flip_y=0.05
        ),
        1500,
    ),
}
REGRESSIONS = {"bike", "concrete", "diabetes", "friedman1", "friedman2", "friedman3"}


@dataclass
class Result:
    error: float
    time: float
    log_loss: float | None


def network(name, seed):
    if name not in REGRESSIONS:
        return MLPClassifier(**NETWORK, random_state=seed)
    regressor = MLPRegressor(**NETWORK, random_state=seed)
    return TransformedTargetRegressor(regressor, transformer=StandardScaler())


def machine(name, seed):
    kind = kl.SparseKernelRidge if name in REGRESSIONS else kl.SparseLargeMarginClassifier
    return kind(gamma="learn", random_state=seed)


def logistic(name, seed):
    return kl.SparseLogisticRegression(gamma="learn", random_state=seed)


def standardised(X, y, X_test, y_test):
    scaler = StandardScaler().fit(X)
    return scaler.transform(X), y, scaler.transform(X_test), y_test


def measured(make, name, parts):
    errors, times, losses = [], [], []
    for seed, (X, y, X_test, y_test) in enumerate(parts):
        model, start = make(name, seed), CLOCK()
        with warnings.catch_warnings():
            if make is network:  # It often uses all of its 200 passes.
                warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(X, y)
        times.append(CLOCK() - start)
        if is_classifier(model):
            errors.append(error(model, X_test, y_test))
        else:
            errors.append(root_mean_squared_error(y_test, model.predict(X_test)))
        if hasattr(model, "predict_proba"):
            losses.append(log_loss(y_test, model.predict_proba(X_test), labels=model.classes_))
    return Result(np.mean(errors), statistics.median(times), np.mean(losses) if losses else None)


def compare(sets):
    """Print a row for each set. Returns the machine's, the network's and the logistic results."""
    print_header(
        ["Data", "Error", "Network's", "Ratio", "Fit", "Network's", "Ratio",
         "Logistic: error", "Log loss", "Network's"]
    )  # fmt: skip
    results = {}
    for name, parts in sets:
        parts = [standardised(*part) for part in parts]
        ours, theirs = measured(machine, name, parts), measured(network, name, parts)
        soft = None if name in REGRESSIONS else measured(logistic, name, parts)
        errors = [f"{ours.error:.3g}", f"{theirs.error:.3g}", ratio(ours.error, theirs.error)]
        times = [seconds(ours.time), seconds(theirs.time), ratio(ours.time, theirs.time)]
        losses = [soft.error, soft.log_loss, theirs.log_loss] if soft else []
        print_row([name, *errors, *times, *([f"{each:.3g}" for each in losses] or "–––")])
        results[name] = ours, theirs, soft
    return results


def ratio(ours, theirs):
    return f"{ours / theirs:.2f}" if theirs else "–"


def against_the_network(arguments):
    print("\n### Five tables")
    results = compare((name, splits(arguments.data, name)) for name in TABULAR)
    errors = [ours.error / theirs.error for ours, theirs, _ in results.values()]
    times = [ours.time / theirs.time for ours, theirs, _ in results.values()]
    losses = [soft.log_loss / theirs.log_loss for _, theirs, soft in results.values() if soft]
    processes = [results[name][0].error / figure for name, figure in SVGP.items()]
    print_header(["Ratio", "Measured", "Target", "Verdict"])
    for title, found, target in [
        ("Error over the network's, geometric mean", statistics.geometric_mean(errors), 0.9),
        ("Error over the network's, at worst", max(errors), 1.05),
        ("Error over SVGP's, at worst", max(processes), 1),
        ("Fit time over the network's, geometric mean", statistics.geometric_mean(times), 1),
        ("Log loss over the network's, at worst", max(losses), 1),
    ]:
        print_row([title, f"{found:.2f}", f"≤ {target}", verdict(found <= target)])


def defaults(arguments):
    print("\n### Many classes, with all defaults and so a fixed width")
    print_header(["Data", "Error", "`SVC()`", "Target", "Verdict"])
    makers = (lambda _, seed: kl.SparseLargeMarginClassifier(random_state=seed), lambda *_: SVC())
    for name in ("letter", "vowel"):
        parts = [standardised(*part) for part in splits(arguments.data, name)]
        ours, full = (measured(make, name, parts).error for make in makers)
        print_row([name, f"{ours:.3g}", f"{full:.3g}", "≤ 12", verdict(ours <= 12)])


def other_splits(name):
    for seed in range(3):
        if name in GENERATED:
            make, size = GENERATED[name]
            X, y = make(random_state=seed)
        else:
            (X, y), size = getattr(datasets, f"load_{name}")(return_X_y=True), 0.7
        X, X_test, y, y_test = train_test_split(X, y, train_size=size, random_state=seed)
        yield X, y, X_test, y_test


def others(arguments):
    print("\n### scikit-learn's small sets")
    compare((name, other_splits(name)) for name in [*BUNDLED, *GENERATED])


def paper(arguments):
    """Table 1's sets, where the paper's C and γ were tuned to each by cross-validation."""
    print("\n### The six sets of Wu, Schölkopf and Bakır")
    print_header(["Vectors", "C and widths", *SMALL, "Mean of six"])

    def mean_error(name, percent, settings):
        def make(name, seed):
            vectors = budget(name, percent)
            return kl.SparseLargeMarginClassifier(vectors, random_state=seed, **settings)

        return measured(make, name, splits(arguments.data, name)).error

    for percent in (5, 10):
        for label, settings in {
            "tuned": parameters,
            "learned": lambda _: {"gamma": "learn"},
        }.items():
            found = [mean_error(name, percent, settings(name)) for name in SMALL]
            cells = [f"{each:.1f}" for each in found]
            print_row([f"{percent}%", label, *cells, f"{np.mean(found):.2f}"])


def main():
    parts = {"network": against_the_network, "defaults": defaults, "others": others, "paper": paper}
    arguments = argument_parser(__doc__, list(parts)).parse_args()
    print_machine()
    # The first fit loads SymPy.
    machine("bike", 0).fit(*datasets.make_friedman1(100, random_state=0))
    with threadpool_limits(1):
        for name in arguments.only:
            parts[name](arguments)


if __name__ == "__main__":
    main()
