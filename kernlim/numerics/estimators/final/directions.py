"""Fisher's directions, as combinations of the outputs of the ridge regression on the classes.

Give each class a score θ, with mean 0 and variance 1 over the rows, and regress it on the features.
The fit f = w·φ + b explains r = E[θf] and leaves s = E[(θ − f)²] + μ‖w‖² = 1 − r. Where r is
stationary in θ, w is a Fisher direction with the ratio r/s, and wᵀ(S + μI)w = rs for the covariance
S within the classes.
"""

from dataclasses import dataclass

import numpy as np

from kernlim.numerics.estimators.final.long_sum import combined_terms
from kernlim.numerics.estimators.final.span import FinalFit
from kernlim.numerics.estimators.floats.points import Floats, Points
from kernlim.numerics.estimators.inner.quadratic import Fisher

# A direction that explains less than this share of what the first does is mostly rounding.
_FAINT = 1e-8


@dataclass(frozen=True)
class FisherFit(FinalFit):
    """The classifier, and the terms of Fisher's directions with their ratios."""

    directions: Floats
    ratios: Floats


def fisher_directions(
    problem: Fisher, fit: FinalFit, points: Points, count: int
) -> tuple[Floats, Floats]:
    """The terms of the best `count` directions, and their ratios, from the problem's solution."""
    targets, shares = problem.regression.targets, problem.regression.weights[:, None]
    # Many classes have as many targets, of which one follows from the others.
    variances, axes = np.linalg.eigh(targets.T @ (shares * targets))
    independent = slice(int(len(variances) > 1), None)
    basis = axes[:, independent] / np.sqrt(variances[independent])
    scores, outputs = targets @ basis, fit.expansion(points) @ basis
    weights, residuals = fit.solution.weights @ basis, scores - outputs
    # Each of r and s is found by itself, since either may be tiny.
    penalty = problem.regression.alpha * weights.T @ weights
    explained = outputs.T @ (shares * outputs) + penalty
    left = residuals.T @ (shares * residuals) + penalty
    order = left / left.trace() - explained / (explained.trace() or 1)
    turn = np.linalg.eigh(order)[1][:, :count]
    r, s = ((turn.T @ matrix @ turn).diagonal() for matrix in (explained, left))
    kept = r > _FAINT * r[0]
    # A direction's sign is arbitrary. The last class gets a positive mean.
    signs = np.where(scores[targets[:, -1].argmax()] @ turn < 0, -1, 1)
    factors = np.where(kept, signs / np.sqrt(r) / np.sqrt(s), 0)
    return combined_terms(fit.expansion.terms, (basis @ turn * factors).T), np.where(kept, r / s, 0)
