"""One of each thing that users pickle: how it is made, and what it is then asked.

Run with a release's code, this writes that release's samples: python -m tests.pickled FILE
"""

import pickle
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd

import kernlim as kl

POINTS = np.column_stack([np.sin(np.arange(24.0) * 1.7), np.cos(np.arange(24.0) * 0.6)])
HEIGHTS = np.sin(2 * POINTS[:, 0]) + POINTS[:, 1]
LABELS = np.where(POINTS[:, 0] * POINTS[:, 1] > 0, "same", "other")
THREE_LABELS = np.digitize(HEIGHTS, [-0.5, 0.5])
NEW_POINTS = np.array([[0.3, -0.2], [-0.7, 0.6], [0.1, 0.9]])
LINE, VALUES, SIGNS = [0, 1, 2, 4], [1, 0, 2, 5], ["no", "no", "yes", "yes"]


def _frame(points):
    return pd.DataFrame(points, columns=["east", "north"])


def _used(thing, ask):
    """Whatever a first answer leaves in the object is pickled with it."""
    ask(thing)
    return thing


def _decisions(model):
    return [model.decision_function(NEW_POINTS).tolist(), model.predict(NEW_POINTS).tolist()]


def _means(model):
    return model.predict(NEW_POINTS).tolist()


def _means_and_deviations(model):
    return [part.tolist() for part in model.predict(NEW_POINTS, return_std=True)]


def _fit_values(fit):
    return [str(fit.predict(["1/2"], digits=25)), str(fit.coefficients(digits=12))]


def _value(value):
    return [str(value), list(value.enclosure_text), value.float64, value.certified]


def _limit(limit):
    return [repr(limit), limit.to_json(), str(limit.expression)]


def _flat_values(limit):
    return [str(limit.predict(["1/2", 3])), str(limit.polynomial)]


def _stable(**settings):
    model = kl.StableKernelRidge(**settings).fit(POINTS, HEIGHTS)
    return _used(model, _means_and_deviations)


def _sparse(estimator, targets, **settings):
    return estimator(4, random_state=0, **settings).fit(POINTS, targets)


