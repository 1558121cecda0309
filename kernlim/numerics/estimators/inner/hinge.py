"""The inner problems with hinge loss: the support vector machine, and its one-class form."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.inner.hinge_newton import LinearHinge, Places
from kernlim.numerics.estimators.inner.problem import TOLERANCE, InnerProblem, InnerSolution
from kernlim.numerics.estimators.inner.sampling import sampled_rows

# A multiplier above this share of its cost counts as having reached it.
AT_BOUND = 1 - 1e-9

# The search rounds the hinge's corner over these widths in turn. That removes the kinks of W,
# and lets more rows pull on the vectors at first. Empirical, like the four below.
WIDTHS = (2.0, 0.7, 0.15)
_SEARCH_TOL = 1e-5
# One output on many rows reaches lower minima, and sooner, from a wider start.
_MANY_ROWS = 5000
_WIDTHS_FOR_MANY = (4.0, 1.0, 0.15)
# Float32 holds the Newton matrix while its entries are below this.
_SINGLE_STIFFNESS = 1e7
# The share of the unit to which the solver gives a one-class f.
_RESOLUTION = 1e-12
_LEAST_UNIT = 1e-250
# Rows farther out than this many margins do not excuse a larger error near the boundary.
FAR_MARGINS = 10


@dataclass
class Hinge(InnerProblem):
    """Σ over outputs of ½‖w‖² + pull·b + Σ costᵢ·max(0, margin − signᵢ·f(xᵢ)).

    `signs` has a row for each output. `width` is that of the smoothing, in units of `unit`,
    and 0 is the true problem.
    """

    signs: Floats
    costs: Floats
    margin: float = 1.0
    pull: float = 0.0
    unit: float | None = 1.0
    width: float = 0.0
    # Where the rows lay at the last solve. The stages share it, so each starts the next.
    places: dict[int, Places] = field(default_factory=dict)
    # What has been subtracted from the features. It matters only with a pull.
    centre: Floats | None = None

    takes_float32 = True

    @classmethod
    def one_class(cls, weights: Floats, nu: float) -> "Hinge":
        """½‖w‖² − νNρ + Σ max(0, ρ − w·φ(xᵢ)), with b = −ρ: LIBSVM's scaling."""
        return cls(np.ones((1, len(weights))), weights, 0.0, nu * weights.sum(), unit=None)

    def stages(self) -> Sequence[InnerProblem]:
        many = len(self.costs) >= _MANY_ROWS and len(self.signs) == 1 and not self.pull
        return [replace(self, width=width) for width in (_WIDTHS_FOR_MANY if many else WIDTHS)]

    def centred(self, centre: Floats) -> InnerProblem:
        # Without a margin the search's unit may be far too coarse, so it is found again.
        return replace(self, centre=centre, unit=None, places={}) if self.pull else self

    def solve(self, features: Floats) -> InnerSolution:
        if features.dtype == np.float32 and not self._holds_in_single(features):
            features = features.astype(float)
        # With w = base + v, the pull on the centre turns into a margin for each row.
        base = np.zeros(features.shape[1]) if self.centre is None else self.pull * self.centre
        margin = self.margin if self.centre is None else self.margin - features @ base
        if self.unit is None:
            # No margin sets the scale of f, so take its spread when all multipliers are equal.
            scores = features @ (self.costs @ features) * (self.pull / self.costs.sum()) - margin
            self.unit = float(max(scores.std(), 1e-6 * np.abs(scores).max(), _LEAST_UNIT))
        fits, resolution = [], 0.0
        for output, signs in enumerate(self.signs):
            machine = LinearHinge(features, signs, self.costs, margin, self.pull)
            guess = self.places.get(output)
            if guess is None:
                guess = Places(np.full(len(signs), 0.5), WIDTHS[0] * self.unit)
                guess = machine.smoothed(guess.width, 0.5, guess, 1e-2).places
            if self.width:
                fits.append(machine.smoothed(self.width * self.unit, 0.5, guess, _SEARCH_TOL))
            else:
                rough = machine.exact(WIDTHS[-1] * self.unit, guess)
                fit, error = machine.polished(rough, TOLERANCE * self.unit)
                fits.append(fit)
                resolution = max(resolution, error)
            self.places[output] = fits[-1].places
        weights = np.array([base + fit.weights for fit in fits]).T
        if self.pull:
            resolution += _RESOLUTION * self.unit
            # A one-class f is never far below −ρ, so its signs need the digits of ρ.
            if resolution > TOLERANCE * abs(fits[0].intercept - (weights[:, 0] @ base) / self.pull):
                resolution = np.inf
        return InnerSolution(
            value=sum(fit.value for fit in fits) - float(base @ base) / 2,
            weights=weights,
            multipliers=(self.signs * [fit.alphas for fit in fits]).T,
            intercept=np.array([fit.intercept for fit in fits]),
            converged=all(fit.converged for fit in fits),
            resolution=resolution,
        )

    def _holds_in_single(self, features: Floats) -> bool:
        sample = features[:: len(features) // 256 + 1]
        stiffness = self.costs.sum() * np.square(sample).mean(axis=0).max()
        return bool(not self.pull and stiffness <= _SINGLE_STIFFNESS * self.width)

    def scales(self, outputs: Floats, probed: Floats) -> Floats:
        if self.pull:
            # Every row may lie on the boundary.
            return super().scales(np.vstack([outputs, probed]), probed)
        return np.minimum(super().scales(outputs, probed), FAR_MARGINS * self.margin)

    def shrink(self) -> tuple[NDArray[np.intp], InnerProblem] | None:
        depths = np.max([each.depths for each in self.places.values()], axis=0)
        if (sample := sampled_rows(depths, depths.clip(0, 1).sum())) is None:
            return None
        rows, factors = sample
        return rows, replace(
            self,
            signs=self.signs.take(rows, axis=1),
            costs=self.costs[rows] * factors,
            places={k: Places(each.depths[rows], each.width) for k, each in self.places.items()},
        )
