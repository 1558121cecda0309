"""One margin for many classes at once (Weston and Watkins, 1999)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernlim.numerics.estimators.floats.points import Floats
from kernlim.numerics.estimators.inner.class_loss import score_size
from kernlim.numerics.estimators.inner.class_problem import ClassProblem, class_solution, with_ones
from kernlim.numerics.estimators.inner.hinge import WIDTHS
from kernlim.numerics.estimators.inner.joint_exact import exact_fit
from kernlim.numerics.estimators.inner.joint_loss import RoundedJointHinge
from kernlim.numerics.estimators.inner.problem import InnerProblem, InnerSolution


@dataclass
class JointHinge(ClassProblem):
    """½ Σ ‖w_k‖² + Σ costᵢ Σ max(0, 1 − f_codeᵢ(xᵢ) + f_k(xᵢ)), over the other classes k.

    `width` is that of the smoothing, and 0 is the true problem. If there is a `stand_in`, the
    search goes by that.
    """

    width: float = 0.0
    stand_in: InnerProblem | None = None

    def stages(self) -> Sequence[InnerProblem]:
        if self.stand_in:
            return self.stand_in.stages()
        return [replace(self, width=width) for width in WIDTHS]

    def loss(self, design: Floats, costs: Floats) -> RoundedJointHinge:
        return RoundedJointHinge(design, self.codes, costs, unit=self.width)

    def solve(self, features: Floats) -> InnerSolution:
        if self.width:
            found = self.roughly(features)
            return class_solution(found.unknowns, found.multipliers, found.value)
        # These features are in another basis than the search's.
        self.last.newton.inverse = None
        for width in WIDTHS if self.last.found is None else WIDTHS[-1:]:
            start = replace(self, width=width).roughly(features).unknowns
        loss = replace(self, width=WIDTHS[-1]).loss(with_ones(features), self.costs)
        fit = exact_fit(loss, start)
        return class_solution(fit.unknowns, fit.multipliers(), fit.value, fit.converged, fit.error)

    def scales(self, outputs: Floats, probed: Floats) -> Floats:
        return np.full(self.classes, score_size(outputs))
