"""The fitted model that is to be compressed, and the data that may come with it."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.svm import SVC, NuSVC
from sklearn.utils import check_array, check_consistent_length

from kernlim.core.columns import column_names, matched_columns
from kernlim.core.errors import InputError, InputTypeError, KernlimError, shorten
from kernlim.core.exact import to_float
from kernlim.model.libraries import describe
from kernlim.model.libraries.fitted_function import (
    FittedFunction,
    for_arrays,
    kept_points,
    outputs,
    read_function,
)
from kernlim.numerics.estimators.floats.coordinates import ScaledCoordinates
from kernlim.numerics.estimators.floats.inputs import check_magnitude
from kernlim.numerics.estimators.floats.kernel import float_kernel
from kernlim.numerics.estimators.floats.points import (
    Floats,
    Points,
    as_points,
    dense,
    is_dense,
    slices,
)
from kernlim.numerics.estimators.floats.rows import Targets
from kernlim.numerics.estimators.floats.validation import as_input_errors

# The first has no value at a new point, and the others none at a negative one.
_UNFIT_KERNELS = ("precomputed", "chi2", "additive_chi2")
# The model is asked for about this many numbers at a time.
_BLOCK_ENTRIES = 2**21


class Original:
    """`points` are the rows that the model has kept, if any: `kept_share` of its training rows.

    `function` is its formula, if that is known and has a kernel that a sparse machine can take.
    """

    def __init__(self, model: Any, kinds: Sequence[type], method: str) -> None:
        self.model = model = getattr(model, "best_estimator_", model)
        self.name = type(model).__name__
        base = next((kind for kind in kinds if isinstance(model, kind)), None)
        if base is None:
            names = " or ".join(kind.__name__ for kind in kinds)
            hint = " Use ReducedSetClassifier.from_svc." * isinstance(model, SVC | NuSVC)
            raise InputTypeError(f"{method} takes a fitted {names}, not {describe(model)}.{hint}")
        if not (hasattr(model, "dual_coef_") or hasattr(model, "alpha_")):
            raise InputError(f"The {self.name} is not fitted; call its fit first.")
        if isinstance(model.kernel, str) and model.kernel in _UNFIT_KERNELS:
            raise InputError(
                f"The {self.name}'s kernel is {model.kernel}, so it cannot be asked about points "
                "anywhere. Fit a sparse machine to the data instead."
            )
        if hasattr(model, "classes_") and len(model.n_support_) < len(model.classes_):
            raise InputError(
                f"The {self.name} lists a class whose rows all had weight 0, and has no function "
                "for it. Fit it again without those rows."
            )
        kept = kept_points(model)
        self._takes_sparse = not is_dense(kept)
        self.points: Points = as_points(kept) if kept.shape[0] else None
        self.dim: int = kept.shape[1] if kept.shape[0] else model.shape_fit_[-1]
        self.function = _usable_function(model, base, self.dim)
        is_svm = hasattr(model, "support_")
        self.kept_share: float = len(model.support_) / model.shape_fit_[0] if is_svm else 1.0
        # LIBSVM takes one kernel value at a time, which is many times slower.
        self._evaluate = _evaluator(self.function) if self.function and is_svm else None

    def read_rows(self, X: Any, y: Any) -> Points | None:
        """X, if it is given, with its columns as the model saw them where both have names."""
        if X is None:
            if y is not None:
                raise InputError("y is given without X. Give both, X alone, or neither.")
            if self.points is None:
                raise InputError(f"The {self.name} shows no support vectors to start from; give X.")
            return None
        seen, given = list(getattr(self.model, "feature_names_in_", ())), column_names(X)
        # Columns that are only numbered have no names, as in scikit-learn.
        named = any(isinstance(name, str) for name in given or ())
        if seen and given and named and (strangers := sorted(set(seen) ^ set(given), key=str)):
            raise InputError(
                f"X must have the columns of the {self.name}, but only one of them has "
                f"{shorten(strangers[0])}."
            )
        with as_input_errors():
            ordered = matched_columns(X, seen, "X")
            rows = check_array(ordered, accept_sparse="csr", dtype=np.float64, input_name="X")
            check_consistent_length(rows, y)
        if rows.shape[1] != self.dim:
            raise InputError(
                f"X must have the {self.dim} columns of the {self.name}, not {rows.shape[1]}."
            )
        check_magnitude(rows, "X")
        return as_points(rows)

    def outputs(self, points: Points, reduce: Callable[[Floats], Floats] = np.asarray) -> Floats:
        """f, with a column for each output. An SVC has one for each pair of classes.

        Those may be many, so `reduce` is applied to a few rows at a time.
        """
        return np.vstack([reduce(self._outputs(part)) for part in self._parts(points)])

    def _outputs(self, points: Points) -> Floats:
        if self._evaluate is None:
            return dense(outputs(self.model, self._in_form(points)))
        return self._evaluate(points)

    def predict(self, points: Points) -> Targets:
        """By the model's own code."""
        model = for_arrays(self.model)
        return np.concatenate([model.predict(self._in_form(part)) for part in self._parts(points)])

    def _parts(self, points: Points) -> Iterator[Points]:
        kept = 1 if self.points is None else self.points.shape[0]
        classes = len(getattr(self.model, "classes_", ()))
        widest = max(kept, classes**2, 1 if self._takes_sparse else self.dim)
        return (points[rows] for rows in slices(points.shape[0], _BLOCK_ENTRIES // widest + 1))

    def _in_form(self, points: Points) -> Points:
        return as_points(points) if self._takes_sparse else dense(points)


def _usable_function(model: Any, base: type, dim: int) -> FittedFunction | None:
    # A derived class may compute something else.
    methods = ("predict", "decision_function")
    if any(getattr(type(model), name, None) is not getattr(base, name, None) for name in methods):
        return None
    function = read_function(model)
    if function is None or not function.kernel.is_semidefinite(dim):
        return None
    try:
        float_kernel(function.kernel.name, dim)
    except KernlimError:
        return None
    return function


def _evaluator(function: FittedFunction) -> Callable[[Points], Floats]:
    """For a function with one width."""
    vectors = as_points(function.points)
    kernel = float_kernel(function.kernel.name, vectors.shape[1])
    frame = ScaledCoordinates.around(vectors, kernel, math.sqrt(to_float(function.width.squared)))
    scaled = frame.enter(vectors)

    def evaluate(points: Points) -> Floats:
        sums = kernel.times(frame.enter(points), scaled, function.coefficients)
        return sums + function.intercept

    return evaluate
