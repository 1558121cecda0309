"""What the commands refuse before they read a table through: idle options, and hopeless sizes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kernlim.cli.groups import At
from kernlim.core.errors import InputError
from kernlim.core.exact import to_float
from kernlim.model.grids import read_grid
from kernlim.model.quantities import QUANTITIES

if TYPE_CHECKING:
    from kernlim.numerics.forecast import Task
    from kernlim.workflows.tables import DataTable

# An option's value: one number, or for a sweep several grids of them.
Given = str | Sequence[str] | None


def check_quantities(names: Sequence[str], test_points: At, bias: bool | None) -> None:
    """Refuse the options that none of these quantities depends on."""
    known = [QUANTITIES[name] for name in names if name in QUANTITIES]
    listed = " or ".join(dict.fromkeys(names))
    if test_points.at is not None and test_points.point:
        raise InputError("--at and --point each give the test points; use only one.")
    if test_points and not any(quantity.shape == "at" for quantity in known):
        flag = "--point" if test_points.point else "--at"
        raise InputError(f"{flag} has no effect on {listed}; drop it, or add --quantity predict.")
    if bias and len(known) == len(names) and all(_is_of_matrix_alone(name) for name in names):
        raise InputError(
            f"--bias has no effect on {listed}, which is the kernel matrix's; drop it."
        )


def _is_of_matrix_alone(name: str) -> bool:
    return QUANTITIES[name].needs_invertible and not QUANTITIES[name].needs_targets


def _values(given: Given, name: str) -> list[float]:
    """Those in an option. One too small for a float still counts as positive."""
    numbers = (value.number for value in read_grid(given, name, zero=True))
    return [max(to_float(number), math.ulp(0)) if number else 0.0 for number in numbers]


def has_ridge(lam: Given, alpha: Given, C: Given, p: Given) -> bool:
    """Whether the options give a ridge that is not 0. A power p of none is refused."""
    for name, given in (("lam", lam), ("alpha", alpha)):
        if given and _is_zero(given, name):
            if p:
                raise InputError(f"--p has no effect on a ridge of 0; drop it, or raise --{name}.")
            return False
    return bool(lam or alpha or C or p)


def _is_zero(given: Given, name: str) -> bool:
    try:
        return not any(_values(given, name))
    except InputError:
        return False  # The computation will say what is wrong with it.


def gaussian_width(sigma: Given, gamma: Given, epsilon: Given) -> float:
    """The largest σ, as the Gaussian has it. An unknown one is infinite, which costs least."""
    try:
        if gamma:
            return 1 / math.sqrt(2 * min(_values(gamma, "gamma")))
        if epsilon:
            return math.sqrt(0.5) / min(_values(epsilon, "epsilon"))
        return max(_values(sigma, "sigma")) if sigma else math.inf
    except (InputError, ZeroDivisionError):
        return math.inf


@dataclass(frozen=True)
class Job:
    """What decides the least work on a table, beside its size."""

    task: "Task"
    kernel: str
    loss: str
    quantities: Sequence[str]
    digits: int | None
    unlimited: bool
    has_ridge: bool
    width: float = math.inf
    has_new_points: bool = True
    vectors: int = 1

    def require_feasible(self, table: "DataTable") -> None:
        from kernlim.numerics.forecast import require_feasible

        require_feasible(
            rows=table.rows,
            dim=table.dim,
            points=table.rough_points(),
            targets_vary=table.targets_vary,
            **vars(self),
        )
