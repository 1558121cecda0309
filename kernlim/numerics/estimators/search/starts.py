"""Where the vectors start."""

import warnings

import numpy as np
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.floats.rows import Rows
from kernlim.numerics.estimators.floats.threads import thread_pools

STARTS = ("k-means", "random", "greedy")

# The search moves the centres anyway, so a rough clustering of a sample is enough.
_SAMPLE = 2000
_SAMPLE_PER_VECTOR = 20
_LLOYD_STEPS = 10


def random_start(rows: Rows, count: int, random: np.random.RandomState) -> Floats:
    """Distinct training points, drawn by weight."""
    order = np.argsort(random.exponential(size=len(rows.firsts)) / rows.point_weights())
    return rows.points[rows.firsts[order[:count]]]


def k_means_start(rows: Rows, count: int, random: np.random.RandomState) -> Floats:
    size = max(_SAMPLE, _SAMPLE_PER_VECTOR * count)
    if len(rows.firsts) > size:
        sample, weights = random_start(rows, size, random), None
    else:
        sample, weights = rows.points[rows.firsts], rows.point_weights()
    clusters = KMeans(count, n_init=1, max_iter=_LLOYD_STEPS, random_state=random)
    with (
        # Threads would sum in a varying order, and the search magnifies the last digit.
        thread_pools().limit(limits=1, user_api="openmp"),
        config_context(assume_finite=True, skip_parameter_validation=True),
        # Centres that coincide are replaced later.
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        centres: Floats = clusters.fit(sample, sample_weight=weights).cluster_centers_
    return centres
