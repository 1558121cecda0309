"""kernlim's certificates for square loss: each enclosure holds the truth, at any effort."""

import decimal
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, fmpq
from hypothesis import strategies as st

from kernlim.core.bounds import Work
from kernlim.core.context import working_precision
from kernlim.core.errors import SingularError
from kernlim.model.quantities import QUANTITIES
from kernlim.model.reader import read_test_points
from kernlim.numerics.certified.crosscheck import MpmathEngine
from kernlim.numerics.certified.square.formulas import FORMULAS
from kernlim.numerics.certified.square.routes.base import Route, RoutePlan
from kernlim.numerics.certified.square.routes.dense import Dense
from kernlim.numerics.certified.square.routes.graded import Graded
from kernlim.numerics.certified.square.routes.interpolation_expansion import InterpolationExpansion
from kernlim.numerics.certified.square.routes.low_rank import LowRank
from kernlim.numerics.certified.square.routes.refinement import Refinement
from kernlim.numerics.certified.square.routes.ridge_expansion import RidgeExpansion
from kernlim.numerics.certified.square.routes.symmetric import Symmetric
from kernlim.numerics.certified.system import Probes, System
from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.numerics.certified.values import Value
from kernlim.proofs_check.runner.registry import Case, claim, require, skip
from kernlim.proofs_check.strategies.assumptions import assume_dimension
from kernlim.proofs_check.strategies.limit_cases import (
    NONZERO,
    VALID_KERNELS,
    Vector,
    Vectors,
    any_points,
    large_integers,
    vectors,
)
from kernlim.theory.kernels import read_kernel

_KERNELS = [*VALID_KERNELS, "multiquadric", "matern12", "matern32"]


@st.composite
def _fits(
    draw: st.DrawFn, kernels: list[str], sigmas: Sequence[object], alphas: Sequence[object]
) -> Case:
    dim = draw(st.sampled_from([2, 1, 3]))
    points = draw(any_points(dim, 6))[1]
    return {
        "kernel": draw(st.sampled_from(kernels)),
        "points": points,
        "y": draw(vectors(len(points), NONZERO)),
        # Off the grid of the points, so that few values are exact zeros.
        "at": [x + Fraction(1, 7) for x in draw(vectors(dim))],
        "sigma": draw(st.sampled_from(sigmas)),
        "alpha": draw(st.sampled_from(alphas)),
        "amplitude": draw(st.sampled_from([3, 1, Fraction(1, 50)])),
        "bias": draw(st.booleans()),
    }


def _labels(fit: Tikhonov) -> Iterator[str]:
    problem = fit.problem
    yield from (f"kernel={problem.kernel.name}", f"d={problem.dim}")
    yield f"ridge={'yes' if problem.ridge else 'no'}"
    yield f"bias={'yes' if problem.bias else 'no'}"


@claim(
    "beyond.correct-rounding",
    statement="A ball is given digits only if every number in it rounds to them, ties to even.",
    hypotheses="None. The balls drawn lie on, or just beside, a rounding tie.",
    source="kernlim",
    evidence="sampled",
    cases=st.fixed_dictionaries(
        {
            "digits": large_integers(12, signed=True).filter(bool),
            "exponent": large_integers(3, signed=True),
            "offset": st.sampled_from([0, 1, -1, 3, -3]),
            "radius": st.sampled_from([0, 2]),
        }
    ),
    note="certificates",
    examples=150,
    covers=["a tie", "resolved", "left unresolved"],
)
def correct_rounding(digits: int, exponent: int, offset: int, radius: int) -> Iterator[str]:
    """The centre is digits + ½ + offset·1e−30, in units of 10^exponent."""
    unit, count = fmpq(10) ** (exponent - 30), len(str(abs(digits)))
    centre = (2 * abs(digits) + 1) * 5 * 10**29 + offset
    sign, context = (1 if digits > 0 else -1), decimal.Context(count, decimal.ROUND_HALF_EVEN)
    ends = {
        context.create_decimal(f"{sign * (centre + e)}e{exponent - 30}") for e in (-radius, radius)
    }
    with working_precision(600):
        middle = sign * centre * unit
        value = Value.of(arb(middle) + arb(0, 1) * radius * unit if radius else middle, count)
    require(
        value.resolved == (len(ends) == 1), f"The ends round to {ends}, and the text is {value}."
    )
    require(value.text is None or {decimal.Decimal(value.text)} == ends, f"{value} is not {ends}.")
    yield "resolved" if value.resolved else "left unresolved"
    if offset == radius == 0:
        yield "a tie"


@claim(
    "beyond.engines-agree",
    statement="Every certified quantity of square loss has the digits that the textbook's formulas "
    "give in mpmath.",
    hypotheses="The matrix is invertible. σ runs from 1/2 to 1e20.",
    source="kernlim",
    evidence="sampled",
    cases=_fits(_KERNELS, [2, Fraction(1, 2), 1000, 10**20], [Fraction(1, 8), None, "1e-30"]),
    note="certificates",
    examples=40,
    covers=["quantity=variance", "quantity=log_likelihood", "bias=yes"],
    any_kernel=True,
)
def engines_agree(points: Vectors, y: Vector, at: Vector, **model: Any) -> Iterator[str]:
    assume_dimension(model["kernel"], len(at))
    fit = Tikhonov(points, y, cross_check=True, **model)
    names = ["predict", "variance", "coefficients", "norm", "leave_one_out", "log_likelihood"]
    for name in [*names, "logdet", "condition"]:
        quantity, definite = QUANTITIES[name], read_kernel(model["kernel"]).definite
        if definite or not quantity.needs_definite:
            try:
                fit.compute(name, [at], 25)
            except SingularError:
                skip("the matrix is singular")
            yield f"quantity={name}"
    yield from _labels(fit)


