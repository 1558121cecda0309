"""The inner problems that linear algebra solves: ridge, Fisher, PCA and the reduced set."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
from scipy.linalg import lapack

from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.floats.points import ROUNDING, blocks
from kernlim.numerics.estimators.inner.problem import Curvature, InnerProblem, InnerSolution

# An eigenvalue below this fraction of the largest has too few digits from the scatter matrix.
_FAINT_VARIANCE = 1e-8


def _scatter(features: Floats, weights: Floats, centre: Floats) -> Floats:
    """Σ weightᵢ (φᵢ − centre)(φᵢ − centre)ᵀ, centred first so that nothing cancels."""
    scatter = np.zeros((len(centre), len(centre)))
    for rows in blocks(*features.shape):
        centred = (features[rows] - centre) * np.sqrt(weights[rows, None])
        scatter += centred.T @ centred
    return scatter


def graded_svd(matrix: Floats) -> tuple[Floats, Floats]:
    """The singular values, falling, and the right singular vectors as columns.

    Jacobi's method keeps the digits of the small ones, however the columns differ in length
    (Demmel and Veselić, 1992).
    """
    size = matrix.shape[1]
    triangle = np.zeros((size, size))
    triangle[: len(matrix)] = np.linalg.qr(matrix, mode="r")
    # joba="C" for columns of any scale, jobu="U", jobv="V", and jobr="N" to keep tiny columns.
    values, _, vectors, work, _, _ = lapack.dgejsv(triangle, joba=0, jobu=0, jobv=0, jobr=0, jobp=0)
    return values * (work[0] / work[1]), vectors


@dataclass
class RidgeProblem(InnerProblem):
    """Σ over outputs of α‖w‖² + Σ weightᵢ (f(xᵢ) − targetᵢ)²."""

    targets: Floats
    weights: Floats
    alpha: float
    intercept: bool = True
    # The search has no use for the curvature.
    final: bool = True
    # The targets' mean is 0 but for rounding, which would swamp a faint f.
    standardised: bool = False

    def solve(self, features: Floats) -> InnerSolution:
        shares = self.weights / self.weights.sum() * self.intercept
        centre, mean = shares @ features, shares @ self.targets
        deviations = self.targets - mean
        matrix = _scatter(features, self.weights, centre)
        matrix.flat[:: len(matrix) + 1] += self.alpha
        right = features.T @ (self.weights[:, None] * deviations)
        factor, weights, failed = lapack.dposv(matrix, right)
        if failed:
            weights = np.linalg.lstsq(matrix, right)[0]
        residuals = deviations - (features @ weights - centre @ weights)
        level = 0 if self.standardised else mean
        solution = self.solution(weights, level - centre @ weights, residuals)
        solution.converged = not failed
        if self.final and not failed:
            solution.curvature = Curvature(
                inverse_root=lapack.dtrtri(np.triu(factor))[0] / math.sqrt(2),
                lengths=np.sqrt(2 * matrix.diagonal()),
                largest_row=math.sqrt(2 * self.weights.max()),
            )
        return solution

    def solution(self, weights: Floats, intercept: Floats, residuals: Floats) -> InnerSolution:
        penalty = ((math.sqrt(self.alpha) * weights) ** 2).sum()
        return InnerSolution(
            value=float(penalty + self.weights @ (residuals**2).sum(axis=1)),
            weights=weights,
            multipliers=2 * self.weights[:, None] * residuals,
            intercept=intercept,
            penalty=2 * self.alpha,
        )

    def stages(self) -> Sequence[InnerProblem]:
        return [replace(self, final=False)]

    def centred(self, centre: Floats) -> InnerProblem | None:
        return self if self.intercept else None

    def scales(self, outputs: Floats, probed: Floats) -> Floats:
        # An offset in the targets must not hide errors in what varies.
        sizes, spreads = super().scales(outputs, probed), np.ptp(self.targets, axis=0)
        sizes = np.where(spreads > 0, np.clip(spreads, ROUNDING * sizes, sizes), sizes)
        # A fit that all but interpolates is held to up to two more digits.
        closer: Floats = np.clip(
            100 * np.abs(outputs - self.targets).max(axis=0), sizes / 100, sizes
        )
        return closer


class Fisher(InnerProblem):
    """−Σ over outputs of the largest λ = wᵀAw / wᵀ(B + μI)w.

    A and B are the covariances between and within the two sides of `signs`, so that A + B is
    the total covariance. Ridge regression on the standardised signs has the same direction w,
    and the value R = 1/(1 + λ).
    """

    def __init__(self, signs: Floats, weights: Floats, mu: float) -> None:
        shares = weights / weights.sum()
        deviations = signs.T - shares @ signs.T
        targets = deviations / np.sqrt(shares @ deviations**2)
        self.regression = RidgeProblem(targets, shares, mu, standardised=True)

    def stages(self) -> Sequence[InnerProblem]:
        # In a sum of many λ, the class that is best separated already would win every vector.
        return [self] if self.regression.targets.shape[1] == 1 else self.regression.stages()

    def centred(self, centre: Floats) -> InnerProblem:
        return self

    def solve(self, features: Floats) -> InnerSolution:
        fit = self.regression.solve(features)
        return self.from_regression(fit, features @ fit.weights + fit.intercept)

    def from_regression(self, fit: InnerSolution, outputs: Floats) -> InnerSolution:
        """The solution that belongs to the regression's, whose f on the rows is `outputs`."""
        shares, mu = self.regression.weights, self.regression.alpha
        errors = (fit.multipliers**2 / (4 * shares[:, None])).sum(axis=0)
        penalty = mu * (fit.weights**2).sum(axis=0)
        remaining = errors + penalty
        # This is 1 − R, which as a difference would lose a small ratio.
        explained = shares @ outputs**2 + penalty
        curvature = None
        if fit.curvature and len(remaining) == 1:
            root, lengths, largest_row = astuple(fit.curvature)
            curvature = Curvature(root * remaining, lengths / remaining, largest_row / remaining[0])
        return replace(
            fit,
            value=-float((explained / remaining).sum()),
            multipliers=fit.multipliers / remaining**2,
            penalty=fit.penalty / remaining**2,
            curvature=curvature,
        )


