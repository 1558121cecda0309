"""Read a user's arguments into a `Problem`. Every function and command does so here."""

from flint import fmpq

from kernlim.core.bounds import check_count, check_flag
from kernlim.core.columns import column_names
from kernlim.core.data import (
    Points,
    is_row,
    read_column,
    read_points,
    read_row_numbers,
    read_target_columns,
)
from kernlim.core.errors import InputError
from kernlim.core.exact import check_reading, read_positive
from kernlim.model.labels import read_labels
from kernlim.model.problem import Problem
from kernlim.model.spellings import Spellings, read_ridge, read_width
from kernlim.theory.kernels.definition import Kernel, read_kernel
from kernlim.theory.losses import SQUARE, read_loss
from kernlim.theory.operators import Operator, read_operator, value_operator

_DEFAULTS = {"amplitude": 1, "loss": "square"} | dict.fromkeys(
    ["bias", "degree", "sample_weight", "operators", "neighbors"]
)


def read_problem(
    X: object,
    y: object,
    kernel: object,
    width: Spellings | None,
    ridge: Spellings,
    model: Spellings,
    reading: str = "exact",
) -> Problem:
    """The keywords are those of `Tikhonov`. A `width` of None poses the limit.

    `model` may hold any of `_DEFAULTS`, and the loss's parameters.
    """
    given = {key: model.get(key, default) for key, default in _DEFAULTS.items()}
    parameters = {key: value for key, value in model.items() if key not in _DEFAULTS}
    definition, points = read_kernel(kernel), read_points(X, "X", check_reading(reading))
    n, dim = len(points), len(points[0])
    widths = None if width is None else read_width(width, definition, reading, dim)
    if widths and widths.axes and ridge.get("p") is not None:
        raise InputError("p needs a single width; with one for each dimension, drop it.")
    definition = definition.in_dimension(dim)
    loss, cells = read_loss(given["loss"], reading, **parameters), [0] * n if y is None else y
    if loss.classifies:
        signs, classes = read_labels(cells, n)
    neighbors = None if given["neighbors"] is None else check_count(given["neighbors"], "neighbors")
    problem = Problem(
        definition,
        widths.scaled(points) if widths else points,
        (signs,) if loss.classifies else read_target_columns(cells, n, reading),
        widths,
        read_ridge(ridge, n, reading),
        read_positive(given["amplitude"], "amplitude", reading),
        _read_degree(given["bias"], given["degree"], definition, dim),
        loss,
        classes if loss.classifies else None,
        has_targets=y is not None,
        reading=reading,
        columns=column_names(X),
        sample_weights=_read_weights(given["sample_weight"], n, reading),
        operators=_read_operators(given["operators"], n, dim),
        neighbors=neighbors if neighbors and neighbors < n else None,
    )
    refuse_what_needs_square_loss(problem)
    return problem


def _read_degree(bias: object, degree: object, kernel: Kernel, dim: int) -> int:
    if bias is not None and degree is not None:
        raise InputError("bias and degree each set the tail; give only one. A bias is degree 0.")
    least = kernel.least_degree(dim) if kernel.needs_tail else None
    if bias is None and degree is None:
        return -1 if least is None else least
    chosen = check_flag(bias, "bias") - 1 if degree is None else check_count(degree, "degree", -1)
    if least is not None and chosen < least:
        raise InputError(
            f"The kernel {kernel.name} needs a tail of degree {least} or more, or the fit may not "
            f"exist, but the degree is {chosen}. Raise it, or leave it out."
        )
    return chosen


def _read_weights(given: object, n: int, reading: str) -> tuple[fmpq, ...] | None:
    if given is None:
        return None
    weights = read_row_numbers(given if is_row(given) else [given] * n, n, "sample_weight", reading)
    if not any(weights):
        raise InputError("Every sample weight is 0; at least one must be positive.")
    return None if all(weight == 1 for weight in weights) else weights


def _read_operators(given: object, n: int, dim: int) -> tuple[Operator, ...] | None:
    if given is None:
        return None
    cells = enumerate(read_column(given if is_row(given) else [given] * n, n, "operators"), 1)
    operators = tuple(read_operator(cell, dim, f"The operator of row {i}") for i, cell in cells)
    return None if set(operators) == {value_operator(dim)} else operators


def refuse_what_needs_square_loss(problem: Problem) -> None:
    remedies = {
        "A tail of degree above 0": (
            problem.degree > 0,
            "give degree 0, with a kernel that needs no more",
        ),
        "A y with several columns": (len(problem.target_columns) > 1, "fit one at a time"),
        "An operator for each row": (bool(problem.operators), "the rows must be values"),
        "neighbors": (bool(problem.neighbors), "drop it"),
        "An alpha for each row": (bool(problem.ridge.shares), "give one, and sample_weight"),
    }
    for what, (is_used, remedy) in remedies.items():
        if is_used and problem.loss != SQUARE:
            raise InputError(f"{what} needs square loss. With {problem.loss.name} loss, {remedy}.")


def read_more_points(problem: Problem, points: object, name: str) -> Points:
    """Read as the problem's own were."""
    return read_points(points, name, problem.reading, problem.dim, problem.columns)


def read_test_points(problem: Problem, at: object) -> Points:
    """By default they are the training points."""
    return problem.given_points if at is None else read_more_points(problem, at, "the test points")


def read_derivative(problem: Problem, operator: object) -> Operator | None:
    """In the user's coordinates. None stands for the value."""
    found = None if operator is None else read_operator(operator, problem.dim)
    return None if found == value_operator(problem.dim) else found


def require_ridge(problem: Problem) -> None:
    if problem.loss != SQUARE and not problem.ridge:
        remedy = "lam, alpha or C" if problem.width else "p, and lam, alpha or C"
        raise InputError(f"{problem.loss.name} loss needs regularization; give {remedy}.")
