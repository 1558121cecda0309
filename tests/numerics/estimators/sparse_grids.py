"""The usual grid searches, on which no sparse estimator may raise.

`python tests/numerics/estimators/sparse_grids.py COUNT` fits that many cells, drawn at random.
"""

import itertools
import random
import sys
import warnings
from collections import Counter

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import scale

import kernlim as kl


def data_sets():
    """X, labels and a number of vectors, by name."""
    sets = {}
    for name in ("iris", "wine", "breast_cancer", "diabetes"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        y = y > 140 if name == "diabetes" else y
        sets[name], sets[f"{name}, standardised"] = (X, y, 20), (scale(X), y, 20)
    X, y = datasets.load_digits(return_X_y=True)
    sets["digits"] = X[:300], y[:300] % 2, 20
    X, y = datasets.make_moons(200, noise=0.25, random_state=0)
    sets["moons"], sets["line"] = (X, y, 50), (X[:, :1], y, 50)
    sets["repeated rows"], sets["every row"] = (X.round(), y, 10), (X[:60], y[:60], 60)
    return sets


def models():
    for C in (1e-2, 1, 1e2, 1e4, 1e6):
        yield kl.SparseLargeMarginClassifier(C=C)
        yield kl.SparseFisherDiscriminant(C=C)
        for modified in (False, True):
            yield kl.ReducedSVM(C=C, modified=modified)
        yield kl.ReducedSetClassifier(C=C)
    for alpha, intercept in itertools.product((1e-10, 1e-7, 1e-4, 0.1, 100), (False, True)):
        yield kl.SparseKernelRidge(alpha=alpha, fit_intercept=intercept)
    for nu in (0.01, 0.1, 0.5, 0.9):
        yield kl.SparseOneClassSVM(nu=nu)
    for components in (2, 10, None):
        yield kl.SparseKernelPCA(n_components=components)


def cells():
    """Every data set, model and γ, in an order that is random but fixed."""
    sets = data_sets()
    grid = list(itertools.product(sets, models(), 10.0 ** np.arange(-6, 4)))
    random.Random(0).shuffle(grid)
    for name, model, gamma in grid:
        X, y, vectors = sets[name]
        yield name, model.set_params(n_vectors=vectors, gamma=gamma, random_state=0), X, y


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    counts = Counter()
    for name, model, X, y in itertools.islice(cells(), int(sys.argv[1])):
        try:
            counts["long" if len(model.fit(X, y).expansion_remainders_) else "float64"] += 1
        except kl.KernlimError as error:
            counts["raised"] += 1
            print(name, model, error, flush=True)
    print(dict(counts))