SAMPLES = {
    "large margin": (lambda: _sparse(kl.SparseLargeMarginClassifier, LABELS, C=10), _decisions),
    "large margin, three classes": (
        lambda: _sparse(kl.SparseLargeMarginClassifier, THREE_LABELS, C=10),
        _decisions,
    ),
    "large margin, a formula": (
        lambda: _sparse(kl.SparseLargeMarginClassifier, LABELS, kernel="1/(1+r**2)**2", sigma=1),
        _decisions,
    ),
    "large margin, named columns": (
        lambda: kl.SparseLargeMarginClassifier(4, random_state=0).fit(_frame(POINTS), LABELS),
        lambda model: model.decision_function(_frame(NEW_POINTS)).tolist(),
    ),
    "fisher": (lambda: _sparse(kl.SparseFisherDiscriminant, LABELS), _decisions),
    "reduced svm": (lambda: _sparse(kl.ReducedSVM, LABELS), _decisions),
    "reduced set": (lambda: _sparse(kl.ReducedSetClassifier, LABELS), _decisions),
    "one class": (lambda: _sparse(kl.SparseOneClassSVM, None), _decisions),
    "sparse ridge": (lambda: _sparse(kl.SparseKernelRidge, HEIGHTS), _means),
    "sparse ridge, matern": (
        lambda: _sparse(kl.SparseKernelRidge, HEIGHTS, kernel="matern32", sigma=2),
        _means,
    ),
    "sparse pca": (
        lambda: _sparse(kl.SparseKernelPCA, None, n_components=2),
        lambda model: model.transform(NEW_POINTS).tolist(),
    ),
    "unfitted": (lambda: kl.SparseKernelRidge(3, alpha=0.5), repr),
    "stable, cholesky": (lambda: _stable(sigma=0.5, alpha=0.1), _means_and_deviations),
    "stable, ridge expansion": (lambda: _stable(sigma=1e4, alpha=1e-20), _means_and_deviations),
    "stable, interpolation": (lambda: _stable(sigma=100), _means_and_deviations),
    "stable, certified": (lambda: _stable(sigma=3, digits=15), _means_and_deviations),
    "tikhonov": (
        lambda: _used(kl.Tikhonov(LINE, VALUES, sigma=100, lam="1/10", p=1), _fit_values),
        _fit_values,
    ),
    "tikhonov, a formula": (
        lambda: kl.Tikhonov(LINE, VALUES, "sin(r)/r", sigma=3, amplitude=2, bias=True),
        _fit_values,
    ),
    "tikhonov, no targets": (
        lambda: kl.Tikhonov(LINE, sigma=3, engine="mpmath"),
        lambda fit: str(fit.det()),
    ),
    "tikhonov, hinge": (
        lambda: kl.Tikhonov(LINE, SIGNS, sigma=2, C=10, loss="hinge", bias=True),
        lambda fit: [*_fit_values(fit), list(fit.classes)],
    ),
    "tikhonov, a tube": (
        lambda: kl.Tikhonov(LINE, VALUES, sigma=2, C=3, loss="epsilon_insensitive", tube="1/4"),
        _fit_values,
    ),
    "tikhonov, named columns and a width for each": (
        lambda: kl.Tikhonov(_frame(POINTS[:6]), HEIGHTS[:6], sigma=[2, 0.5], reading="simplest"),
        lambda fit: str(fit.predict(_frame(NEW_POINTS)[["north", "east"]])),
    ),
    "values": (
        lambda: kl.Tikhonov(LINE, sigma="1e30").inverse(digits=40),
        lambda values: values.map(_value),
    ),
    "value": (lambda: kl.Tikhonov(LINE, sigma="1e3000").det(), _value),
    "logdet": (
        lambda: kl.Tikhonov(LINE, None, "multiquadric", sigma=2).logdet(),
        lambda value: [*_value(value), value.sign],
    ),
    "range": (
        lambda: kl.Tikhonov([0, 1], [-1, 1], sigma=1, C="1/4", loss="hinge", bias=True).bias(),
        lambda value: [str(value), list(value.enclosure_text)],
    ),
    "limit": (lambda: kl.flat_limit(LINE, VALUES, p="5/2").predict([3])[0], _limit),
    "limit, certified": (
        lambda: kl.flat_limit(LINE, VALUES, "matern32", digits=20).predict([3])[0],
        _limit,
    ),
    "limit, a range": (
        lambda: kl.flat_limit(LINE, SIGNS, p="3/2", loss="hinge").predict(["1/2"])[0],
        _limit,
    ),
    "flat limit": (
        lambda: _used(kl.flat_limit(LINE, VALUES, "inverse_quadratic", p=2), _flat_values),
        _flat_values,
    ),
    "convex limit": (
        lambda: _used(kl.flat_limit(LINE, VALUES, p=1, loss="huber", delta=2), _flat_values),
        _flat_values,
    ),
    "marginal": (
        lambda: _used(kl.Marginal(LINE, SIGNS, [1, 3], sigma=2, C=5), lambda w: w.gradient()),
        lambda w: [str(w.value()), str(w.gradient()), w.differentiable],
    ),
    "value form": (
        lambda: kl.ValueForm(LINE, p=1),
        lambda form: [str(form.pointwise_limit(LINE)), str(form.epi_limit(LINE))],
    ),
    "expansion": (
        lambda: kl.expansion("inverse_quadratic", 1, 2),
        lambda found: [str(found.matrix), str(found.validity())],
    ),
    "validity": (lambda: kl.expansion("multiquadric", 1, 2).validity(), str),
    "regularizer": (lambda: kl.regularizer("gaussian", 1, 2), lambda form: str(form("x1**2"))),
    "hypotheses": (
        lambda: kl.flat_limit(LINE, VALUES, p=1).hypotheses(),
        lambda found: {name: each.holds for name, each in found.items()},
    ),
    "sweep": (
        lambda: kl.sweep(LINE, VALUES, sigma=[1, 10], lam=[Fraction(1, 3)], at=[3], cache=None),
        lambda found: [[cell.to_json() for row in found.cells for cell in row], found.table()],
    ),
    "audit": (
        lambda: kl.audit("kernel_ridge", sigma=[1, 1000]),
        lambda found: [found.title, str(found.first_silent_failure), found.judged],
    ),
    "verification": (lambda: kl.verify("limits.lemma-15"), str),
}


def write_samples(path):
    """For each sample its pickle, and what the code that made it answered."""
    stored = {name: pickle.dumps(make()) for name, (make, _) in SAMPLES.items()}
    answers = {name: SAMPLES[name][1](pickle.loads(data)) for name, data in stored.items()}
    Path(path).write_bytes(pickle.dumps({name: (stored[name], answers[name]) for name in stored}))


if __name__ == "__main__":
    write_samples(sys.argv[1])
