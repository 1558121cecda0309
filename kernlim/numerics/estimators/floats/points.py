"""Points as the rows of a dense or a sparse matrix, and what must be spelled out for each kind."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
# `Floats`, or a SciPy `csr_array` of floats. The latter has no `len`, so count by `shape[0]`.
Points = Any

ROUNDING = 2.0**-53

# Kernel values are made this many at a time, so that they stay in the processor's cache.
_BLOCK_ENTRIES = 2**15
_MIN_BLOCK_ROWS = 128


def is_dense(points: Points) -> bool:
    return isinstance(points, np.ndarray)


def as_points(matrix: Any) -> Points:
    """Floats by rows. A sparse matrix stays sparse, unless most of it is filled."""
    if sparse.issparse(matrix) and 2 * matrix.nnz <= math.prod(matrix.shape):
        return _canonical(matrix)
    return np.ascontiguousarray(dense(matrix))


def _canonical(matrix: Any) -> Points:
    """A copy that stores each nonzero once, in order."""
    points = sparse.csr_array(matrix, copy=True)
    # In the matrix's own type, as `toarray` does: True stored twice is 1, not 2.
    points.sum_duplicates()
    points.data = points.data.astype(np.float64, copy=False)
    points.eliminate_zeros()
    # scikit-learn's k-means and SVC take only short indices.
    points.indices, points.indptr = sparse.safely_cast_index_arrays(points)
    return points


def dense(matrix: Any) -> Floats:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, np.float64)


def take_rows(points: Points, rows: Indices) -> Points:
    """points[rows], which NumPy does several times faster by `take`."""
    return points.take(rows, axis=0) if is_dense(points) else points[rows]


def stacked(parts: list[Points]) -> Points:
    """The rows of all the parts. They are sparse if any part is."""
    if all(map(is_dense, parts)):
        return np.vstack(parts)
    return as_points(sparse.vstack([sparse.csr_array(part) for part in parts]))


def block_rows(columns: int) -> int:
    return max(_MIN_BLOCK_ROWS, _BLOCK_ENTRIES // columns)


def blocks(rows: int, columns: int) -> Iterator[slice]:
    return slices(rows, block_rows(columns))


def slices(rows: int, step: int) -> Iterator[slice]:
    return (slice(start, start + step) for start in range(0, rows, step))


def kernel_block_rows(points: Points, vectors: Points) -> int:
    """How many points to hold against the vectors at a time.

    Each block reads all the vectors. Sparse points cost far less, so a block takes more of them:
    as many as give a matrix of the vectors' own size.
    """
    rows = block_rows(vectors.shape[0])
    return rows if is_dense(points) or not is_dense(vectors) else max(rows, vectors.shape[1])


def kernel_blocks(points: Points, vectors: Points) -> Iterator[slice]:
    return slices(points.shape[0], kernel_block_rows(points, vectors))


def squared_norms(points: Points) -> Floats:
    norms: Floats = np.vecdot(points, points) if is_dense(points) else (points**2).sum(axis=1)
    return norms


def column_range(points: Points) -> tuple[Floats, Floats]:
    """The lowest and the highest value of each column."""
    return dense(points.min(axis=0)), dense(points.max(axis=0))


def column_spreads(points: Points) -> Floats:
    lowest, highest = column_range(points)
    return highest - lowest


def column_moments(points: Points, shares: Floats) -> tuple[Floats, Floats]:
    """The mean and the variance of each column, with a share for each row. They add up to 1."""
    means = shares @ points
    if is_dense(points):
        parts = [shares[some] @ (points[some] - means) ** 2 for some in blocks(*points.shape)]
        return means, sum(parts[1:], parts[0])
    squares, stored = points.copy(), points.astype(bool)
    squares.data = (points.data - means[points.indices]) ** 2
    # Only in a column that has zeros: elsewhere their share is rounding, beside a huge mean².
    zeros = (1 - shares @ stored).clip(0) * (stored.sum(axis=0) < len(shares))
    return means, shares @ squares + zeros * means**2


def middle(points: Points) -> Floats:
    """A median of each column, from a sample. It is 0 where most of the column is."""
    sample = points[:: points.shape[0] // 256 + 1]
    rows, medians = sample.shape[0], np.zeros(sample.shape[1])
    filled = np.flatnonzero(2 * (sample != 0).sum(axis=0) >= rows)
    medians[filled] = np.sort(dense(sample[:, filled]), axis=0)[rows // 2]
    return medians


def moved(points: Points, origin: Floats, unit: Floats | float = 1.0) -> Points:
    """(points − origin)/unit. Sparse points fill only the columns in which the origin is not 0."""
    if is_dense(points):
        steps = np.subtract(points, origin, dtype=np.float64)
        steps /= unit
        return steps
    ones = sparse.csr_array(np.ones((points.shape[0], 1)))
    steps = _canonical(points - ones @ sparse.csr_array(origin[None]))
    steps.data /= np.broadcast_to(unit, origin.shape)[steps.indices]
    return steps


def pairwise_product(matrix: Floats, columns: Floats) -> Floats:
    """NumPy sums a row pairwise, with an error that hardly grows with its length. BLAS does not."""
    if len(matrix) * columns.size <= _BLOCK_ENTRIES:
        product: Floats = np.multiply(matrix[:, None], columns.T, order="C").sum(axis=2)
        return product
    sums = [np.multiply(matrix, column, order="C").sum(axis=1) for column in columns.T.copy()]
    return np.column_stack(sums)
