"""Hypotheses that a strategy cannot build in, because the kernel may be a user's."""

import functools
from collections.abc import Sequence
from fractions import Fraction

from kernlim.core.errors import InputError, OutsideMethodError
from kernlim.proofs_check.runner.registry import UndecidedError, skip
from kernlim.theory.expansion import Expansion, expansion
from kernlim.theory.kernels import read_kernel

LIPPERT = "Lippert and Rifkin (2006)"


def assume_dimension(kernel: str, dim: int) -> None:
    try:
        read_kernel(kernel).check_dim(dim)
    except InputError:
        skip(f"the kernel has more coordinates than d = {dim}")


def assume_analytic(kernel: str, dim: int, degree: int) -> Expansion:
    assume_dimension(kernel, dim)
    try:
        return expansion(kernel, dim, degree)
    except OutsideMethodError:
        skip("the kernel is not analytic")


@functools.lru_cache(maxsize=256)
def _is_valid(found: Expansion) -> bool | None:
    return found.validity().valid


def assume_valid(kernel: str, dim: int, degree: int) -> None:
    valid = _is_valid(assume_analytic(kernel, dim, degree))
    if valid is None:
        raise UndecidedError("Whether the kernel is valid could not be decided.")
    if not valid:
        skip(f"the kernel is not valid in d = {dim}")


def is_even(kernel: str, dim: int, degree: int) -> bool:
    """Whether κ(−x, −z) = κ(x, z), as far as M goes up to this degree."""
    found = expansion(kernel, dim, degree)
    degrees = [sum(monomial) for monomial in found.monomials]
    return all((degrees[i] + degrees[j]) % 2 == 0 for i, j in found.matrix.todok())


def labels(kernel: str, points: Sequence[Sequence[Fraction]], p: Fraction | None) -> list[str]:
    kind = "none" if p is None else "integer" if p.denominator == 1 else "fractional"
    return [f"kernel={kernel}", f"d={len(points[0])}", f"p={kind}"]
