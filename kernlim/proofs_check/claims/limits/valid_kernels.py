"""Section 2.3 of Lippert and Rifkin: the matrix M, valid kernels, and Lemma 1."""

import math
from collections.abc import Iterator

import sympy

from kernlim.core.errors import OutsideMethodError
from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.proofs_check.runner.registry import RefutedError, UndecidedError, claim, require
from kernlim.proofs_check.strategies.assumptions import LIPPERT, assume_dimension
from kernlim.proofs_check.strategies.limit_cases import VALID_KERNELS
from kernlim.theory.expansion import expansion, polynomial_expression
from kernlim.theory.kernels import read_kernel
from kernlim.theory.kernels.formula import coordinates, dot
from kernlim.theory.monomials import factorial, monomials

LEMMA_1_SIZES = [{"dim": dim, "degree": degree} for dim, degree in [(1, 3), (2, 2), (3, 1)]]


def lemma_1_kernel(dim: int, degree: int) -> tuple[sympy.Expr, list[sympy.Symbol]]:
    """Σ (x·z)^c g_c(x) g_c(z) and the g_c(0), with a symbol for each term that reaches `degree`."""
    x, z = coordinates("x", dim), coordinates("z", dim)
    constants = [sympy.Symbol(f"g{c}", real=True, nonzero=True) for c in range(degree + 1)]
    kernel = sympy.S.Zero
    for c, constant in enumerate(constants):
        basis = monomials(dim, degree - c)
        g = polynomial_expression(basis, [constant, *sympy.symbols(f"g{c}_1:{len(basis)}")])
        kernel += dot**c * g * g.xreplace(dict(zip(x, z, strict=True)))
    return kernel, constants


@claim(
    "limits.expansion",
    statement="κ(x, z) = Σ M_IJ x^I z^J, where M_IJ is ∂^I ∂^J κ(0, 0)/(I! J!).",
    hypotheses="κ is analytic. kernlim's M is held against SymPy's derivatives.",
    source=f"{LIPPERT}, section 2.3",
    evidence="symbolic",
    cases=[
        {"kernel": kernel, "dim": dim, "degree": degree}
        for kernel in [*VALID_KERNELS, "multiquadric"]
        for dim, degree in [(1, 3), (2, 2)]
    ],
    note="kernel-series",
)
def taylor_coefficients(kernel: str, dim: int, degree: int) -> Iterator[str]:
    found, formula = expansion(kernel, dim, degree), read_kernel(kernel).in_coordinates(dim)

    def coefficient(of: sympy.Expr, letter: str, monomial: tuple[int, ...]) -> sympy.Expr:
        for variable, power in zip(coordinates(letter, dim), monomial, strict=True):
            of = of.diff(variable, power).xreplace({variable: sympy.S.Zero})
        return of / factorial(monomial)

    rows = [coefficient(formula, "x", monomial) for monomial in found.monomials]
    derived = [coefficient(row, "z", monomial) for row in rows for monomial in found.monomials]
    require(derived == list(found.matrix), "M is not the matrix of Taylor coefficients.")
    yield from (f"kernel={kernel}", f"d={dim}")


@claim(
    "limits.lemma-1",
    statement="A kernel Σ (x·x′)^c g_c(x) g_c(x′) is valid: the pivot of M at a monomial x^I of "
    "degree c is (c!/I!)·g_c(0)².",
    hypotheses="Each g_c is analytic, and g_c(0) ≠ 0. Shown with symbols for their coefficients.",
    source=f"{LIPPERT}, Lemma 1",
    evidence="symbolic",
    cases=LEMMA_1_SIZES,
    note="kernel-series",
)
def lemma_1(dim: int, degree: int) -> Iterator[str]:
    kernel, constants = lemma_1_kernel(dim, degree)
    found = expansion(kernel, dim, degree)
    upper = found.matrix.to_DM().to_field().lu()[1].to_Matrix()
    for pivot, monomial in zip(upper.diagonal(), found.monomials, strict=True):
        weight = math.factorial(sum(monomial)) // factorial(monomial)
        require(pivot == weight * constants[sum(monomial)] ** 2, f"A pivot is {pivot}.")
    require(found.validity(), f"kernlim calls the kernel {found.validity()}.")
    yield from (f"d={dim}", f"degree={degree}")


