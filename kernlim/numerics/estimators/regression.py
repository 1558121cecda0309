"""Sparse kernel ridge regression."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array

from kernlim.numerics.estimators import fitting
from kernlim.numerics.estimators.floats.points import Floats
from kernlim.numerics.estimators.floats.rows import Rows, Targets
from kernlim.numerics.estimators.machine import SparseKernelMachine


@dataclass(eq=False, repr=False, kw_only=True)
class SparseKernelRidge(MultiOutputMixin, RegressorMixin, SparseKernelMachine):  # type: ignore[misc]
    """Kernel ridge regression on `n_vectors` vectors, which all the targets share.

    Parameters
    ----------
    alpha : float or None
        As in `KernelRidge`: W(Z) = min αβᵀKzβ + Σ (f(xᵢ) − yᵢ)². None means 1, or with
        gamma="learn" that it is learned too.
    fit_intercept : bool
        Whether f has a free intercept. `KernelRidge` has none.
    n_vectors, kernel, gamma, sigma, unlimited
        As in `SparseKernelMachine`, which also lists the attributes.
    init, max_iter, tol, warm_start, random_state, verbose
        The search for the vectors, as there.
    """

    alpha: float | None = None
    fit_intercept: bool = True

    _regularizer = "alpha"

    @classmethod
    def from_model(
        cls,
        model: Any,
        n_vectors: int,
        X: ArrayLike | None = None,
        y: ArrayLike | None = None,
        **options: Any,
    ) -> Self:
        """Compress a fitted `SVR`, `NuSVR`, `KernelRidge` or Gaussian process. It needs no data.

        Parameters
        ----------
        model : SVR, NuSVR, KernelRidge or GaussianProcessRegressor
            Or a search whose best estimator is one. Of a Gaussian process, the mean is kept.
        n_vectors, X, y, **options
            As in `ReducedSetClassifier.from_svc`.

        Returns
        -------
        SparseKernelRidge
            Fitted. Its `fidelity_` is a cautious estimate of the worst target's R² against `model`.
        """
        return fitting.compress_regressor(cls, model, X, y, {"n_vectors": n_vectors, **options})

    def _encode(self, y: Targets) -> Targets:
        targets: Floats = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        fitting.check_magnitude(targets, "y")
        self._flat_targets = targets.ndim == 1
        return targets.reshape(len(targets), -1)

    def inner_problem(self, y: Targets, sample_weight: Floats) -> fitting.InnerProblem:
        alpha = self._regularization()
        return fitting.RidgeProblem(y, sample_weight, alpha, bool(self.fit_intercept))

    def _evidence(self, rows: Rows) -> fitting.Evidence:
        return fitting.SquareLossEvidence.of(rows, bool(self.fit_intercept))

    def predict(self, X: ArrayLike) -> Floats:
        """f at each row, with a column for each target if `y` had columns."""
        outputs = self.outputs(X)
        return outputs[:, 0] if self._flat_targets else outputs
