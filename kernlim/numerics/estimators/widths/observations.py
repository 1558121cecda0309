"""How many independent observations weighted rows are worth, whatever the weights' scale."""

import math

import numpy as np

from kernlim.numerics.estimators.floats.points import ROUNDING, Floats
from kernlim.numerics.estimators.floats.rows import Rows


def observations(rows: Rows, weights: Floats) -> tuple[Floats, float]:
    """What each row counts for, and the weight of one observation.

    `weights` are the rows' own, times any class weights. A heavy row is no surer than a light one,
    so the total is the effective size of the sample, (Σw)²/Σw².
    """
    repeats = _repeats(rows)
    each = weights / repeats
    each = np.minimum(each, _cap(each))
    capped = repeats * each
    unit = float(each.max() * np.average(each / each.max(), weights=capped))
    return capped / unit, unit


def _repeats(rows: Rows) -> Floats:
    """How many observations each row merges.

    A copy tells nothing new. But as far as equal points have different targets, the data are
    discrete, and repeats are observations of their own.
    """
    weights = rows.weights
    if weights.max() * ROUNDING > 1 or (weights % 1).any():
        return np.ones(len(weights))
    mixed = np.diff(rows.firsts, append=len(weights)) > 1
    copies: Floats = weights / np.gcd.reduce(weights.astype(np.int64))
    return copies ** float(mixed @ rows.point_weights() / weights.sum())


def _cap(weights: Floats) -> float:
    """The cap under which no row holds over 1/√N of the weight that is left.

    Without it, a few heavy rows would leave the others worth next to nothing.
    """
    root = math.sqrt(len(weights))
    heavy = np.arange(math.ceil(root))
    rests = np.sort(weights).cumsum()[::-1]
    return float((rests[heavy] / (root - heavy)).min())
