"""The inner problem of logistic regression."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.special import entr

from kernlim.numerics.estimators.floats.points import Floats, Indices
from kernlim.numerics.estimators.inner.class_loss import ClassLoss, score_size
from kernlim.numerics.estimators.inner.class_newton import ClassNewton, Iterate
from kernlim.numerics.estimators.inner.class_pairs import ClassPairs, Inverse
from kernlim.numerics.estimators.inner.class_problem import ClassProblem, class_solution, with_ones
from kernlim.numerics.estimators.inner.hinge_newton import SUM_ROUNDING
from kernlim.numerics.estimators.inner.problem import TOLERANCE, InnerProblem, InnerSolution

# All empirical. The last solve takes so many rounds of so many steps at most.
_ROUNDS = 12
_STEPS = 60
_ROUND_GAIN = 1e-7
# A step may change the scores by this much, or by their size.
_SAFE_STEP = 20.0
# A class that bends less than this share of the most would get a step that overflows.
_LIGHTEST = 1e-16
# The error that is aimed at, beside the one that is accepted, and the accepted share of W.
_AIM = 1e-2
_CONVERGED = 1e-9
# Scores below this leave probabilities that are equal to 12 digits, once within the tolerance.
_LEAST_SIZE = 1e-6
# In float32, a product with a smaller exponential would be a slow subnormal.
_LEAST_SINGLE_EXPONENT = -40


@dataclass
class SoftmaxLoss(ClassLoss):
    """Σ costᵢ·KL(tᵢ ‖ softmax f(xᵢ)). `others` holds the t_k of all but each row's own class."""

    others: Floats | None = None

    def levels(self, unknowns: Floats) -> Floats:
        return self.differences(unknowns)

    def _exponentials(self, levels: Floats) -> tuple[Floats, Floats]:
        """exp(levels − top) with 0 for a row's own class, and each row's top level."""
        top = levels.max(axis=0)
        powers = levels - top
        if powers.dtype == np.float32:
            np.maximum(powers, _LEAST_SINGLE_EXPONENT, out=powers)
        np.exp(powers, out=powers)
        powers.put(self.own, 0)
        return powers, top

    def value(self, levels: Floats) -> float:
        powers, top = self._exponentials(levels)
        # A row that is all but certain keeps the digits of its tiny loss.
        losses = top + np.log1p(np.expm1(-top) + powers.sum(axis=0))
        if self.others is not None:
            losses -= np.einsum("ki,ki->i", self.others, levels)
        return float(losses.astype(float) @ self.costs)

    def slopes(self, levels: Floats) -> Floats:
        slopes, top = self._exponentials(levels)
        slopes *= self.costs / (np.exp(-top) + slopes.sum(axis=0))
        if self.others is not None:
            slopes -= self.others * self.costs
        return slopes

    def bends(self, levels: Floats) -> tuple[ClassPairs, Floats]:
        """Each row's likeliest class over each other class k, with the curvature p_k(1 − p_k).

        That is the true Hessian for two classes, and where one class is nearly certain.
        """
        bends = np.exp(levels - levels.max(axis=0))
        bends /= bends.sum(axis=0)
        likeliest = levels.argmax(axis=0)
        bends[likeliest, np.arange(len(likeliest))] = 0
        bends *= (1 - bends) * self.costs
        # All the others together do not count beside the penalty, or for their class's intercept.
        largest = np.minimum(1, bends.max(axis=1, keepdims=True))
        chosen = bends > 0.01 * largest.clip(_LIGHTEST * largest.max()) / len(likeliest)
        return self.pairs(chosen, likeliest), bends[chosen]

    def first_length(self, levels: Floats, rates: Floats) -> float:
        """Where the loss hardly bends, Newton's step may be many powers of ten too long."""
        longest = float(np.abs(rates).max())
        if longest <= _SAFE_STEP:
            return 1.0
        return min(1.0, max(_SAFE_STEP, float(np.abs(levels).max())) / longest)

    def inverse(self, levels: Floats) -> Inverse:
        pairs, bends = self.bends(levels)
        pairs, bends = pairs.thinned(bends)
        return pairs.inverse(bends, min(1, self.costs.mean()))


