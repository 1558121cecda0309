"""The Gaussian's expansion, split at a degree q into features and a tail.

With z = (x − centre)/σ, κ(x, x′) = e^(−‖z‖²/2)·e^(−‖z′‖²/2)·(Σ z^I z′^I/I! + tail(z·z′)), where
the sum has the monomials up to degree q, and tail(s) = Σ_{k>q} s^k/k!.
"""

import math

import numpy as np
from scipy import special

from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.floats.points import ROUNDING
from kernlim.numerics.estimators.stable.base import Estimate, RidgeSystem
from kernlim.numerics.estimators.stable.rounding import squared_norms
from kernlim.theory.monomials import factorial, monomial_values, monomials

# The tail's series is summed up to this |z·z′|. Beyond it the tail is unknown.
_LARGEST_PRODUCT = 60.0


def log_tail_bound(products: Floats | float, degree: int) -> Floats:
    """A bound on log tail(s), for s ≥ 0: by Taylor's remainder, and by the whole series."""
    with np.errstate(divide="ignore"):
        first = (degree + 1) * np.log(products) - math.lgamma(degree + 2)
    bound: Floats = products + np.minimum(first, 0)
    return bound


def log_tail_trace(system: RidgeSystem, degree: int) -> float:
    """A bound on the log of the trace of the tail's matrix, and so of its norm."""
    square = system.radius**2
    return math.log(system.n) + float(log_tail_bound(square, degree)) - square


class Features:
    """Monomials of x scaled into [−1, 1]^d, with σ kept apart in `log_weights`.

    Each feature is envelope·monomial·weight.
    """

    def __init__(self, system: RidgeSystem, degree: int) -> None:
        self.system, self.degree = system, degree
        self._basis = monomials(system.dim, degree)
        extent = float((system.box[1] - system.box[0]).max()) / 2
        self._unit = 2.0 ** math.frexp(extent or system.sigma)[1]
        degrees = np.array([sum(monomial) for monomial in self._basis])
        factorials = np.array([math.log(factorial(monomial)) for monomial in self._basis])
        self.log_weights = degrees * math.log(self._unit / system.sigma) - factorials / 2
        # The relative error of a squared weight, or of its ratio to α, which come from logarithms.
        log_alpha = abs(system.log_alpha) if system.log_alpha > -math.inf else 0
        self.weight_noise = ROUNDING * (4 * np.abs(self.log_weights) + 4 * degrees + log_alpha)
        # The relative error of a column: a rounding for each product, that of a coordinate as
        # often as it is a factor, and the envelope's.
        own = np.hypot(np.sqrt(degrees), degrees / 2)
        self.noise = ROUNDING * (1 + own) + self.envelope_noise(system.radius**2)

    def __len__(self) -> int:
        return len(self._basis)

    def monomials(self, points: Floats, factor: Floats | None = None) -> Floats:
        """A row for each point, times that point's `factor`."""
        coordinates = np.ascontiguousarray(((points - self.system.centre) / self._unit).T)
        one = np.ones(len(points)) if factor is None else factor
        return np.array(monomial_values(list(coordinates), self._basis, one)).T

    def squares(self, points: Floats) -> Floats:
        return squared_norms(self.system.standardized(points))

    def envelope_noise(self, squares: Floats | float) -> Floats | float:
        """The relative error of e^(−‖z‖²/2)."""
        return ROUNDING + self.system.sum_noise * squares

    def tail_noise(self, sizes: Floats | float) -> Floats | float:
        """The error of tail(z·z′), relative to tail(s), where s = ‖z‖‖z′‖ is the size.

        The product's own error is multiplied by s·tail′(s)/tail(s) ≤ q + 1 + s.
        """
        return 2 * ROUNDING + self.system.sum_noise * (self.degree + 1 + sizes)

    def tail_variance(self, squares: Floats) -> Estimate:
        """The tail's share of κ(x, x)."""
        summed = self.tail(squares) * np.exp(-squares)
        far = squares > _LARGEST_PRODUCT
        values = np.where(far, special.gammainc(self.degree + 1, squares), summed)
        # The incomplete gamma function comes from logarithms, of up to several hundred.
        noise = self.tail_noise(np.minimum(squares, 2 * self.degree + _LARGEST_PRODUCT))
        return Estimate(values, values * (noise + far * 300 * ROUNDING))

    def tail(self, products: Floats) -> Floats:
        """Summed by Horner's rule, so that nothing cancels however small it is."""
        sizes = np.abs(products)
        largest = float(sizes.max(initial=0, where=sizes <= _LARGEST_PRODUCT))
        last, term = self.degree + 1, 1.0
        while term > ROUNDING / 4:
            last += 1
            term *= largest / last
        total = np.ones_like(products)
        for k in range(last - 1, self.degree + 1, -1):
            total *= products
            total *= 1 / k
            total += 1
        for k in range(1, self.degree + 2):
            total *= products
            total *= 1 / k
        total[sizes > _LARGEST_PRODUCT] = np.nan
        return total


def times_envelope(values: Floats, squares: Floats) -> Floats:
    """Each row times e^(−‖z‖²/2), in two steps, since that factor alone may underflow."""
    root = np.exp(-squares / 4)[:, None]
    product: Floats = values * root * root
    return product