@claim(
    "limits.gaussian-form",
    statement="The Gaussian has Lemma 1's form, with g_c(x) = exp(−‖x‖²/2)/√c!.",
    hypotheses="None.",
    source=f"{LIPPERT}, section 2.3",
    evidence="symbolic",
    cases=[{"dim": dim} for dim in (1, 2, 3)],
    note="kernel-series",
)
def gaussian_form(dim: int) -> Iterator[str]:
    x, z, c = (
        sympy.Matrix(coordinates("x", dim)),
        sympy.Matrix(coordinates("z", dim)),
        sympy.Dummy(),
    )
    total = sympy.summation(dot**c / sympy.factorial(c), (c, 0, sympy.oo)).subs(dot, x.dot(z))
    ratio = (
        total * sympy.exp(-(x.dot(x) + z.dot(z)) / 2) / read_kernel("gaussian").in_coordinates(dim)
    )
    require(sympy.expand(ratio) == 1, f"The ratio of the two sides is {ratio}.")
    yield f"d={dim}"


@claim(
    "limits.valid-kernel",
    statement="The kernel is valid: every leading block of M is positive definite.",
    hypotheses="Shown up to degree 10 on a line, 6 in the plane and 4 in space.",
    source=f"{LIPPERT}, section 2.3, and the hypothesis of Theorems 12 and 14",
    evidence="certified",
    cases=[
        {"kernel": kernel, "dim": dim, "degree": degree}
        for kernel in VALID_KERNELS
        for dim, degree in [(1, 10), (2, 6), (3, 4)]
    ],
    note="kernel-series",
    any_kernel=True,
)
def valid_kernel(kernel: str, dim: int, degree: int) -> Iterator[str]:
    assume_dimension(kernel, dim)
    try:
        found = expansion(kernel, dim, degree)
    except OutsideMethodError as error:
        raise RefutedError(str(error)) from None
    require(found.matrix.is_symmetric(), "M is not symmetric.")
    validity = found.validity()
    if validity.valid is None:
        raise UndecidedError(f"The kernel is {validity}.")
    require(validity, f"In dimension {dim} the kernel is {validity}.")
    yield from (f"kernel={kernel}", f"d={dim}")


@claim(
    "limits.valid-not-mercer",
    statement="1/(1 − xx′) is valid, but not a Mercer kernel on the whole line.",
    hypotheses="Validity is shown up to degree 10.",
    source=f"{LIPPERT}, section 2.3",
    evidence="certified",
    cases=[{"points": [0, 2]}],
    note="kernel-series",
)
def valid_not_mercer(points: list[int]) -> None:
    require(expansion("1/(1-dot)", 1, 10).validity(), "It is not valid.")
    least = Tikhonov(points, kernel="1/(1-dot)", sigma=1).eigenvalues()[-1]
    require(least.upper < 0, f"The least eigenvalue is {least}.")


@claim(
    "limits.mercer-not-valid",
    statement="exp(−(x³ − x′³)²) is a Mercer kernel, but not valid.",
    hypotheses="It is a Gaussian of x³. Definiteness is shown on nine points.",
    source=f"{LIPPERT}, section 2.3",
    evidence="certified",
    cases=[{"points": list(range(-4, 5))}],
    note="kernel-series",
)
def mercer_not_valid(points: list[int]) -> None:
    kernel = "exp(-(x1**3 - z1**3)**2)"
    least = Tikhonov(points, kernel=kernel, sigma=4).eigenvalues()[-1]
    require(least.lower > 0, f"The least eigenvalue is {least}.")
    require(expansion(kernel, 1, 3).validity().valid is False, "It is valid.")
