"""The sparse classifiers: large margin, logistic, and Fisher's discriminant."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from kernlim.core.bounds import Work
from kernlim.core.errors import InputError, shorten
from kernlim.numerics.estimators import fitting
from kernlim.numerics.estimators.floats.points import Floats, Indices
from kernlim.numerics.estimators.floats.rows import Rows, Targets
from kernlim.numerics.estimators.floats.validation import as_input_errors, rows_to_predict
from kernlim.numerics.estimators.machine import SparseKernelMachine

# Both empirical.
_SPARE_VECTORS_A_CLASS = 10
_SPARE_COORDINATES_A_ROW = 4


@dataclass(eq=False, repr=False, kw_only=True)
class SparseClassifier(ClassifierMixin, SparseKernelMachine):  # type: ignore[misc]
    """Labels and class weights. All the classes share one set of vectors."""

    C: float | None = None
    class_weight: Mapping[object, float] | str | None = None

    _regularizer = "C"

    def _encode(self, y: Targets) -> Indices:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(
                f"The rows of positive weight hold one class, {shorten(self.classes_[0])}; "
                "a classifier needs two. SparseOneClassSVM learns from one."
            )
        return codes

    def _signs(self, codes: Targets) -> Floats:
        """±1 for each output and row. Two classes have one output, positive for the larger."""
        outputs = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        return np.where(np.equal.outer(outputs, codes), 1.0, -1.0)

    def _weighted(self, codes: Targets, sample_weight: Floats) -> Floats:
        if self.class_weight is None:
            return sample_weight
        with as_input_errors():
            factors: Floats = compute_class_weight(
                self.class_weight,
                classes=self.classes_,
                y=self.classes_[codes],
                sample_weight=sample_weight,
            )
        for factor in factors:
            fitting.check_positive(factor, "Each class weight")
        return sample_weight * factors[codes]

    def _costs(self, codes: Targets, sample_weight: Floats) -> Floats:
        """What a unit of each row's loss costs. It also refuses far too many rows and classes."""
        pairs, vectors = len(codes) * len(self.classes_), min(len(codes), self._wanted_vectors())
        # Empirical: the seconds for a row and a class in one solve, and the arrays that it holds.
        solves = min(self._max_steps(), 100) + 100
        Work(solves * pairs * (vectors + 100) / 1e9, 8 * 12 * pairs).require(self.unlimited)
        return self._regularization() * self._weighted(codes, sample_weight)

    def _evidence(self, rows: Rows) -> fitting.Evidence:
        if self._why_fixed_widths:
            return super()._evidence(rows)
        problem = self.inner_problem(rows.targets, rows.weights)
        return fitting.ClassEvidence.of(problem, rows, self._weighted(rows.targets, rows.weights))

    def _hinge(self, codes: Targets, sample_weight: Floats) -> fitting.InnerProblem:
        costs = self._costs(codes, sample_weight)
        if len(self.classes_) > 2:
            return fitting.JointHinge(codes, len(self.classes_), costs)
        return fitting.Hinge(self._signs(codes), costs)

    def _largest_margin(self, span: fitting.VectorSpan, rows: Rows) -> fitting.FinalFit:
        """β and b from equation (45), for vectors that were placed in some other way."""
        return fitting.final_solve(
            replace(span, rows=rows, problem=self._hinge(rows.targets, rows.weights))
        )

    def decision_function(self, X: ArrayLike) -> Floats:
        """f(x): one value a row for two classes, positive for `classes_[1]`; else one a class."""
        scores = self._scores(self.outputs(X))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: ArrayLike) -> Targets:
        """The class of each row."""
        scores = self.decision_function(X)
        return np.take(self.classes_, scores.argmax(1) if scores.ndim == 2 else (scores > 0) * 1)


class SparseLargeMarginClassifier(SparseClassifier):
    """A support vector machine on `n_vectors` vectors that are placed for the largest margin.

    W(Z) = min ½βᵀKzβ + C Σ max(0, 1 − yᵢf(xᵢ)), with a free intercept. More than two classes share
    one margin (Weston and Watkins): W(Z) = min ½ Σ β_kᵀKzβ_k + C Σ max(0, 1 − f_yᵢ(xᵢ) + f_k(xᵢ)),
    over the rows i and their other classes k. The vectors are placed for each class against the
    rest if the width is fixed, there are at least 10 a class, and vectors × features ≥ 4 × rows.

    Parameters
    ----------
    C, class_weight
        As in scikit-learn's `SVC`. C=None means 1, or with gamma="learn" that it is learned too.
    n_vectors, kernel, gamma, sigma, unlimited
        As in `SparseKernelMachine`, which also lists the attributes.
    init, max_iter, tol, warm_start, random_state, verbose
        The search for the vectors, as there.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(500, noise=0.05, factor=0.5, random_state=0)
    >>> SparseLargeMarginClassifier(n_vectors=1, random_state=0).fit(X, y).score(X, y)
    1.0
    """

    def inner_problem(self, y: Targets, sample_weight: Floats) -> fitting.InnerProblem:
        problem = self._hinge(y, sample_weight)
        if isinstance(problem, fitting.JointHinge) and self._has_vectors_to_spare(len(y)):
            return replace(problem, stand_in=fitting.Hinge(self._signs(y), problem.costs))
        return problem

    def _has_vectors_to_spare(self, rows: int) -> bool:
        """Few rows hold the joint margin, and so many free coordinates would overfit them.

        Setting each class against the rest lets far more rows pull on the vectors.
        """
        vectors = self._wanted_vectors()
        return bool(
            not self._learns_widths()
            and vectors >= _SPARE_VECTORS_A_CLASS * len(self.classes_)
            and vectors * self.n_features_in_ >= _SPARE_COORDINATES_A_ROW * rows
        )


