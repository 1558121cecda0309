"""The function that a fitted scikit-learn model computes, read without its training data."""

import copy
import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from kernlim.core.errors import KernlimError, OutsideMethodError
from kernlim.core.exact import to_float
from kernlim.model.kernel_tree import Combination, KernelTree, Leaf
from kernlim.model.libraries.gaussian_process import normalisation
from kernlim.model.libraries.given import Array, numbers
from kernlim.model.libraries.sklearn_kernels import estimator_kernel, process_kernel
from kernlim.model.spellings import Width
from kernlim.model.tree_formula import single_kernel
from kernlim.theory.kernels import Kernel, read_kernel

# Farther than any width reaches, and its square is still a float.
_FAR = 1e150


@dataclass(frozen=True)
class FittedFunction:
    """f(x) = Σ coefficientsᵢ·κ(pointsᵢ, x) + intercept, with a column for each output.

    An SVC has an output for each pair of classes. The points are sparse if the model's are.
    """

    kernel: Kernel
    width: Width
    points: Any
    coefficients: Array
    intercept: Array


def kept_points(model: Any) -> Any:
    """The training rows that the model has kept. An SVM with a callable kernel shows none."""
    names = ("support_vectors_", "X_fit_", "X_train_")
    points = next(getattr(model, name) for name in names if hasattr(model, name))
    if sparse.issparse(points):
        return sparse.csr_array(points, dtype=float)
    return numbers(points, "The model's X").astype(float)


def for_arrays(model: Any) -> Any:
    """A shallow copy that takes rows without column names."""
    twin = copy.copy(model)
    vars(twin).pop("feature_names_in_", None)
    return twin


def outputs(model: Any, X: Any) -> Array:
    """f on these rows, as the model itself computes it, with a column for each output."""
    twin = for_arrays(model)
    if hasattr(twin, "decision_function_shape"):
        twin.decision_function_shape = "ovo"
    values = getattr(twin, "decision_function", twin.predict)(X)
    return np.reshape(values, (X.shape[0], -1))


def pair_coefficients(svc: Any) -> Array:
    """Each support vector's coefficient, in a column for each pair of classes."""
    packed, classes = numbers(svc.dual_coef_, "dual_coef_"), len(svc.classes_)
    owners = np.repeat(np.arange(classes), svc.n_support_)
    columns = [
        packed[second - 1] * (owners == first) + packed[first] * (owners == second)
        for first, second in itertools.combinations(range(classes), 2)
    ]
    return np.column_stack(columns)


def read_function(model: Any) -> FittedFunction | None:
    """That of an SVM, a `KernelRidge` or a Gaussian process's mean, if its kernel is a formula."""
    points = kept_points(model)
    if not points.shape[0]:
        return None
    try:
        tree, coefficients, intercept = _parts(model, points)
        leaf, constant = _one_leaf(tree) or (None, fmpq(0))
        if leaf and leaf.kernel:
            kernel, width, amplitude = leaf.kernel, leaf.width, leaf.amplitude
        else:
            kernel, width, amplitude = single_kernel(tree, points.shape[1])
            constant = fmpq(0)
    except KernlimError:
        return None
    intercept = intercept + to_float(constant) * coefficients.sum(axis=0)
    coefficients = to_float(amplitude) * coefficients
    if not kernel.variables:
        # A constant is all intercept, and any kernel serves for the rest.
        intercept = intercept + float(kernel.expression) * coefficients.sum(axis=0)
        nothing = np.zeros_like(coefficients[:1])
        return FittedFunction(read_kernel("gaussian"), width, points[:1], nothing, intercept)
    if kernel.name == "dot" and coefficients.shape[1] < points.shape[0]:
        # A linear model needs only its w.
        points, coefficients = (points.T @ coefficients).T, np.eye(coefficients.shape[1])
    return FittedFunction(kernel, width, points, coefficients, intercept)


