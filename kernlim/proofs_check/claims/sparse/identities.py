"""The algebra of the direct method, as identities in symbols."""

from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np
import sympy
from hypothesis import strategies as st

from kernlim.numerics.arithmetic.arrays import Entries
from kernlim.proofs_check.runner.registry import Case, claim, require
from kernlim.proofs_check.strategies.sparse_cases import PAPER, SMOOTH_KERNELS
from kernlim.theory.kernels import Kernel, read_kernel
from kernlim.theory.kernels.derivatives import kernel_slopes
from kernlim.theory.kernels.formula import coordinates
from kernlim.theory.sparse_gradient import gradient_with_widths, marginal_gradient


def _matrix(name: str, rows: int, columns: int) -> sympy.Matrix:
    return sympy.Matrix(rows, columns, sympy.symbols(f"{name}:{rows}:{columns}", real=True))


def _symmetric(name: str, size: int) -> sympy.Matrix:
    entries = _matrix(name, size, size)
    return sympy.Matrix(size, size, lambda i, j: entries[min(i, j), max(i, j)])


def _is_zero(expression: sympy.Expr) -> bool:
    return bool(sympy.expand(sympy.numer(sympy.together(expression))) == 0)


@claim(
    "sparse.equation-46",
    statement="−½ Σ uᵢuⱼ ∂K̂(xᵢ, xⱼ) = ½βᵀ(∂Kz)β − Σ uᵢβᵀ∂ψ(xᵢ), with uᵢ = αᵢyᵢ and β from (45).",
    hypotheses="Kz is invertible. Shown for two points, and one or two vectors.",
    source=f"{PAPER}, equations (45) and (46)",
    evidence="symbolic",
    cases=[{"size": 1}, {"size": 2}],
    note="marginal-gradient",
)
def equation_46(size: int) -> None:
    K, dK = _symmetric("k", size), _symmetric("h", size)
    psi, dpsi, u = _matrix("p", size, 2), _matrix("d", size, 2), _matrix("u", 2, 1)
    t = sympy.Symbol("t")
    pull, gram = (psi + t * dpsi) * u, K + t * dK
    with_inverse = (-(pull.T * gram.adjugate() * pull)[0] / (2 * gram.det())).diff(t).subs(t, 0)
    beta = K.adjugate() * psi * u / K.det()
    without = (beta.T * dK * beta / 2 - beta.T * dpsi * u)[0]
    require(_is_zero(with_inverse - without), "The two forms differ.")


class _Lagrangian:
    """½ρβᵀKzβ − Σ uᵢβᵀψ(xᵢ) in symbols, for one point and two vectors."""

    def __init__(self, kernel: str, dim: int) -> None:
        self.kernel, self.dim, self.rho = read_kernel(kernel), dim, sympy.Symbol("rho")
        self.X, self.Z = np.array(_matrix("p", 1, dim)), np.array(_matrix("v", 2, dim))
        self.u, self.beta = np.array(_matrix("u", 1, 1)), np.array(_matrix("b", 2, 1))

    def at_widths(self, widths: Entries | int) -> sympy.Expr:
        X, Z, beta = self.X / widths, self.Z / widths, self.beta
        inner, cross = self._table(self.kernel, Z, Z), self._table(self.kernel, X, Z)
        return ((self.rho * beta.T @ inner / 2 - self.u.T @ cross) @ beta)[0, 0]

    def by_formula(self, formula: Callable[..., Entries]) -> Entries:
        return formula(self._slopes, self.X, self.Z, self.u, self.beta, self.rho)

    def _slopes(self, rows: Entries, columns: Entries) -> dict[sympy.Symbol, Entries]:
        slopes = kernel_slopes(self.kernel, in_x=True)
        return {symbol: self._table(slope, rows, columns) for symbol, slope in slopes.items()}

    def _table(self, kernel: Kernel, rows: Entries, columns: Entries) -> Entries:
        variables = (*coordinates("x", self.dim), *coordinates("z", self.dim))
        formula = sympy.Lambda(variables, kernel.in_coordinates(self.dim))
        return np.array([[formula(*x, *z) for z in columns] for x in rows], object)


@claim(
    "sparse.gradient-formula",
    statement="The formula that kernlim evaluates is the gradient in Z of ½ρβᵀKzβ − Σ uᵢβᵀψ(xᵢ).",
    hypotheses="The kernel is symmetric and smooth. Shown for one point and two vectors.",
    source=f"{PAPER}, equation (19)",
    evidence="symbolic",
    cases=[
        *({"kernel": kernel, "dim": 1} for kernel in SMOOTH_KERNELS),
        {"kernel": "exp(-r**2)*(1 + dot) + x1*z1", "dim": 2},
    ],
    note="marginal-gradient",
)
def gradient_formula(kernel: str, dim: int) -> Iterator[str]:
    lagrangian = _Lagrangian(kernel, dim)
    gradient = lagrangian.by_formula(marginal_gradient)
    for entry, coordinate in zip(gradient.flat, lagrangian.Z.flat, strict=True):
        difference = entry - lagrangian.at_widths(1).diff(coordinate)
        require(_is_zero(difference), f"The derivatives in {coordinate} differ.")
    yield f"kernel={kernel}"