class SparseLogisticRegression(SparseClassifier):
    """Kernel logistic regression on `n_vectors` vectors, which gives probabilities.

    W(Z) = min ½ Σ β_kᵀKzβ_k − C Σ log p(yᵢ | xᵢ), where p is the softmax of the scores f_k.
    Two classes have one f, the log-odds of `classes_[1]`. The intercepts are free.

    Parameters
    ----------
    C, class_weight
        As in scikit-learn's `LogisticRegression`. C=None means 1, or with gamma="learn" that it is
        learned too.
    n_vectors, kernel, gamma, sigma, unlimited
        As in `SparseKernelMachine`, which also lists the attributes.
    init, max_iter, tol, warm_start, random_state, verbose
        The search for the vectors, as there.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(500, noise=0.05, factor=0.5, random_state=0)
    >>> model = SparseLogisticRegression(n_vectors=1, C=10, random_state=0).fit(X, y)
    >>> model.predict_proba([[0, 0], [2, 0]]).round(2).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """

    def inner_problem(self, y: Targets, sample_weight: Floats) -> fitting.InnerProblem:
        return fitting.Softmax(y, len(self.classes_), self._costs(y, sample_weight))

    def _logits(self, X: ArrayLike) -> Floats:
        outputs = self.outputs(X)
        return np.hstack([np.zeros_like(outputs), outputs]) if outputs.shape[1] == 1 else outputs

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probabilities of each row, with a column for each of `classes_`."""
        probabilities: Floats = softmax(self._logits(X), axis=1)
        return probabilities

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """Their logarithms, which stay finite where a probability underflows."""
        logarithms: Floats = log_softmax(self._logits(X), axis=1)
        return logarithms


@dataclass(eq=False, repr=False, kw_only=True)
class SparseFisherDiscriminant(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SparseClassifier):  # type: ignore[misc]
    """A classifier and a projection, on vectors that are placed for the largest Fisher ratio.

    W(Z) = −max βᵀAzβ / βᵀ(Sz + μKz)β, where Az and Sz are the covariances of K(Z, x) between and
    within the classes.

    Parameters
    ----------
    mu : float or None
        μ, by default 1/(2NC) for N rows.
    C, class_weight
        As in the paper, the final β and b are those of the large margin classifier with these.
        C=None means 1, or with gamma="learn" that it is learned too, or follows from `mu`.
    n_vectors, kernel, gamma, sigma, unlimited
        As in `SparseKernelMachine`, which also lists the attributes.
    init, max_iter, tol, warm_start, random_state, verbose
        The search for the vectors, as there.

    Attributes
    ----------
    direction_coef_ : array of shape (n_components, n_vectors)
        With `direction_intercept_` and `direction_remainders_`, it is to `transform` what
        `expansion_coef_` is to `outputs`. n_components is min(n_classes − 1, n_vectors).
    fisher_ratios_ : array of shape (n_components,)
        The ratio of each direction, falling.
    """

    mu: float | None = None

    def inner_problem(self, y: Targets, sample_weight: Floats) -> fitting.InnerProblem:
        weights = self._weighted(y, sample_weight)
        implied = 1 / (2 * weights.sum() * self._regularization())
        mu = implied if self.mu is None else fitting.check_positive(self.mu, "mu")
        return fitting.Fisher(self._signs(y), weights, mu)

    def _evidence(self, rows: Rows) -> fitting.Evidence:
        weights = self._weighted(rows.targets, rows.weights)
        evidence = fitting.SquareLossEvidence.of_fisher(rows, self._signs(rows.targets), weights)
        if self.mu is None:
            return evidence
        return replace(
            evidence, given=1 / (2 * weights.sum() * fitting.check_positive(self.mu, "mu"))
        )

    def _finish(self, span: fitting.VectorSpan, rows: Rows) -> fitting.FinalFit:
        final = self._largest_margin(span, rows)
        fisher = fitting.final_solve(replace(span, for_value=True))
        count = min(len(self.classes_) - 1, len(span.vectors))
        return fitting.FisherFit(
            final.expansion,
            replace(final.solution, value=fisher.solution.value),
            *fitting.fisher_directions(
                cast(fitting.Fisher, span.problem), fisher, span.rows.points, count
            ),
        )

    def _store(self, fit: fitting.FinalFit) -> None:
        super()._store(fit)
        found = cast(fitting.FisherFit, fit)
        self.direction_coef_ = found.directions[0, :, :-1].copy()
        self.direction_intercept_ = found.directions[0, :, -1].copy()
        self.direction_remainders_ = found.directions[1:].copy()
        self.fisher_ratios_ = found.ratios

    @property
    def _n_features_out(self) -> int:
        return min(len(self.classes_) - 1, len(self.expansion_vectors_))

    def transform(self, X: ArrayLike) -> Floats:
        """Each row's coordinates along Fisher's directions, the best first.

        As in `LinearDiscriminantAnalysis`, they have the mean 0 over the training rows, and the
        identity as their covariance within the classes, once μβᵀKzβ is added to that.
        """
        points = rows_to_predict(self, X)
        if not hasattr(self, "direction_coef_"):
            raise InputError(
                "This model was fitted by a kernlim that did not keep Fisher's directions. Fit it "
                "again to use transform; init=model.expansion_vectors_ and max_iter=0 keep its "
                "vectors."
            )
        leading = np.column_stack([self.direction_coef_, self.direction_intercept_])
        terms = np.array([leading, *self.direction_remainders_])
        return self._evaluate(replace(self._expansion(), terms=terms), points, scored=False)