def _parts(model: Any, points: Any) -> tuple[KernelTree, Array, Array]:
    rows, dim = points.shape
    if hasattr(model, "X_train_"):
        offsets, scales = normalisation(model)
        return process_kernel(model.kernel_, dim), model.alpha_.reshape(rows, -1) * scales, offsets
    if hasattr(model, "X_fit_"):
        coefficients = model.dual_coef_.reshape(rows, -1).astype(float)
        tree = estimator_kernel(model, model.gamma, dim)
        return tree, coefficients, np.zeros(coefficients.shape[1])
    tree = estimator_kernel(model, measured_gamma(model), dim)
    if hasattr(model, "classes_"):
        return tree, pair_coefficients(model), model.intercept_
    return tree, numbers(model.dual_coef_, "dual_coef_").T, model.intercept_


def _one_leaf(tree: KernelTree) -> tuple[Leaf, fmpq] | None:
    """The tree as a leaf plus a constant, if it is that away from its white noise.

    Where nothing varies, the leaf has no kernel.
    """
    if isinstance(tree, Leaf):
        if tree.kernel and tree.kernel.variables:
            return tree, fmpq(0)
        is_one = tree.kernel is not None and tree.kernel.expression == 1
        return (Leaf(None), tree.amplitude * is_one) if is_one or not tree.kernel else None
    if not isinstance(tree, Combination):
        return None
    left, right = _one_leaf(tree.left), _one_leaf(tree.right)
    if not (left and right) or (left[0].kernel and right[0].kernel):
        return None
    (leaf, own), (_, other) = (left, right) if left[0].kernel else (right, left)
    if tree.operation == "sum":
        return leaf, own + other
    return replace(leaf, amplitude=leaf.amplitude * other), own * other


def measured_gamma(svm: Any) -> float:
    """The γ that an SVM predicts with. For "scale" it has no public name, and X is not kept.

    So a copy is left with one support vector that counts, and is asked along a line through it.
    """
    if svm.kernel not in ("rbf", "poly") or (svm.kernel == "poly" and svm.degree == 0):
        return 1.0
    sizes = np.abs(numbers(svm.dual_coef_, "dual_coef_")).max(axis=0)
    places = np.full(len(sizes), _FAR if svm.kernel == "rbf" else 0.0)
    places[sizes.argmax()] = svm.kernel == "poly"
    steps = 4.0 ** np.arange(-64, 65)
    probe = copy.copy(svm)
    probe.support_vectors_ = _on_first_axis(places, svm.support_vectors_)
    with np.errstate(all="ignore"):
        f = outputs(probe, _on_first_axis(np.r_[0, -_FAR, steps], svm.support_vectors_))
        if svm.kernel == "rbf":
            # f(t) − b = c·exp(−γt²), which gives γ best about half way down.
            heights = (f - f[1])[:, np.abs(f[0] - f[1]).argmax()]
            shares = heights[2:] / heights[0]
            best = np.abs(shares - 0.5).argmin()
            gamma = -np.log(shares[best]) / steps[best] ** 2
        else:
            # f(t) − b = c·(γt + coef0)^degree, and far out only γt counts.
            heights = np.abs(f[2:] - f[0]).max(axis=1) / sizes.max()
            best = np.flatnonzero(heights < _FAR).max()
            gamma = heights[best] ** (1 / svm.degree) / steps[best]
    if not 0 < gamma < math.inf:
        if svm.gamma == 0:
            return 0.0
        raise OutsideMethodError("The kernel's gamma is out of range.")
    stated = not isinstance(svm.gamma, str) and math.isclose(gamma, svm.gamma, rel_tol=1e-3)
    return float(svm.gamma if stated else gamma)


def _on_first_axis(places: Array, like: Any) -> Any:
    column = sparse.csr_matrix(places[:, None])
    column.resize(len(places), like.shape[1])
    return type(like)(column) if sparse.issparse(like) else column.toarray()
