"""A linear machine with hinge loss and a free intercept, for many rows and few features.

Newton's method solves the smoothed problem. The method of multipliers turns a few such
solves into a solution of the true one, which is accepted by its duality gap.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from kernlim.numerics.arithmetic.arrays import Entries, Floats
from kernlim.numerics.estimators.inner.line_search import flat_length

# A few are usual. With a huge C, a step may bring just one more row to the margin.
_NEWTON_STEPS = 500
# A start is distrusted if its loss is this many times the last one.
_ASTRAY = 3
_MULTIPLIER_ROUNDS = 40
_POLISHING_ROUNDS = 2
_MENDED_FROM = 300
_SCATTERED = 1024
_FAILURES = 5
_NARROWING = 0.25
_NARROWEST = 1e-10
# The relative duality gap that is aimed at, and the one that counts as converged.
_GAP_WANTED = 1e-11
GAP_ACCEPTED = 1e-6
SUM_ROUNDING = 1e-15


Flags = NDArray[np.bool_]


@dataclass
class Places:
    """Where each row lies in a smoothing over `width`. Unlike w, this has no basis.

    At a depth below 0 a row has no loss, up to 1 a curved one, and beyond that a linear one.
    """

    depths: Floats
    width: float

    def pieces(self) -> tuple[Flags, Flags]:
        linear = self.depths >= 1
        return (self.depths > 0) ^ linear, linear


@dataclass
class HingeFit:
    value: float
    weights: Floats
    intercept: float
    alphas: Floats
    places: Places
    converged: bool


@dataclass
class LinearHinge:
    """Minimise ½‖w‖² + pull·b + Σ costᵢ·max(0, margin − signᵢ(featuresᵢ·w + b))."""

    features: Floats
    signs: Floats
    costs: Floats
    margin: Floats | float
    pull: float

    def __post_init__(self) -> None:
        self._last_scatter: tuple[Flags, Floats] | None = None

    def _outputs(self, solution: Floats) -> Floats:
        """f on the rows, for (w, b). The features may be in float32."""
        weights = solution[:-1].astype(self.features.dtype, copy=False)
        outputs: Floats = np.add(self.features @ weights, solution[-1], dtype=float)
        return outputs

    def smoothed(
        self, width: float, centres: Floats | float, guess: Places, tol: float
    ) -> HingeFit:
        """Solve with the hinge rounded to a parabola over `width`.

        At the corner, that parabola's slope is `centres` times the cost. `guess` comes from a
        nearby problem.
        """
        signs, costs = self.signs, self.costs
        steepness = signs / width
        offsets = centres + self.margin / width

        solution, depths, exact = self._start(width, offsets, guess)
        weights, intercept = solution[:-1], solution[-1]
        # Float32 leaves too few digits for one Newton step to be trusted.
        exact &= self.features.dtype == np.float64
        pieces = guess.pieces()
        largest_margin = np.abs(self.margin).max()

        for steps_left in range(_NEWTON_STEPS, -1, -1):
            slopes = np.minimum(np.maximum(depths, 0), 1)
            alphas = costs * slopes
            size = weights @ weights / 2 + width * (alphas @ (depths - slopes / 2))
            places = Places(depths, width)
            curved, linear = places.pieces()
            converged = exact and (curved == pieces[0]).all() and (linear == pieces[1]).all()
            if converged or not steps_left:
                break
            step, decrement = self._newton_step(signs * alphas, weights, curved, width)
            # Measured against ‖w‖² too, since with a tiny C the loss is nearly constant.
            wanted = tol * min(size, 100 * (weights @ weights))
            noise = alphas.sum() * (SUM_ROUNDING * max(largest_margin, abs(intercept))) ** 2 / width
            if converged := not decrement > wanted + noise:
                break
            rates = steepness * self._outputs(step)
            length = self._line_search(weights, step, decrement, depths, rates, width)
            weights, intercept = weights + length * step[:-1], intercept + length * step[-1]
            depths = depths - length * rates
            pieces, exact = (curved, linear), length == 1 and bool(curved.any())
            if converged := length == 0:
                break
        value = size + self.pull * intercept
        return HingeFit(value, weights, intercept, alphas, places, bool(converged))

    def _start(
        self, width: float, offsets: Floats | float, guess: Places
    ) -> tuple[Floats, Floats, bool]:
        """(w, b), its depths, and whether it is exact if no row has changed its piece."""

        def solve(slopes: Floats, curved: Flags) -> tuple[Floats, Floats]:
            solution = self._newton_step(self.signs * self.costs * slopes, 0.0, curved, width)[0]
            return solution, offsets - self.signs / width * self._outputs(solution)

        curved, linear = guess.pieces()
        solution, depths = solve(np.where(curved, offsets, linear), curved)
        loss, before = (self.costs @ np.maximum(each, 0) for each in (depths, guess.depths))
        if loss * width <= _ASTRAY * before * guess.width:
            return solution, depths, bool(curved.any())
        # With a large C, a few wrong pieces throw that far off. Aim at the old values of f instead.
        old = (guess.depths - 0.5) * (guess.width / width) + 0.5
        nearby, near_depths = solve(offsets - old, np.ones(len(old), bool))
        if self.costs @ np.maximum(near_depths, 0) < loss:
            return nearby, near_depths, False
        return solution, depths, bool(curved.any())

    def _newton_step(
        self, multipliers: Floats, weights: Floats | float, curved: Flags, width: float
    ) -> tuple[Floats, float]:
        """The step in (w, b), and its product with minus the gradient."""
        size = self.features.shape[1] + 1
        downhill = np.empty(size)
        downhill[:-1] = (
            multipliers.astype(self.features.dtype, copy=False) @ self.features - weights
        )
        downhill[-1] = multipliers.sum() - self.pull
        hessian = self._curved_scatter(curved) / width
        diagonal = hessian.reshape(-1)[:: size + 1]
        diagonal[:-1] += 1
        if not curved.any():
            # The loss is linear in b here, so only the line search can tell how far to go.
            diagonal[-1] = self.costs.mean() / width
        for _ in range(3):
            _, step, failed = lapack.dposv(hessian, downhill)
            if not failed:
                return step, float(step @ downhill)
            # With a huge C, the identity was lost in rounding.
            diagonal += 1e-14 * size * diagonal.max()
        return np.zeros(size), 0.0

    def _curved_scatter(self, curved: Flags) -> Floats:
        """The scatter of these rows. If they are many and few have changed, the last is mended."""
        count = np.count_nonzero(curved)
        if self._last_scatter is not None and count > _MENDED_FROM:
            before, scatter = self._last_scatter
            if 3 * np.count_nonzero(curved ^ before) < count:
                scatter = (
                    scatter + self._scatter(curved & ~before) - self._scatter(before & ~curved)
                )
                self._last_scatter = curved, scatter
                return scatter
        self._last_scatter = curved, self._scatter(curved)
        return self._last_scatter[1]

    def _scatter(self, chosen: Flags) -> Floats:
        """Σ costᵢ·[φᵢ, 1][φᵢ, 1]ᵀ."""
        rows, size = chosen.nonzero()[0], self.features.shape[1] + 1
        scatter = np.zeros((size, size))
        for start in range(0, len(rows), _SCATTERED):
            some = rows[start : start + _SCATTERED]
            design = np.empty((len(some), size), self.features.dtype)
            design[:, -1] = np.sqrt(self.costs.take(some))
            np.multiply(self.features.take(some, axis=0), design[:, -1:], out=design[:, :-1])
            scatter += design.T @ design
        return scatter

    def _line_search(
        self,
        weights: Floats,
        step: Floats,
        decrement: float,
        depths: Floats,
        rates: Floats,
        width: float,
    ) -> float:
        """A length at which the derivative, which is piecewise linear and rising, is near 0."""
        constant = weights @ step[:-1] + self.pull * step[-1]
        curvature, shares = step[:-1] @ step[:-1], self.costs * rates * width

        def slope(length: float) -> float:
            slopes = np.minimum(np.maximum(depths - length * rates, 0), 1)
            return float(constant + length * curvature - shares @ slopes)

        return flat_length(slope, decrement, 0.1)

    def exact(self, width: float, guess: Places) -> HingeFit:
        """Solve the true problem, starting from a smoothing over `width`."""
        narrowest = _NARROWEST * width
        # A one-class W may be 0, and is then judged beside what the pull does over the width.
        least_scale = max(1e-4 * self.pull * width, 1e-300)
        fit = self.smoothed(width, 0.5, guess, 1e-6)
        best, least_gap, failures = fit, np.inf, 0
        for _ in range(_MULTIPLIER_ROUNDS):
            # Centred on the last multipliers, the smoothed problem is the augmented Lagrangian.
            fit = self.smoothed(width, fit.alphas / self.costs, fit.places, 1e-20)
            gap, value = self._gap(fit)
            scale = max(abs(value), least_scale)
            if gap / scale < least_gap:
                best, least_gap = fit, gap / scale
            # With a tiny C, W is nearly constant, and a gap small beside it says little of w.
            wanted = _GAP_WANTED * min(scale, 1e3 * float(fit.weights @ fit.weights))
            if gap <= wanted + SUM_ROUNDING * scale:
                break
            if least_gap <= GAP_ACCEPTED and gap / scale > 100 * least_gap:
                break  # Rounding errors grow as the width falls, and have taken over.
            if fit.converged:
                width = max(width * _NARROWING, narrowest)
            elif (failures := failures + 1) == _FAILURES:
                break
        best.converged = least_gap <= GAP_ACCEPTED
        if best.converged:
            return self._with_best_intercept(best)
        nothing = replace(best, weights=np.zeros_like(best.weights))
        return min(map(self._with_best_intercept, (nothing, best)), key=lambda fit: fit.value)

    def polished(self, fit: HingeFit, wanted: float) -> tuple[HingeFit, float]:
        """The fit after more rounds, if its `error` is above `wanted`, and that error.

        With many rows the gap closes before f has settled, and a round costs far less than bits.
        """
        error = self.error(fit)
        for _ in range(_POLISHING_ROUNDS):
            if error <= wanted or not fit.converged:
                break
            again = self.smoothed(fit.places.width, fit.alphas / self.costs, fit.places, 1e-20)
            gap, value = self._gap(again)
            again = self._with_best_intercept(again)
            smaller = self.error(again)
            if not (again.converged and gap <= GAP_ACCEPTED * abs(value) and smaller < error):
                break
            fit, error = again, smaller
        return fit, error

    def _with_best_intercept(self, fit: HingeFit) -> HingeFit:
        corners = self.signs * self.margin - self.features @ fit.weights
        intercept = float(middle_intercept(corners, self.signs, self.costs, self.pull))
        return replace(fit, intercept=intercept, value=self._objective(fit.weights, intercept)[0])

    def _objective(self, weights: Floats, intercept: float) -> tuple[float, Floats]:
        shortfalls = self.margin - self.signs * (self.features @ weights + intercept)
        loss = self.costs @ np.maximum(shortfalls, 0)
        return float(weights @ weights / 2 + self.pull * intercept + loss), shortfalls

    def _gap(self, fit: HingeFit) -> tuple[float, float]:
        """The duality gap, as a sum of terms that cannot cancel, and W."""
        value, shortfalls = self._objective(fit.weights, fit.intercept)
        multipliers = self.signs * fit.alphas
        residual = fit.weights - multipliers @ self.features
        slack = np.where(shortfalls > 0, self.costs - fit.alphas, -fit.alphas) @ shortfalls
        # Rounding leaves the multipliers a little infeasible. Mending that would cost about this.
        price = np.abs(shortfalls).min() if fit.converged else np.abs(shortfalls).max()
        imbalance = abs(multipliers.sum() - self.pull) * price
        gap = residual @ residual / 2 + slack + imbalance
        return float(gap), value

    def error(self, fit: HingeFit) -> float:
        """An estimate of the error of f on the rows, from the conditions for an optimum.

        The gap misses rows with small multipliers, and a row with short features may move w far.
        """
        shortfalls = self._objective(fit.weights, fit.intercept)[1]
        # A multiplier within rounding of the bound that its row calls for is taken to be there.
        bounds = self.costs * (shortfalls > 0)
        held = np.abs(fit.alphas - bounds) > 1e-12 * fit.alphas.max()
        multipliers = self.signs * np.where(held, fit.alphas, bounds)
        # The other rows are on the margin, or should be.
        centre = self.features[held].mean(axis=0) if held.any() else 0.0
        residual = fit.weights - multipliers @ self.features
        residual += (multipliers.sum() - self.pull) * centre
        if not np.isfinite(residual).all():
            return np.inf
        misses = (self.signs * shortfalls)[held]
        left, lengths, _ = np.linalg.svd(self.features[held] - centre, full_matrices=False)
        noise = SUM_ROUNDING * max(np.abs(self.margin).max(), abs(fit.intercept))
        # Along each direction w moves until the misses are gone, or the multipliers run out.
        most = lengths * np.linalg.norm(self.costs[held])
        moves = np.fmin((np.abs(misses @ left) + noise) / lengths, most)
        reach = np.sqrt(np.vecdot(self.features, self.features).max())
        moved = np.linalg.norm(moves) + np.linalg.norm(residual)
        return float(np.abs(misses).max(initial=0) + reach * moved)


def middle_intercept(corners: Entries, signs: Floats, costs: Floats, pull: float) -> Any:
    """The middle of the best intercepts, as LIBSVM takes it. Row i bends at b = `corners[i]`."""
    order = np.argsort(corners)
    # The objective's slope in b, just to the right of each corner.
    passed, needed = np.cumsum(costs[order]), costs[signs > 0].sum() - pull
    ends = np.searchsorted(passed, needed * np.array([1 - 1e-12, 1 + 1e-12]))
    return corners[order[np.minimum(ends, len(order) - 1)]].sum() / 2
