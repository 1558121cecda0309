"""The inner problems that linear algebra solves: ridge, Fisher, PCA and the reduced set."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from kernlim.numerics.estimators.float_kernel import Floats, blocks
from kernlim.numerics.estimators.inner import InnerProblem, InnerSolution


def _scatter(features: Floats, weights: Floats, centre: Floats) -> Floats:
    """Σ weightᵢ (φᵢ − centre)(φᵢ − centre)ᵀ, centred first so that nothing cancels."""
    scatter = np.zeros((len(centre), len(centre)))
    for rows in blocks(*features.shape):
        centred = (features[rows] - centre) * np.sqrt(weights[rows, None])
        scatter += centred.T @ centred
    return scatter


@dataclass
class LeastSquares(InnerProblem):
    """Σ over outputs of α‖w‖² + Σ weightᵢ (f(xᵢ) − targetᵢ)²."""

    targets: Floats
    weights: Floats
    alpha: float
    intercept: bool = True

    def solve(self, features: Floats) -> InnerSolution:
        shares = self.weights / self.weights.sum() * self.intercept
        centre, mean = shares @ features, shares @ self.targets
        deviations = self.targets - mean
        matrix = _scatter(features, self.weights, centre)
        matrix.flat[:: len(matrix) + 1] += self.alpha
        right = features.T @ (self.weights[:, None] * deviations)
        _, weights, failed = lapack.dposv(matrix, right)
        if failed:
            weights = np.linalg.lstsq(matrix, right)[0]
        residuals = deviations - (features @ weights - centre @ weights)
        return InnerSolution(
            value=float(self.alpha * (weights**2).sum() + self.weights @ (residuals**2).sum(1)),
            weights=weights,
            multipliers=2 * self.weights[:, None] * residuals,
            intercept=mean - centre @ weights,
            penalty=2 * self.alpha,
        )


class Fisher(InnerProblem):
    """−Σ over outputs of the largest λ = wᵀAw / wᵀ(B + μI)w.

    A and B are the covariances between and within the two sides of `signs`, so that A + B is
    the total covariance. Ridge regression on the standardised signs has the same direction w,
    and the value R = 1/(1 + λ).
    """

    def __init__(self, signs: Floats, weights: Floats, mu: float) -> None:
        shares = weights / weights.sum()
        deviations = signs.T - shares @ signs.T
        self._regression = LeastSquares(deviations / np.sqrt(shares @ deviations**2), shares, mu)

    def stages(self) -> Sequence[InnerProblem]:
        # In a sum of many λ, the class that is best separated already would win every vector.
        return [self] if self._regression.targets.shape[1] == 1 else [self._regression]

    def solve(self, features: Floats) -> InnerSolution:
        regression = self._regression
        fit = regression.solve(features)
        errors = (fit.multipliers**2 / (4 * regression.weights[:, None])).sum(axis=0)
        remaining = errors + regression.alpha * (fit.weights**2).sum(axis=0)
        return InnerSolution(
            value=float((1 - 1 / remaining).sum()),
            weights=fit.weights,
            multipliers=fit.multipliers / remaining**2,
            intercept=fit.intercept,
            penalty=fit.penalty / remaining**2,
        )


@dataclass
class PrincipalComponents(InnerProblem):
    """Minus the variance along the best `count` orthonormal directions."""

    weights: Floats
    count: int

    def solve(self, features: Floats) -> InnerSolution:
        shares = self.weights / self.weights.sum()
        centre = shares @ features
        variances, directions = np.linalg.eigh(_scatter(features, shares, centre))
        # Directions beyond the span of the vectors are zero.
        found = min(self.count, len(centre))
        variances = np.pad(np.maximum(variances[::-1][:found], 0), (0, self.count - found))
        directions = np.pad(directions[:, ::-1][:, :found], ((0, 0), (0, self.count - found)))
        scores = features @ directions - centre @ directions
        # An eigenvector's sign is arbitrary; make the largest score positive.
        signs = np.where(scores.max(axis=0) >= -scores.min(axis=0), 1, -1)
        return InnerSolution(
            value=-float(variances.sum()),
            weights=directions * signs,
            multipliers=2 * shares[:, None] * signs * scores,
            intercept=-centre @ directions * signs,
            penalty=2 * variances,
        )


@dataclass
class ReducedSet(InnerProblem):
    """‖Σ coefficientᵢ φ(xᵢ) − w‖², summed over outputs: equation (4).

    `squared_norm` is that of the expansion itself, and `intercept` is kept as it is.
    """

    coefficients: Floats
    squared_norm: float
    intercept: Floats

    def solve(self, features: Floats) -> InnerSolution:
        weights = features.T @ self.coefficients
        value = max(self.squared_norm - float((weights**2).sum()), 0.0)
        return InnerSolution(value, weights, 2 * self.coefficients, self.intercept, penalty=2.0)
