"""W(Z) of sparse Fisher's discriminant, which for two classes has a closed form."""

import numpy as np
from flint import arb, fmpq

from kernlim.numerics.arithmetic.arrays import Entries, ball_matrix, entries, solve
from kernlim.numerics.arithmetic.precision import Number
from kernlim.numerics.certified.ranges import Span
from kernlim.numerics.certified.sparse_objective.vectors import Regularity, VectorKernels


class FisherAt:
    """Az = qδδᵀ, with δ the difference of the class means of ψ and q the product of their shares.

    So the one eigenvalue of Bz⁻¹Az that is not 0 is qδᵀv, with the eigenvector v = Bz⁻¹δ.
    """

    def __init__(self, kernels: VectorKernels, mu: fmpq) -> None:
        self.kernels, self.mu = kernels, mu
        features, n = kernels.cross.balls(), len(kernels.problem.points)
        positive = np.array([sign > 0 for sign in kernels.problem.targets])
        above = int(positive.sum())
        self.means = [
            features[side].sum(axis=0) / int(side.sum()) for side in (~positive, positive)
        ]
        self.centred = features - np.where(positive[:, None], self.means[1], self.means[0])
        self.contrast = np.array([fmpq(1, above) if p else fmpq(-1, n - above) for p in positive])
        self.balance = fmpq(above * (n - above), n * n)
        centred = ball_matrix(self.centred)
        within = entries(centred.transpose() * centred) / n + kernels.definite_inner() * mu
        difference = self.means[1] - self.means[0]
        self.direction = solve(within, difference)
        self.separation: arb = difference @ self.direction

    def value(self) -> Number:
        return -self.separation * self.balance

    def coefficients(self) -> Entries:
        """Scaled so that βᵀBzβ = 1, and signed so that the larger label scores higher."""
        return np.asarray(self.direction / self.separation.sqrt())

    def intercept(self) -> Span:
        middle = -(self.means[0] + self.means[1]) @ self.coefficients() / 2
        return middle, middle

    def _gradient(self) -> Entries:
        """Equation (63), written for v so that it also holds where δ = 0."""
        spread = self.centred @ self.direction / len(self.centred)
        multipliers = (self.contrast - spread) * (2 * self.balance)
        penalty = 2 * self.balance * self.mu
        return self.kernels.gradient(slice(None), multipliers, self.direction, penalty)

    def regularity(self) -> Regularity:
        self._gradient()  # This raises where the kernel itself has no derivative.
        return "smooth"

    def derivative(self, direction: Entries) -> Number:
        slope: Number = (self._gradient() * direction).sum()
        return slope

    def partials(self) -> list[Span]:
        return [(slope, slope) for slope in self._gradient().flat]
