"""A start for a piecewise quadratic loss on many rows and few features. It proves nothing.

Newton's method in float64 minimises the loss with its kinks rounded, ever more sharply, until
few rows lie on the rounded parts. Only those, and their neighbours, are then in doubt.
"""

import contextlib
import math
from collections.abc import Sequence

import numpy as np
from flint import arb, fmpq

from kernlim.core.exact import to_float
from kernlim.core.progress import stage
from kernlim.numerics.arithmetic.arrays import Entries, each, objects, product, zeros
from kernlim.numerics.arithmetic.number_systems import Float64, convert_bounds, to_rational
from kernlim.numerics.certified.convex.expansion import FeatureMatrix
from kernlim.theory.losses import RowLoss

_NEIGHBOURS = 40
_MAX_STEPS = 40
_SHARPEN = 8


class _Rounded:
    """The primal on `features`, with `curvatures` in place of the terms' own."""

    def __init__(self, terms: Sequence[RowLoss], features: Entries, penalties: Entries) -> None:
        targets, lower, upper, curvatures, tubes = map(objects, zip(*terms, strict=True))
        floats = Float64()
        self.lower, self.upper = convert_bounds(floats, lower, -1), convert_bounds(floats, upper, 1)
        self.curvatures = floats.convert(curvatures)
        self._balls, self._edges = features, np.array([targets - tubes, targets + tubes])
        self.features, self.penalties = features.astype(float), penalties
        self._centre, self._moved = each(arb, zeros(len(penalties))), np.zeros(len(penalties))
        self.recentre()

    def recentre(self) -> None:
        """Take the residuals afresh in balls, so that float64 can resolve ever smaller ones."""
        self._centre, self._moved = self._centre + self._moved, self._moved * 0
        fitted = product(self._balls, self._centre[:, None])[:, 0]
        self.residuals = (self._edges - fitted).astype(float)

    def multipliers(self, change: Entries | float = 0) -> Entries:
        above, below = self.residuals - change
        pull = np.maximum(above, 0) + np.minimum(below, 0)
        return np.asarray(np.clip(pull / self.curvatures, self.lower, self.upper))

    def bent(self) -> Entries:
        u = self.multipliers()
        return np.asarray((self.lower < u) & (u < self.upper) & (u != 0))

    def minimise(self) -> None:
        with stage("Newton steps in float64") as count_step:
            for _ in range(_MAX_STEPS):
                count_step()
                before = self.bent()
                if self._step(before) > 0.99 and (before == self.bent()).all():
                    break

    def _step(self, bent: Entries) -> float:
        from scipy.optimize import brentq

        theta, rows = self._centre.astype(float) + self._moved, self.features[bent]
        hessian = rows.T @ (rows / self.curvatures[bent, None]) + np.diag(self.penalties)
        hessian += np.eye(len(theta)) * 1e-13 * (len(rows) + 1) / self.curvatures.max()
        step = np.linalg.solve(hessian, self.multipliers() @ self.features - self.penalties * theta)
        change, pull = self.features @ step, self.penalties * step

        def slope(length: float) -> float:
            return float(
                pull @ (theta + length * step) - self.multipliers(length * change) @ change
            )

        if slope(0) >= 0:
            return 1
        length: float = 1 if slope(1) <= 0 else brentq(slope, 0, 1, xtol=1e-30, disp=False)
        self._moved += length * step
        self.residuals -= length * change
        return length

    def sharpen(self) -> None:
        """For a loss with kinks, from a rounding as wide as the residuals."""
        width = fresh = np.abs(self.residuals).max() or 1.0
        # Far below the weakest feature's pull, a sharper rounding changes nothing.
        least, counts = 1e-6 / self.penalties.max(), self.upper - self.lower
        while True:
            self.curvatures = width / counts
            self.minimise()
            bent, distances = self.bent().sum(), np.abs(self.residuals).min(axis=0)
            few = _NEIGHBOURS + 2 * (self.penalties * width < bent).sum()
            if (distances < 2 * width).sum() <= few or not width > least:
                break
            width /= _SHARPEN
            if width < fresh * 2.0**-20:
                self.recentre()
                fresh = width


def guess(
    terms: Sequence[RowLoss], places: Entries, expansion: FeatureMatrix, bias: bool
) -> tuple[Entries, list[int]]:
    """Multipliers in the box, and the rows that are nearest to changing piece."""
    features, variances = expansion.features()
    if bias and expansion.system.log2_width > 8:
        # The first feature is then so nearly constant that float64 confuses it with the bias.
        features, variances = features[:, 1:], variances[1:]
    features = np.hstack([np.full((len(features), int(bias)), arb(1)), features])[places]
    # A penalty far below the loss would leave margins too thin for float64.
    reach = 1 if terms[0].curvature != 0 else max(abs(term.target) for term in terms) or 1
    floor = min(1e280, to_float(fmpq(1, 10**9) / reach))
    penalties = np.concatenate([[0.0] * bias, np.clip((1 / variances).astype(float), floor, 1e280)])
    with np.errstate(all="ignore"), contextlib.suppress(ArithmeticError, ValueError):
        primal = _Rounded(terms, features, penalties)
        primal.minimise() if terms[0].curvature != 0 else primal.sharpen()
        pairs = zip(terms, primal.multipliers().tolist(), strict=True)
        nearest = np.argsort(np.abs(primal.residuals).min(axis=0))[:_NEIGHBOURS]
        return objects([_in_box(term, u) for term, u in pairs]), nearest.tolist()
    return zeros(len(terms)), []


def _in_box(term: RowLoss, u: float) -> object:
    for end in (term.lower, term.upper):
        if end is not None and math.isclose(u, to_float(end), rel_tol=1e-14):
            return end
    return to_rational(u)
