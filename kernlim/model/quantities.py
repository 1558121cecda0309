"""The quantities that can be asked of a problem, and what each one presupposes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from kernlim.core.errors import InputError, shorten, suggest

if TYPE_CHECKING:
    from kernlim.model.problem import Problem


@dataclass(frozen=True)
class Quantity:
    """`shape` says what indexes it: nothing, the test points, the rows, and so on."""

    name: str
    shape: Literal["scalar", "at", "rows", "ranks", "matrix", "parameters"]
    needs_targets: bool = False
    needs_definite: bool = False
    needs_invertible: bool = False
    allows_bias: bool = True
    any_loss: bool = False

    def dimensions(self, problem: "Problem", test_points: int) -> tuple[int, ...]:
        n, widths = problem.n, len(problem.axis_widths or [1])
        shapes = {"scalar": (), "at": (test_points,), "rows": (n,), "ranks": (n,), "matrix": (n, n)}
        return (widths + 2,) if self.shape == "parameters" else shapes[self.shape]


QUANTITIES = {
    quantity.name: quantity
    for quantity in [
        Quantity("predict", "at", needs_targets=True, any_loss=True),
        Quantity("variance", "at", needs_definite=True, allows_bias=False),
        Quantity("coefficients", "rows", needs_targets=True, needs_invertible=True, any_loss=True),
        Quantity("support", "rows", needs_targets=True, needs_invertible=True, any_loss=True),
        Quantity("bias", "scalar", needs_targets=True, any_loss=True),
        Quantity("norm", "scalar", needs_targets=True, needs_definite=True, any_loss=True),
        Quantity("objective", "scalar", needs_targets=True, needs_definite=True, any_loss=True),
        Quantity("leave_one_out", "rows", needs_targets=True),
        Quantity(
            "log_likelihood",
            "scalar",
            needs_targets=True,
            needs_definite=True,
            needs_invertible=True,
            allows_bias=False,
        ),
        Quantity(
            "log_likelihood_gradient",
            "parameters",
            needs_targets=True,
            needs_definite=True,
            needs_invertible=True,
            allows_bias=False,
        ),
        Quantity("inverse", "matrix", needs_invertible=True),
        Quantity("det", "scalar", needs_invertible=True),
        Quantity("logdet", "scalar", needs_invertible=True),
        Quantity("logdet_sign", "scalar", needs_invertible=True),
        Quantity("eigenvalues", "ranks", needs_invertible=True),
        Quantity("condition", "scalar", needs_invertible=True),
    ]
}


# What a flat limit has, with square loss and with any other.
SQUARE_LIMITS = ("predict", "polynomial", "coefficients", "det", "eigenvalues")
CONVEX_LIMITS = ("predict", "polynomial", "objective")


def read_quantity(name: str) -> Quantity:
    key = str(name).lower().replace("-", "_")
    if key not in QUANTITIES:
        raise InputError(f"Unknown quantity {shorten(name)}. {suggest(key, list(QUANTITIES))}")
    return QUANTITIES[key]
