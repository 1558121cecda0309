"""The estimators' gradient in the widths, against differences of certified values of W."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from kernlim.numerics.arithmetic.arrays import Entries, Floats
from kernlim.numerics.certified.sparse_objective.marginal import Marginal
from kernlim.proofs_check.runner.registry import Case, claim, require, skip
from kernlim.proofs_check.strategies.sparse_cases import (
    PAPER,
    certified,
    coverage,
    middle,
    problems,
)
from kernlim.theory.kernels import read_kernel

# Each feature's width is the problem's, times one of these.
_FACTORS = np.array([Fraction(1), Fraction(2, 3), Fraction(3, 2)])
_STEP = Fraction(1, 10**15)
_DIGITS = 40
_TOLERANCE = 1e-6


def _at_widths(problem: Case, widths: Entries) -> Marginal:
    """The same W, as the problem at σ = 1 on points and vectors that are divided by the widths."""
    X, Z = (np.array(problem[name], object) / widths for name in ("X", "vectors"))
    return certified(problem, X=X.tolist(), vectors=Z.tolist(), sigma=1)


def _certified_slopes(problem: Case, widths: Entries) -> Iterator[float]:
    for feature in np.eye(len(widths), dtype=int).astype(object):
        ahead, behind = (
            middle(_at_widths(problem, widths * (1 + step * feature)).value(_DIGITS), _STEP**2)
            for step in (_STEP, -_STEP)
        )
        yield float((ahead - behind) / (2 * _STEP))


def _float_slopes(problem: Case, widths: Entries) -> Floats:
    # These take SciPy's linear algebra, which is slow to import.
    from kernlim.numerics.estimators.floats.kernel import FloatKernel
    from kernlim.numerics.estimators.inner.hinge import Hinge
    from kernlim.numerics.estimators.inner.quadratic import Fisher
    from kernlim.numerics.estimators.search.objective import MarginalFunction

    X, Z = ((np.array(problem[name], object) / widths).astype(float) for name in ("X", "vectors"))
    signs, ones, C = np.array([problem["y"]], float), np.ones(len(X)), float(problem["C"])
    fisher = problem["machine"] == "kfd"
    inner = Fisher(signs, ones, 1 / (2 * len(X) * C)) if fisher else Hinge(signs, C * ones)
    kernel = FloatKernel(read_kernel(problem["kernel"]), slopes_in_x=True)
    slopes: Floats = MarginalFunction(kernel, X, inner)(Z).gradient_with_widths()[-1]
    return slopes


@claim(
    "sparse.width-gradient",
    statement="∂W/∂log σ for each feature's width σ follows from the multipliers, as ∇W does. The "
    "estimators' float64 value agrees with central differences of certified values of W, within "
    "1e−6·max(1, |W|, its norm).",
    hypotheses="Strict complementarity, proved for each case. Other cases are counted apart.",
    source=f"{PAPER}, Lemma 1, applied to the widths",
    evidence="sampled",
    cases=st.fixed_dictionaries({"problem": problems()}),
    note="learned-widths",
    examples=16,
    covers=["slmc", "kfd"],
)
def width_gradient(problem: Case) -> Iterator[str]:
    widths = problem["sigma"] * _FACTORS[: len(problem["X"][0])]
    if (regularity := _at_widths(problem, widths).regularity) != "smooth":
        skip(f"W is {regularity}")
    for machine in ("slmc", "kfd"):
        posed = problem | {"machine": machine}
        expected = np.array(list(_certified_slopes(posed, widths)))
        error = np.abs(_float_slopes(posed, widths) - expected).max()
        size = max(1, abs(float(_at_widths(posed, widths).value(5))), math.hypot(*expected))
        require(error <= _TOLERANCE * size, f"For {machine}, a slope is off by {error:.3g}.")
        yield machine
    yield from coverage(problem)