@dataclass
class Softmax(ClassProblem):
    """½ Σ ‖w_k‖² + Σ costᵢ·KL(tᵢ ‖ softmax f(xᵢ)), where tᵢ is certain of codeᵢ unless `others`.

    Two classes have the one output f₁ − f₀ and its own ½‖w‖², as in `LogisticRegression`.
    """

    others: Floats | None = None
    final: bool = True

    @classmethod
    def of_probabilities(cls, targets: Floats, costs: Floats) -> Self:
        """`targets` has a row for each point, which adds up to 1."""
        codes, others = targets.argmax(axis=1), targets.T.copy()
        others[codes, np.arange(len(codes))] = 0
        return cls(codes, len(others), costs, others)

    def __post_init__(self) -> None:
        # The scores ∓f/2 of two classes have half the penalty of f.
        self._factor = 2 if self.classes == 2 else 1
        self._entropy = 0.0
        if self.others is not None:
            own = 1 - self.others.sum(axis=0)
            self._entropy = (entr(self.others).sum(axis=0) + entr(own)) @ self.costs

    def stages(self) -> Sequence[InnerProblem]:
        return [replace(self, final=False)]

    def loss(self, design: Floats, costs: Floats) -> SoftmaxLoss:
        others = None if self.others is None else self.others.astype(design.dtype, copy=False)
        return SoftmaxLoss(design, self.codes, costs / self._factor, others)

    def shrink(self) -> tuple[Indices, InnerProblem] | None:
        # With uncertain targets, a row may bend the loss much and yet have no multiplier.
        return super().shrink() if self.others is None else None

    def least_loss(self) -> float:
        return self._entropy / self._factor

    def scales(self, outputs: Floats, probed: Floats) -> Floats:
        return np.full(outputs.shape[1], max(score_size(outputs), _LEAST_SIZE))

    def solve(self, features: Floats) -> InnerSolution:
        if self.final:
            self.last.newton.inverse = None  # The search's features had another basis.
        found, error = self.roughly(features), 0.0
        if self.final:
            found, error = _closely(self.loss(with_ones(features), self.costs), found.unknowns)
        value = self._factor * max(found.value - self.least_loss(), 0)
        converged = not self.final or found.decrement <= _CONVERGED * found.value
        unknowns, multipliers = found.unknowns, found.multipliers
        if self.classes == 2:
            unknowns, multipliers = np.diff(unknowns, axis=0), np.diff(multipliers, axis=0)
        return class_solution(unknowns, multipliers, value, converged, error)


def _closely(loss: SoftmaxLoss, unknowns: Floats) -> tuple[Iterate, float]:
    """The solution as closely as float64 gives it, and an estimate of the error of its scores."""
    newton, reach, error = ClassNewton(), loss.reach(), np.inf
    for _ in range(_ROUNDS):
        wanted = _AIM * TOLERANCE * max(score_size(loss.scores(unknowns)), _LEAST_SIZE)
        # Each round starts from fresh levels, and asks for a gradient that is far smaller.
        start = Iterate.at(loss, unknowns)
        noise = SUM_ROUNDING * np.linalg.norm(start.multipliers) * max(reach, 1)
        enough = wanted / max(_bound(start, reach), wanted) / 4
        small = max(noise, max(_ROUND_GAIN, enough) * np.abs(start.pull).max())
        allowed = np.full_like(unknowns, small)
        # No penalty holds an intercept, so a light class's pull has to be smaller still.
        lengths = np.linalg.norm(start.multipliers, axis=1)
        allowed[:, -1] *= lengths / (lengths.max() or 1)
        at = newton.minimise(loss, unknowns, partial(_is_flat, allowed), _STEPS)
        unknowns, before, error = at.unknowns, error, _bound(at, reach)
        if error <= wanted:
            return at, error
        if error > before / 2 and at.decrement <= _CONVERGED * at.value:
            break
    # With large costs the bound is mostly the gradient's rounding, and Newton's step says more.
    pairs, bends = loss.bends(at.levels)
    inverse = pairs.inverse(bends, min(1, loss.costs.mean()))
    if inverse.whole:
        step = inverse(Iterate.at(loss, unknowns).pull)
        error = min(error, 10 * float(np.abs(loss.differences(step)).max()) + _shift(at))
    return at, error


def _is_flat(allowed: Floats, at: Iterate) -> bool:
    return bool((np.abs(at.pull) <= allowed).all())


def _shift(at: Iterate) -> float:
    """The largest Newton step of an intercept that moves alone."""
    powers = np.exp(at.levels - at.levels.max(axis=0))
    chances = powers / powers.sum(axis=0)
    imbalance = np.abs(at.pull[:, -1])
    shifts = imbalance / ((chances * (1 - chances)) @ at.loss.costs)
    return float(np.max(shifts, where=imbalance > 0, initial=0))


def _bound(at: Iterate, reach: float) -> float:
    """The error of the scores, by ‖w − w*‖ ≤ ‖gradient‖ once b has been made optimal."""
    gradient = np.linalg.norm(at.pull[:, :-1]) + reach * np.abs(at.pull[:, -1]).sum()
    return float(2 * _shift(at) + reach * gradient)
