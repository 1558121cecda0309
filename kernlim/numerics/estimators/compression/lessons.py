"""What a sparse machine is taught about the original: real values, classes or a boundary."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from kernlim.numerics.estimators.compression.copies import Copier
from kernlim.numerics.estimators.compression.original import Original
from kernlim.numerics.estimators.floats.inputs import check_magnitude
from kernlim.numerics.estimators.floats.points import Floats, Points
from kernlim.numerics.estimators.floats.rows import Targets
from kernlim.numerics.estimators.inner.problem import InnerProblem, InnerSolution
from kernlim.numerics.estimators.inner.quadratic import RidgeProblem
from kernlim.numerics.estimators.inner.softmax import Softmax

# All empirical. A typical decision value becomes these log odds, so that its size counts near
# the boundary, and only its sign far from it.
_LOG_ODDS = 3.0
# The inliers' share of the weight. Real rows are mostly inliers, and the copies are not.
_INLIERS = 0.75
# A class's copies are drawn from so many times more, by this power of their margin.
_CANDIDATES = 3
_MARGIN_POWER = 3
# A spread below this share of the values is rounding, and a constant is judged by the second.
_ROUNDING_SPREAD = 1e-14
_CONSTANT_SPREAD = 1e-7


@dataclass(frozen=True)
class Answers:
    """Targets and weights for some points. A machine that fits them has the outputs f/`unit`."""

    targets: Floats
    weights: Floats
    unit: Floats


@dataclass
class Lesson(ABC):
    original: Original

    # All empirical. The first two are as in `Copier.copies`.
    long_share: ClassVar[float] = 0.1
    beyond: ClassVar[float] = 0.5
    # The answers have no noise, so the original's own ‖w‖² costs only this for each point.
    norm_cost: ClassVar[float] = 1e-3
    # The least penalty for each point, where the kernel leaves them all isolated. With less, the
    # logistic loss is fitted by the far tails of huge bumps, and Newton's method crawls.
    isolated_penalty: ClassVar[float] = 2e-4

    def copies(self, copier: Copier, count: int) -> Points:
        """New ones at each call."""
        return copier.copies(count, self.long_share, self.beyond)

    def typical_copies(self, copier: Copier, count: int) -> Points:
        """Those that are most like real rows."""
        return self.copies(copier, count)

    @abstractmethod
    def answers(self, points: Points) -> Answers:
        """The original's."""

    @abstractmethod
    def problem(self, targets: Floats, weights: Floats, penalty: float) -> InnerProblem:
        """A loss, beside which ‖w‖² counts about `penalty` times."""

    def in_units(self, targets: Floats, unit: Floats) -> Floats:
        """True targets, to stand beside those of `answers`."""
        return targets

    def agreement(self, wanted: Targets, found: Targets, usual: Targets) -> float:
        """The share of equal labels. `usual` holds the original's answers at typical points."""
        return float(np.mean(wanted == found))


@dataclass
class Values(Lesson):
    """Least squares, with each target in units of its own spread."""

    intercept: bool

    # Outside the data a regressor may do anything, and that would cost vectors.
    beyond = 0.0
    norm_cost = 1e-5
    isolated_penalty = 0.0

    def answers(self, points: Points) -> Answers:
        values = self.original.outputs(points)
        check_magnitude(values, f"What the {self.original.name} predicts")
        sizes = _column_sizes(values)
        unit = sizes * _power_of_two((values / sizes).std(axis=0))
        return Answers(values / unit, np.ones(len(values)), unit)

    def problem(self, targets: Floats, weights: Floats, penalty: float) -> InnerProblem:
        return RidgeProblem(targets, weights, penalty, self.intercept)

    def in_units(self, targets: Floats, unit: Floats) -> Floats:
        return targets / unit

    def agreement(self, wanted: Targets, found: Targets, usual: Targets) -> float:
        """The worst target's R², against no less than its usual spread: the rows may be few."""
        sizes = _column_sizes(np.concatenate([wanted, usual]))
        errors = np.mean(((wanted - found) / sizes) ** 2, axis=0)
        spreads = np.maximum((wanted / sizes).std(axis=0), (usual / sizes).std(axis=0))
        spreads = np.where(spreads > _ROUNDING_SPREAD, spreads, _CONSTANT_SPREAD)
        return float(np.min(1 - errors / spreads**2))


