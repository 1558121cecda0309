"""Theorem 2 and Corollary 3 of Lippert and Rifkin: a test point can join the kernel matrix."""

from collections.abc import Iterator
from fractions import Fraction

from hypothesis import strategies as st

from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.proofs_check.claims.limits.block_identities import blocks, generic, inverse
from kernlim.proofs_check.oracles.finite_width import context, kernel_inverse
from kernlim.proofs_check.runner.registry import Case, claim, require
from kernlim.proofs_check.strategies.assumptions import LIPPERT, assume_valid
from kernlim.proofs_check.strategies.limit_cases import VALID_KERNELS, vectors


@claim(
    "limits.theorem-2",
    statement="If y minimises yᵀK⁻¹y + V(y₁), then y₁ minimises y₁ᵀK₁₁⁻¹y₁ + V(y₁), "
    "and y₀ = K₀₁K₁₁⁻¹y₁.",
    hypotheses="K is positive definite; V is any function. Shown with symbols for K's entries.",
    source=f"{LIPPERT}, Theorem 2",
    evidence="symbolic",
    cases=[{"m": m, "n": n} for m, n in [(1, 1), (1, 2), (2, 1), (3, 1)]],
    note="values",
)
def theorem_2(m: int, n: int) -> Iterator[str]:
    """The form is strictly convex in y₀, so its stationary point is its minimiser."""
    matrix = generic(m + n)
    K, bar = blocks(matrix, (m, n)), blocks(inverse(matrix), (m, n))
    extend = K(0, 1) * inverse(K(1, 1))
    require((bar(0, 0) * extend + bar(0, 1)).is_zero_matrix, "y₀ = K₀₁K₁₁⁻¹y₁ is not stationary.")
    rest = bar(1, 0) * extend + bar(1, 1) - inverse(K(1, 1))
    require(rest.is_zero_matrix, "There the form is not y₁ᵀK₁₁⁻¹y₁.")
    yield from (f"m={m}", f"n={n}")


@st.composite
def _ridge_problems(draw: st.DrawFn) -> Case:
    dim, n = draw(st.integers(1, 3)), draw(st.integers(1, 5))
    points = st.lists(vectors(dim), min_size=n + 1, max_size=n + 1, unique_by=tuple)
    return {
        "kernel": draw(st.sampled_from(VALID_KERNELS)),
        "points": draw(points),
        "targets": draw(vectors(n)),
        "sigma": 10 ** draw(st.integers(0, 8)),
        "alpha": Fraction(1, 10 ** draw(st.integers(0, 30))),
    }


@claim(
    "limits.corollary-3",
    statement="A test point that enters the kernel matrix but not the loss leaves the fitted "
    "values as they were, and gets the value Σ cᵢκ(x₀, xᵢ).",
    hypotheses="The kernel is valid and the points are distinct. Checked for square loss.",
    source=f"{LIPPERT}, Corollary 3",
    evidence="sampled",
    cases=_ridge_problems(),
    note="values",
    examples=40,
    any_kernel=True,
)
def corollary_3(
    kernel: str, points: list[list[Fraction]], targets: list[Fraction], sigma: int, alpha: Fraction
) -> Iterator[str]:
    """Minimise over values with mpmath's K⁻¹, and compare with the certified predictions."""
    n = len(targets)
    assume_valid(kernel, len(points[0]), n if len(points[0]) == 1 else 3)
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
