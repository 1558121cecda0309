"""A congruence WAWᵀ = S − E, with signs on the diagonal of S and a small E.

W is a guess, and E is enclosed. W then solves roughly, and A⁻¹ and log det A are series in E.
"""

import contextlib
import itertools

import numpy as np
from flint import arb, ctx

from kernlim.core.progress import stage
from kernlim.numerics.arithmetic.arrays import Floats, plus_minus
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.arithmetic.sliced.balls import to_balls, total
from kernlim.numerics.arithmetic.sliced.matrix import Sliced, power_of_two
from kernlim.numerics.arithmetic.sliced.sums import Slices

# Empirical: rounding to float64 and factoring move the eigenvalues by less than this share of the
# Frobenius norm.
_NOISE = 2.0**-49
# W is good enough once E is expected to be this small.
_SMALL = 2.0**-12
# How much E may grow by cutting W short, in the last round and in those before it.
_LAST_CUT, _EARLY_CUT = 2.0**-24, 2.0**-6
# A step of refinement is computed to so many bits.
_STEP_BITS = 48


def _approx_factor(floats: Floats) -> tuple[Floats, Slices]:
    """Roughly a W and its signs. Eigenvalues that are lost in the noise are raised above it."""
    noise, ones = _NOISE * np.linalg.norm(floats), np.ones(len(floats), np.int32)
    if not 0 < noise < np.inf:
        raise NeedsPrecisionError
    for shift in (0, noise):
        with contextlib.suppress(np.linalg.LinAlgError):
            upper = np.linalg.cholesky(floats + np.diag(shift * ones), upper=True)
            return np.tril(np.linalg.inv(upper).T), ones
    values, vectors = np.linalg.eigh(floats)
    return (vectors / np.sqrt(np.maximum(abs(values), noise))).T, np.where(values < 0, -ones, ones)


class Whitening:
    """For a symmetric A whose entries are about 1 at most. W is triangular if A is definite.

    One factorization in float64 takes about 45 bits off the condition number. So WAWᵀ is formed
    exactly and factored in its turn, until float64 is enough (after Ogita and Oishi).
    """

    def __init__(self, matrix: Sliced) -> None:
        self.matrix, self._reach = matrix, matrix.size.sqrt()
        rest = matrix
        with stage("Factoring in float64") as count_round:
            for count in range(ctx.prec // 16 + 1):
                floats = np.ldexp(*rest.floats()[:2])
                approx, self.signs = _approx_factor(floats)
                is_last = _NOISE * np.linalg.norm(floats) * np.square(approx).sum() < _SMALL
                cut = arb(_LAST_CUT if is_last else _EARLY_CUT)
                step = Sliced.near(approx).rounded(cut / rest.size.sqrt()).mid()
                self.factor: Sliced = (
                    step.times(self.factor, cut / self._reach).mid() if count else step
                )
                count_round()
                if is_last:
                    return
                rest = self._congruent(arb(_NOISE / 64))
                if not rest.error < 0.5:
                    break
        raise NeedsPrecisionError

    @property
    def _is_triangular(self) -> bool:
        return not np.triu(self.factor.slices.any(axis=0), 1).any()

    def _congruent(self, tolerance: arb) -> Sliced:
        """WAWᵀ. If W is triangular, its lower triangle needs only that of WA."""
        factor = self.factor
        half = factor.times(self.matrix, tolerance / factor.size, mirrored=self._is_triangular)
        return half.times(factor.T, tolerance, mirrored=True)

    def defect(self, tolerance: arb) -> Sliced:
        """E, with ‖E‖ < ½."""
        with stage("Bounding the factor's error"):
            congruent = self._congruent(tolerance.min(arb(1) / 64))
        defect = Sliced(np.diag(self.signs)[None]) - congruent
        if not defect.norm < 0.5:
            raise NeedsPrecisionError
        return defect

    def floor(self) -> arb:
        """A⁻¹ = Wᵀ(S − E)⁻¹W, so no eigenvalue of A is nearer 0 than (1 − ‖E‖)/‖W‖²."""
        size = self.factor.size
        return ((1 - self.defect(arb(1)).norm) / (size * size)).lower()

    @property
    def spread(self) -> arb:
        """About how much a step of refinement may magnify the rounding of the one before."""
        return self.factor.size * self._reach

    def approx_solve(self, sides: Sliced) -> Sliced:
        tolerance = sides.size * power_of_two(-_STEP_BITS) / self._reach
        half = self.factor.times(sides.mid(), tolerance).signed(self.signs)
        return self.factor.T.times(half.mid(), tolerance / self._reach).mid()

    def logdet(self, tolerance: arb) -> arb:
        """log det A = log det(I − E) − 2·log det W, for a definite A.

        log det(I − E) = −Σ tr(Eᵏ)/k. In the Frobenius norm |tr Eᵏ| ≤ ‖Eʲ‖²‖E‖^(k−2j), and ‖E‖ < ½.
        So the terms from k = 2j on add up to less than ‖Eʲ‖².
        """
        if not (self._is_triangular and self.signs.min() > 0):
            raise NeedsPrecisionError
        tolerance = tolerance / arb(len(self.signs)).sqrt()
        defect = power = self.defect(tolerance)
        found: arb = -total(defect.diagonal())
        with stage("Summing the series") as count_term:
            for order in itertools.count(2, 2):
                if _is_spent(power, tolerance):
                    break
                following = defect.times(power, tolerance / power.norm, mirrored=True)
                found -= total(power.column_dots(power, tolerance)) / order
                found -= total(power.column_dots(following, tolerance)) / (order + 1)
                power = following
                count_term()
        determinant: arb = to_balls(self.factor.diagonal()).prod()
        return found - 2 * abs(determinant).log() + plus_minus(power.norm * power.norm)

    def inverse(self, tolerance: arb, is_whole: bool) -> Sliced:
        """A⁻¹ = Wᵀ(S + F)W; or only its diagonal, as a row.

        If W is triangular, the lower triangle of that needs only the lower triangle of FW.
        """
        factor, size = self.factor, self.factor.size
        series = self._series(tolerance / (size * size))
        half = series.times(factor, tolerance / size, mirrored=self._is_triangular)
        half += factor.signed(self.signs)
        if is_whole:
            return factor.T.times(half, tolerance, mirrored=True)
        return factor.column_dots(half, tolerance)

    def _series(self, tolerance: arb) -> Sliced:
        """F = (S − E)⁻¹ − S, the sum of Pₖ = (SE)ᵏS from k = 1.

        The first k terms, times PₖS, give the next k. Those after them are below 2‖Pₖ‖²‖E‖.
        """
        defect, signs = self.defect(tolerance), self.signs
        series = power = defect.signed(signs).T.signed(signs)
        with stage("Summing the series") as count_step:
            for count in itertools.count():
                terms = power.times(series.signed(signs), tolerance, mirrored=True)
                series += terms
                if _is_spent(power, tolerance / defect.norm.max(tolerance)):
                    break
                power = power.times(power.signed(signs), tolerance, True) if count else terms
                count_step()
        return series.widened(2 * power.norm * power.norm * defect.norm)


def _is_spent(power: Sliced, tolerance: arb) -> bool:
    """Whether its square is within the tolerance, or it is lost in its own error."""
    return not (power.size * power.size > tolerance and power.size > 4 * power.error)
