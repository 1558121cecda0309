"""Models compressed to 50 vectors without their data, beside the direct fit on the data.

    python benchmarks/compression.py --data DIR [--only classifiers regressors one-class]
                                     [--sets NAME ...]

By default the sets are letter, phoneme and concrete, which take about two minutes. The others
are vowel, waveform, usps and bike.

A cell is a mean over three splits (USPS has one). "Agreement" is with the original on the
test rows: the share of equal labels, or R². `fidelity_` estimates it without those rows.
"""

import numpy as np
from measure import CLOCK, print_header, print_machine, print_row, seconds
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.svm import SVC, SVR, OneClassSVM
from sparse_data import PARAMETERS, argument_parser, error, splits
from tabular import TABULAR, standardised

import kernlim as kl

VECTORS = 50
DEFAULT_SETS = ["letter", "phoneme", "concrete"]
CLASSIFIERS = {
    "letter": (10, 1 / 16),
    "phoneme": (100, 0.6),
    "vowel": (10, 1 / 13),
    **{name: PARAMETERS[name] for name in ("waveform", "usps")},
}
# The original, and the ridge of the direct fit.
REGRESSORS = {
    "bike": (SVR(C=1000, epsilon=10, gamma=0.1), 0.01),
    "concrete": (KernelRidge(kernel="rbf", alpha=0.01, gamma=0.1), 0.01),
}
DETECTORS = {"bike": 0.05, "concrete": 0.2}


def scaled_splits(folder, name):
    parts = splits(folder, name)[:3]
    return [standardised(*part) for part in parts] if name in TABULAR else parts


def equal_share(wanted, found):
    return np.mean(wanted == found)


def compare(folder, name, original, compress, direct, score, agreement):
    rows = []
    for seed, (X, y, X_test, y_test) in enumerate(scaled_splits(folder, name)):
        original.fit(X, y)
        start = CLOCK()
        small = compress(original, VECTORS, random_state=seed)
        took = CLOCK() - start
        direct.set_params(n_vectors=VECTORS, random_state=seed).fit(X, y)
        scores = [score(model, X_test, y_test) for model in (original, direct, small)]
        wanted = original.predict(X_test)
        agreements = [agreement(wanted, model.predict(X_test)) for model in (direct, small)]
        kept = len(getattr(original, "support_", X))
        rows.append([kept, *scores, *agreements, small.fidelity_, took])
    kept, *cells, took = np.mean(rows, axis=0)
    scores, agreements = [f"{x:.2f}" for x in cells[:3]], [f"{x:.3f}" for x in cells[3:]]
    print_row([name, f"{kept:,.0f}", *scores, *agreements, seconds(took)])


def header(score):
    models = [f"{score}: original", "direct fit", "compressed"]
    agreements = ["Agreement: direct fit", "compressed", "`fidelity_`"]
    print_header(["Set", "Vectors", *models, *agreements, "Time"])


def classifiers(folder, chosen):
    header("Error, %")
    for name in filter(chosen, CLASSIFIERS):
        C, gamma = CLASSIFIERS[name]
        svc, direct = SVC(C=C, gamma=gamma), kl.SparseLargeMarginClassifier(C=C, gamma=gamma)
        compare(folder, name, svc, kl.ReducedSetClassifier.from_svc, direct, error, equal_share)


def regressors(folder, chosen):
    def rmse(model, X, y):
        return root_mean_squared_error(y, model.predict(X))

    header("RMSE")
    for name in filter(chosen, REGRESSORS):
        original, alpha = REGRESSORS[name]
        direct = kl.SparseKernelRidge(alpha=alpha, gamma=original.gamma)
        compare(folder, name, original, kl.SparseKernelRidge.from_model, direct, rmse, r2_score)


def one_class(folder, chosen):
    def outliers(model, X, y):
        return 100 * np.mean(model.predict(X) < 0)

    header("Outliers, %")
    for name in filter(chosen, DETECTORS):
        original, direct = OneClassSVM(nu=DETECTORS[name]), kl.SparseOneClassSVM(nu=DETECTORS[name])
        compare(
            folder, name, original, kl.SparseOneClassSVM.from_model, direct, outliers, equal_share
        )


def main():
    parts = {"classifiers": classifiers, "regressors": regressors, "one-class": one_class}
    parser = argument_parser(__doc__, list(parts))
    parser.add_argument(
        "--sets", nargs="+", choices=[*CLASSIFIERS, *REGRESSORS], default=DEFAULT_SETS
    )
    arguments = parser.parse_args()
    print_machine()
    for part in arguments.only:
        parts[part](arguments.data, lambda name: name in arguments.sets)


if __name__ == "__main__":
    main()
