"""What the inner problems with a score for each class share: the search's quick, rough solve."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import lapack

from kernlim.numerics.estimators.floats.points import Floats, Indices
from kernlim.numerics.estimators.inner.class_loss import ClassLoss
from kernlim.numerics.estimators.inner.class_newton import ClassNewton, Iterate
from kernlim.numerics.estimators.inner.problem import InnerProblem, InnerSolution
from kernlim.numerics.estimators.inner.sampling import sampled_rows

# All empirical. The search's solves end within this share of W, or of its last change.
_ROUGH = 1e-5
_ROUGHEST = 1e-3
_SHARE_OF_CHANGE = 0.03
_ROUGH_STEPS = 200
_COLD_STAGES = 12
# The last scores are carried to new features at this many rows for each feature.
_SAMPLED = 20
# Float32 pays from this many products, and holds Newton matrices up to this size.
_SINGLE_FROM = 1e6
_SINGLE_STIFFNESS = 2e5


@dataclass
class LastSolve:
    """The stages and the shrunk problems share this, so that each starts the next."""

    newton: ClassNewton = field(default_factory=ClassNewton)
    found: Iterate | None = None


@dataclass
class ClassProblem(InnerProblem):
    """½ Σ ‖w_k‖² + Σ costᵢ·v(f(xᵢ), codeᵢ), where v sees only differences of the scores f_k."""

    codes: Indices
    classes: int
    costs: Floats
    last: LastSolve = field(default_factory=LastSolve, kw_only=True)

    takes_float32 = True

    @abstractmethod
    def loss(self, design: Floats, costs: Floats) -> ClassLoss:
        """The smooth loss, with these costs."""

    def least_loss(self) -> float:
        """The part of that loss which no scores can remove."""
        return 0.0

    def centred(self, centre: Floats) -> InnerProblem:
        return self

    def shrink(self) -> tuple[Indices, InnerProblem] | None:
        found = self.last.found
        if found is None or found.loss.codes is not self.codes:
            return None
        levels = found.levels.copy()
        levels.put(found.loss.own, -np.inf)
        shares = found.multipliers.take(found.loss.own) / found.loss.costs
        if (sample := sampled_rows(levels.max(axis=0), shares.clip(0, 1).sum())) is None:
            return None
        rows, factors = sample
        return rows, replace(self, codes=self.codes[rows], costs=self.costs[rows] * factors)

    def roughly(self, features: Floats) -> Iterate:
        """The smooth problem's solution, as closely as the search needs it."""
        last, design = self.last, self._design(features)
        loss = self.loss(design, self.costs.astype(design.dtype))
        start = self._carried(design)
        if start is None:
            start = self._first(design)
        before = last.found.value if last.found and last.found.loss.codes is self.codes else None
        last.found = None  # It is large.
        allowed, asked_from = 0.0, np.inf

        def done(at: Iterate) -> bool:
            nonlocal allowed, asked_from
            # The value takes a pass over the rows, so it is asked for only now and then.
            if at.decrement <= asked_from:
                allowed = self._allowed_excess(at, before)
                asked_from = max(4 * allowed, at.decrement / 100)
            return at.decrement <= 2 * allowed

        last.found = last.newton.minimise(loss, start, done, _ROUGH_STEPS)
        return last.found

    def _allowed_excess(self, at: Iterate, before: float | None) -> float:
        """How far above W a solve may end, if W was `before` at the last one."""
        # Measured against ‖w‖² too, since with a tiny C the loss is nearly constant.
        size = min(abs(at.value - self.least_loss()), 100 * float(np.vdot(at.weights, at.weights)))
        change = 0 if before is None else abs(at.value - at.decrement / 2 - before)
        return min(max(_ROUGH * size, _SHARE_OF_CHANGE * change), _ROUGHEST * size)

    def _design(self, features: Floats) -> Floats:
        largest = np.abs(features[:: len(features) // 256 + 1]).max()
        # Only rows with multipliers bend the loss, and the last solve says how many those are.
        last = self.last.found
        pulling = self.costs.sum() if last is None else last.multipliers.take(last.loss.own).sum()
        stiffness = abs(float(pulling)) / self.classes * max(float(largest), 1) ** 2
        single = (
            features.size * self.classes >= _SINGLE_FROM
            and largest >= 1e-2
            and 1 <= stiffness <= _SINGLE_STIFFNESS
            and self.costs.max() <= _SINGLE_STIFFNESS
        )
        if not single:
            return with_ones(features)
        design = np.ones((len(features), features.shape[1] + 1), np.float32)
        # The intercepts take up this shift, which keeps products from being slow subnormals.
        np.add(features, 1e-12, out=design[:, :-1], casting="same_kind")
        return design

    def _carried(self, design: Floats) -> Floats | None:
        """Unknowns that give much the same scores as the last ones did."""
        last, size = self.last.found, design.shape[1]
        if last is None:
            return None
        alike = last.unknowns.shape[1] == size
        if not alike:
            self.last.newton.inverse = None
        if last.loss.codes is not self.codes:
            return last.unknowns if alike else None
        stride = len(design) // (_SAMPLED * size) + 1
        sample, scores = (
            design[::stride].astype(float),
            last.loss.design[::stride] @ last.unknowns.T,
        )
        gram = sample.T @ sample
        gram.flat[:: size + 1] += 1e-9 * gram.diagonal().max()
        _, carried, failed = lapack.dposv(gram, sample.T @ scores)
        return carried.T.copy() if not failed and np.isfinite(carried).all() else None

    def _first(self, design: Floats) -> Floats:
        """A start, by way of ever larger costs. With large ones, steps from afar are short."""
        unknowns = np.zeros((self.classes, design.shape[1]))
        share = 10 * self.classes / (self.costs @ np.vecdot(design, design))
        growth = max(10, share ** (-1 / _COLD_STAGES))
        while 0 < share < 0.3:
            loss = self.loss(design, (share * self.costs).astype(design.dtype))
            found = ClassNewton().minimise(loss, unknowns, _is_near, _ROUGH_STEPS)
            unknowns, share = found.unknowns, share * growth
        self.last.newton.inverse = None
        return unknowns


def _is_near(at: Iterate) -> bool:
    return at.decrement <= 0.03 * at.value


def with_ones(features: Floats) -> Floats:
    return np.column_stack([features, np.ones(len(features))])


def class_solution(
    unknowns: Floats, multipliers: Floats, value: float, converged: bool = True, error: float = 0.0
) -> InnerSolution:
    return InnerSolution(
        value=value,
        weights=unknowns[:, :-1].T,
        multipliers=multipliers.T.astype(float, order="C"),
        intercept=unknowns[:, -1],
        converged=converged,
        resolution=error,
    )
