"""Read an audit's arguments, and run its trials."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from numbers import Integral
from typing import Any

import numpy as np

from kernlim.core.bounds import check_flag
from kernlim.core.conventions import read_positive, read_ridge
from kernlim.core.data import Points, column_names, read_points
from kernlim.core.errors import InputError, shorten
from kernlim.core.exact import to_float, write_number
from kernlim.core.parallel import Progress, check_workers, paced, run_jobs
from kernlim.core.quantities import read_quantity
from kernlim.theory.kernels import read_kernel
from kernlim.theory.losses import read_loss
from kernlim.workflows.auditing.accuracy import MOST_DIGITS
from kernlim.workflows.auditing.problems import Data, Floats, built_in, points_between
from kernlim.workflows.auditing.results import Audit
from kernlim.workflows.auditing.solvers import ADAPTERS, Solver, read_solver
from kernlim.workflows.auditing.trial import Setup, run_trial
from kernlim.workflows.grids import read_grid

DEFAULT_SIGMAS = "0.1:1e6:29"
DEFAULT_DIGITS = 4


def audit(
    solver: object,
    X: object = None,
    y: object = None,
    at: object = None,
    *,
    sigma: object = DEFAULT_SIGMAS,
    problem: str | None = None,
    kernel: object = "gaussian",
    lam: object = None,
    alpha: object = None,
    C: object = None,
    p: object = None,
    loss: str | None = None,
    bias: bool | None = None,
    quantity: str = "predict",
    jitter: object = None,
    digits: int = DEFAULT_DIGITS,
    jobs: int = 1,
    scheduler: str | None = None,
    unlimited: bool = False,
    progress: Progress | None = None,
) -> Audit:
    """Count a float64 solver's correct digits at each width, and find its first silent failure.

    Parameters
    ----------
    solver
        "scipy", "kernel_ridge", "gp", "svc", "stable", or a function `solver(X, y, at, sigma)`
        that returns the predictions at `at`. The name of its fourth parameter says which width
        it gets: `sigma` or `length_scale`, `gamma`, or `epsilon` or `eps`. If it has `alpha`,
        `lam` or `C` it gets the ridge too.
    X, y, at
        The data, rounded to float64. The default test points lie between training points.
    sigma
        The widths: numbers, or text such as "1,2,5" or the range "0.1:1e6:29".
    problem
        Without X: "wave", "grid", "scatter" or "classes". Each adapter has its default.
    kernel, lam, alpha, C, p, loss, bias
        The model that the solver is meant to compute, as in `Tikhonov`.
    quantity
        What the solver returns: a quantity of `Tikhonov`, such as "variance" or "logdet".
    jitter
        What your function adds to the diagonal. Its bias is then told apart from rounding.
    digits
        An answer with fewer correct digits, in the maximum norm, is a failure.
    jobs, scheduler
        The number of processes, or the address of a Dask cluster.
    progress
        Wraps the trials as they finish, given their number. It may draw a progress bar.

    Examples
    --------
    >>> audit("scipy", sigma=[0.1, 70]).first_silent_failure.sigma
    70.0
    """
    check_workers(jobs, scheduler)
    unlimited = check_flag(unlimited, "unlimited")
    if isinstance(digits, bool) or not (isinstance(digits, Integral) and 1 <= digits < MOST_DIGITS):
        raise InputError(f"digits must be a whole number from 1 to 15, not {shorten(digits)}.")
    chosen = _with_jitter(read_solver(solver), jitter)
    data = _read_data(chosen, X, y, at, problem, loss)
    given = {"lam": lam, "alpha": alpha, "C": C, "p": p}
    spelled = data.ridge if all(value is None for value in given.values()) else given
    setup = Setup(
        chosen,
        data,
        read_kernel(kernel).name,
        read_ridge(len(data.X), **spelled),
        data.loss,
        chosen.biases[0] if bias is None else check_flag(bias, "bias"),
        read_quantity(quantity).name,
        int(digits),
        unlimited,
    )
    if misfit := _misfit(chosen, setup.kernel, setup.loss, setup.bias, setup.quantity):
        raise InputError(misfit)
    if chosen.ridge == "C" and not setup.ridge:
        raise InputError(f"{chosen.name} needs regularization; give C, lam or alpha.")
    sigmas = sorted(value.number for value in read_grid(sigma, "sigma"))
    for end in (sigmas[0], sigmas[-1]):
        setup.call(end)
    finished = run_jobs(partial(run_trial, setup), sigmas, jobs=jobs, scheduler=scheduler)
    finished = paced(finished, len(sigmas), unlimited, progress)
    trials = [trial for _, trial in sorted(finished)]
    release = f"{chosen.package} {version(chosen.package)}" if chosen.package else None
    return Audit(chosen.name, release, _describe(setup), setup.digits, setup.jitter, trials)


def _with_jitter(solver: Solver, jitter: object) -> Solver:
    if jitter is None:
        return solver
    if solver.package:
        raise InputError(f"The jitter of {solver.name} is known; give one only for your function.")
    return replace(solver, jitter=to_float(read_positive(jitter, "jitter", "float64", zero=True)))


def _read_data(
    solver: Solver, X: object, y: object, at: object, problem: str | None, loss: str | None
) -> Data:
    if X is None and y is None:
        data = built_in(problem or ("classes" if _classifies(loss) else solver.problem))
        data = replace(data, loss=read_loss(loss or data.loss).name)
        X, y = data.X, data.y
    elif problem is not None:
        raise InputError("Give either a built-in problem or data of your own, not both.")
    else:
        points = _floats(read_points(X, "X", "float64"))
        name = read_loss(loss or (solver.losses or ["square"])[0]).name
        data = Data("data", points, np.empty(0), points_between(points), loss=name)
    targets, _ = read_loss(data.loss).read_targets(y, len(data.X), "float64")
    if at is not None:
        points_at = read_points(at, "the test points", "float64", data.X.shape[1], column_names(X))
        data = replace(data, at=_floats(points_at))
    return replace(data, y=_floats((targets,))[0])


def _classifies(loss: str | None) -> bool:
    return loss is not None and read_loss(loss).classifies


def _floats(points: Points) -> Floats:
    return np.array([[to_float(x) for x in point] for point in points])


def _misfit(solver: Solver, kernel: str, loss: str, bias: bool | None, quantity: str) -> str | None:
    """Why the solver cannot compute this model, if it cannot."""
    choices: dict[str, tuple[Any, Sequence[Any] | None]] = {
        "kernel": (kernel, solver.kernels),
        "loss": (loss, solver.losses),
        "quantity": (quantity, solver.quantities),
        "bias": (bias, solver.biases),
    }
    for noun, (given, allowed) in choices.items():
        if given is not None and allowed is not None and given not in allowed:
            options = " or ".join(map(str, allowed))
            return f"For {solver.name} the {noun} must be {options}, not {shorten(given)}."
    return None


def default_runs(
    problem: str | None = None,
    own_data: bool = False,
    kernel: str = "gaussian",
    loss: str | None = None,
    bias: bool | None = None,
    quantity: str = "predict",
) -> list[tuple[Solver, str | None]]:
    """Every adapter that can compute this model, each with the problem to run it on."""
    runs: list[tuple[Solver, str | None]] = [(solver, problem) for solver in ADAPTERS.values()]
    if problem is None and not own_data:
        runs = [*((solver, solver.problem) for solver, _ in runs), (ADAPTERS["stable"], "scatter")]
    kernel, quantity = read_kernel(kernel).name, read_quantity(quantity).name
    fitting = []
    for solver, name in runs:
        wanted = read_loss(loss or (built_in(name).loss if name else "square")).name
        if not _misfit(solver, kernel, wanted, bias, quantity):
            fitting.append((solver, name))
    if not fitting:
        raise InputError("No adapter computes this model; name a function of your own.")
    return fitting


def _describe(setup: Setup) -> dict[str, Any]:
    data = setup.data
    return {
        "name": data.name,
        "kernel": setup.kernel,
        "lam": write_number(setup.ridge.alpha / len(data.X)),
        "p": write_number(setup.ridge.p),
        "loss": setup.loss,
        "bias": setup.bias,
        "quantity": setup.quantity,
        "reading": "float64",
        "X": data.X.tolist(),
        "y": data.y.tolist(),
        "at": data.at.tolist(),
    }
