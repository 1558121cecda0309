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
from kernlim.numerics.estimators import fitting
from kernlim.numerics.estimators.classifiers import SparseClassifier
from kernlim.numerics.estimators.floats.points import Floats, Indices, Points
from kernlim.numerics.estimators.floats.rows import Rows, Targets
from kernlim.numerics.estimators.machine import TOL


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
    # Whether equal votes go to the first class, as in the `SVC` that this is a copy of.
    _ties_to_first = False

    @classmethod
    def from_svc(
        cls,
        svc: SVC | NuSVC,
        n_vectors: int,
        X: ArrayLike | None = None,
        y: ArrayLike | None = None,
        **options: Any,
    ) -> Self:
        """Compress a fitted `SVC` or `NuSVC`. It needs no data.

        This is not the reduced set method. The SVC is asked about its support vectors and moved
        copies of them, and the direct method is trained on its decision values.

        Parameters
        ----------
        svc : SVC or NuSVC
            Or a search, such as `GridSearchCV`, whose best estimator is one.
        n_vectors : int
            The most vectors to use. If the SVC has no more, the result is the SVC's own function.
        X, y : arrays, optional
            Rows like those to be predicted, to train on as well. Without y, the SVC labels them.
        **options
            Parameters of this class, such as `random_state`. The kernel and its width are the
            SVC's unless they are given.

        Returns
        -------
        ReducedSetClassifier
            Fitted. Its `fidelity_` is a cautious estimate of the share of new rows that get the
            SVC's label.
        """
        return fitting.compress_classifier(cls, svc, X, y, {"n_vectors": n_vectors, **options})

    def predict(self, X: ArrayLike) -> Targets:
        """The class of each row."""
        if not self._ties_to_first:
            return super().predict(X)
        votes = self.decision_function(X).round()
        labels: Targets = self.classes_[votes.argmax(axis=1)]
        return labels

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
        self._ties_to_first = False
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
