"""Read a user's arguments into a `Problem`. Every function and command does so here."""

from kernlim.core.bounds import check_flag
from kernlim.core.data import Points, column_names, read_points, read_targets
from kernlim.core.errors import InputError
from kernlim.core.exact import check_reading, read_positive
from kernlim.model.labels import read_labels
from kernlim.model.problem import Problem
from kernlim.model.spellings import Spellings, read_ridge, read_width
from kernlim.theory.kernels.definition import read_kernel
from kernlim.theory.losses import SQUARE, read_loss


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

    `model` may hold `amplitude`, `bias`, `loss`, and the loss's parameters.
    """
    rest = {"amplitude": 1, "bias": False, "loss": "square", **model}
    amplitude, bias, loss = rest.pop("amplitude"), rest.pop("bias"), rest.pop("loss")
    definition, points = read_kernel(kernel), read_points(X, "X", check_reading(reading))
    n, dim = len(points), len(points[0])
    widths = None if width is None else read_width(width, definition, reading, dim)
    if widths and widths.axes and ridge.get("p") is not None:
        raise InputError("p needs a single width; with one for each dimension, drop it.")
    definition.check_dim(dim)
    v = read_loss(loss, reading, **rest)
    given = [0] * n if y is None else y
    targets, classes = (
        read_labels(given, n) if v.classifies else (read_targets(given, n, reading), None)
    )
    return Problem(
        definition,
        widths.scaled(points) if widths else points,
        targets,
        widths,
        read_ridge(ridge, n, reading),
        read_positive(amplitude, "amplitude", reading),
        0 if check_flag(bias, "bias") else -1,
        v,
        classes,
        has_targets=y is not None,
        reading=reading,
        columns=column_names(X),
    )


def read_more_points(problem: Problem, points: object, name: str) -> Points:
    """Read as the problem's own were."""
    return read_points(points, name, problem.reading, problem.dim, problem.columns)


def read_test_points(problem: Problem, at: object) -> Points:
    """By default they are the training points."""
    return problem.given_points if at is None else read_more_points(problem, at, "the test points")


def require_ridge(problem: Problem) -> None:
    if problem.loss != SQUARE and not problem.ridge:
        remedy = "lam, alpha or C" if problem.width else "p, and lam, alpha or C"
        raise InputError(f"{problem.loss.name} loss needs regularization; give {remedy}.")
