"""The methods that the paper compares with: RS and MRS, RSVM and MRSVM."""

from __future__ import annotations

import functools
import itertools
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.svm import SVC, NuSVC

from kernlim.core.bounds import Work
from kernlim.core.columns import column_names, matched_columns
from kernlim.core.errors import InputError, InputTypeError, shorten
from kernlim.numerics.estimators import fitting
from kernlim.numerics.estimators.classifiers import SparseClassifier
from kernlim.numerics.estimators.floats.points import Floats, Indices, Points, as_points
from kernlim.numerics.estimators.floats.rows import Rows, Targets, merge_rows
from kernlim.numerics.estimators.machine import TOL, numerics


def _distance(
    kernel: fitting.FloatKernel, points: Points, coefficients: Floats, intercept: Floats
) -> fitting.MarginalFunction:
    """The squared distance from this expansion to the span of Z."""
    squared_norm = float(np.vdot(coefficients, kernel.times(points, points, coefficients)))
    return fitting.MarginalFunction(
        kernel, points, fitting.ReducedSet(coefficients, squared_norm, intercept)
    )


@dataclass(eq=False, repr=False, kw_only=True)
class ReducedSetClassifier(SparseClassifier):
    """The reduced set method (RS): train a full `SVC`, then approximate its w on a few vectors.

    `objective_` is ‖w_SVM − Σ β_u φ(z_u)‖², and the intercept is the SVM's. Many classes vote in
    pairs, as in `SVC` with `break_ties`.

    Parameters
    ----------
    modified : bool
        Keep those vectors, and take β and b from the large margin problem (MRS). `objective_` is
        then its W(Z).
    C, class_weight
        As in scikit-learn's `SVC`.
    n_vectors, kernel, gamma, sigma, unlimited
        As in `SparseKernelMachine`, which also lists the attributes.
    init, max_iter, tol, warm_start, random_state, verbose
        The search for the vectors, as there.
    """

    modified: bool = False

    _why_fixed_widths = "it approximates a full SVM, which has a fixed width"

    @classmethod
    def from_svc(
        cls,
        svc: SVC | NuSVC,
        n_vectors: int,
        X: ArrayLike | None = None,
        y: ArrayLike | None = None,
        **options: Any,
    ) -> Self:
        """Compress a fitted `SVC` or `NuSVC` with the RBF kernel.

        Given training data too, β and b are solved afresh (MRS), which is usually more accurate.
        `options` are parameters of this class, such as `random_state`.
        """
        _check_svc(svc)
        if (X is None) != (y is None):
            raise InputError("Give both X and y, or neither.")
        if X is not None and isinstance(svc, NuSVC) and "C" not in options:
            raise InputError("A NuSVC has no C with which to solve for β afresh; give C.")
        if fixed := options.keys() & {"kernel", "gamma", "sigma", "modified"}:
            raise InputError(f"{min(fixed)} follows from the other arguments; drop it.")
        # The fitted value of gamma="scale" has no public name.
        inherited = {"C": svc.C or 1.0, "gamma": svc._gamma, "class_weight": svc.class_weight}
        model = cls(n_vectors, modified=X is not None, **inherited | options)
        model._check_flags()
        rows = None if X is None else model._read(_in_order_of(svc, X), y, None)
        if rows and not (
            np.array_equal(model.classes_, svc.classes_)
            and model.n_features_in_ == svc.n_features_in_
        ):
            raise InputError("X and y must have the columns and the classes of the SVC.")
        for name in {"classes_", "n_features_in_", "feature_names_in_"} & vars(svc).keys():
            setattr(model, name, getattr(svc, name))
        with numerics(model._wanted_vectors()):
            model._compress(svc, rows)
        return model

    def _compress(self, svc: SVC | NuSVC, rows: Rows | None) -> None:
        support = merge_rows(
            as_points(svc.support_vectors_),
            fitting.pair_coefficients(svc),
            np.ones(len(svc.support_)),
        )
        kernel, frame, scaled = self._enter(support)
        coefficients = support.weights[:, None] * np.asarray(support.targets, np.float64)
        function = _distance(kernel, scaled.points, coefficients, svc.intercept_)
        vectors = self._place(function, frame, support, self._given_vectors())
        span = fitting.VectorSpan(kernel, frame, vectors, support, function.problem, self.unlimited)
        self._store(self._finish(span, rows or support))

    def _work(self, rows: int, dim: int, stored: float) -> Work:
        gram = 0 if self.kernel in ("gaussian", "rbf") else 8 * rows**2
        return super()._work(rows, dim, stored) + Work(4e-10 * rows**2 * (stored + 10), gram)

    def _pose(
        self, kernel: fitting.FloatKernel, rows: Rows
    ) -> tuple[fitting.MarginalFunction, Indices]:
        C, weights = self._regularization(), self._weighted(rows.targets, rows.weights)
        coefficients, intercepts = fitting.full_svm(
            kernel, rows.points, rows.targets, C, weights, self.unlimited
        )
        support = np.flatnonzero(coefficients.any(axis=1))
        return _distance(kernel, rows.points[support], coefficients[support], intercepts), support

    def _finish(self, span: fitting.VectorSpan, rows: Rows) -> fitting.FinalFit:
        self._pairwise = not self.modified and len(self.classes_) > 2
        return self._largest_margin(span, rows) if self.modified else fitting.final_solve(span)

    def _scores(self, outputs: Floats) -> Floats:
        if not self._pairwise:
            return outputs
        columns, is_first = pairs_of_each_class(len(self.classes_))
        duels = outputs.take(columns, axis=1)
        votes = ((duels >= 0) == is_first).sum(axis=2)
        confidence = np.negative(duels, out=duels, where=~is_first).sum(axis=2)
        # Below a third of a vote, so that confidence only breaks ties.
        scores: Floats = votes + confidence / (3 * (np.abs(confidence) + 1))
        return scores


