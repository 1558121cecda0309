"""What the features of a few pivots leave out of a kernel is semidefinite."""

import itertools
from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np
from flint import arb, arb_mat, fmpq
from hypothesis import strategies as st

from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.arrays import Entries, ball_matrix
from kernlim.numerics.certified.low_rank.features import PivotFeatures
from kernlim.numerics.certified.low_rank.pivots import PivotSearch
from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.proofs_check.runner.registry import claim, require, skip
from kernlim.proofs_check.strategies.limit_cases import Vectors, any_points

# Each in r², written apart from the kernels' own definitions.
_KERNELS: dict[str, Callable[[arb], arb]] = {
    "inverse_quadratic": lambda t: 1 / (1 + t),
    "multiquadric": lambda t: (1 + t).sqrt(),
    "gaussian": lambda t: (-t / 2).exp(),
    "matern12": lambda t: (-t.sqrt()).exp(),
    "(1 + r**2)**(3/2)": lambda t: (1 + t) * (1 + t).sqrt(),
}


@claim(
    "beyond.pivot-remainder",
    statement="A kernel, less the weighted features of any pivots, is semidefinite up to one "
    "sign. Its entries are within the bounds on its diagonal. That holds though the features are "
    "far from orthonormal.",
    hypotheses="The kernel is definite, or is so up to its sign beside a tail.",
    source="kernlim",
    evidence="sampled",
    cases=st.fixed_dictionaries(
        {
            "kernel": st.sampled_from(list(_KERNELS)),
            "points": st.sampled_from([2, 1]).flatmap(any_points).map(lambda drawn: drawn[1]),
            "sigma": st.sampled_from([3, 1, 100]),
            "depth": st.sampled_from([4, 8, 1, 20]),
            "stretch": st.sampled_from([Fraction(33, 32), 1, Fraction(31, 32)]),
        }
    ),
    note="low-rank",
    examples=25,
    covers=["kernel=multiquadric", "kernel=inverse_quadratic", "rank below n"],
)
def pivot_remainder(
    kernel: str, points: Vectors, sigma: int, depth: int, stretch: Fraction
) -> Iterator[str]:
    class Stretched(PivotFeatures):
        def approx_mixing(self, matrix: Entries) -> tuple[arb_mat, Entries]:
            mixing, signs = super().approx_mixing(matrix)
            return (mixing * fmpq(*stretch.as_integer_ratio())).mid(), signs

    problem = Tikhonov(points, kernel=kernel, sigma=sigma).problem
    search, exact = PivotSearch(problem), np.array(problem.points, object)
    with working_precision(200):
        try:
            features = Stretched(search, search.require(-depth))
        except ArithmeticError:
            skip("the pivots lack a negative eigenvalue")
        phi, left_out = features.at(search.rows)
        squares = ((exact[:, None] - exact) ** 2).sum(axis=2) / sigma**2
        whole = np.array([[_KERNELS[kernel](arb(t)) for t in row] for row in squares])
        rest = (whole - (phi.T * features.weights) @ phi) * features.side
        for size in (1, 2, 3):
            for some in itertools.combinations(range(problem.n), size):
                minor = ball_matrix(rest[np.ix_(some, some)]).det()
                require(not minor < 0, f"The minor on the rows {some} is {minor}.")
        require(not (rest * rest > np.outer(left_out, left_out)).any(), "An entry is too large.")
    yield from (f"kernel={kernel}", "rank below n" if len(features) < problem.n else "full rank")
