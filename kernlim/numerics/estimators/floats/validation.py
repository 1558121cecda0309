"""Check the rows that an estimator is given, as scikit-learn does."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from kernlim.core.columns import column_names
from kernlim.core.errors import InputError, InputTypeError, KernlimError
from kernlim.numerics.estimators.floats.points import Points, as_points, is_dense

# Past this many rows, scikit-learn's checks take no time to speak of.
_FEW_ROWS = 256


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Raise scikit-learn's complaints about the input as kernlim's errors, in the same words."""
    try:
        yield
    except KernlimError:
        raise
    except TypeError as error:
        raise InputTypeError(str(error)) from None
    except ValueError as error:
        raise InputError(str(error)) from None


def check_unmasked(**arrays: Any) -> None:
    """scikit-learn would read the numbers that lie under a mask."""
    for name, values in arrays.items():
        if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
            raise InputError(f"{name} has masked entries; fill them in, or drop their rows.")


def rows_to_predict(estimator: BaseEstimator, X: Any) -> Points:
    """X, if the estimator is fitted and X has its columns and finite numbers."""
    with as_input_errors():
        if (plain := _plain_rows(estimator, X)) is not None:
            return plain
    check_is_fitted(estimator)
    check_unmasked(X=X)
    with as_input_errors():
        points = validate_data(estimator, X, accept_sparse="csr", reset=False)
    return points if is_dense(points) else as_points(points)


def _plain_rows(estimator: BaseEstimator, X: Any) -> Points | None:
    """A few rows with nothing to object to. scikit-learn takes longer to see that than f does."""
    names = getattr(estimator, "feature_names_in_", None)
    as_fitted = type(X) in (np.ndarray, list) if names is None else column_names(X) == list(names)
    if not (as_fitted and getattr(X, "ndim", 2) == 2 and 0 < len(X) <= _FEW_ROWS):
        return None
    rows = np.asarray(X) if names is None else X.to_numpy()
    shape = len(X), getattr(estimator, "n_features_in_", None)
    plain = rows.shape == shape and rows.dtype.kind in "fiub" and np.isfinite(rows).all()
    return rows if plain else None
