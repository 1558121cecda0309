"""The last route: certified values, rounded to float64."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kernlim.core.context import working_precision
from kernlim.core.errors import OutsideMethodError
from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.numerics.certified.values import Value

_DIGITS = 17


class Certified:
    """`settings` are `Tikhonov`'s keywords."""

    name = "certified"

    def __init__(self, points: Floats, targets: Floats, settings: Mapping[str, Any]) -> None:
        self._fits = [Tikhonov(points, column, **settings) for column in targets.T]

    def mean(self, at: Floats) -> Floats:
        values = np.column_stack([fit.predict(at, _DIGITS).to_numpy() for fit in self._fits])
        if np.isinf(values).any():
            raise OutsideMethodError(
                "A prediction is too large for float64. kernlim.Tikhonov gives its digits."
            )
        return values

    def deviation(self, at: Floats) -> Floats:
        return np.array([[_root(variance)] for variance in self._fits[0].variance(at, _DIGITS)])


def _root(variance: Value) -> float:
    """Taken in balls, since a variance may underflow where its root does not."""
    with working_precision(128):
        root = variance.ball().nonnegative_part().sqrt()
        # A root with all its digits may still straddle two floats, and either of them will do.
        return float(Value.of(root.mid() if variance.decided else root, _DIGITS))
