import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from kernlim.cli import console, options, output
from kernlim.cli.groups import AtFile, Model, ProblemFile, RidgeGrids, TestPoints, WidthGrids
from kernlim.cli.options import option
from kernlim.cli.setup import Setup
from kernlim.core.bounds import DEFAULT_DIGITS, check_digits
from kernlim.core.errors import InputError, count
from kernlim.core.files import check_folder
from kernlim.core.progress import counted, stage
from kernlim.model.quantities import read_quantity
from kernlim.model.scores import read_score
from kernlim.numerics.forecast import Job

_FORMATS = ("table", "json", "csv", "latex")
_DEFAULT_CACHE = Path(".kernlim-cache")


def _check_cache(folder: Path, *files: Path | None) -> None:
    check_folder(folder)
    for file in filter(None, files):
        if folder.resolve().is_relative_to(file.resolve()):
            raise InputError(f"The cache {folder} and the file {file} cannot both be made.")


def command(
    *,
    context: typer.Context,
    data: options.Data,
    width: WidthGrids,
    ridge: RidgeGrids,
    kernel: options.KernelText = "gaussian",
    model: Model,
    test_points: TestPoints,
    quantity: options.Quantities = None,
    operator: options.Operator = None,
    score: Annotated[
        str | None, option("--score", "NAME", "Name the best: by leave_one_out or log_likelihood.")
    ] = None,
    limit: Annotated[
        bool | None, option("--limit/--no-limit", None, "Add σ = inf; by default, with a score.")
    ] = None,
    digits: options.Digits = DEFAULT_DIGITS,
    cache: Annotated[
        Path | None, option("--cache", "DIR", f"Where finished cells are kept ({_DEFAULT_CACHE}).")
    ] = None,
    no_cache: Annotated[bool, option("--no-cache", None, "Keep and reuse nothing.")] = False,
    plot: Annotated[
        Path | None, option("--plot", "FILE", "Draw the scores, or the approach to the limit.")
    ] = None,
    format: Annotated[str | None, options.format_option(_FORMATS)] = None,
    out: options.Out = None,
    unlimited: options.Unlimited = False,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    reading: options.Reading = "exact",
    table: ProblemFile,
    at_file: AtFile,
) -> None:
    """Compute reference values over a grid of widths and ridges. Run it again to resume."""
    check_digits(digits)
    options.check_jobs(context, scheduler)
    only_scores = score is not None and not test_points and operator is None
    names = [read_quantity(name).name for name in quantity or ["predict"] * (not only_scores)]
    scored = [] if score is None else [read_score(score)]
    job = Job("sweep", kernel, model.loss, [*names, *scored], digits, unlimited)
    setup = Setup(job, data, table, reading, width, ridge, model, test_points, at_file, operator)
    result = output.Output(format, _FORMATS, out, *setup.inputs.paths)
    result.check_plot(plot)
    if plot is not None and "predict" not in names and not scored:
        raise InputError("The plot shows predictions; add --quantity predict, or a --score.")
    if no_cache and cache is not None:
        raise InputError("--cache has no effect with --no-cache; give only one.")
    folder = None if no_cache else cache or _DEFAULT_CACHE
    if folder is not None:
        _check_cache(folder, out, plot)
    posed = setup.read()

    from kernlim.workflows.render import formats
    from kernlim.workflows.render.results import Sheet
    from kernlim.workflows.sweeping.run import sweep

    found = sweep(
        **posed.keywords,
        at=posed.at,
        quantities=names,
        operator=operator,
        score=score,
        limit=limit,
        digits=digits,
        reading=reading,
        cache=folder,
        jobs=jobs,
        scheduler=scheduler,
        unlimited=unlimited,
        progress=partial(counted, "Sweeping"),
    )
    axes, targets = posed.coordinate_names, posed.target_names
    setup.inputs.write(
        result,
        table=lambda: found.table(axes, targets),
        json=found.to_json,
        csv=lambda: formats.as_csv(*found.rows(axes, True, targets)),
        latex=lambda: Sheet([found.rows(axes, False, targets)], found.remarks()).as_latex(),
    )
    if found.reused and sys.stderr.isatty():
        print(f"{count(found.reused, 'cell')} came from {folder}.", file=sys.stderr)
    if plot is not None:
        with stage("Drawing" if scored else "Finding the flat limits"):
            found.plot(plot)
    for cell in found.failed:
        advice = " --no-limit leaves this cell out." * (cell.is_limit and limit is None)
        console.complain(f"{cell.title}: {cell.error}{advice}")
    raise typer.Exit(3 if found.failed else 0)
