"""What the direct method asks of an inner problem."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kernlim.numerics.estimators.float_kernel import Floats


@dataclass
class InnerSolution:
    """The solution of an inner problem, with one column for each output f = features·w + b.

    The problem's Lagrangian must depend on w and the features only through
    ½·penalty·‖w‖² − Σᵢ multipliersᵢ·f(xᵢ). So for ½‖w‖² + Σ v(f(xᵢ), yᵢ) the penalty is 1,
    and the multipliers are −∂v/∂f. `converged` is False if the solver gave up.
    """

    value: float
    weights: Floats
    multipliers: Floats
    intercept: Floats | float = 0.0
    penalty: Floats | float = 1.0
    converged: bool = True


class InnerProblem(ABC):
    """A linear machine, whose optimal value on the whitened map of Z is W(Z)."""

    @abstractmethod
    def solve(self, features: Floats) -> InnerSolution:
        """Solve the problem on these features, which have one row for each training point."""

    def stages(self) -> Sequence["InnerProblem"]:
        """The problems whose W is minimised, in turn. Smoothed ones may stand in for this one."""
        return [self]

    def shrink(self) -> "tuple[NDArray[np.intp], InnerProblem] | None":
        """Some rows, and a problem on them alone that has much the same W near the last solve."""
        return None
