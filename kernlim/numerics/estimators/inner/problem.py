"""What the direct method asks of an inner problem."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kernlim.core.display import Shown, Summary, listed
from kernlim.numerics.arithmetic.arrays import Floats

# The estimated error that is accepted, relative to the size of the outputs.
TOLERANCE = 1e-6


@dataclass(frozen=True)
class Curvature:
    """The Hessian H of a quadratic objective in w, by which its rounding errors are judged.

    H⁻¹ = MMᵀ for M = `inverse_root`, and `lengths` are the roots of H's diagonal. `largest_row`
    is the root of the loss's largest second derivative in any f(xᵢ).
    """

    inverse_root: Floats
    lengths: Floats
    largest_row: float


@dataclass(repr=False)
class InnerSolution(Shown):
    """The solution of an inner problem, with one column for each output f = features·w + b.

    The problem's Lagrangian must depend on w and the features only through ½·penalty·‖w‖² − Σᵢ
    multipliersᵢ·f(xᵢ). So for ½‖w‖² + Σ v(f(xᵢ), yᵢ) the penalty is 1, and the multipliers are
    −∂v/∂f.

    Parameters
    ----------
    value, weights, multipliers, intercept, penalty
        The optimal value, w, the multipliers, b and the penalty.
    converged : bool
        False if the solver gave up.
    curvature, largest_weight, resolution, negligible : optional
        They sharpen the estimate of the error: the Hessian, a bound on ‖w‖, the accuracy of f that
        the solver itself reaches, and the deviation below which a feature is negligible although
        there is no penalty.
    """

    value: float
    weights: Floats
    multipliers: Floats
    intercept: Floats | float = 0.0
    penalty: Floats | float = 1.0
    converged: bool = True
    curvature: Curvature | None = None
    largest_weight: float = np.inf
    resolution: float = 0.0
    negligible: float = 0.0

    def _summary(self) -> Summary:
        facts = {
            "value": self.value,
            "weights": f"shape {np.shape(self.weights)}",
            "multipliers": f"shape {np.shape(self.multipliers)}",
            "intercept": listed(np.ravel(self.intercept).tolist()),
            "converged": self.converged,
        }
        return Summary("The solution of an inner problem", facts)


class InnerProblem(ABC):
    """A linear machine, whose optimal value on the whitened map of Z is W(Z).

    Methods
    -------
    solve(features)
        Returns an `InnerSolution`. It is all that a subclass must define.
    """

    # Whether b is given, so that it cannot make up for an error that all the rows share.
    fixed_intercept = False
    # Whether a stage may be given its features in float32, where the search has made them so.
    takes_float32 = False

    @abstractmethod
    def solve(self, features: Floats) -> InnerSolution:
        """Solve the problem on these features, which have one row for each training point."""

    def stages(self) -> Sequence["InnerProblem"]:
        """The problems whose W is minimised, in turn. Smoothed ones may stand in for this one."""
        return [self]

    def centred(self, centre: Floats) -> "InnerProblem | None":
        """The same problem for features − `centre`, if its intercept can take up the shift.

        A wide kernel's features are nearly constant, and keep more digits without that constant.
        """
        return None

    def scales(self, outputs: Floats, probed: Floats) -> Floats:
        """The size beside which each output's errors are judged, from f on and around the rows."""
        sizes: Floats = np.abs(outputs).max(axis=0)
        return sizes

    def shrink(self) -> "tuple[NDArray[np.intp], InnerProblem] | None":
        """Some rows, and a problem on them alone that has much the same W near the last solve."""
        return None
