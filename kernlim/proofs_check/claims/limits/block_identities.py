"""Lemmas 15–17 of Lippert and Rifkin, as identities in the entries of a generic matrix."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import sympy
from sympy.polys.matrices import DomainMatrix

from kernlim.proofs_check.runner.registry import claim, require
from kernlim.proofs_check.strategies.assumptions import LIPPERT

_TWO_BLOCKS = [{"sizes": sizes} for sizes in [(1, 1), (1, 2), (2, 1), (2, 2)]]
_THREE_BLOCKS = [{"sizes": sizes} for sizes in [(1, 1, 1), (2, 1, 1), (1, 2, 1), (1, 1, 2)]]
_DEFINITE = "The matrix is symmetric and positive definite."


def generic(size: int, *, triangular: bool = False) -> DomainMatrix:
    """A symmetric or lower triangular matrix of indeterminates, over their field of fractions."""

    def entry(i: int, j: int) -> sympy.Expr:
        return sympy.S.Zero if triangular and j > i else sympy.Symbol(f"m{max(i, j)}{min(i, j)}")

    return DomainMatrix.from_Matrix(sympy.Matrix(size, size, entry)).to_field().to_dense()


def inverse(matrix: DomainMatrix) -> DomainMatrix:
    """Fraction-free, since gcds in many variables are slow."""
    denominator, numerators = matrix.clear_denoms(convert=True)
    adjugate, determinant = numerators.adj_det()
    field = matrix.domain
    return adjugate.convert_to(field) * (field(denominator.element) / field(determinant))


def blocks(matrix: DomainMatrix, sizes: Sequence[int]) -> Callable[[int, int], DomainMatrix]:
    parts = [slice(*ends) for ends in itertools.pairwise([0, *itertools.accumulate(sizes)])]
    return lambda i, j: matrix[parts[i], parts[j]]


def schur(block: Callable[[int, int], DomainMatrix], kept: int, removed: int) -> DomainMatrix:
    return block(kept, kept) - block(kept, removed) * inverse(block(removed, removed)) * block(
        removed, kept
    )


def _inverts(left: DomainMatrix, right: DomainMatrix) -> bool:
    return bool((left * right).to_Matrix() == sympy.eye(left.shape[0]))


@claim(
    "limits.lemma-15",
    statement="The inverse [[U, Vᵀ], [V, W]] of [[X, Yᵀ], [Y, Z]] has U = (X − YᵀZ⁻¹Y)⁻¹, "
    "W⁻¹V = −YX⁻¹, VU⁻¹ = −Z⁻¹Y and W = (Z − YX⁻¹Yᵀ)⁻¹.",
    hypotheses=_DEFINITE,
    source=f"{LIPPERT}, Lemma 15",
    evidence="symbolic",
    note="values",
    cases=_TWO_BLOCKS,
)
def lemma_15(sizes: tuple[int, int]) -> Iterator[str]:
    matrix = generic(sum(sizes))
    m, bar = blocks(matrix, sizes), blocks(inverse(matrix), sizes)
    X, Y, Z = m(0, 0), m(1, 0), m(1, 1)
    U, V, W = bar(0, 0), bar(1, 0), bar(1, 1)
    require(_inverts(U, schur(m, 0, 1)), "Equation (16) fails.")
    require((V + W * Y * inverse(X)).is_zero_matrix, "Equation (17) fails.")
    require((V + inverse(Z) * Y * U).is_zero_matrix, "Equation (18) fails.")
    require(_inverts(W, schur(m, 1, 0)), "Equation (19) fails.")
    yield f"blocks={sizes}"


@claim(
    "limits.lemma-16",
    statement="In a matrix of 3 × 3 blocks and its inverse, D̄ − ĒᵀF̄⁻¹Ē = (D − BA⁻¹Bᵀ)⁻¹.",
    hypotheses=_DEFINITE,
    source=f"{LIPPERT}, Lemma 16",
    evidence="symbolic",
    note="values",
    cases=_THREE_BLOCKS,
)
def lemma_16(sizes: tuple[int, int, int]) -> Iterator[str]:
    matrix = generic(sum(sizes))
    m, bar = blocks(matrix, sizes), blocks(inverse(matrix), sizes)
    require(_inverts(schur(bar, 1, 2), schur(m, 1, 0)), "The two sides differ.")
    yield f"blocks={sizes}"


@claim(
    "limits.lemma-17",
    statement="The middle diagonal block J of a block Cholesky factor has JJᵀ = D − BA⁻¹Bᵀ.",
    hypotheses=_DEFINITE,
    source=f"{LIPPERT}, Lemma 17",
    evidence="symbolic",
    note="values",
    cases=[*_THREE_BLOCKS, {"sizes": (2, 2, 2)}],
)
def lemma_17(sizes: tuple[int, int, int]) -> Iterator[str]:
    lower = generic(sum(sizes), triangular=True)
    J = blocks(lower, sizes)(1, 1)
    difference = J * J.transpose() - schur(blocks(lower * lower.transpose(), sizes), 1, 0)
    require(difference.is_zero_matrix, "The two sides differ.")
    yield f"blocks={sizes}"