@claim(
    "beyond.gaussian-determinant",
    statement="On n points spaced h apart, the Gaussian has det K = Π (1 − q^(2k))^(n−k) over "
    "0 < k < n, with q = exp(−h²/2σ²). The certified determinant agrees.",
    hypotheses="None.",
    source="A closed form of Vandermonde's determinant",
    evidence="certified",
    cases=[{"n": n, "decade": decade} for n in (2, 7, 30) for decade in (0, 3, 50)],
    note="certificates",
)
def gaussian_determinant(n: int, decade: int) -> Iterator[str]:
    fit = Tikhonov(range(n), sigma=10**decade)
    with working_precision(600):
        factors = ((-(arb(-k) / 100**decade).expm1()) ** (n - k) for k in range(1, n))
        closed, found = np.prod(list(factors)), fit.det(50)
        require(found.resolved and found.ball().overlaps(closed), f"{found} is not {closed}.")
    yield from (f"n={n}", f"route={fit.provenance['det']['route']}")


def _route_claim(
    name: str, route: type[Route], bound: str, fits: st.SearchStrategy[Case], extra: list[str]
) -> None:
    efforts = st.fixed_dictionaries(
        {"bits": st.sampled_from([150, 80, 40, 300]), "effort": st.sampled_from([6, 3, 9, 4, 2])}
    )

    @claim(
        f"beyond.route-{name}",
        statement=f"The {name} route encloses the true values, even with far too few bits or "
        f"terms. {bound}",
        hypotheses="The truth is mpmath's, to 120 digits.",
        source="kernlim",
        evidence="sampled",
        cases=st.builds(dict.__or__, fits, efforts),
        note={Dense: "certificates", LowRank: "low-rank", Graded: "graded"}.get(route, "routes"),
        examples=25 if route is Graded else 50,
        covers=["narrow=predict", "narrow=variance"],
    )
    def encloses(
        points: Vectors, y: Vector, at: Vector, bits: int, effort: int, **model: Any
    ) -> Iterator[str]:
        fit = Tikhonov(points, y, **model)
        probes = Probes(read_test_points(fit.problem, [at]))
        depth = max(10, bits * (effort + 1) // 10) if route is Symmetric else effort
        if route is RidgeExpansion:  # Its work is cubic in the number of features.
            depth = min(depth, 18 // len(at))
        try:
            with working_precision(bits):
                built = route(System(fit.problem), RoutePlan(bits, Work(0), depth))
                found = {
                    quantity: np.ravel(FORMULAS[quantity][1](built, probes))
                    for quantity in ["predict", "variance", "coefficients", *extra]
                }
        except ArithmeticError:
            skip("the route proved nothing at this effort")
        textbook = MpmathEngine(fit.problem, unlimited=False)
        for quantity, balls in found.items():
            tests = probes if QUANTITIES[quantity].has_test_points else Probes()
            for ball, true in zip(
                balls, textbook.compute(quantity, tests, 120).values, strict=True
            ):
                with working_precision(600):
                    require(arb(ball).overlaps(true.ball()), f"{quantity}: {ball} misses {true}.")
            if arb(balls[0]).rel_accuracy_bits() > 3:
                yield f"narrow={quantity}"
        yield from (*_labels(fit), f"bits={bits}")


_RIDGES = [Fraction(1, 8), 10, "1e-3"]
_route_claim(
    "dense",
    Dense,
    "It eliminates in balls.",
    _fits(_KERNELS, [2, 1, 10], [*_RIDGES, None]),
    ["logdet", "eigenvalues"],
)
_route_claim(
    "symmetric",
    Symmetric,
    "A shifted factor bounds the least eigenvalue, and a residual the error.",
    _fits(_KERNELS, [2, 1, 10], [*_RIDGES, None]),
    ["logdet", "inverse"],
)
_route_claim(
    "refinement",
    Refinement,
    "A float64 inverse is corrected by exact residuals.",
    _fits(_KERNELS, [2, 1, Fraction(1, 2)], [*_RIDGES, None]),
    ["leave_one_out"],
)
_route_claim(
    "ridge-expansion",
    RidgeExpansion,
    "The Gaussian's dropped features are bounded by their trace.",
    _fits(["gaussian"], [10, 4, 1000], _RIDGES),
    ["logdet", "leave_one_out"],
)
_route_claim(
    "low-rank",
    LowRank,
    "What a few columns leave out of the kernel is bounded by its trace.",
    _fits(["inverse_quadratic", "multiquadric", "exponential_dot", "matern32"], [10, 3], _RIDGES),
    ["logdet", "leave_one_out"],
)
_route_claim(
    "interpolation-expansion",
    InterpolationExpansion,
    "The Gaussian's dropped features become radii.",
    _fits(["gaussian"], [100, 10, 10**6], [None]),
    ["logdet", "inverse"],
)
_route_claim(
    "graded",
    Graded,
    "Cauchy's estimate bounds the terms of the kernel's series that are left out.",
    _fits([*VALID_KERNELS, "multiquadric"], [1000, 100, 10**6], [None, "1e-9"]),
    ["logdet", "weights"],
)
