"""Theorem 2 and Corollary 3 of Lippert and Rifkin: a test point can join the kernel matrix."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import sympy
from hypothesis import strategies as st

from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.proofs_check.finite_width import context, kernel_inverse
from kernlim.proofs_check.registry import claim, require

_SMALL = st.fractions(-3, 3, max_denominator=4)
_VALID_KERNELS = ["gaussian", "inverse_quadratic", "inverse_multiquadric", "exponential_dot"]


def _vectors(size: int, elements: st.SearchStrategy[Any] = _SMALL) -> st.SearchStrategy[list[Any]]:
    return st.lists(elements, min_size=size, max_size=size)


@st.composite
def _partitioned_problems(draw: st.DrawFn) -> dict[str, Any]:
    m, n = draw(st.integers(1, 3)), draw(st.integers(1, 3))
    table = st.tuples(_vectors(n), _SMALL)
    return {
        "factor": draw(_vectors(m + n, _vectors(m + n, st.integers(-3, 3)))),
        "m": m,
        "loss": draw(st.lists(table, min_size=1, max_size=4)),
    }


@claim(
    "limits.theorem-2",
    statement="If y minimises yᵀK⁻¹y + V(y₁), then y₁ minimises y₁ᵀK₁₁⁻¹y₁ + V(y₁), "
    "and y₀ = K₀₁K₁₁⁻¹y₁.",
    hypotheses="K is positive definite; V is any function.",
    source="Lippert and Rifkin (2006), Theorem 2",
    evidence="sampled",
    cases=_partitioned_problems(),
)
def theorem_2(
    factor: list[list[int]], m: int, loss: list[tuple[list[Fraction], Fraction]]
) -> Iterator[str]:
    """K = FFᵀ + I. V is a table of values and is huge elsewhere, so it need not be convex."""
    K = sympy.Matrix(factor) * sympy.Matrix(factor).T + sympy.eye(len(factor))
    whole, part = K.inv(), K[m:, m:].inv()
    joint, reduced = [], []
    for values, penalty in loss:
        y1 = sympy.Matrix(values)
        # The form is strictly convex in y₀, so its stationary point is its minimiser.
        y0 = whole[:m, :m].solve(-whole[:m, m:] * y1)
        require(y0 == K[:m, m:] * part * y1, "y₀ is not K₀₁K₁₁⁻¹y₁.")
        y = y0.col_join(y1)
        joint.append((y.T * whole * y)[0] + penalty)
        reduced.append((y1.T * part * y1)[0] + penalty)
    require(joint == reduced, "The two objectives differ.")
    yield from (f"m={m}", f"n={K.rows - m}")


@st.composite
def _ridge_problems(draw: st.DrawFn) -> dict[str, Any]:
    dim, n = draw(st.integers(1, 3)), draw(st.integers(1, 5))
    points = st.lists(_vectors(dim), min_size=n + 1, max_size=n + 1, unique_by=tuple)
    return {
        "kernel": draw(st.sampled_from(_VALID_KERNELS)),
        "points": draw(points),
        "targets": draw(_vectors(n)),
        "sigma": 10 ** draw(st.integers(0, 8)),
        "alpha": Fraction(1, 10 ** draw(st.integers(0, 30))),
    }


@claim(
    "limits.corollary-3",
    statement="A test point that enters the kernel matrix but not the loss leaves the fitted "
    "values as they were, and gets the value Σ cᵢκ(x₀, xᵢ).",
    hypotheses="The kernel is valid and the points are distinct. Checked for square loss.",
    source="Lippert and Rifkin (2006), Corollary 3",
    evidence="sampled",
    cases=_ridge_problems(),
    examples=40,
)
def corollary_3(
    kernel: str, points: list[list[Fraction]], targets: list[Fraction], sigma: int, alpha: Fraction
) -> Iterator[str]:
    """Minimise over values with mpmath's K⁻¹, and compare with the certified predictions."""
    n = len(targets)
    mp = context(100 + 2 * n * (len(str(sigma)) + 2))
    in_loss = mp.diag([0] + [1] * n)
    form = mp.convert(alpha) * kernel_inverse(mp, points, kernel, sigma)
    values = mp.lu_solve(form + in_loss, [0, *targets])
    fit = Tikhonov(points[1:], targets, kernel, sigma=sigma, alpha=alpha)
    for value, proved in zip(values, fit.predict(points, digits=40), strict=True):
        low, high = map(mp.convert, proved.enclosure)
        slack = mp.mpf(10) ** -60  # For mpmath's rounding, where the enclosure is exact.
        require(low - slack <= value <= high + slack, f"{mp.nstr(value, 40)} is not {proved}.")
    yield from (f"kernel={kernel}", f"d={len(points[0])}", f"n={n}")
