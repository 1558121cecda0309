"""The methods that the paper compares with: RS and MRS, RSVM and MRSVM."""

import itertools
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.svm import SVC, NuSVC

from kernlim.core.bounds import Work
from kernlim.core.errors import InputError, InputTypeError, shorten
from kernlim.numerics.estimators.classifiers import SparseClassifier
from kernlim.numerics.estimators.float_kernel import FloatKernel, Floats
from kernlim.numerics.estimators.inner import InnerProblem
from kernlim.numerics.estimators.inputs import check_positive
from kernlim.numerics.estimators.machine import MAX_ITER, TOL, numerics
from kernlim.numerics.estimators.marginal import Evaluation, MarginalFunction
from kernlim.numerics.estimators.quadratic import ReducedSet
from kernlim.numerics.estimators.rows import Indices, Rows, merge_rows

# LIBSVM has no limit of its own, and with a huge C may never return.
_SVC_ITERATIONS = 10_000_000


def _pairs(classes: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(classes), 2))


def _dense(matrix: Any) -> Floats:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, np.float64)


def _expansion(svc: Any) -> Floats:
    """Each support vector's coefficient, in a column for each pair of classes."""
    packed, classes = _dense(svc.dual_coef_), len(svc.classes_)
    owners = np.repeat(np.arange(classes), svc.n_support_)
    columns = [
        packed[second - 1] * (owners == first) + packed[first] * (owners == second)
        for first, second in _pairs(classes)
    ]
    return np.column_stack(columns)


def _distance(
    kernel: FloatKernel, points: Floats, coefficients: Floats, intercept: Floats
) -> MarginalFunction:
    """The squared distance from this expansion to the span of Z."""
    squared_norm = float(np.vdot(coefficients, kernel.times(points, points, coefficients)))
    return MarginalFunction(kernel, points, ReducedSet(coefficients, squared_norm, intercept))


class ReducedSetClassifier(SparseClassifier):
    """The reduced set method (RS): train a full `SVC`, then approximate its w on a few vectors.

    `objective_` is ‖w_SVM − Σ β_u φ(z_u)‖², and the intercept is the SVM's. Many classes vote in
    pairs, as in `SVC` with `break_ties`. `modified` (MRS) keeps those vectors and takes β and b
    from the large margin problem; `objective_` is then its W(Z). See `SparseKernelMachine` for
    the other parameters and the attributes.
    """

    def __init__(
        self,
        n_vectors: int | None = None,
        *,
        modified: bool = False,
        C: float = 1.0,
        class_weight: Any = None,
        kernel: Any = "gaussian",
        gamma: float | str = "scale",
        sigma: float | None = None,
        init: Any = "k-means",
        max_iter: int = MAX_ITER,
        tol: float = TOL,
        warm_start: bool = False,
        random_state: Any = None,
        verbose: bool = False,
        unlimited: bool = False,
    ) -> None:
        self._keep(locals())

    @classmethod
    def from_svc(
        cls, svc: Any, n_vectors: int, X: Any = None, y: Any = None, **options: Any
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
        rows = None if X is None else model._read(X, y, None)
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

    def _compress(self, svc: Any, rows: Rows | None) -> None:
        support = merge_rows(
            _dense(svc.support_vectors_), _expansion(svc), np.ones(len(svc.support_))
        )
        kernel, frame, scaled = self._enter(support)
        coefficients = support.weights[:, None] * np.asarray(support.targets, np.float64)
        function = _distance(kernel, scaled.points, coefficients, svc.intercept_)
        vectors = self._place(function, frame, support, self._given_vectors())
        training = replace(rows, points=frame.enter(rows.points)) if rows else scaled
        self._store(vectors, self._finish(function, frame.enter(vectors), training), frame.sigma)

    def _work(self, rows: int, dim: int) -> Work:
        stored = 0 if self.kernel in ("gaussian", "rbf") else 8 * rows**2
        return super()._work(rows, dim) + Work(4e-10 * rows**2 * (dim + 10), stored)

    def _pose(self, kernel: FloatKernel, rows: Rows) -> tuple[MarginalFunction, Indices]:
        svc = SVC(C=check_positive(self.C, "C"), gamma=0.5, max_iter=_SVC_ITERATIONS)
        if kernel.kernel.name != "gaussian":
            svc.set_params(kernel=kernel)
        svc.fit(rows.points, rows.targets, self._weighted(rows.targets, rows.weights))
        order = np.argsort(svc.support_)
        support = svc.support_[order]
        coefficients = _expansion(svc)[order]
        return _distance(kernel, rows.points[support], coefficients, svc.intercept_), support

    def _finish(self, function: MarginalFunction, vectors: Floats, rows: Rows) -> Evaluation:
        self._pairwise = not self.modified and len(self.classes_) > 2
        if self.modified:
            return self._largest_margin(function.kernel, vectors, rows)
        return function(vectors)

    def decision_function(self, X: Any) -> Floats:
        scores = super().decision_function(X)
        if not self._pairwise:
            return scores
        first, second = np.eye(len(self.classes_))[np.transpose(_pairs(len(self.classes_)))]
        confidence = scores @ (first - second)
        votes: Floats = (scores >= 0) @ first + (scores < 0) @ second
        # Below a third of a vote, so that confidence only breaks ties.
        votes += confidence / (3 * (np.abs(confidence) + 1))
        return votes


def _check_svc(svc: Any) -> None:
    if not isinstance(svc, SVC | NuSVC):
        raise InputTypeError(f"Only an SVC or a NuSVC can be compressed, not {type(svc).__name__}.")
    if not hasattr(svc, "support_"):
        raise InputError("The SVC is not fitted; call its fit first.")
    if svc.kernel != "rbf":
        raise InputError(f"The SVC's kernel is {shorten(svc.kernel)}; only rbf can be compressed.")


class ReducedSVM(SparseClassifier):
    """The reduced SVM (RSVM): random training points as vectors, and the penalty ½βᵀβ.

    `modified` (MRSVM) keeps those vectors and restores the true penalty ½βᵀKzβ. `objective_` is
    the value of the problem solved. See `SparseKernelMachine` for the rest.
    """

    tol, warm_start, verbose = TOL, False, False

    def __init__(
        self,
        n_vectors: int | None = None,
        *,
        modified: bool = False,
        C: float = 1.0,
        class_weight: Any = None,
        kernel: Any = "gaussian",
        gamma: float | str = "scale",
        sigma: float | None = None,
        init: Any = "random",
        random_state: Any = None,
        unlimited: bool = False,
    ) -> None:
        self._keep(locals())

    def inner_problem(self, y: Any, sample_weight: Floats) -> InnerProblem:
        return self._hinge(y, sample_weight)

    def _max_steps(self) -> int:
        return 0

    def _finish(self, function: MarginalFunction, vectors: Floats, rows: Rows) -> Evaluation:
        return function(vectors) if self.modified else function.unwhitened(vectors)
