"""What every sparse estimator shares: fitting by the direct method, and evaluating the result."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier, is_outlier_detector
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from kernlim.core.bounds import Work, check_count, check_flag
from kernlim.core.errors import InputError, count, shorten, suggest
from kernlim.numerics.estimators import fitting
from kernlim.numerics.estimators.final.kernel_sum import KernelSum
from kernlim.numerics.estimators.floats.coordinates import ScaledCoordinates
from kernlim.numerics.estimators.floats.gaussian import FloatGaussian
from kernlim.numerics.estimators.floats.points import Floats, Indices, Points, as_points, dense
from kernlim.numerics.estimators.floats.rows import Rows, Targets, merge_rows
from kernlim.numerics.estimators.floats.threads import one_blas_thread
from kernlim.numerics.estimators.floats.validation import (
    as_input_errors,
    check_unmasked,
    rows_to_predict,
)

if TYPE_CHECKING:
    import sympy

DEFAULT_VECTORS = 50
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


@dataclass(eq=False, repr=False, kw_only=True)
class SparseKernelMachine(BaseEstimator):  # type: ignore[misc]
    """f(x) = Σ_u β_u κ(z_u, x) + b, with a few vectors z_u that are placed to minimise W(Z).

    To make a machine of your own, subclass this and define `inner_problem`.

    Parameters
    ----------
    n_vectors : int or None
        How many vectors all the outputs share. None means as many as `init` holds, or 50.
    kernel : str or SymPy expression
        A positive definite kernel, by name or formula. "rbf" means "gaussian".
    gamma : "scale", "auto", "learn" or float
        The Gaussian's exp(−γ‖x − z‖²), as in `SVC`. The three rules serve every kernel. "learn"
        fits a width for each feature, and `C` or `alpha` too, unless that is given.
    sigma : float, array of shape (n_features,) or None
        The width itself, σ² = 1/(2γ), or one for each feature, in place of `gamma`.
    init : "k-means", "random", "greedy" or array of shape (n_vectors, n_features)
        Where the vectors start. "greedy" grows them from one.
    max_iter : int
        The most L-BFGS steps to take. With 0, the vectors stay where they start.
    tol : float
        The search ends when a step lowers W by less than this fraction, on average.
    warm_start : bool
        Start from the last fit's vectors, adding or dropping some if `n_vectors` has changed.
        With gamma="learn", start from its widths and regularization too.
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
    expansion_remainders_ : array of shape (n_terms, n_outputs, n_vectors + 1)
        Empty, unless the sum for f cancels too much for float64. Then these terms are to be
        added to [β, b], and `outputs` works with more bits.
    remainder_exponents_ : None or array of shape (n_outputs, n_vectors + 1)
        If not None, the remainders are in units of 2 to these powers.
    objective_ : float
        W(Z) at the final vectors, unsmoothed.
    kernel_ : str
    sigma_ : float or array of shape (n_features,)
        The width, or one for each feature.
    C_ or alpha_ : float
        The regularization that was used, in the machines that have such a parameter.
    n_iter_ : int
        The steps taken. It is 1 if every distinct row became a vector, with no search.
    """

    n_vectors: int | None = field(default=None, kw_only=False)
    kernel: str | sympy.Expr = "gaussian"
    gamma: float | str = "scale"
    sigma: ArrayLike | None = None
    init: str | ArrayLike = "k-means"
    max_iter: int = 1000
    tol: float = TOL
    warm_start: bool = False
    random_state: int | np.random.RandomState | None = None
    verbose: bool = False
    unlimited: bool = False

    # The parameter that gamma="learn" chooses if it is None, or why there is nothing to learn from.
    _regularizer: ClassVar[str | None] = None
    _why_fixed_widths: ClassVar[str | None] = None

    def inner_problem(self, y: Targets, sample_weight: Floats) -> fitting.InnerProblem:
        """The problem to solve at each Z. The rows have been sorted, and repeats merged."""
        raise NotImplementedError(f"{type(self).__name__} must define inner_problem.")

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Place the vectors, and solve the true inner problem for them.

        If this raises, the estimator stays as it was.
        """
        before = vars(self).copy()
        try:
            rows = self._read(X, y, sample_weight)
            self._follow_columns(list(before.get("feature_names_in_", ())))
            with numerics(self._wanted_vectors()):
                if self._learns_widths():
                    fitting.fit_with_widths(self, rows)
                else:
                    self._fit_rows(rows)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def marginal(
        self,
        vectors: ArrayLike,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> tuple[float, Floats]:
        """W and ∇W at these vectors. The estimator is not fitted or changed.

        With gamma="learn", they are taken at the widths and regularization of the last fit.
        """
        twin = self._with_learned_widths() if self._learns_widths() else clone(self)
        if self._learns_widths():
            with as_input_errors():  # The widths belong to the columns as they were fitted.
                validate_data(self, X, accept_sparse="csr", reset=False)
        rows = twin._read(X, y, sample_weight)
        kernel, frame, scaled = twin._enter(rows)
        Z = twin._check_vectors(vectors, "vectors")
        with numerics(len(Z)):
            function, subset = twin._pose(kernel, scaled)
            rows = rows if subset is None else rows.take(subset)
            span = fitting.VectorSpan(kernel, frame, Z, rows, function.problem, twin.unlimited)
            return fitting.value_and_gradient(replace(span, for_value=True))

    def _learns_widths(self) -> bool:
        return isinstance(self.gamma, str) and self.gamma == "learn"

    def _evidence(self, rows: Rows) -> fitting.Evidence:
        """What gamma="learn" judges the widths by."""
        why = self._why_fixed_widths or "its loss is no likelihood by which to judge them"
        raise InputError(
            f'gamma="learn" cannot learn widths for this machine: {why}. Give a number for gamma, '
            "or a width for each feature as sigma."
        )

    def _regularization(self) -> float:
        """C or alpha: as it is given, or else as it was last learned, or else 1."""
        name = str(self._regularizer)
        if (given := getattr(self, name)) is not None:
            return fitting.check_positive(given, name, zero=name == "alpha")
        return getattr(self, f"{name}_", 1.0) if self._learns_widths() else 1.0

    def _with_learned_widths(self) -> Self:
        """An unfitted copy whose parameters hold what this one has learned."""
        check_is_fitted(self, msg='With gamma="learn", W has no widths until %(name)s is fitted.')
        learned = {str(self._regularizer): self._regularization()}
        twin: Self = clone(self).set_params(gamma="scale", sigma=self.sigma_, **learned)
        return twin

    def _follow_columns(self, old_names: list[str]) -> None:
        """Put what a warm start takes from the last fit in the order of the new columns."""
        names = self._columns()
        if names and sorted(names) == sorted(old_names) and hasattr(self, "expansion_vectors_"):
            order = [old_names.index(name) for name in names]
            self.expansion_vectors_: Floats = self.expansion_vectors_.take(order, axis=1)
            self.sigma_: Any = self.sigma_[order] if np.ndim(self.sigma_) else self.sigma_

    def _check_flags(self) -> None:
        for name in ("warm_start", "verbose", "unlimited", "fit_intercept", "modified"):
            value = getattr(self, name, False)
            # As in scikit-learn, verbose may also be a level.
            if not (name == "verbose" and isinstance(value, Integral) and int(value) > 0):
                check_flag(value, name)

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        self._check_flags()
        check_unmasked(X=X, y=y, sample_weight=sample_weight)
        with as_input_errors():
            X, y = self._validate(X, y)
            weights = fitting.check_weights(sample_weight, X.shape[0])
            rows, dim = X.shape
            self._work(rows, dim, X.size / rows).require(self.unlimited)
            X = as_points(X)
            if not weights.all():
                kept = weights > 0
                X, y, weights = X[kept], None if y is None else y[kept], weights[kept]
            fitting.check_magnitude(X, "X")
            return merge_rows(X, self._encode(y), weights)

    def _validate(self, X: Any, y: Any) -> tuple[Any, Any]:
        tags = self.__sklearn_tags__()
        unsupervised = tags.estimator_type == "outlier_detector" or tags.transformer_tags
        if (unsupervised or y is None) and not tags.target_tags.required:
            return validate_data(self, X, accept_sparse="csr"), None
        many = tags.estimator_type != "classifier"
        X, y = validate_data(self, X, y, accept_sparse="csr", multi_output=many)
        return X, y.toarray() if sparse.issparse(y) else y

    def _encode(self, y: Targets) -> Targets:
        """The targets, as `inner_problem` gets them."""
        return y

    def _work(self, rows: int, dim: int, stored: float) -> Work:
        """`stored` is the mean count of numbers that X holds for a row: fewer, if it is sparse."""
        vectors = min(rows, self._wanted_vectors())
        steps = min(self._max_steps(), 100) * (1 + self._learns_widths()) + 10
        # Empirical: a sparse product is slower by the number, and L-BFGS keeps copies of Z.
        per_row = min(dim, 10 * stored)
        flops = vectors * (
            rows * (per_row + vectors + 50) + vectors**2 + dim * (8 * vectors + 1000)
        )
        floats = rows * (vectors + 3 * min(dim, 3 * stored) + 20) + 6 * vectors**2
        copies = 45 if self._max_steps() else 8
        return Work(steps * flops / 2e10, 8 * (floats + dim * (copies * vectors + 300)))

    def _max_steps(self) -> int:
        return check_count(self.max_iter, "max_iter", 0)

    def _wanted_vectors(self) -> int:
        if self.n_vectors is not None:
            return check_count(self.n_vectors, "n_vectors")
        if isinstance(self.init, str):
            return DEFAULT_VECTORS
        return len(self._check_vectors(self.init, "init"))

    def _check_vectors(self, vectors: ArrayLike, name: str) -> Floats:
        return fitting.check_vectors(vectors, name, self._columns(), self.n_features_in_)

    def _columns(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", ()))

    def _random(self) -> np.random.RandomState:
        with as_input_errors():
            random: np.random.RandomState = check_random_state(self.random_state)
        return random

    def _enter(
        self, rows: Rows, sigma: float | Floats | None = None
    ) -> tuple[fitting.FloatKernel, ScaledCoordinates, Rows]:
        """The kernel, and the rows in its coordinates. `sigma` overrides the parameters."""
        kernel = fitting.float_kernel(self.kernel, rows.points.shape[1])
        if sigma is None:
            sigma = fitting.choose_width(
                kernel.kernel, self.gamma, self.sigma, rows, self._columns()
            )
        frame = ScaledCoordinates.around(rows.points, kernel, sigma)
        points = frame.enter(rows.points)
        with np.errstate(all="ignore"):
            kernel.check_on(points)
        return kernel, frame, replace(rows, points=points)

    def _pose(
        self, kernel: fitting.FloatKernel, rows: Rows
    ) -> tuple[fitting.MarginalFunction, Indices | None]:
        """W, and the rows that it is about if those are not all."""
        problem = self.inner_problem(rows.targets, rows.weights)
        return fitting.MarginalFunction(kernel, rows.points, problem), None

    def _fit_rows(self, rows: Rows) -> None:
        kernel, frame, scaled = self._enter(rows)
        function, subset = self._pose(kernel, scaled)
        given = self._given_vectors()
        posed = rows if subset is None else rows.take(subset)
        vectors = self._place(function, frame, posed, given)
        span = fitting.VectorSpan(kernel, frame, vectors, posed, function.problem, self.unlimited)
        self._store(self._best_fit(span, rows, given))

    def _best_fit(
        self, span: fitting.VectorSpan, rows: Rows, given: Floats | None
    ) -> fitting.FinalFit:
        final = self._finish(span, rows)
        if given is not None and given is not span.vectors and len(given) == len(span.vectors):
            # The search lowers a smoothed W, so an excellent start might have been better.
            start = self._finish(replace(span, vectors=given), rows)
            if start.solution.value < final.solution.value:
                return start
        return final

    def _finish(self, span: fitting.VectorSpan, rows: Rows) -> fitting.FinalFit:
        """The solution that gives the fitted β, b and objective. `rows` are all the rows."""
        return fitting.final_solve(span)

    def _store(self, fit: fitting.FinalFit) -> None:
        expansion = fit.expansion
        if not (np.isfinite(expansion.terms).all() and np.isfinite(fit.solution.value)):
            raise InputError(
                "The fit overflowed float64. Standardise X, or give a larger width or more "
                "regularization."
            )
        if not fit.solution.converged:
            _warn_unconverged("The coefficients for the final vectors did not converge.")
        self.kernel_, self.sigma_ = expansion.kernel.name, expansion.sigma
        # Kept as floats, so that prediction need not read the formula again.
        form = fitting.float_kernel(self.kernel_, expansion.vectors.shape[1]).kernel.as_gaussian
        self._gaussians = {self.kernel_: tuple(map(float, form))} if form else {}
        self.expansion_vectors_ = expansion.vectors
        self.expansion_coef_ = expansion.coefficients.copy()
        self.intercept_ = expansion.intercept.copy()
        self.expansion_remainders_ = expansion.terms[1:].copy()
        self.remainder_exponents_ = expansion.exponents
        self.objective_ = float(fit.solution.value)
        if self._regularizer:
            setattr(self, f"{self._regularizer}_", self._regularization())
        self.__dict__.pop("fidelity_", None)  # It was that of a compressed model.

    def _given_vectors(self) -> Floats | None:
        if self.warm_start and hasattr(self, "expansion_vectors_"):
            return self._check_vectors(self.expansion_vectors_, "The last fit of this warm start")
        if isinstance(self.init, str):
            if self.init not in fitting.STARTS:
                hint = suggest(self.init, list(fitting.STARTS))
                raise InputError(f"Unknown init {shorten(self.init)}. {hint}")
            return None
        vectors = self._check_vectors(self.init, "init")
        if len(vectors) != self._wanted_vectors():
            raise InputError(
                f"init holds {count(len(vectors), 'vector')}, but n_vectors is {self.n_vectors}."
            )
        return vectors

    def _place(
        self,
        function: fitting.MarginalFunction,
        frame: ScaledCoordinates,
        rows: Rows,
        given: Floats | None,
        steps: int | None = None,
        first_stage: int = 0,
    ) -> Floats:
        """The vectors after at most so many steps, in the user's coordinates."""
        wanted, random = self._wanted_vectors(), self._random()
        steps = self._max_steps() if steps is None else steps
        tol = fitting.check_positive(self.tol, "tol", zero=True)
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
            return dense(rows.points[rows.firsts])
        if given is not None:
            start = given
        elif self.init == "k-means" and np.ndim(frame.sigma):
            scaled = replace(rows, points=function.points)
            start = frame.leave(fitting.k_means_start(scaled, wanted, random))
        elif self.init == "k-means":
            start = fitting.k_means_start(rows, wanted, random)
        else:
            start = fitting.random_start(rows, wanted if self.init == "random" else 1, random)
        if len(start) == wanted and not steps:
            return start
        search = fitting.DirectMethod(
            function.kernel, function.points, function.problem, random, steps, tol,
            bool(self.verbose),
        )  # fmt: skip
        vectors = search.resize(fitting.apart(frame.enter(start), function.points), wanted)
        vectors = search.minimise(vectors, first_stage)
        self.n_iter_ = search.iterations
        if not search.converged:
            _warn_unconverged(
                f"The vectors were still moving after max_iter={self.max_iter} steps."
            )
        return frame.leave(fitting.put_to_use(function.kernel, vectors, function.points))

    def outputs(self, X: ArrayLike) -> Floats:
        """f(x) for each row, with a column for each output. It works in blocks of rows."""
        points = rows_to_predict(self, X)
        return self._evaluate(self._expansion(), points)

    def _evaluate(self, expansion: KernelSum, points: Points, *, scored: bool = True) -> Floats:
        """Unless `scored`, no label follows from these outputs."""
        if expansion.are_few(points.shape[0]):
            return expansion.in_fixed_order(points)
        labels = scored and (is_classifier(self) or is_outlier_detector(self))
        with numerics(len(self.expansion_vectors_)):
            return expansion(points, self._scores if labels else None)

    def _expansion(self) -> KernelSum:
        """f, made afresh from the fitted attributes, which a user may have changed."""
        name, dim = self.kernel_, self.n_features_in_
        constants = {FloatGaussian.name: (1.0, 1.0), **getattr(self, "_gaussians", {})}.get(name)
        kernel = FloatGaussian(name, *constants) if constants else fitting.float_kernel(name, dim)
        terms = np.column_stack([self.expansion_coef_, self.intercept_])[None]
        # A pickle from 0.1.0 has no remainders.
        if len(remainders := getattr(self, "expansion_remainders_", ())):
            terms = np.concatenate([terms, remainders])
        exponents = getattr(self, "remainder_exponents_", None)
        return KernelSum(kernel, self.sigma_, self.expansion_vectors_, terms, exponents)

    def _scores(self, outputs: Floats) -> Floats:
        """The scores whose signs, or largest, give the labels. Each row is taken by itself."""
        return outputs

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "expansion_coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _warn_unconverged(what: str) -> None:
    advice = "Standardise X, regularize more, or raise max_iter or tol."
    warnings.warn(f"{what} {advice}", ConvergenceWarning, stacklevel=5)
