"""Kernel inverses at a finite σ for the checks: by mpmath, held against Arb's enclosure."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mpmath

from kernlim.core.errors import CheckFailedError
from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.proofs_check.registry import RefutedError


def context(digits: int) -> Any:
    """An mpmath context that shares its precision with nobody."""
    mp = mpmath.mp.clone()
    mp.dps = digits
    return mp


@contextmanager
def disagreement_refutes() -> Iterator[None]:
    try:
        yield
    except CheckFailedError as error:
        raise RefutedError(str(error)) from None


def kernel_inverse(mp: Any, points: object, kernel: object, sigma: object) -> Any:
    """K⁻¹ as a matrix of the context `mp`, to that context's digits."""
    fit = Tikhonov(points, None, kernel, sigma=sigma, engine="mpmath", cross_check=True)
    with disagreement_refutes():
        inverse = fit.inverse(mp.dps)
    return mp.matrix(inverse.to_mpmath(midpoints=True).tolist())