@functools.cache
def pairs_of_each_class(classes: int) -> tuple[Indices, NDArray[np.bool_]]:
    """For each class, the outputs of the pairs that it is in, and whether it is their first."""
    pairs = np.array(list(itertools.combinations(range(classes), 2)))
    _, columns, sides = np.nonzero(pairs == np.arange(classes)[:, None, None])
    return columns.reshape(classes, -1), sides.reshape(classes, -1) == 0


def _in_order_of(svc: SVC | NuSVC, X: ArrayLike) -> Any:
    """X with its columns as the SVC saw them, where both have names."""
    seen, given = list(getattr(svc, "feature_names_in_", ())), column_names(X)
    # Columns that are only numbered have no names, as in scikit-learn.
    named = any(isinstance(name, str) for name in given or ())
    if seen and given and named and (strangers := sorted(set(seen) ^ set(given), key=str)):
        raise InputError(
            f"X must have the columns of the SVC, but only one of them has {shorten(strangers[0])}."
        )
    return matched_columns(X, seen, "X")


def _check_svc(svc: SVC | NuSVC) -> None:
    if not isinstance(svc, SVC | NuSVC):
        raise InputTypeError(f"Only an SVC or a NuSVC can be compressed, not {type(svc).__name__}.")
    if not hasattr(svc, "support_"):
        raise InputError("The SVC is not fitted; call its fit first.")
    if svc.kernel != "rbf":
        raise InputError(f"The SVC's kernel is {shorten(svc.kernel)}; only rbf can be compressed.")


@dataclass(eq=False, repr=False, kw_only=True)
class ReducedSVM(SparseClassifier):
    """The reduced SVM (RSVM): random training points as vectors, and the penalty ½βᵀβ.

    `objective_` is the value of the problem solved.

    Parameters
    ----------
    modified : bool
        Keep those vectors, and restore the true penalty ½βᵀKzβ (MRSVM).
    C, class_weight
        As in scikit-learn's `SVC`.
    n_vectors, kernel, gamma, sigma, init, random_state, unlimited
        As in `SparseKernelMachine`, which also lists the attributes.
    """

    modified: bool = False
    init: str | ArrayLike = "random"
    # There is no search, so its settings are no parameters.
    tol: float = field(default=TOL, init=False)
    warm_start: bool = field(default=False, init=False)
    verbose: bool = field(default=False, init=False)
    # This one must be absent, or scikit-learn would try to set it.
    max_iter: ClassVar[property] = property()  # type: ignore[misc]

    _why_fixed_widths = "it has no search to move them in"

    def inner_problem(self, y: Targets, sample_weight: Floats) -> fitting.InnerProblem:
        return self._hinge(y, sample_weight)

    def _max_steps(self) -> int:
        return 0

    def _finish(self, span: fitting.VectorSpan, rows: Rows) -> fitting.FinalFit:
        return fitting.final_solve(replace(span, whitened=bool(self.modified)))
