"""Kernel ridge regression in float64 that keeps its digits as the Gaussian widens."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from kernlim.core.bounds import check_count, check_flag
from kernlim.core.errors import InputError
from kernlim.core.pickles import PickledState
from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.floats.threads import one_blas_thread
from kernlim.numerics.estimators.floats.validation import as_input_errors, check_unmasked
from kernlim.numerics.estimators.stable.fallback import FallbackSolver, Training

_FEW_ROWS = 1000
_MAX_DIGITS = 15
_MODEL_PARAMETERS = ("sigma", "gamma", "epsilon", "alpha", "lam", "C", "p", "amplitude")


class StableKernelRidge(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Gaussian kernel ridge regression, or interpolation, that is accurate at any width.

    It solves (amplitude·K + αI)c = y, with K = exp(−‖x − x′‖²/2σ²). Every route estimates its own
    error at each test point. A point whose estimate is too large goes on to the next route,
    and in the end to certified arithmetic.

    Parameters
    ----------
    sigma, gamma, epsilon
        The width, scikit-learn's γ = 1/(2σ²), or SciPy's ε = √γ. With none, γ = 1/d, as in
        `KernelRidge`.
    alpha, lam, C, p
        The ridge, as `KernelRidge`'s α, as λ = α/n or as C = 1/(2α). With `p` it is multiplied by
        σ^(−2p), and `p` alone means λ = σ^(−2p). With none of them, f interpolates. Text such as
        "1e-400" is read exactly.
    amplitude
        A factor on the kernel: the Gaussian process's prior variance.
    digits
        The error may be 10^(−digits) of the largest value returned. Near the data, the largest
        fitted value counts as well.
    fallback
        Whether to take the certified route, which is far slower, where float64 cannot deliver.
        If not, `CertificationError` is raised there.
    unlimited
        Lift the limit on estimated time and memory.

    Attributes
    ----------
    route_
        "cholesky", "expansion" or "certified": the route chosen by `fit` or, after `predict`,
        the last one which that call needed.

    Examples
    --------
    >>> model = StableKernelRidge(sigma=1e8, alpha=1e-40).fit([[0], [1], [2], [3]], [0, 1, 4, 9])
    >>> model.predict([[1.5]]).round(6), model.route_
    (array([2.25]), 'expansion')
    """

    def __init__(
        self,
        sigma: object = None,
        alpha: object = None,
        *,
        gamma: object = None,
        epsilon: object = None,
        lam: object = None,
        C: object = None,
        p: object = None,
        amplitude: object = 1.0,
        digits: int = 10,
        fallback: bool = True,
        unlimited: bool = False,
    ) -> None:
        self.sigma, self.gamma, self.epsilon = sigma, gamma, epsilon
        self.alpha, self.lam, self.C, self.p = alpha, lam, C, p
        self.amplitude, self.digits = amplitude, digits
        self.fallback, self.unlimited = fallback, unlimited

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """`y` may have several columns."""
        self.__dict__.pop("_chain", None)  # A failed fit must not leave the last one behind.
        if check_count(self.digits, "digits") > _MAX_DIGITS:
            raise InputError(
                f"Float64 holds {_MAX_DIGITS} digits, not {self.digits}; "
                "kernlim.Tikhonov gives more."
            )
        fallback = check_flag(self.fallback, "fallback")
        settings = {name: getattr(self, name) for name in _MODEL_PARAMETERS}
        settings["unlimited"] = check_flag(self.unlimited, "unlimited")
        check_unmasked(X=X, y=y)
        with as_input_errors():
            X, y = validate_data(
                self, X, y, dtype=np.float64, multi_output=True, y_numeric=True, copy=True
            )
            targets = np.array(y, dtype=np.float64)
        if self.sigma is None and self.gamma is None and self.epsilon is None:
            settings["gamma"] = f"1/{X.shape[1]}"
        self._one_column = targets.ndim == 1
        self._small = len(X) < _FEW_ROWS
        chain = FallbackSolver(
            Training(
                points=X,
                targets=targets.reshape(len(X), -1),
                settings=settings,
                digits=self.digits,
                fallback=fallback,
            )
        )
        with self._threads():
            chain.fit()
        self._chain = chain
        return self

    def __getstate__(self) -> PickledState:
        """Plain data only, so that a stored model gets the routes of the release that loads it."""
        state = dict(super().__getstate__())
        if chain := state.pop("_chain", None):
            state |= {"_training": chain.training, "_route": chain.route}
        return state

    def __setstate__(self, state: PickledState) -> None:
        state = {"epsilon": None, "C": None, **state}  # Release 0.1.0 had neither.
        if chain := state.pop("_chain", None):
            state |= {"_training": _training_of_release_0_1(vars(chain)), "_route": chain.route}
        if "_training" in state:
            state["_chain"] = FallbackSolver(state.pop("_training"), state.pop("_route"))
        super().__setstate__(state)

    def _threads(self) -> AbstractContextManager[None]:
        """NumPy and SciPy each bring a BLAS, and on small matrices their threads only collide."""
        return one_blas_thread() if self._small else nullcontext()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_chain")

    @property
    def route_(self) -> str:
        """The name of the route that answers."""
        check_is_fitted(self)
        return self._chain.route

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """f at each row of X and, if asked, the Gaussian process's deviation without noise."""
        check_is_fitted(self)
        return_std = check_flag(return_std, "return_std")
        check_unmasked(X=X)
        with as_input_errors():
            points = validate_data(self, X, dtype=np.float64, reset=False)
        with self._threads():
            return self._predict(points, return_std)

    def _predict(self, X: Floats, return_std: bool) -> Any:
        chain = self._chain
        mean = chain.mean(X)
        if not return_std:
            return self._shaped(mean)
        for_mean = chain.route
        deviation = np.repeat(chain.deviation(X), mean.shape[1], axis=1)
        chain.route = max(for_mean, chain.route, key=("cholesky", "expansion", "certified").index)
        return self._shaped(mean), self._shaped(deviation)

    def _shaped(self, columns: Floats) -> Floats:
        return columns[:, 0] if self._one_column else columns


def _training_of_release_0_1(chain: Mapping[str, Any]) -> Training:
    """That release pickled its chain whole. Its routes, with their error estimates, are dropped."""
    points, targets = chain["_data"]
    settings = chain["_settings"] | {"unlimited": bool(chain["_settings"]["unlimited"])}
    if isinstance(settings["gamma"], fmpq):
        settings["gamma"] = str(settings["gamma"])
    return Training(
        points=points,
        targets=targets,
        settings=settings,
        digits=chain["_digits"],
        fallback=bool(chain["_fallback"]),
    )
