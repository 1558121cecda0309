"""The gradient of the marginal function W(Z): one formula, for balls and for float64.

Every machine here has a Lagrangian that depends on the vectors Z only through

    Σ_k ( ½ ρ_k β_kᵀ K(Z, Z) β_k − a_kᵀ K(X, Z) β_k ),

with coefficients β_k, multipliers a_k and a penalty ρ_k for each output k. For the large margin
classifier, aᵢ = αᵢyᵢ and ρ = 1. By Lemma 1 of Wu, Schölkopf and Bakır (2006), ∇W is the gradient
of that sum with β, a and ρ held fixed. So is the gradient in the widths of the kernel.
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
    for symbol, sources, pull, _ in _pulls(
        slopes, points, vectors, multipliers, coefficients, penalty, block
    ):
        gradient = _with_vector_term(gradient, symbol, pull, sources, vectors)
    return gradient


def gradient_with_widths(
    slopes: Slopes,
    points: Array,
    vectors: Array,
    multipliers: Array,
    coefficients: Array,
    penalty: Any = 1,
    block: int | None = None,
) -> Array:
    """The rows of `marginal_gradient`, and then one of ∂W/∂log σ_j, where feature j has width σ_j.

    ∂W/∂log σ_j = Σ_k Σ_u β_uk ( Σ_i a_ik D_jκ(x_i, z_u) − ½ρ_k Σ_v β_vk D_jκ(z_v, z_u) ),

    with D_j as in `stretch_term`. `slopes` must include those in the coordinates of x.
    """
    gradient, widths = vectors * 0, vectors[0] * 0
    for symbol, sources, pull, own in _pulls(
        slopes, points, vectors, multipliers, coefficients, penalty, block
    ):
        gradient = _with_vector_term(gradient, symbol, pull, sources, vectors)
        pull[:own] /= 2  # Each pair of vectors comes twice.
        widths = widths - stretch_term(symbol, pull, sources, vectors)
    return np.vstack([gradient, widths])


def stretch_term(symbol: sympy.Symbol, pull: Array, points: Any, vectors: Array) -> Array:
    """One variable's part of Σ_iu c_iu D_jκ(x_i, z_u) for each feature j; pull is c·∂κ/∂variable.

    D_j = x_j ∂/∂x_j + z_j ∂/∂z_j, which is −∂/∂log σ_j since κ sees only x_j/σ_j and z_j/σ_j.
    """
    term: Array = np.zeros(vectors.shape[1], vectors.dtype)
    if symbol == dot:
        term += 2 * (pull.T @ points * vectors).sum(axis=0)
    elif symbol == r2:
        squares = pull.sum(axis=1) @ (points * points) + pull.sum(axis=0) @ (vectors * vectors)
        term += 2 * squares - 4 * (pull.T @ points * vectors).sum(axis=0)
    else:
        axis, of_points = int(symbol.name[1:]) - 1, symbol.name[0] == "x"
        sums, moving = (pull.sum(axis=1), points) if of_points else (pull.sum(axis=0), vectors)
        term[axis] = (sums @ moving[:, [axis]])[0]
    return term


def _with_vector_term(
    gradient: Array, symbol: sympy.Symbol, pull: Array, sources: Any, vectors: Array
) -> Array:
    if symbol == r2:
        gradient = gradient + 2 * (pull.sum(axis=0)[:, None] * vectors - pull.T @ sources)
    elif symbol == dot:
        gradient = gradient + pull.T @ sources
    elif symbol.name[0] == "z":
        gradient[:, int(symbol.name[1:]) - 1] += pull.sum(axis=0)
    return gradient


def _pulls(
    slopes: Slopes,
    points: Array,
    vectors: Array,
    multipliers: Array,
    coefficients: Array,
    penalty: Any,
    block: int | None,
) -> Iterator[tuple[sympy.Symbol, Any, Array, int]]:
    """A variable of κ, some sources, their weighted slopes in it, and how many are vectors."""
    charges = np.concatenate([coefficients * penalty, -multipliers])
    for sources, part in _sources(vectors, points, block or len(charges)):
        weights = np.dot(charges[part], coefficients.T)
        for symbol, slope in slopes(sources, vectors).items():
            yield symbol, sources, weights * slope, max(len(vectors) - part.start, 0)


def _sources(vectors: Array, points: Any, block: int) -> Iterator[tuple[Any, slice]]:
    """The vectors and then the points, a block at a time, and where each block stands."""
    if isinstance(points, np.ndarray):
        points, before = np.concatenate([vectors, points]), 0
    else:
        before = len(vectors)
        yield vectors, slice(0, before)  # Sparse points stay apart from the dense vectors.
    for start in range(0, points.shape[0], block):
        yield points[start : start + block], slice(before + start, before + start + block)
