"""A smooth convex loss of the differences between the classes' scores f_k = w_k·φ + b_k."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from kernlim.numerics.estimators.floats.points import Floats, Indices
from kernlim.numerics.estimators.inner.class_pairs import ClassPairs, Inverse
from kernlim.numerics.estimators.inner.hinge import FAR_MARGINS
from kernlim.numerics.estimators.inner.hinge_newton import Flags


@dataclass
class ClassLoss(ABC):
    """A function of `levels`, which are (f_k − f_code)/`unit` plus constants.

    Arrays have a row for each class and a column for each data row, whose own class stays at the
    level 0. `design` holds the features and then a column of ones. `outer_pull` is minus the
    gradient of other rows' loss, which is taken to be linear.
    """

    design: Floats
    codes: Indices
    costs: Floats
    unit: float = field(default=1.0, kw_only=True)
    outer_pull: Floats | float = field(default=0.0, kw_only=True)

    def __post_init__(self) -> None:
        # Where each row's own class stands in a flattened array.
        self.own = self.codes * len(self.codes) + np.arange(len(self.codes))

    @abstractmethod
    def levels(self, unknowns: Floats) -> Floats: ...

    @abstractmethod
    def value(self, levels: Floats) -> float: ...

    @abstractmethod
    def slopes(self, levels: Floats) -> Floats:
        """The loss's derivative in each level, and 0 for a row's own class."""

    @abstractmethod
    def inverse(self, levels: Floats) -> Inverse:
        """That of the Newton matrix here, or of one near it."""

    def first_length(self, levels: Floats, rates: Floats) -> float:
        """The share to try first, of a step that changes the levels by `rates`."""
        return 1.0

    def scores(self, unknowns: Floats) -> Floats:
        return unknowns.astype(self.design.dtype, copy=False) @ self.design.T

    def differences(self, unknowns: Floats) -> Floats:
        """f_k − f_code."""
        scores = self.scores(unknowns)
        scores -= scores.take(self.own)
        return scores

    def multipliers(self, slopes: Floats, unit: float = 1.0) -> Floats:
        """−∂loss/∂f_k, from the slopes in (f_k − f_code)/unit."""
        multipliers = slopes * (-1 / unit)
        multipliers.put(self.own, -multipliers.sum(axis=0))
        return multipliers

    def pairs(self, chosen: Flags, uppers: Indices) -> ClassPairs:
        """Each row's class in `uppers`, over each of those that are chosen."""
        lowers, rows = np.divmod(np.flatnonzero(chosen), len(uppers))
        return ClassPairs(self.design, len(chosen), rows, uppers[rows], lowers)

    def reach(self) -> float:
        """The most by which a change of w, of length 1, moves a difference of two scores."""
        features = self.design[:, :-1]
        return float(np.sqrt(2 * np.vecdot(features, features).max()))


def score_size(scores: Floats) -> float:
    """The size beside which errors in any of the scores are judged."""
    return float(min(np.abs(scores).max(), FAR_MARGINS))
