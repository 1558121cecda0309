"""Check an estimator's parameters and data, and find the width that they mean."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_array

from kernlim.core.columns import matched_columns
from kernlim.core.data import is_row
from kernlim.core.errors import InputError, count, shorten
from kernlim.core.exact import log2, to_float
from kernlim.model.spellings import read_width
from kernlim.numerics.estimators.floats.points import Floats, Points, column_moments, dense
from kernlim.numerics.estimators.floats.rows import Rows
from kernlim.numerics.estimators.floats.validation import as_input_errors
from kernlim.theory.kernels import Kernel

# Past this, squares and their sums would overflow.
LARGEST = 1e100


def check_positive(value: object, name: str, most: float = LARGEST, *, zero: bool = False) -> float:
    least = 0 if zero else 1 / LARGEST
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(
            f"{name} must be a number from {least:g} to {most:g}, not {shorten(value)}."
        )
    return float(value)


def check_magnitude(values: Points, name: str) -> None:
    if max(values.max(), -values.min()) > LARGEST:
        raise InputError(f"{name} holds numbers beyond {LARGEST:g}; scale it down.")


def check_vectors(vectors: object, name: str, columns: list[str], dim: int) -> Floats:
    """A dense copy of the vectors. A DataFrame is matched by name with the `columns` of X."""
    vectors = matched_columns(vectors, columns, name)
    with as_input_errors():
        checked = dense(
            check_array(vectors, accept_sparse="csr", dtype=np.float64, input_name=name, copy=True)
        )
    if checked.shape[1] != dim:
        raise InputError(f"{name} has {count(checked.shape[1], 'column')}, but X has {dim}.")
    check_magnitude(checked, name)
    return checked


def check_weights(sample_weight: object, rows: int) -> Floats:
    if sample_weight is None or isinstance(sample_weight, Real):
        sample_weight = np.full(rows, 1.0 if sample_weight is None else sample_weight)
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {rows:,} rows.")
    if weights.min() < 0:
        raise InputError(f"Negative values in sample_weight, such as {weights.min():g}.")
    if not weights.any():
        raise InputError("Every sample weight is zero; at least one must be positive.")
    check_magnitude(weights, "sample_weight")
    return weights


def choose_width(
    kernel: Kernel, gamma: object, sigma: object, rows: Rows, columns: Sequence[str] = ()
) -> float | Floats:
    """σ. The rules "scale" and "auto" give every kernel the σ that they give the Gaussian."""
    rule = gamma if isinstance(gamma, str) and gamma in ("scale", "auto") else None
    if rule and sigma is None:
        variance = _variance(rows) if rule == "scale" else 1.0
        return math.sqrt(rows.points.shape[1] * variance / 2)
    if rule and is_row(sigma):
        return _feature_widths(sigma, columns, rows.points.shape[1])
    if isinstance(gamma, str) and gamma == "learn":
        raise InputError('gamma="learn" serves only fit, which has targets to learn from.')
    if is_row(gamma):
        raise InputError("gamma is one number. For a width for each feature, give sigma.")
    if isinstance(gamma, str) and gamma.isalpha() and not rule:
        raise InputError(
            f'gamma must be "scale", "auto", "learn" or a number, not {shorten(gamma)}.'
        )
    squared = read_width({"sigma": sigma, "gamma": None if rule else gamma}, kernel).squared
    if abs(log2(squared)) > 2 * math.log2(LARGEST):
        raise InputError(f"The width σ must lie between {1 / LARGEST:g} and {LARGEST:g}.")
    return math.sqrt(to_float(squared))


def _feature_widths(sigma: Any, columns: Sequence[str], dim: int) -> Floats:
    """A Series is matched by name with the `columns` of X."""
    sigma = list(matched_columns(sigma, columns, "sigma"))
    if len(sigma) != dim:
        raise InputError(
            f"sigma has {count(len(sigma), 'width')}, but X has {count(dim, 'feature')}."
        )
    return np.array([check_positive(width, "Each width in sigma") for width in sigma])


def _variance(rows: Rows) -> float:
    """X.var() as `SVC` takes it, unless that is mostly the offsets between the columns."""
    if len(rows.firsts) == 1:
        return 1.0
    means, variances = column_moments(rows.points, rows.weights / rows.weights.sum())
    spread, offsets = float(variances.mean()), float(means.var())
    return (spread + offsets if offsets < 9 * spread else spread) or 1.0
