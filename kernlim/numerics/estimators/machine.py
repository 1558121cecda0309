"""What every sparse estimator shares: fitting by the direct method, and evaluating the result."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from kernlim.core.bounds import Work, check_count
from kernlim.core.data import count, matched_columns
from kernlim.core.errors import InputError, shorten, suggest
from kernlim.numerics.estimators import inputs
from kernlim.numerics.estimators.direct import DirectMethod
from kernlim.numerics.estimators.exchange import apart
from kernlim.numerics.estimators.float_kernel import FloatKernel, Floats, blocks
from kernlim.numerics.estimators.inner import InnerProblem
from kernlim.numerics.estimators.marginal import Evaluation, MarginalFunction
from kernlim.numerics.estimators.rows import Indices, Rows, merge_rows
from kernlim.numerics.estimators.starts import STARTS, k_means_start, random_start
from kernlim.numerics.estimators.threads import one_blas_thread
from kernlim.theory.kernels import read_kernel
from kernlim.theory.marginal import read_definite_kernel

DEFAULT_VECTORS = 50
MAX_ITER = 1000
TOL = 5e-4

_THREADED_FROM = 256


@contextmanager
def numerics(vectors: int) -> Iterator[None]:
    """A trial step may overflow. It is then rejected, and the final result is checked."""
    with (
        one_blas_thread() if vectors < _THREADED_FROM else nullcontext(),
        np.errstate(all="ignore"),
    ):
        yield


@dataclass(frozen=True)
class Frame:
    """Coordinates in which σ = 1 and, for a radial kernel, the data lie around the origin."""

    origin: Floats
    sigma: float

    @classmethod
    def around(cls, points: Floats, kernel: FloatKernel, sigma: float) -> Self:
        # A median, so that one wild row cannot carry the origin away from all the others.
        sample = np.sort(points[:: len(points) // 256 + 1], axis=0)
        return cls(sample[len(sample) // 2] * kernel.kernel.radial, sigma)

    def enter(self, points: Any) -> Floats:
        moved: Floats = np.subtract(points, self.origin, dtype=np.float64)
        moved /= self.sigma
        return moved

    def leave(self, points: Floats) -> Floats:
        return points * self.sigma + self.origin


class SparseKernelMachine(BaseEstimator):  # type: ignore[misc]
    """f(x) = Σ_u β_u κ(z_u, x) + b, with a few vectors z_u that are placed to minimise W(Z).

    To make a machine of your own, subclass this and define `inner_problem`.

    Parameters
    ----------
    n_vectors : int or None
        How many vectors all the outputs share. None means as many as `init` holds, or 50.
    kernel : str or SymPy expression
        A positive definite kernel, by name or formula. "rbf" means "gaussian".
    gamma : "scale", "auto" or float
        The Gaussian's exp(−γ‖x − z‖²), as in `SVC`. The two rules serve every kernel.
    sigma : float or None
        The width itself, σ² = 1/(2γ), in place of `gamma`.
    init : "k-means", "random", "greedy" or array of shape (n_vectors, n_features)
        Where the vectors start. "greedy" grows them from one.
    max_iter : int
        The most L-BFGS steps to take. With 0, the vectors stay where they start.
    tol : float
        The search ends when a step lowers W by less than this fraction, on average.
    warm_start : bool
        Start from the last fit's vectors, adding or dropping some if `n_vectors` has changed.
    random_state : int, RandomState or None
    verbose : bool
        Print progress to standard error.
    unlimited : bool
        Fit even if that is estimated to take over an hour or half the memory.

    Attributes
    ----------
    expansion_vectors_ : array of shape (n_vectors, n_features)
    expansion_coef_ : array of shape (n_outputs, n_vectors)
    intercept_ : array of shape (n_outputs,)
    objective_ : float
        W(Z) at the final vectors, unsmoothed.
    kernel_, sigma_ : the kernel's name and its width.
    n_iter_ : int
        The steps taken. It is 1 if every distinct row became a vector, with no search.
    """

    def __init__(
        self,
        n_vectors: int | None = None,
        *,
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

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments unchanged, as scikit-learn asks."""
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    def inner_problem(self, y: Any, sample_weight: Floats) -> InnerProblem:
        """The problem to solve at each Z. The rows have been sorted, and repeats merged."""
        raise NotImplementedError(f"{type(self).__name__} must define inner_problem.")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Place the vectors, and solve the true inner problem for them."""
        rows = self._read(X, y, sample_weight)
        with numerics(self._wanted_vectors()):
            self._fit_rows(rows)
        return self

    def marginal(
        self, vectors: Any, X: Any, y: Any = None, sample_weight: Any = None
    ) -> tuple[float, Floats]:
        """W and ∇W at these vectors, in float64. The estimator is not fitted or changed."""
        twin = clone(self)
        rows = twin._read(X, y, sample_weight)
        kernel, frame, rows = twin._enter(rows)
        start = frame.enter(twin._check_vectors(vectors, "vectors"))
        with numerics(len(start)):
            at = twin._pose(kernel, rows)[0](start)
            return at.value, at.gradient / frame.sigma

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        with inputs.as_input_errors():
            X, y = self._validate(X, y)
            weights = inputs.check_weights(sample_weight, X.shape[0])
            self._work(*X.shape).require(self.unlimited)
            X = np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64, order="C")
            if not weights.all():
                kept = weights > 0
                X, y, weights = X[kept], None if y is None else y[kept], weights[kept]
            inputs.check_magnitude(X, "X")
            return merge_rows(X, self._encode(y), weights)

    def _validate(self, X: Any, y: Any) -> tuple[Any, Any]:
        tags = self.__sklearn_tags__()
        unsupervised = tags.estimator_type == "outlier_detector" or tags.transformer_tags
        if unsupervised or (y is None and not tags.target_tags.required):
            return validate_data(self, X, accept_sparse="csr"), None
        many = tags.estimator_type != "classifier"
        X, y = validate_data(self, X, y, accept_sparse="csr", multi_output=many)
        return X, y.toarray() if sparse.issparse(y) else y

    def _encode(self, y: Any) -> Any:
        """The targets, as `inner_problem` gets them."""
        return y

    def _work(self, rows: int, dim: int) -> Work:
        vectors = min(rows, self._wanted_vectors())
        steps = min(self._max_steps(), 100) + 10
        flops = vectors * (rows * (dim + vectors + 50) + vectors**2)
        return Work(steps * flops / 2e10, 8 * (rows * (vectors + 3 * dim + 20) + 6 * vectors**2))

    def _max_steps(self) -> int:
        return check_count(self.max_iter, "max_iter", 0)

    def _wanted_vectors(self) -> int:
        if self.n_vectors is not None:
            return check_count(self.n_vectors, "n_vectors")
        if isinstance(self.init, str):
            return DEFAULT_VECTORS
        return len(self._check_vectors(self.init, "init"))

    def _check_vectors(self, vectors: Any, name: str) -> Floats:
        vectors = matched_columns(vectors, list(getattr(self, "feature_names_in_", ())), name)
        with inputs.as_input_errors():
            checked: Floats = check_array(vectors, dtype=np.float64, input_name=name, copy=True)
        if checked.shape[1] != self.n_features_in_:
            raise InputError(
                f"{name} has {count(checked.shape[1], 'column')}, but X has {self.n_features_in_}."
            )
        inputs.check_magnitude(checked, name)
        return checked

    def _enter(self, rows: Rows) -> tuple[FloatKernel, Frame, Rows]:
        kernel = FloatKernel(read_definite_kernel(self.kernel, rows.points.shape[1]))
        sigma = inputs.choose_width(kernel.kernel, self.gamma, self.sigma, rows)
        frame = Frame.around(rows.points, kernel, sigma)
        points = frame.enter(rows.points)
        with np.errstate(all="ignore"):
            kernel.check_on(points)
        return kernel, frame, replace(rows, points=points)

    def _pose(self, kernel: FloatKernel, rows: Rows) -> tuple[MarginalFunction, Indices | None]:
        """W, and the rows that it is about if those are not all."""
        problem = self.inner_problem(rows.targets, rows.weights)
        return MarginalFunction(kernel, rows.points, problem), None

    def _fit_rows(self, rows: Rows) -> None:
        kernel, frame, scaled = self._enter(rows)
        function, subset = self._pose(kernel, scaled)
        given = self._given_vectors()
        vectors = self._place(function, frame, rows if subset is None else rows.take(subset), given)
        # From the vectors as they are stored, which differ by rounding if the data are offset.
        final = self._finish(function, frame.enter(vectors), scaled)
        if given is not None and given is not vectors and len(given) == len(vectors):
            # The search lowers a smoothed W, so an excellent start might have been better.
            start = self._finish(function, frame.enter(given), scaled)
            if start.value < final.value:
                vectors, final = given, start
        self._store(vectors, final, frame.sigma)

    def _finish(self, function: MarginalFunction, vectors: Floats, rows: Rows) -> Evaluation:
        """The solution that gives the fitted β, b and objective."""
        return function(vectors)

    def _store(self, vectors: Floats, fit: Evaluation, sigma: float) -> None:
        coefficients = fit.coefficients.T.copy()
        if not (np.isfinite(coefficients).all() and np.isfinite(fit.value)):
            raise InputError(
                "The fit overflowed float64. Standardise X, or give a larger width or more "
                "regularization."
            )
        if not fit.solution.converged:
            _warn_unconverged("The coefficients for the final vectors did not converge.")
        self.kernel_, self.sigma_ = fit.function.kernel.kernel.name, sigma
        self.expansion_vectors_, self.expansion_coef_ = vectors, coefficients
        self.intercept_ = np.zeros(len(coefficients)) + fit.solution.intercept
        self.objective_ = fit.value

    def _given_vectors(self) -> Floats | None:
        if self.warm_start and hasattr(self, "expansion_vectors_"):
            return self._check_vectors(self.expansion_vectors_, "The last fit of this warm start")
        if isinstance(self.init, str):
            if self.init not in STARTS:
                hint = suggest(self.init, list(STARTS))
                raise InputError(f"Unknown init {shorten(self.init)}. {hint}")
            return None
        vectors = self._check_vectors(self.init, "init")
        if len(vectors) != self._wanted_vectors():
            raise InputError(
                f"init holds {count(len(vectors), 'vector')}, but n_vectors is {self.n_vectors}."
            )
        return vectors

    def _place(
        self, function: MarginalFunction, frame: Frame, rows: Rows, given: Floats | None
    ) -> Floats:
        """The final vectors, in the user's coordinates."""
        wanted, steps = self._wanted_vectors(), self._max_steps()
        with inputs.as_input_errors():
            random = check_random_state(self.random_state)
        tol = inputs.check_positive(self.tol, "tol", zero=True)
        self.n_iter_ = min(steps, 1)
        if given is not None and len(given) == wanted and not steps:
            return given
        if wanted >= len(rows.firsts):
            if wanted > len(rows.firsts) and self.n_vectors is not None:
                warnings.warn(
                    f"n_vectors is {wanted:,}, but there are only "
                    f"{count(len(rows.firsts), 'distinct point')} to expand on. Each becomes a "
                    "vector, which gives the full machine.",
                    stacklevel=4,
                )
            return rows.points[rows.firsts]
        if given is not None:
            start = given
        elif self.init == "k-means":
            start = k_means_start(rows, wanted, random)
        else:
            start = random_start(rows, wanted if self.init == "random" else 1, random)
        if len(start) == wanted and not steps:
            return start
        search = DirectMethod(
            function.kernel, function.points, function.problem, random, steps, tol,
            bool(self.verbose),
        )  # fmt: skip
        vectors = search.minimise(search.resize(apart(frame.enter(start), function.points), wanted))
        self.n_iter_ = search.iterations
        if not search.converged:
            _warn_unconverged(f"The vectors were still moving after max_iter={steps} steps.")
        return frame.leave(vectors)

    def outputs(self, X: Any) -> Floats:
        """f(x) for each row, with a column for each output. It works in blocks of rows."""
        check_is_fitted(self, "expansion_coef_")
        with inputs.as_input_errors():
            X = validate_data(self, X, accept_sparse="csr", reset=False)
        kernel = FloatKernel(read_kernel(self.kernel_))
        frame = Frame.around(self.expansion_vectors_, kernel, self.sigma_)
        vectors = frame.enter(self.expansion_vectors_)
        outputs = np.empty((X.shape[0], len(self.intercept_)))
        with numerics(len(vectors)):
            for rows in blocks(X.shape[0], max(vectors.shape)):
                block = frame.enter(X[rows].toarray() if sparse.issparse(X) else X[rows])
                outputs[rows] = kernel(block, vectors) @ self.expansion_coef_.T + self.intercept_
                if not np.isfinite(outputs[rows]).all():
                    raise InputError("The kernel overflows on some rows of X; check their scale.")
        return outputs

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "expansion_coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _warn_unconverged(what: str) -> None:
    advice = "Standardise X, regularize more, or raise max_iter or tol."
    warnings.warn(f"{what} {advice}", ConvergenceWarning, stacklevel=5)