@dataclass
class PrincipalComponents(InnerProblem):
    """Minus the variance along the best `count` orthonormal directions.

    If `negligible` is above 0, the components are judged as a whole, and one whose deviation is
    below that fraction of the first's is 0. Otherwise each must have digits of its own.
    """

    weights: Floats
    count: int
    negligible: float = 0.0
    # The search needs only the sum of the variances, in which the faint ones do not count.
    final: bool = True

    def stages(self) -> Sequence[InnerProblem]:
        return [replace(self, final=False)]

    def centred(self, centre: Floats) -> InnerProblem:
        return self

    def scales(self, outputs: Floats, probed: Floats) -> Floats:
        sizes = super().scales(outputs, probed)
        return np.full_like(sizes, sizes.max()) if self.negligible else sizes

    def _axes(self, features: Floats, shares: Floats, centre: Floats) -> tuple[Floats, Floats]:
        """The largest variances, falling, and their directions as columns."""
        variances, directions = np.linalg.eigh(_scatter(features, shares, centre))
        variances, directions = np.maximum(variances[::-1], 0), directions[:, ::-1]
        if self.final:
            deviations = np.sqrt(variances)
            if variances[: self.count][-1] <= _FAINT_VARIANCE * variances[0]:
                deviations, directions = graded_svd((features - centre) * np.sqrt(shares[:, None]))
            kept = deviations > self.negligible * deviations[0]
            variances, directions = deviations**2 * kept, directions * kept
        return variances[: self.count], directions[:, : self.count]

    def solve(self, features: Floats) -> InnerSolution:
        shares = self.weights / self.weights.sum()
        centre = shares @ features
        variances, directions = self._axes(features, shares, centre)
        # Directions beyond the span of the vectors are zero.
        missing = (0, self.count - len(variances))
        variances, directions = np.pad(variances, missing), np.pad(directions, ((0, 0), missing))
        scores = features @ directions - centre @ directions
        # An eigenvector's sign is arbitrary; make the largest score positive.
        signs = np.where(scores.max(axis=0) >= -scores.min(axis=0), 1, -1)
        return InnerSolution(
            value=-float(variances.sum()),
            weights=directions * signs,
            multipliers=2 * shares[:, None] * signs * scores,
            intercept=-centre @ directions * signs,
            penalty=2 * variances,
            largest_weight=1.0,
            negligible=self.negligible * math.sqrt(variances[0]),
        )


@dataclass
class ReducedSet(InnerProblem):
    """‖Σ coefficientᵢ φ(xᵢ) − w‖², summed over outputs: equation (4).

    `squared_norm` is that of the expansion itself, and `intercept` is kept as it is.
    """

    coefficients: Floats
    squared_norm: float
    intercept: Floats
    centre: Floats | None = None

    fixed_intercept = True

    def centred(self, centre: Floats) -> InnerProblem:
        return replace(self, centre=centre)

    def solve(self, features: Floats) -> InnerSolution:
        weights, intercept = features.T @ self.coefficients, self.intercept
        if self.centre is not None:
            # An SVM's coefficients add up to nearly 0, and may be huge.
            weights += np.outer(self.centre, [math.fsum(each) for each in self.coefficients.T])
            intercept = intercept + self.centre @ weights
        value = max(self.squared_norm - float((weights**2).sum()), 0.0)
        return InnerSolution(value, weights, 2 * self.coefficients, intercept, penalty=2.0)
