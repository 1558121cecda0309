"""Kernel inverses at a finite σ for the checks: by mpmath, held against Arb's enclosure."""

import mpmath

from kernlim.numerics.certified.tikhonov import Tikhonov


def context(digits: int) -> mpmath.MPContext:
    """An mpmath context that shares its precision with nobody."""
    mp = mpmath.mp.clone()
    mp.dps = digits
    return mp


def kernel_inverse(
    mp: mpmath.MPContext, points: object, kernel: object, sigma: object
) -> mpmath.matrix:
    """K⁻¹ as a matrix of the context `mp`, to that context's digits."""
    fit = Tikhonov(points, None, kernel, sigma=sigma, engine="mpmath", cross_check=True)
    return mp.matrix(fit.inverse(mp.dps).to_mpmath(midpoints=True).tolist())
