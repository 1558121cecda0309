"""scikit-learn's `SVC` and `SVR`: ½‖f‖² + C·Σ wᵢ·v(f(xᵢ) + b, yᵢ), solved to the end."""

import contextlib
import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from kernlim.core.columns import matched_columns
from kernlim.core.errors import InputError, OutsideMethodError
from kernlim.core.exact import read_number
from kernlim.model.labels import read_labels
from kernlim.model.libraries.given import Array, Given, feature_names, numbers, pose
from kernlim.model.libraries.sklearn_kernels import estimator_kernel
from kernlim.model.problem import Problem


def pose_svm(model: Any, given: Given) -> Problem:
    given.require_fitted(model, "dual_coef_")
    _refuse_other_problems(model)
    given.require("X", "y")
    X = numbers(matched_columns(given.X, feature_names(model), "X"), "X").astype(float, order="C")
    y = np.ravel(given.y)
    shape = model.shape_fit_  # With a callable kernel, that of a list has only its length.
    if X.ndim != 2 or X.shape[: len(shape)] != shape or len(y) != len(X):
        raise InputError(
            f"X has the shape {X.shape} and y {np.shape(given.y)}, but this {given.name} was "
            f"fitted to an X of {shape}, with one target a row."
        )
    fitted_X = _as_it_was_fitted(model, X)
    gamma = _gamma(model, fitted_X)
    tree = estimator_kernel(model, gamma, X.shape[1])
    weights = [read_number(weight) for weight in given.weights(len(X))]
    if given.name == "SVR":
        targets, settings = numbers(y, "y"), {"loss": "epsilon_insensitive", "tube": model.epsilon}
    else:
        sides = (y == model.classes_[1]).astype(int)
        targets, settings = 2 * sides - 1, {"loss": "hinge"}
        of_class = [read_number(weight, "A class weight") for weight in model.class_weight_]
        weights = [weight * of_class[side] for weight, side in zip(weights, sides, strict=True)]
    settings |= {"bias": True, "sample_weight": weights}
    problem = pose(model, X, targets, tree, {"C": model.C}, settings)
    if not _refits(model, fitted_X, y, gamma, given):
        raise given.misfit()
    if given.name == "SVC":
        with contextlib.suppress(InputError):
            signs, classes = read_labels(model.classes_, 2)
            if signs[0] < signs[1]:  # As text, "10" comes before "9". Such classes stay −1 and 1.
                return replace(problem, classes=classes)
    return problem


def _refuse_other_problems(model: Any) -> None:
    if (classes := len(getattr(model, "classes_", ()))) > 2:
        raise OutsideMethodError(
            f"This SVC has {classes} classes, so it is a vote among {math.comb(classes, 2)} "
            "problems. Fit an SVC to each pair of classes, with one numeric gamma."
        )
    if math.isinf(model.C):
        raise OutsideMethodError("A hard margin, C = inf, is not covered; give a finite C.")


def _as_it_was_fitted(model: Any, X: Array) -> Any:
    """Sparse data take other code, which rounds differently."""
    from scipy.sparse import csr_array, issparse

    return csr_array(X) if issparse(model.support_vectors_) else X


def _gamma(model: Any, X: Any) -> float:
    """The float that fit computes, which has no public name."""
    if not isinstance(model.gamma, str):
        return float(model.gamma)
    if model.gamma == "auto":
        return float(1.0 / X.shape[1])
    variance = X.var() if isinstance(X, np.ndarray) else X.multiply(X).mean() - X.mean() ** 2
    return float(1.0 / (X.shape[1] * variance)) if variance != 0 else 1.0


def _refits(model: Any, X: Any, y: Array, gamma: float, given: Given) -> bool:
    """LIBSVM is deterministic, so the same problem gives the same coefficients."""
    from sklearn.base import clone

    fresh = clone(model).set_params(gamma=gamma, verbose=False)
    with warnings.catch_warnings(action="ignore"):
        try:
            fresh.fit(X, y, None if given.sample_weight is None else given.weights(len(y)))
        except ValueError:
            return False
    for name in ("classes_", "support_", "support_vectors_", "dual_coef_", "intercept_"):
        old, new = (getattr(each, name, np.empty(0)) for each in (model, fresh))
        old, new = (each.toarray() if hasattr(each, "toarray") else each for each in (old, new))
        is_solved = name in ("dual_coef_", "intercept_")
        if not (np.allclose(old, new, 1e-9, 0) if is_solved else np.array_equal(old, new)):
            return False
    return True
