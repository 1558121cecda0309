"""The Gaussian in float32, which takes a third of the time. Only the search uses it."""

from collections.abc import Mapping

import numpy as np
import sympy

from kernlim.numerics.estimators.floats.points import Floats, blocks
from kernlim.theory.kernels import r2

SINGLE_ROUNDING = 2.0**-24
# Products with smaller values would be slow subnormals.
_LEAST_EXPONENT = -40


def extended(points: Floats) -> Floats:
    """[x, ‖x‖², 1] for each point, so that one product gives x·z − ‖x‖²/2 − ‖z‖²/2."""
    columns = np.ones((len(points), points.shape[1] + 2), np.float32)
    columns[:, :-2], columns[:, -2] = points, np.einsum("ij,ij->i", points, points)
    return columns


def _factor(vectors: Floats) -> Floats:
    rows = np.full((vectors.shape[1] + 2, len(vectors)), -0.5, np.float32)
    rows[:-2], rows[-1] = vectors.T, np.vecdot(vectors, vectors) / -2
    return rows


def _exponentials(exponents: Floats) -> Floats:
    return np.exp(exponents.clip(_LEAST_EXPONENT, 0, out=exponents), out=exponents)


def single_times(points: Floats, vectors: Floats, matrix: Floats, dtype: type) -> Floats:
    """K(points, vectors) @ matrix for `extended` points, without holding K."""
    product: Floats = np.empty((len(points), matrix.shape[1]), dtype)
    factor, matrix = _factor(vectors), matrix.astype(np.float32)
    for rows in blocks(len(points), len(vectors) // 2 + 1):
        np.matmul(_exponentials(points[rows] @ factor), matrix, out=product[rows])
    return product


def single_slopes(points: Floats, vectors: Floats) -> Mapping[sympy.Symbol, Floats]:
    values = _exponentials(extended(points) @ _factor(vectors))
    values *= -0.5
    return {r2: values}
