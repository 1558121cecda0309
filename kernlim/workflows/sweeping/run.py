"""Read a sweep's grid, and compute the cells that the cache does not hold."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from flint import fmpq

from kernlim.core.bounds import DEFAULT_DIGITS, Work, check_digits, check_flag
from kernlim.core.conventions import Ridge, read_ridge
from kernlim.core.data import Points
from kernlim.core.errors import InputError, KernlimError, LimitError
from kernlim.core.exact import check_reading
from kernlim.core.parallel import Progress, check_workers, paced, run_jobs
from kernlim.core.problem import Problem
from kernlim.core.quantities import QUANTITIES, read_quantity
from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.workflows.grids import MAX_CELLS, read_grid
from kernlim.workflows.reference import SECTIONS, Reference, compute_reference
from kernlim.workflows.sweeping.cache import CellCache, fingerprint
from kernlim.workflows.sweeping.results import Cell, Sweep, exact_parameters


def sweep(
    X: object,
    y: object = None,
    kernel: object = "gaussian",
    *,
    sigma: object,
    lam: object = None,
    alpha: object = None,
    C: object = None,
    p: object = None,
    at: object = None,
    quantities: Sequence[str] = ("predict",),
    digits: int = DEFAULT_DIGITS,
    amplitude: object = 1,
    loss: str = "square",
    tube: object = None,
    delta: object = None,
    bias: bool = False,
    reading: str = "exact",
    cache: Path | str | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    unlimited: bool = False,
    progress: Progress | None = None,
) -> Sweep:
    """Certified values for every combination of the widths, the ridges and the powers p.

    `sigma`, `lam` (or `alpha`, or `C`) and `p` each take a number, a list, or text such as
    "1,2,5" or the geometric range "1:1e6:13". The model's other arguments are `Tikhonov`'s.

    Each finished cell is kept in the folder `cache`, if one is given, and is used again only for
    the very same input. `jobs` is a number of processes, and `scheduler` a Dask cluster's address.
    `progress` wraps the cells as they finish, given their number; it may draw a progress bar.

    A cell that fails holds its error, and the others go on. If all fail, the first error is raised.

    >>> result = sweep([0, 1, 2], [0, 1, 4], sigma="1:100", at=["1/2"], digits=5)
    >>> [cell.results["predict"] for cell in result]
    [['6.8650e-2'], ['2.4720e-1'], ['2.4997e-1']]
    """
    check_workers(jobs, scheduler)
    digits, reading = check_digits(digits), check_reading(reading)
    bias, unlimited = check_flag(bias, "bias"), check_flag(unlimited, "unlimited")
    asked = [quantities] if isinstance(quantities, str) else quantities
    names = list(dict.fromkeys(read_quantity(name).name for name in asked))
    if not names:
        raise InputError("A sweep needs at least one quantity, such as predict.")
    if y is None and (needy := [name for name in names if QUANTITIES[name].needs_targets]):
        raise InputError(f"{needy[0]} needs targets; give y.")
    sigmas = read_grid(sigma, "sigma", reading)
    spelled = {"lam": lam, "alpha": alpha, "C": C, "p": p}
    grids = {
        name: read_grid(values, name, reading, zero=name != "C")
        for name, values in spelled.items()
        if values is not None
    }
    if (total := len(sigmas) * math.prod(map(len, grids.values()))) > MAX_CELLS:
        raise LimitError(f"The sweep has {total:,} cells, past the limit of {MAX_CELLS:,}.")
    model: dict[str, Any] = {"amplitude": amplitude, "loss": loss, "tube": tube, "delta": delta}
    model |= {name: max(value.number for value in grid) for name, grid in grids.items()}
    fit = Tikhonov(X, y, kernel, sigma=1, bias=bias, reading=reading, **model)
    has_points = any(QUANTITIES[name].shape == "at" for name in names)
    points = fit.read_at(at) if has_points else ()
    shapes = [QUANTITIES[name].dimensions(fit.problem.n, len(points)) for name in names]
    count = total * sum(map(math.prod, shapes))
    # Empirical: what it takes to round, keep and print each value.
    Work(count * 5e-5, count * (1000 + 8 * digits)).require(unlimited)

    cells = []
    for values in itertools.product(*grids.values()):
        chosen = dict(zip(grids, values, strict=True))
        numbers: dict[str, Any] = {name: value.number for name, value in chosen.items()}
        ridge = read_ridge(fit.problem.n, **numbers)
        labels = {name: value.label for name, value in chosen.items()}
        cells += [Cell(labels | {"sigma": width.label}, width, ridge) for width in sigmas]

    header = Reference(fit, points, digits, {}).to_json()
    header = {key: header[key] for key in ("format_version", "problem", "provenance")}
    for key in exact_parameters(sigmas[0], cells[0].ridge):
        del header["problem"][key]
    del header["provenance"]["quantities"]
    shared = fingerprint([header, names])
    release = version("kernlim")
    keys = [fingerprint([shared, exact_parameters(cell.sigma, cell.ridge)]) for cell in cells]

    store = CellCache(cache)
    found: list[Any] = [store.get(key) for key in keys]
    if unlimited:
        found = [
            store.get(_unlimited_key(key)) if cell is None or _is_unresolved(cell) else cell
            for key, cell in zip(keys, found, strict=True)
        ]
    missing = [index for index, values in enumerate(found) if values is None]
    finished = run_jobs(
        functools.partial(_compute, fit.problem, names, points, digits, unlimited, release),
        [(cells[index].sigma.number, cells[index].ridge) for index in missing],
        jobs=jobs,
        scheduler=scheduler,
    )
    for position, outcome in paced(finished, len(missing), unlimited, progress):
        found[missing[position]] = outcome
        if not isinstance(outcome, KernlimError):
            key = keys[missing[position]]
            store.put(
                _unlimited_key(key) if unlimited and _is_unresolved(outcome) else key, outcome
            )
    if all(isinstance(outcome, KernlimError) for outcome in found):
        raise found[0]
    done = [
        replace(cell, error=str(it)) if isinstance(it, KernlimError) else replace(cell, **it)
        for cell, it in zip(cells, found, strict=True)
    ]
    rows = [done[start : start + len(sigmas)] for start in range(0, total, len(sigmas))]
    return Sweep(fit.problem, points, digits, header, rows, total - len(missing), unlimited)


def _is_unresolved(cell: dict[str, Any]) -> bool:
    """Whether a value lacks its digits, as one does where the limit on work ends the search."""
    return any(None in np.ravel(np.array(texts, object)) for texts in cell["results"].values())


def _unlimited_key(key: str) -> str:
    """The name of a cell that stayed unresolved with no limit on work."""
    return fingerprint([key, "unlimited"])


def _compute(
    problem: Problem,
    names: list[str],
    at: Points,
    digits: int,
    unlimited: bool,
    release: str,
    parameters: tuple[fmpq, Ridge],
) -> dict[str, Any] | KernlimError:
    if release != version("kernlim"):
        raise InputError(
            f"A worker has kernlim {version('kernlim')}, not {release}; install the same on all."
        )
    problem = replace(problem, width_squared=parameters[0] ** 2, ridge=parameters[1])
    try:
        fit = Tikhonov.from_problem(problem, unlimited=unlimited)
        document = compute_reference(fit, names, at or None, digits).to_json()
    except KernlimError as error:
        return error
    return {key: document[key] for key in SECTIONS if key in document}
