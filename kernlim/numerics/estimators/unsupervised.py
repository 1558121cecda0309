"""The sparse machines that take no targets: the one-class SVM, and kernel PCA."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, OutlierMixin, TransformerMixin

from kernlim.core.bounds import check_count
from kernlim.core.errors import InputError
from kernlim.numerics.estimators import fitting
from kernlim.numerics.estimators.floats.points import ROUNDING, Floats
from kernlim.numerics.estimators.floats.rows import Rows, Targets
from kernlim.numerics.estimators.machine import SparseKernelMachine

# Rows this near the boundary, beside ρ and the largest |f|, count as lying on it.
_ON_BOUNDARY = 1e-9


@dataclass(eq=False, repr=False, kw_only=True)
class SparseOneClassSVM(OutlierMixin, SparseKernelMachine):  # type: ignore[misc]
    """A one-class SVM on `n_vectors` vectors.

    W(Z) = min ½βᵀKzβ − νNρ + Σ max(0, ρ − βᵀK(Z, xᵢ)). The scores have the scale of
    `OneClassSVM`'s.

    Parameters
    ----------
    nu : float
        ν, which bounds the share of training rows that fall outside.
    n_vectors, kernel, gamma, sigma, unlimited
        As in `SparseKernelMachine`, which also lists the attributes.
    init, max_iter, tol, warm_start, random_state, verbose
        The search for the vectors, as there.
    """

    nu: float = 0.5

    _why_fixed_widths = "W is least when they are infinite, where all rows look alike"

    @classmethod
    def from_model(
        cls, model: Any, n_vectors: int, X: ArrayLike | None = None, **options: Any
    ) -> Self:
        """Compress a fitted `OneClassSVM`, and keep its boundary. It needs no data.

        Parameters
        ----------
        model : OneClassSVM
        n_vectors, X, **options
            As in `ReducedSetClassifier.from_svc`.

        Returns
        -------
        SparseOneClassSVM
            Fitted. Its `fidelity_` is a cautious estimate of the share of new rows that get
            `model`'s label.
        """
        return fitting.compress_one_class(cls, model, X, {"n_vectors": n_vectors, **options})

    def inner_problem(self, y: Targets, sample_weight: Floats) -> fitting.InnerProblem:
        return fitting.Hinge.one_class(sample_weight, fitting.check_positive(self.nu, "nu", 1))

    def _finish(self, span: fitting.VectorSpan, rows: Rows) -> fitting.FinalFit:
        """Lower ρ by the solver's error, so that the rows on the boundary are all inliers.

        Only a row whose multiplier is at its bound can lie outside, which is why ν bounds them.
        """
        fit = fitting.final_solve(span)
        if fit.expansion.exponents is not None:
            return fit  # The final solve has done so, at each row's own scale.
        decisions = fit.expansion(rows.points, self._scores)[:, 0]
        inside = fit.solution.multipliers[:, 0] < fitting.AT_BOUND * rows.weights
        shortfall = -decisions.min(initial=0, where=inside)
        offset = abs(fit.expansion.intercept[0])
        slack = 2 * shortfall + _ON_BOUNDARY * min(offset, np.abs(decisions).max())
        if len(fit.expansion.terms) == 1:
            slack += 4 * ROUNDING * offset
        return replace(fit, expansion=fit.expansion.raised(slack))

    @property
    def offset_(self) -> float:
        """ρ."""
        return -float(self.intercept_[0])

    def decision_function(self, X: ArrayLike) -> Floats:
        """Negative for an outlier."""
        return self.outputs(X)[:, 0]

    def score_samples(self, X: ArrayLike) -> Floats:
        """βᵀK(Z, x) for each row, which is lower for outliers."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: ArrayLike) -> Targets:
        """1 for an inlier, and −1 for an outlier."""
        return np.where(self.decision_function(X) >= 0, 1, -1)


@dataclass(eq=False, repr=False, kw_only=True)
class SparseKernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SparseKernelMachine):  # type: ignore[misc]
    """Kernel principal components that all lie in the span of `n_vectors` vectors.

    Parameters
    ----------
    n_components : int or None
        W(Z) is minus the variance of so many components. None keeps one for each vector, and makes
        those 0 whose variance is below 1e-12 of the first's.
    n_vectors, kernel, gamma, sigma, unlimited
        As in `SparseKernelMachine`, which also lists the attributes.
    init, max_iter, tol, warm_start, random_state, verbose
        The search for the vectors, as there.

    Attributes
    ----------
    explained_variance_ : array of shape (n_components,)
    """

    n_components: int | None = None

    _why_fixed_widths = "W is least when they blot out all but the features with fewest values"

    def inner_problem(self, y: Targets, sample_weight: Floats) -> fitting.InnerProblem:
        vectors = self._wanted_vectors()
        if self.n_components is None:
            count = min(vectors, len(sample_weight))
            return fitting.PrincipalComponents(sample_weight, count, negligible=fitting.TOLERANCE)
        if check_count(self.n_components, "n_components") > vectors:
            raise InputError(
                f"n_components is {self.n_components}, but {vectors} vectors span no more than "
                f"{vectors} directions; raise n_vectors."
            )
        return fitting.PrincipalComponents(sample_weight, self.n_components)

    def _store(self, fit: fitting.FinalFit) -> None:
        super()._store(fit)
        self.explained_variance_ = np.asarray(fit.solution.penalty) / 2

    @property
    def _n_features_out(self) -> int:
        return len(self.intercept_)

    def transform(self, X: ArrayLike) -> Floats:
        """The components of each row."""
        return self.outputs(X)