class Classes(Lesson):
    """Logistic loss on soft labels, which tell how far each point is from the boundary."""

    def typical_copies(self, copier: Copier, count: int) -> Points:
        """Mostly those with a wide margin, since such are the rows that the SVC has dropped."""
        candidates = self.copies(copier, _CANDIDATES * count)
        margins = _margins(self.original.outputs(candidates, self._class_scores))
        # The first to finish, in a race at these speeds.
        speeds = (margins / (margins.max() or 1)) ** _MARGIN_POWER
        ahead = speeds / copier.random.exponential(size=len(speeds))
        return candidates[np.argsort(-ahead, kind="stable")[:count]]

    def answers(self, points: Points) -> Answers:
        scores = self.original.outputs(points, self._class_scores)
        margins = _margins(scores)
        # Under a narrow kernel, most points have only the intercept's tiny margin.
        unit = _power_of_two(max(np.median(margins), margins.mean() / 2) / _LOG_ODDS)
        return Answers(softmax(scores / unit, axis=1), np.ones(len(scores)), unit)

    def problem(self, targets: Floats, weights: Floats, penalty: float) -> InnerProblem:
        return Softmax.of_probabilities(targets, weights / penalty)

    def _class_scores(self, outputs: Floats) -> Floats:
        """Half of each class's worst margin, so that two rivals differ by their own pair's f."""
        classes = len(self.original.model.classes_)
        if classes == 2:
            return _two_sides(outputs)
        worst = np.full((classes, len(outputs)), np.inf)
        pairs = itertools.combinations(range(classes), 2)
        for (first, second), output in zip(pairs, outputs.T, strict=True):
            worst[first] = np.minimum(worst[first], output)
            worst[second] = np.minimum(worst[second], -output)
        scores: Floats = worst.T / 2
        return scores


class Boundary(Lesson):
    """Inliers and outliers as two classes."""

    # With a small ν, the support vectors lie only on the rim.
    long_share = 0.3

    def answers(self, points: Points) -> Answers:
        decisions = self.original.outputs(points)
        inside = decisions[:, 0] > 0
        if inside.all() or not inside.any():
            weights, typical = np.ones(len(inside)), np.abs(decisions).mean()
        else:
            share = inside.mean()
            weights = np.where(inside, _INLIERS / share, (1 - _INLIERS) / (1 - share))
            typical = decisions[inside].mean()
        unit = _power_of_two(typical / _LOG_ODDS)
        return Answers(softmax(_two_sides(decisions) / unit, axis=1), weights, unit)

    def problem(self, targets: Floats, weights: Floats, penalty: float) -> InnerProblem:
        if self.original.model.kernel != "rbf":
            return Softmax.of_probabilities(targets, weights / penalty)
        # Ring-shaped data could be fitted by a hole alone, with all that is far away an inlier.
        farthest = targets[targets[:, 1].argmin()]
        costs = np.append(weights, weights.sum()) / penalty
        return _WithInfinity(Softmax.of_probabilities(np.vstack([targets, farthest]), costs))


@dataclass
class _WithInfinity(InnerProblem):
    """`whole` has one more row, for the points far from every vector, whose features are 0."""

    whole: InnerProblem

    def solve(self, features: Floats) -> InnerSolution:
        solution = self.whole.solve(np.pad(features, ((0, 1), (0, 0))))
        return replace(solution, multipliers=solution.multipliers[:-1])

    def stages(self) -> Sequence[InnerProblem]:
        return [_WithInfinity(stage) for stage in self.whole.stages()]


def _margins(scores: Floats) -> Floats:
    """How far the best class is ahead."""
    ranked = np.sort(scores, axis=1)
    margins: Floats = ranked[:, -1] - ranked[:, -2]
    return margins


def _two_sides(decisions: Floats) -> Floats:
    return decisions * [-0.5, 0.5]


def _column_sizes(values: Floats) -> Floats:
    """Divided by these, values of any scale have squares within the range of floats."""
    return _power_of_two(np.abs(values).max(axis=0))


def _power_of_two(sizes: Floats | float) -> Floats:
    """The nearest, or 1 for 0. Multiplying by it does not round."""
    powers: Floats = np.exp2(np.log2(np.where(np.greater(sizes, 0), sizes, 1)).round())
    return powers
