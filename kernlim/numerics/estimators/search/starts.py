"""Where the vectors start."""

import warnings

import numpy as np
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from kernlim.numerics.estimators.floats.points import Floats, Points, dense, is_dense, middle, moved
from kernlim.numerics.estimators.floats.rows import Rows
from kernlim.numerics.estimators.floats.threads import thread_pools

STARTS = ("k-means", "random", "greedy")

# The search moves the centres anyway, so a rough clustering of a sample is enough.
_SAMPLE = 2000
_SAMPLE_PER_VECTOR = 20
_LLOYD_STEPS = 10


def random_start(rows: Rows, count: int, random: np.random.RandomState) -> Floats:
    """Distinct training points, drawn by weight."""
    return dense(_drawn(rows, count, random))


def _drawn(rows: Rows, count: int, random: np.random.RandomState) -> Points:
    order = np.argsort(random.exponential(size=len(rows.firsts)) / rows.point_weights())
    return rows.points[rows.firsts[order[:count]]]


def k_means_start(rows: Rows, count: int, random: np.random.RandomState) -> Floats:
    size = max(_SAMPLE, _SAMPLE_PER_VECTOR * count)
    if len(rows.firsts) > size:
        sample, weights = _drawn(rows, size, random), None
    else:
        sample, weights = rows.points[rows.firsts], rows.point_weights()
    # scikit-learn centres only dense points, and an offset would swamp the distances.
    origin = np.zeros(sample.shape[1]) if is_dense(sample) else middle(sample)
    clusters = KMeans(count, n_init=1, max_iter=_LLOYD_STEPS, random_state=random)
    with (
        # Threads would sum in a varying order, and the search magnifies the last digit.
        thread_pools().limit(limits=1, user_api="openmp"),
        config_context(assume_finite=True, skip_parameter_validation=True),
        # Centres that coincide are replaced later.
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        clusters.fit(moved(sample, origin), sample_weight=weights)
    centres: Floats = clusters.cluster_centers_ + origin
    return centres
