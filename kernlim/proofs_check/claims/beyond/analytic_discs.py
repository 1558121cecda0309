"""The disc on which a kernel is proved analytic, and the bound on its series that follows."""

from collections.abc import Iterator
from fractions import Fraction

import mpmath
import sympy
from flint import arb, fmpq

from kernlim.core.context import working_precision
from kernlim.proofs_check.runner.registry import claim, require
from kernlim.theory.algebra import revealed
from kernlim.theory.kernels import read_kernel
from kernlim.theory.kernels.formula import r
from kernlim.theory.series.analytic import AnalyticKernel
from kernlim.theory.series.truncated import NoSeriesError

# Each formula, and a distance that is past its nearest pole, branch point or kink.
_SINGULAR_WITHIN: dict[str, Fraction | int] = {
    "1/(1 + r**2)": 1,
    "sqrt(1 + r**2)": 1,
    "(1 + sqrt(1 + r**2))**3": 1,
    "log(2 + r**2)": Fraction(3, 2),
    "(2 + r**2)**(1/3) + exp(-r**2)": Fraction(3, 2),
    "log(1/2 + exp(r**2))": 2,
    "r/sinh(r)": Fraction(22, 7),
    "(1 - cos(r))/r**2 + abs(4 - r**2)": 2,
    "max(0, 1 - r**2)**3": 1,
}
_TERMS = 4


@claim(
    "beyond.analytic-disc",
    statement="No disc that is given a bound holds a singularity or a kink. On any other, the "
    "kernel differs from the first terms of its series by no more than Cauchy's estimate.",
    hypotheses="The kernels are radial, and their singularities known. The values are mpmath's.",
    source="kernlim",
    evidence="certified",
    cases=[{"formula": formula} for formula in _SINGULAR_WITHIN],
    note="graded",
    covers=["bounded", "declined"],
)
def analytic_disc(formula: str) -> Iterator[str]:
    kernel = read_kernel(formula)
    analytic = AnalyticKernel(kernel)
    function = sympy.lambdify(r, revealed(kernel.expression), "mpmath")
    for sixteenths in (1, 2, 4, 7, 11, 16, 20, 26, 40, 64):
        # Points of norm ρ are up to 2ρ apart.
        reach = Fraction(sixteenths, 16)
        try:
            bound = analytic.bound(arb(fmpq(sixteenths, 32)))
        except NoSeriesError:
            yield "declined"
            continue
        require(reach < _SINGULAR_WITHIN[formula], f"It is not analytic up to |r| = {reach}.")
        with working_precision(200), mpmath.workprec(200):
            half = mpmath.mpf(sixteenths) / 32
            require(arb(abs(function(2 * half))) <= bound, f"{bound} is no bound at r = {reach}.")
            terms = analytic.coefficients(2 * _TERMS - 2).items()
            rest = arb(function(half)) - sum(c * arb(half) ** (2 * k) for (k,), c in terms)
            require(abs(rest) < bound / 4**_TERMS * 4 / 3, f"The series is off by {rest}.")
        yield "bounded"
