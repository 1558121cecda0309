"""The full support vector machine, which the reduced set method approximates."""

import itertools
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from kernlim.core.bounds import Work
from kernlim.core.errors import OutsideMethodError
from kernlim.model.libraries.fitted_function import pair_coefficients
from kernlim.numerics.estimators.floats.kernel import FloatKernel
from kernlim.numerics.estimators.floats.points import Floats, Points
from kernlim.numerics.estimators.floats.rows import Targets
from kernlim.numerics.estimators.inner.hinge import AT_BOUND, Hinge
from kernlim.numerics.estimators.search.objective import MarginalFunction

# LIBSVM has no limit of its own, and with a huge C may never return.
_SVC_ITERATIONS = 10_000_000
# How far a margin may miss its optimality condition. LIBSVM aims at a tenth of this.
_VIOLATION = 1e-2
_ROUNDS = 6


def full_svm(
    kernel: FloatKernel, points: Points, codes: Targets, C: float, weights: Floats, unlimited: bool
) -> tuple[Floats, Floats]:
    """Each row's coefficient and the intercept, for each pair of classes.

    LIBSVM keeps kernel values in float32, and a large C magnifies that rounding. So its solution
    is checked, and solved again in float64 where it fails.
    """
    svc = SVC(C=C, gamma=0.5, max_iter=_SVC_ITERATIONS)
    if not kernel.kernel.is_gaussian:
        svc.set_params(kernel=kernel)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svc.fit(points, codes, weights)
    coefficients, intercepts = (
        np.zeros((points.shape[0], len(svc.intercept_))),
        svc.intercept_.copy(),
    )
    coefficients[svc.support_] = pair_coefficients(svc)
    rounding = np.finfo(np.float32).eps * kernel.diagonal(points).max()
    for k, (first, second) in enumerate(itertools.combinations(range(len(svc.classes_)), 2)):
        if svc.fit_status_ or rounding * np.abs(coefficients[:, k]).sum() > _VIOLATION:
            rows = np.flatnonzero((codes == first) | (codes == second))
            # As in SVC, the second class is the positive one only if there are just two.
            signs = np.where(codes[rows] == (second if len(intercepts) == 1 else first), 1.0, -1.0)
            function = MarginalFunction(kernel, points[rows], Hinge(signs[None], C * weights[rows]))
            coefficients[rows, k], intercepts[k] = _checked(
                function, signs, C * weights[rows], coefficients[rows, k], intercepts[k], unlimited
            )
    return coefficients, intercepts


def _checked(
    function: MarginalFunction,
    signs: Floats,
    costs: Floats,
    coefficients: Floats,
    intercept: float,
    unlimited: bool,
) -> tuple[Floats, float]:
    """This solution if it is optimal, or else one on the span of all rows that have mattered."""
    points, mattered = function.points, np.zeros(len(signs), bool)
    noise = function.kernel.noise(points) * function.kernel.diagonal(points).max()
    for _ in range(_ROUNDS):
        shortfalls = _shortfalls(function, signs, coefficients, intercept)
        support, may_grow = coefficients != 0, np.abs(coefficients) < costs * AT_BOUND
        if np.maximum(shortfalls * may_grow, -shortfalls * support).max() <= _VIOLATION:
            if noise * np.linalg.norm(coefficients) > _VIOLATION:
                break
            return coefficients, intercept
        mattered |= support | (shortfalls > 0)
        size = int(mattered.sum())
        Work(size**2 * points.shape[0] / 1e9, 8 * size * (points.shape[0] + 3 * size)).require(
            unlimited
        )
        solution = function(points[mattered]).solution
        coefficients, intercept = solution.multipliers[:, 0], np.ravel(solution.intercept)[0]
        # The multipliers on the margin have fewer digits than w. One Newton step restores them.
        free = (coefficients != 0) & (np.abs(coefficients) < costs * AT_BOUND)
        if free.any():
            misses = signs * _shortfalls(function, signs, coefficients, intercept)
            bordered = np.pad(
                function.kernel(points[free], points[free]), (0, 1), constant_values=1
            )
            bordered[-1, -1] = 0
            step = np.linalg.lstsq(bordered, np.append(misses[free], -coefficients.sum()))[0]
            coefficients[free] += step[:-1]
            coefficients = signs * (signs * coefficients).clip(0, costs)
            intercept += step[-1]
    raise OutsideMethodError(
        "C is too large for float64 to hold the full SVM's coefficients. Lower it, or use "
        "SparseLargeMarginClassifier, which needs no full SVM."
    )


def _shortfalls(
    function: MarginalFunction, signs: Floats, coefficients: Floats, intercept: float
) -> Floats:
    """1 − yf for each row."""
    points, support = function.points, coefficients != 0
    outputs = function.kernel.times(points, points[support], coefficients[support, None])
    return 1 - signs * (outputs[:, 0] + intercept)
