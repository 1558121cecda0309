"""scikit-learn's `GaussianProcessRegressor`, at the hyperparameters that its fit ended with."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from kernlim.core.data import read_points, read_row_numbers
from kernlim.core.errors import InputError
from kernlim.core.exact import read_number
from kernlim.model.libraries.given import Array, Given, is_negligible, numbers, pose
from kernlim.model.libraries.sklearn_kernels import process_kernel
from kernlim.model.problem import Problem
from kernlim.model.readout import Readout
from kernlim.model.tree_formula import white_noise


def pose_gaussian_process(model: Any, given: Given) -> Problem:
    given.require_fitted(model, "alpha_")
    given.refuse_weights()
    tree = process_kernel(model.kernel_, np.shape(model.X_train_)[-1])
    # With normalize_y, the targets that it keeps are the normalised ones.
    X, y = numbers(model.X_train_, "The model's X"), numbers(model.y_train_, "The model's y")
    if X.ndim == 1:  # A kernel of constants and noise lets this pass.
        X = X[:, None]
    if not _is_unchanged(model):
        raise InputError(
            "This GaussianProcessRegressor's kernel_, alpha or data have changed since it was "
            "fitted, so its predictions belong to no one problem. Fit it again."
        )
    offsets, scales = normalisation(model)
    given.require_same_points(model, X)
    if given.y is not None:
        targets = numbers(given.y, "y")
        if targets.size == y.size:
            targets = (targets.reshape(y.shape) - offsets) / scales
        given.require_same("y", targets, y)
    alphas = zip(np.resize(model.alpha, len(X)), white_noise(tree, read_points(X)), strict=True)
    ridges = [read_number(alpha, "alpha") + noise for alpha, noise in alphas]
    ridge = {"alpha": read_row_numbers(ridges, len(X), "alpha plus the white noise", "exact")}
    readout = Readout(
        offsets.shape if offsets.size > 1 else (),
        offsets=tuple(map(read_number, offsets)),
        scales=tuple(map(read_number, scales)),
    )
    return replace(pose(model, X, y, tree, ridge, {}), readout=readout, kernel_tree=tree)


def normalisation(model: Any) -> tuple[Array, Array]:
    """The mean and deviation of `normalize_y`, which have no public names.

    They are what the model predicts with white noise of variance 1 for its kernel. That is exact,
    since in binary floating point the root of a rounded square is the number itself.
    """
    from sklearn.gaussian_process.kernels import WhiteKernel

    probe = copy.copy(model)
    probe.kernel_, probe.alpha_ = WhiteKernel(1.0), np.zeros_like(model.alpha_)
    vars(probe).pop("feature_names_in_", None)
    width = model.y_train_.dtype if model.y_train_.dtype.kind == "f" else float
    mean, deviation = probe.predict(model.X_train_[:1], return_std=True)
    return mean.ravel().astype(width), deviation.ravel().astype(width)


def _is_unchanged(model: Any) -> bool:
    """Its factor and coefficients must belong to the kernel, alpha and data that it holds now."""
    from scipy.linalg import cho_solve

    factor, c, y, n = model.L_, model.alpha_, model.y_train_, len(model.L_)
    if np.size(model.alpha) not in (1, n) or np.shape(y) != c.shape:
        return False
    try:
        matrix = model.kernel_(model.X_train_) + np.diag(np.resize(model.alpha, n))
    except ValueError:  # The rows or the length scales are no longer as many.
        return False
    # Cholesky's method is backward stable, so this holds however ill conditioned the matrix is.
    norms = np.linalg.norm(factor, axis=1)
    bound = 8 * (n + 8) * np.finfo(factor.dtype).eps * np.outer(norms, norms)
    residual = np.abs(matrix @ c - y)
    if (np.abs(factor @ factor.T - matrix) > bound).any():
        return False
    if (residual > bound @ np.abs(c) + np.finfo(float).tiny).any():
        return False
    # A huge c passes that with any y, so a y that it shares with the user is solved for again.
    return (
        model.copy_X_train
        or is_negligible(residual, y, factor.dtype)
        or np.array_equal(cho_solve((factor, True), y), c)
    )
