"""The Newton matrix of a machine with a score f_k = w_k·φ + b_k for each class.

Its loss bends only along differences of scores, so with dⱼ = f_upper − f_lower at the row of the
pair j, the matrix is that of ½ Σ ‖w_k‖² + ½ Σ bendⱼ·dⱼ². All the unknowns are held in one array,
with the row [w_k, b_k] for each class.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg

from kernlim.numerics.estimators.floats.points import Floats, Indices

# A larger matrix is never formed. It would take 290 MB.
_LARGEST_ORDER = 6000
# Empirical: a pass through Python takes as long as this many operations of BLAS.
CALL_FLOPS = 4e5
_PAIRS_PER_UNKNOWN = 15

Solver = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Inverse:
    """The inverse of the Newton matrix if `whole`, and otherwise of its block for each class.

    The flops are those of making it, and of applying it once.
    """

    solve: Solver
    making_flops: float
    solving_flops: float
    whole: bool = True

    def __call__(self, pull: Floats) -> Floats:
        """Only differences of the scores count, so the step is made to add up to 0."""
        step = self.solve(pull - pull.mean(axis=0)).astype(float, copy=False)
        centred: Floats = step - step.mean(axis=0)
        return centred


@dataclass(frozen=True)
class ClassPairs:
    """Pairs of classes at rows of `design`, which holds the features and then a column of ones."""

    design: Floats
    classes: int
    rows: Indices
    uppers: Indices
    lowers: Indices

    def incidence(self) -> Floats:
        """A row for each pair, with 1 at its upper class and −1 at its lower one."""
        unit = np.eye(self.classes, dtype=self.design.dtype)
        signs: Floats = unit[self.uppers] - unit[self.lowers]
        return signs

    def thinned(self, bends: Floats) -> tuple[Self, Floats]:
        """Fewer pairs with much the same matrix: those that bend little stand for several."""
        wanted = _PAIRS_PER_UNKNOWN * self.classes * self.design.shape[1]
        if len(bends) <= 2 * wanted:
            return self, bends
        totals = np.bincount(self.lowers, bends)
        # A light class keeps some pairs too, since nothing else holds its intercept.
        least = np.minimum(totals.sum() / wanted, totals / _PAIRS_PER_UNKNOWN)[self.lowers]
        passed = np.floor(np.cumsum(np.minimum(bends / least, 1), dtype=float))
        kept = np.flatnonzero(np.diff(passed, prepend=0))
        fewer = replace(
            self, rows=self.rows[kept], uppers=self.uppers[kept], lowers=self.lowers[kept]
        )
        return fewer, np.maximum(bends[kept], least[kept], dtype=bends.dtype)

    def inverse(self, bends: Floats, loose_bend: float) -> Inverse:
        """By the cheapest way. An intercept that no pair holds gets the curvature `loose_bend`."""
        count, size = len(bends), self.design.shape[1]
        order = self.classes * size
        groups = min(count, self.classes**2 / 2)
        by_unknowns = order**3 / 3 + 2 * count * size * (size + 50) + (groups + 10) * CALL_FLOPS
        by_pairs = count**3 / 3 + 2 * count**2 * (size + 2 * self.classes + 50) + 15 * CALL_FLOPS
        if 0 < count <= _LARGEST_ORDER and by_pairs < by_unknowns:
            return Inverse(self._by_pairs(bends, loose_bend), by_pairs, 20 * count**2)
        if order <= _LARGEST_ORDER:
            return Inverse(self._by_unknowns(bends, loose_bend), by_unknowns, 20 * order**2)
        by_classes = 4 * count * size**2 + self.classes * (2 * size**3 + 5 * CALL_FLOPS)
        return Inverse(self._by_classes(bends, loose_bend), by_classes, 20 * order * size, False)

    def _anchors(self, bends: Floats, loose_bend: float) -> Floats:
        """A diagonal matrix that holds each group of linked classes by its heaviest's intercept.

        Moving a whole group changes no pair's difference.
        """
        linked = np.eye(self.classes)
        linked[self.uppers, self.lowers] = linked[self.lowers, self.uppers] = 1
        for _ in range(self.classes.bit_length()):
            linked = np.sign(linked @ linked)
        totals = np.bincount(np.r_[self.uppers, self.lowers], np.tile(bends, 2), self.classes)
        heaviest = np.where(linked, totals, -1).argmax(axis=1)
        anchors = np.bincount(heaviest, minlength=self.classes) * float(loose_bend)
        # One group may as well be held fast, which keeps its anchor above the rounding.
        anchors[totals.argmax()] += totals.max()
        return np.diag(anchors)

    def _scatter(self, pairs: Indices, bends: Floats) -> Floats:
        scaled = self.design.take(self.rows[pairs], axis=0)
        scaled *= np.sqrt(bends[pairs, None])
        scatter: Floats = scaled.T @ scaled
        return scatter

    def _by_unknowns(self, bends: Floats, loose_bend: float) -> Solver:
        classes, size = self.classes, self.design.shape[1]
        keys = np.maximum(self.uppers, self.lowers) * classes + np.minimum(self.uppers, self.lowers)
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-1))
        matrix = np.zeros((classes, size, classes, size), self.design.dtype)
        own = np.tile(np.diag(np.arange(size) < size - 1).astype(matrix.dtype), (classes, 1, 1))
        for start, end in itertools.pairwise(starts.tolist()):
            later, earlier = divmod(int(keys[order[start]]), classes)
            scatter = self._scatter(order[start:end], bends)
            np.negative(scatter, out=matrix[earlier, :, later])
            own[earlier] += scatter
            own[later] += scatter
        matrix[range(classes), :, range(classes)] = own
        matrix[:, -1, :, -1] += self._anchors(bends, loose_bend)
        solve = _cholesky(matrix.reshape(classes * size, -1))
        return lambda pull: solve(pull.ravel()).reshape(pull.shape)

    def _by_pairs(self, bends: Floats, loose_bend: float) -> Solver:
        """Woodbury's identity, with a Schur complement for the intercepts."""
        features, signs = self.design[self.rows, :-1], self.incidence()
        gram = features @ features.T
        gram *= signs @ signs.T
        gram.flat[:: len(gram) + 1] += 1 / bends
        solve = _cholesky(gram)
        responses = solve(signs)
        solve_intercepts = _cholesky(signs.T @ responses + self._anchors(bends, loose_bend))

        def step(pull: Floats) -> Floats:
            forces = solve(np.vecdot(signs @ pull[:, :-1], features))
            intercepts = solve_intercepts(pull[:, -1] - forces @ signs)
            forces = forces + responses @ intercepts
            return np.column_stack([pull[:, :-1] - (signs.T * forces) @ features, intercepts])

        return step

    def _by_classes(self, bends: Floats, loose_bend: float) -> Solver:
        solvers = []
        for k in range(self.classes):
            block = self._scatter(np.flatnonzero((self.uppers == k) | (self.lowers == k)), bends)
            block[-1, -1] = block[-1, -1] or loose_bend
            block.flat[: -1 : len(block) + 1] += 1
            solvers.append(_cholesky(block))
        return lambda pull: np.array([solve(row) for solve, row in zip(solvers, pull, strict=True)])


def _cholesky(matrix: Floats) -> Solver:
    """A solver, from the upper triangle of a matrix that is definite but for rounding."""
    potrf = linalg.get_lapack_funcs("potrf", [matrix])
    trsv, trsm = linalg.get_blas_funcs(["trsv", "trsm"], [matrix])
    rounding = 10 * np.finfo(matrix.dtype).eps
    while True:
        factor, failed = potrf(matrix.T, lower=True, clean=False)
        if not failed:
            break
        if rounding > 1:
            return np.zeros_like  # It has overflowed.
        matrix.flat[:: len(matrix) + 1] *= 1 + rounding
        rounding *= 100

    def solve(right: Floats) -> Floats:
        if right.ndim == 1:
            return trsv(factor, trsv(factor, right, lower=True), lower=True, trans=1)  # type: ignore[no-any-return]
        return trsm(1, factor, trsm(1, factor, right, lower=True), lower=True, trans_a=1)  # type: ignore[no-any-return]

    return solve
