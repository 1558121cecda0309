"""The training data that come with a model, and what every conversion does with its numbers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernlim.core.columns import matched_columns
from kernlim.core.data import read_row_numbers
from kernlim.core.errors import InputError
from kernlim.model.kernel_tree import KernelTree
from kernlim.model.problem import Problem
from kernlim.model.reader import read_problem
from kernlim.model.readout import Readout
from kernlim.model.spellings import Spellings
from kernlim.model.tree_formula import with_kernel_of

Array = NDArray[Any]


@dataclass(frozen=True)
class Given:
    """What the user gave beside the model, whose class is `name`. None means not given."""

    name: str
    X: Any
    y: Any
    sample_weight: Any

    def require(self, *keys: str) -> None:
        if missing := [key for key in keys if getattr(self, key) is None]:
            raise InputError(
                f"{self.name} does not keep its {' or '.join(keys)}; give from_model the "
                f"{' and '.join(missing)} that it was fitted to, as in from_model(model, X, y)."
            )

    def require_fitted(self, model: object, attribute: str) -> None:
        if not hasattr(model, attribute):
            raise InputError(f"This {self.name} is not fitted, so it has no data; call fit first.")

    def refuse_weights(self) -> None:
        if self.sample_weight is not None:
            raise InputError(f"{self.name} has no sample weights; drop sample_weight.")

    def weights(self, rows: int) -> Array:
        """One for each row. Without any, each is 1."""
        if self.sample_weight is None:
            return np.ones(rows)
        weights = numbers(self.sample_weight, "sample_weight")
        weights = weights if weights.ndim else np.full(rows, weights)
        read_row_numbers(weights, rows, "sample_weight", "exact")
        return weights.ravel()

    def require_same_points(self, model: object, kept: Array) -> None:
        if self.X is not None:
            points = matched_columns(self.X, feature_names(model), "X")
            self.require_same("X", numbers(points, "X"), kept)

    def require_same(self, key: str, given: Array, kept: Array) -> None:
        if not np.array_equal(given.squeeze(), kept.squeeze()):
            raise InputError(
                f"{key} is not the {key} that this {self.name} was fitted to. It keeps its own, "
                f"so leave {key} out."
            )

    def misfit(self) -> InputError:
        """For a model that does not keep its data, and that these data do not reproduce."""
        weights = "with no" if self.sample_weight is None else "and this"
        return InputError(
            f"These data, {weights} sample_weight, do not give this {self.name}'s coefficients. "
            "Give just what fit was given, in the same order; or, if it was changed since or "
            "fitted on another machine, fit again."
        )


def numbers(values: Any, name: str) -> Array:
    """A dense array. Floats keep their width, since the libraries compute in it."""
    try:
        array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        return array if array.dtype.kind in "fc" else array.astype(float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers.") from None


def is_negligible(error: Array, beside: Array, dtype: np.dtype[Any]) -> bool:
    """Whether it leaves half of a float's digits, of the largest number in each column."""
    return bool((np.abs(error) <= np.sqrt(np.finfo(dtype).eps) * np.abs(beside).max(axis=0)).all())


def feature_names(model: object) -> list[object] | None:
    return list(model.feature_names_in_) if hasattr(model, "feature_names_in_") else None


def pose(
    model: object, X: Array, y: Array, tree: KernelTree, ridge: Spellings, settings: Spellings
) -> Problem:
    """`ridge` and `settings` hold keywords of `Tikhonov`. y may have any shape."""
    data = read_problem(X, y.reshape(len(X), -1), "1", None, ridge, settings)
    is_usual = y.ndim == 1 or (y.ndim == 2 and y.shape[1] > 1)
    readout = None if is_usual else Readout(y.shape[1:])
    return replace(with_kernel_of(tree, data), columns=feature_names(model), readout=readout)