@claim(
    "sparse.width-formula",
    statement="The formula that kernlim evaluates for the widths is the derivative of "
    "½ρβᵀKzβ − Σ uᵢβᵀψ(xᵢ) in the logarithm of each feature's width.",
    hypotheses="The kernel is symmetric and smooth. Shown for one point and two vectors.",
    source=f"{PAPER}, Lemma 1, applied to the widths",
    evidence="symbolic",
    cases=[
        {"kernel": "gaussian", "dim": 2},
        {"kernel": "inverse_multiquadric", "dim": 1},
        {"kernel": "exp(-r**2)*(1 + dot) + x1*z1", "dim": 2},
    ],
    note="learned-widths",
)
def width_formula(kernel: str, dim: int) -> Iterator[str]:
    lagrangian, sigma = _Lagrangian(kernel, dim), sympy.Symbol("sigma", positive=True)
    for feature, entry in enumerate(lagrangian.by_formula(gradient_with_widths)[-1]):
        widths = np.where(np.arange(dim) == feature, sigma, 1)
        slope = lagrangian.at_widths(widths).diff(sigma).subs(sigma, 1)
        require(_is_zero(entry - slope), f"The derivatives in width {feature + 1} differ.")
    yield f"kernel={kernel}"


def _reduced_kernel(vectors: sympy.Matrix, points: sympy.Matrix) -> sympy.Matrix:
    """K̂ on the points, where the columns of both matrices are feature vectors φ."""
    gram, psi = vectors.T * vectors, vectors.T * points
    return psi.T * gram.adjugate() * psi / gram.det()


@claim(
    "sparse.whitened-map",
    statement="K̂(x, x′) is the dot product of the whitened maps, and of the projections of φ(x) "
    "and φ(x′) onto the span of the φ(z).",
    hypotheses="The φ(z) are independent. Shown for three features and two vectors.",
    source=f"{PAPER}, equations (41)–(43) and section 3.4",
    evidence="symbolic",
    cases=[{}],
    note="sparse-dual",
)
def whitened_map() -> None:
    """After a rotation any two vectors span the first two axes, with a triangular matrix."""
    a, b, c = sympy.symbols("a b c", real=True)
    vectors, points = sympy.Matrix([[a, b], [0, c], [0, 0]]), _matrix("p", 3, 2)
    whitener = vectors[:2, :].T.inv()
    identity = whitener.T * whitener * vectors.T * vectors - sympy.eye(2)
    require(all(map(_is_zero, identity)), "TᵀT is not Kz⁻¹.")
    for mapped in (whitener * vectors.T * points, points[:2, :]):
        difference = _reduced_kernel(vectors, points) - mapped.T * mapped
        require(all(map(_is_zero, difference)), "K̂ is not that dot product.")


@claim(
    "sparse.strictly-definite",
    statement="K̂ can be strictly positive definite on more points than there are vectors.",
    hypotheses="Shown false for three features, one vector and two points.",
    source=f"{PAPER}, page 611, where this assumption of Corollary 2 is called not strict",
    evidence="symbolic",
    cases=[{"vectors": 1, "points": 2}],
    note="kinks",
    expected="refuted",
    correction="sparse.corollary-2",
)
def strictly_definite(vectors: int, points: int) -> None:
    gram = _reduced_kernel(_matrix("v", 3, vectors), _matrix("p", 3, points))
    require(not _is_zero(gram.det(method="berkowitz")), "The determinant is identically 0.")


@st.composite
def _feasible_multipliers(draw: st.DrawFn) -> Case:
    """α in [0, 1] for each class, with equal positive sums."""
    share = st.sampled_from([Fraction(0), Fraction(1), Fraction(1, 3), Fraction(1, 2)])
    sides = [[Fraction(1), *draw(st.lists(share, max_size=4))] for _ in range(2)]
    sides.sort(key=sum)
    while (missing := Fraction(sum(sides[1]) - sum(sides[0]))) > 0:
        sides[0].append(min(missing, Fraction(1)))
    return {"alphas": sides[0] + sides[1], "y": [-1] * len(sides[0]) + [1] * len(sides[1])}


@claim(
    "sparse.appendix-c",
    statement="The dual is Mangasarian–Fromovitz regular: some v with Σ yᵢvᵢ = 0 points strictly "
    "into the box at every active bound.",
    hypotheses="Both classes have support vectors. Shown for any such feasible α, with C = 1.",
    source=f"{PAPER}, Appendix C",
    evidence="sampled",
    cases=_feasible_multipliers(),
    covers=["free multipliers", "every multiplier at a bound"],
    note="sparse-dual",
)
def appendix_c(alphas: list[Fraction], y: list[int]) -> Iterator[str]:
    """The paper's construction: start inwards, then mend the sum with rows that may take it."""
    v = [Fraction((alpha == 0) - (alpha == 1)) for alpha in alphas]
    excess = sum(a * b for a, b in zip(v, y, strict=True))
    free = [i for i, alpha in enumerate(alphas) if 0 < alpha < 1]
    movable = free or [i for i, alpha in enumerate(alphas) if alpha == 1 and y[i] * excess >= 0]
    for i in movable:
        v[i] -= excess * y[i] / Fraction(len(movable))
    require(sum(a * b for a, b in zip(v, y, strict=True)) == 0, "v leaves Σ yᵢαᵢ = 0.")
    for alpha, move in zip(alphas, v, strict=True):
        require((alpha > 0 or move > 0) and (alpha < 1 or move < 0), "v does not point inwards.")
    yield "free multipliers" if free else "every multiplier at a bound"
