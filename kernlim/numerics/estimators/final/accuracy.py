"""Estimate how far a solution's outputs lie from those of the true one for the same vectors.

At the solution, ρw = Σ aᵢφ(xᵢ), with the penalty ρ and the multipliers a. An error g in that
equation moves w by H⁻¹g, where H ⪰ ρI is the objective's Hessian. There are two sources of g:
directions of the vectors' span that were left out, and rounding in the kernel's values.
"""

from dataclasses import dataclass

import numpy as np

from kernlim.numerics.estimators.floats.points import ROUNDING, Floats, Points, column_range, dense
from kernlim.numerics.estimators.inner.problem import TOLERANCE, InnerSolution

# This many times more is accepted at the probes that may lie beyond the rows.
_BEYOND = 1000
# Among many rows, a few in the tails lie as far out as those probes. At this share of the rows,
# the error may be larger by a factor of 1 for each hundred rows, up to 100.
_TAILS = 0.04

_PROBES = 32
_OVERSHOOT = 0.1


def probes(points: Points) -> Floats:
    """Points between the rows, then in and around their box. An error may be larger there."""
    random = np.random.default_rng(0)
    pairs = random.integers(points.shape[0], size=(2, _PROBES))
    first, second = (dense(points[rows]) for rows in pairs)
    lowest, highest = column_range(points)
    along = random.random((_PROBES, 1))
    across = random.uniform(-_OVERSHOOT, 1 + _OVERSHOOT, first.shape)
    return np.vstack([first + along * (second - first), lowest + across * (highest - lowest)])


def column_norms(matrix: Floats) -> Floats:
    """Euclidean norms, also where the squares would leave float64's range."""
    largest = np.abs(matrix).max(axis=0)
    norms: Floats = largest * np.linalg.norm(matrix / np.where(largest, largest, 1), axis=0)
    return norms


def quotient(errors: Floats, sizes: Floats | float) -> Floats:
    """errors/sizes, where no error is none even beside a size of 0."""
    return np.where(errors == 0, 0, errors / sizes)


def lost_pull(solution: InnerSolution, outside: Floats) -> Floats:
    """‖g‖ for each output, if φ(xᵢ) has at most `outside[i]` in lost directions.

    The terms' signs mostly differ, so that they add up as noise does. Yet the estimate is never
    below a twentieth of the bound, in which all of them line up.
    """
    terms = outside[:, None] * np.abs(solution.multipliers)
    bound = terms.sum(axis=0)
    return np.clip(3 * column_norms(terms), bound / 20, bound)


def lost_weight(solution: InnerSolution, outside: Floats) -> Floats:
    """How much w may have in the lost directions, for each output."""
    # Without a penalty, any direction that the rows have a part in may take any weight.
    unopposed = np.where(
        column_norms(outside) > solution.negligible * len(outside) ** 0.5, np.inf, 0
    )
    penalty = np.asarray(solution.penalty)
    weight = np.where(penalty > 0, lost_pull(solution, outside) / penalty, unopposed)
    return np.minimum(weight, solution.largest_weight)


def lost_outputs(solution: InnerSolution, outside: Floats, there: Floats) -> Floats:
    """What the lost directions may add to f, at points that have at most `there` in them."""
    errors = np.outer(there, lost_weight(solution, outside))
    return np.where(there[:, None] == 0, 0, errors)


@dataclass(frozen=True)
class FloatErrors:
    """The effect of independent errors of relative size `noise` in the kernel's values.

    `reach` is the largest |κ(x, z_u)| over the rows, for each vector. `pulled` bounds the
    Euclidean length of aᵢκ(xᵢ, z_u) over the rows, for each vector and output.
    """

    noise: float
    reach: Floats
    pulled: Floats
    gram: Floats
    whitener: Floats
    solution: InnerSolution

    @property
    def coefficients(self) -> Floats:
        return self.whitener @ self.solution.weights

    def of_sum(self) -> Floats:
        """The error of Σ β_u κ(z_u, x) itself, for each output."""
        return self.noise * column_norms(self.reach[:, None] * self.coefficients)

    def pulls(self) -> Floats:
        """The errors of ρKzβ − K(Z, X)a, with a row for each vector."""
        penalised = np.abs(self.gram) @ np.abs(self.coefficients) * self.solution.penalty
        pulls: Floats = self.noise * (penalised + self.pulled)
        return pulls

    def of_value(self) -> Floats:
        return column_norms(self.coefficients * self.pulls())

    def of_outputs(self, features: Floats) -> Floats:
        """The error of f at the points that have these features."""
        curvature = self.solution.curvature
        if curvature is None:
            errors = self._moved(features @ self.whitener.T)
            return quotient(errors, self.solution.penalty) + self.of_sum()
        leverages = features @ curvature.inverse_root
        responses = leverages @ curvature.inverse_root.T
        # Errors in the fitted values act as errors in the targets, which the fit may magnify.
        gains = 1 + np.linalg.norm(leverages, axis=1) * curvature.largest_row
        # Forming H rounds it too, by a fraction of its diagonal.
        formed = np.outer(
            np.linalg.norm(responses * curvature.lengths, axis=1),
            4 * ROUNDING * column_norms(curvature.lengths[:, None] * self.solution.weights),
        )
        total: Floats = (
            self._moved(responses @ self.whitener.T) + np.outer(gains, self.of_sum()) + formed
        )
        return total

    def _moved(self, responses: Floats) -> Floats:
        pulls = self.pulls()
        largest = pulls.max(axis=0)
        moved: Floats = np.sqrt(responses**2 @ quotient(pulls, largest) ** 2) * largest
        return moved


def within_tolerance(errors: Floats, outputs: Floats, scales: Floats, count: int) -> bool:
    """Whether these errors, at some of `count` rows and then at the probes, are acceptable."""
    rows = len(outputs) - 2 * _PROBES
    sizes = np.tile(scales, (len(outputs), 1))
    # Away from the rows f may be far larger, and need only keep its digits.
    sizes[rows:] = np.maximum(scales, np.abs(outputs[rows:] - outputs[:rows].mean(axis=0)))
    sizes[-_PROBES:] *= _BEYOND
    usual = np.quantile(errors[:rows], 1 - _TAILS, axis=0, method="higher")
    sizes[:rows] *= np.clip(count / 100, 1, 100)
    return bool((usual <= TOLERANCE * scales).all() and (errors <= TOLERANCE * sizes).all())
