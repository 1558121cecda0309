"""The gradient of the marginal function W(Z): one formula, for balls and for float64.

Every machine here has a Lagrangian that depends on the vectors Z only through

    Σ_k ( ½ ρ_k β_kᵀ K(Z, Z) β_k − a_kᵀ K(X, Z) β_k ),

with coefficients β_k, multipliers a_k and a penalty ρ_k for each output k. For the large margin
classifier, aᵢ = αᵢyᵢ and ρ = 1. By Lemma 1 of Wu, Schölkopf and Bakır (2006), ∇W is the gradient
of that sum with β, a and ρ held fixed.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray

from kernlim.core.errors import InputError
from kernlim.theory.kernels import Kernel, r2, read_kernel
from kernlim.theory.kernels.formula import dot

Array = NDArray[Any]
# Given points and vectors, each of `kernel_slopes` for every pair, with one row a point.
Slopes = Callable[[Array, Array], Mapping[sympy.Symbol, Array]]


def read_definite_kernel(kernel: object) -> Kernel:
    """A kernel for W(Z), unless it is known to be indefinite. "rbf" is scikit-learn's name."""
    chosen = read_kernel("gaussian" if isinstance(kernel, str) and kernel == "rbf" else kernel)
    if chosen.name == "linear":
        raise InputError(
            "The kernel linear is SciPy's spline -r, which is indefinite, so the problem has no "
            "minimum. scikit-learn's linear kernel is dot here."
        )
    if chosen.definite is False:
        raise InputError(
            f"The kernel {chosen.name} is indefinite, so the problem has no minimum. "
            "Choose another, such as inverse_multiquadric."
        )
    return chosen


def marginal_gradient(
    slopes: Slopes,
    points: Array,
    vectors: Array,
    multipliers: Array,
    coefficients: Array,
    penalty: Any = 1,
    block: int | None = None,
) -> Array:
    """∂W/∂z_u = Σ_k β_uk ∇_z( ρ_k Σ_v β_vk κ(z_v, z) − Σ_i a_ik κ(x_i, z) ) at z = z_u.

    `multipliers` has a row for each point, `coefficients` a row for each vector, and both a
    column for each output. At most `block` points are held against the vectors at a time.
    """
    gradient = vectors * 0
    charges = np.concatenate([coefficients * penalty, -multipliers])
    for some, part in _sources(vectors, points, block or len(charges)):
        weights = np.dot(charges[part], coefficients.T)
        for symbol, slope in slopes(some, vectors).items():
            pull = weights * slope
            if symbol == r2:
                gradient = gradient + 2 * (pull.sum(axis=0)[:, None] * vectors - pull.T @ some)
            elif symbol == dot:
                gradient = gradient + pull.T @ some
            else:
                gradient[:, int(symbol.name[1:]) - 1] += pull.sum(axis=0)
    return gradient


def _sources(vectors: Array, points: Any, block: int) -> Iterator[tuple[Any, slice]]:
    """The vectors and then the points, a block at a time, and where each block stands."""
    if isinstance(points, np.ndarray):
        points, before = np.concatenate([vectors, points]), 0
    else:
        before = len(vectors)
        yield vectors, slice(before)  # Sparse points stay apart from the dense vectors.
    for start in range(0, points.shape[0], block):
        yield points[start : start + block], slice(before + start, before + start + block)
