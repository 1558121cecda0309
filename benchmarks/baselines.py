"""What an expert would write in python-flint or mpmath, and the least precision that each needs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import mpmath
import numpy as np
from flint import arb, arb_mat, ctx, fmpq
from gmpy2 import mpq

import kernlim as kl

# Each takes r², and the module of functions to use.
KERNELS = {
    "gaussian": lambda t, m: m.exp(-t / 2),
    "inverse_quadratic": lambda t, m: 1 / (1 + t),
    "inverse_multiquadric": lambda t, m: 1 / m.sqrt(1 + t),
    "exp(-r**2)": lambda t, m: m.exp(-t),
    "multiquadric": lambda t, m: m.sqrt(1 + t),
    "matern32": lambda t, m: (1 + (s := m.sqrt(3 * t))) * m.exp(-s),
}


@dataclass(frozen=True)
class Case:
    """Random points in [−1, 1]^d with normal targets, and some test points."""

    name: str
    kernel: str
    n: int
    dim: int
    sigma: str
    p: str | None = None
    alpha: str | None = None
    digits: int = 30
    tests: int = 20

    @property
    def key(self) -> str:
        return " ".join(map(str, list(vars(self).values())[1:8]))

    @cached_property
    def data(self):
        rng = np.random.default_rng([self.n, self.dim])
        X, at = (rng.uniform(-1, 1, (count, self.dim)) for count in (self.n, self.tests))
        return X, rng.normal(size=self.n), at

    def fit(self, **changes) -> kl.Tikhonov:
        X, y, _ = self.data
        model = {"y": y, "sigma": self.sigma, "p": self.p, "alpha": self.alpha}
        return kl.Tikhonov(X, kernel=self.kernel, **model | changes)

    def with_kernlim(self, **changes) -> kl.Values:
        return self.fit(**changes).predict(self.data[2], self.digits)

    def _matrices(self, rational, real, functions):
        """One exact distance and one kernel value for each pair, using the symmetry."""

        def exact(value):
            return rational(*Fraction(value).as_integer_ratio())

        X, at = ([list(map(exact, row)) for row in part.tolist()] for part in self.data[::2])
        scale, formula = 1 / exact(self.sigma) ** 2, KERNELS[self.kernel]

        def kernel(x, z):
            square = sum((a - b) ** 2 for a, b in zip(x, z, strict=True))
            return formula(real(square * scale), functions)

        ridge = real(exact(self.alpha or 0))
        if self.p:
            ridge = self.n * real(scale) ** real(exact(self.p))
        A = [[None] * self.n for _ in X]
        for i, x in enumerate(X):
            for j in range(i + 1):
                A[i][j] = A[j][i] = kernel(x, X[j])
            A[i][i] += ridge
        return A, [[kernel(z, x) for x in X] for z in at]

    def with_flint(self, bits: int, algorithm: str) -> list[arb]:
        with ctx.workprec(bits):
            A, cross = self._matrices(fmpq, arb, arb)
            y = arb_mat(self.n, 1, self.data[1].tolist())
            c = arb_mat(A).solve(y, algorithm=algorithm, nonstop=True)
            return (arb_mat(cross) * c).entries()

    def with_mpmath(self, bits: int) -> list[mpmath.mpf]:
        with mpmath.workprec(bits):
            A, cross = self._matrices(
                mpq, lambda q: mpmath.mpf(q.numerator) / q.denominator, mpmath
            )
            c = mpmath.lu_solve(mpmath.matrix(A), self.data[1].tolist())
            return list(mpmath.matrix(cross) * c)

    def flint_surplus(self, values: list[arb]) -> float:
        """The bits of proved accuracy beyond `digits`."""
        least = min(x.rel_accuracy_bits() if x.is_finite() else -math.inf for x in values)
        return least - self.digits * math.log2(10)

    def mpmath_surplus(self, values: list[mpmath.mpf]) -> float:
        """The correct bits beyond `digits`."""
        digits = self.digits + 500
        truth = self.fit().predict(self.data[2], digits).to_mpmath()
        with mpmath.workdps(digits):
            error = max(abs(value / true - 1) for value, true in zip(values, truth, strict=True))
            return float(-mpmath.log(error + mpmath.eps, 2)) - self.digits * math.log2(10)


def least_bits(surplus_at: Callable[[int], float], start: int, needed: float) -> int:
    """The least precision with a surplus, within 2% or 8 bits. The loss is nearly constant."""
    failing, working, bits = 0, math.inf, start
    while working - failing > max(8, bits / 50):
        try:
            surplus = surplus_at(bits)
        except ZeroDivisionError:
            surplus = -math.inf
        if 0 <= surplus < 8:
            return bits
        failing, working = (failing, bits) if surplus >= 0 else (bits, working)
        guess = bits - surplus + 3 if surplus > 8 - needed else math.inf
        middle = bits * 1.2 if working == math.inf else (failing + working) / 2
        bits = int(guess if failing < guess < working else middle)
    return int(working)
