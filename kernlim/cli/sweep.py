import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from kernlim.cli import options, output, workers
from kernlim.cli.groups import At, Model, Table
from kernlim.cli.options import option
from kernlim.core.bounds import DEFAULT_DIGITS
from kernlim.core.data import count
from kernlim.core.errors import InputError
from kernlim.core.quantities import read_quantity

_FORMATS = ("table", "json", "csv", "latex")


def _grid(name: str, help: str) -> Any:
    return option(name, "GRID", help, "Grid (1,2,5 or FROM:TO or FROM:TO:COUNT; may be repeated)")


def command(
    *,
    data: options.Data,
    sigma: Annotated[list[str], _grid("--sigma", "The widths σ.")],
    lam: Annotated[list[str] | None, _grid("--lam", "The ridges λ. 0 interpolates.")] = None,
    alpha: Annotated[list[str] | None, _grid("--alpha", "Or α = nλ.")] = None,
    c: Annotated[list[str] | None, _grid("--C", "Or C = 1/(2nλ).")] = None,
    p: Annotated[list[str] | None, _grid("--p", "Multiply the ridge by σ^(−2p).")] = None,
    kernel: options.Kernel = "gaussian",
    model: Model,
    test_points: At,
    quantity: options.Quantities = None,
    digits: options.Digits = DEFAULT_DIGITS,
    cache: Annotated[Path, option("--cache", "DIR", "Where finished cells are kept.")] = Path(
        ".kernlim-cache"
    ),
    no_cache: Annotated[bool, option("--no-cache", None, "Keep and reuse nothing.")] = False,
    plot: Annotated[
        Path | None, option("--plot", "FILE", "Draw the approach to the flat limit.")
    ] = None,
    format: Annotated[str | None, options.format_option(_FORMATS)] = None,
    out: options.Out = None,
    unlimited: options.Unlimited = False,
    jobs: workers.Jobs = 1,
    scheduler: workers.Scheduler = None,
    reading: options.Reading = "exact",
    table: Table,
) -> None:
    """Compute reference values over a grid of widths and ridges. Run it again to resume."""
    names = [read_quantity(name).name for name in quantity or ["predict"]]
    result = output.Output(format, _FORMATS, out, data, test_points.at)
    result.check_plot(plot)
    if plot is not None and "predict" not in names:
        raise InputError("The plot shows predictions; add --quantity predict.")
    dataset = table.dataset(data, model.loss)
    points = test_points.read(table, dataset)

    from kernlim.workflows import formats
    from kernlim.workflows.sweeping.run import sweep

    found = sweep(
        dataset.points,
        dataset.targets,
        kernel,
        sigma=sigma,
        lam=lam or None,
        alpha=alpha or None,
        C=c or None,
        p=p or None,
        at=points,
        quantities=names,
        digits=digits,
        **vars(model),
        reading=reading,
        cache=None if no_cache else cache,
        jobs=jobs,
        scheduler=scheduler,
        unlimited=unlimited,
        progress=partial(output.tracked, message="Sweeping"),
    )
    result.write(
        table=lambda: found.table(dataset.names),
        json=found.to_json,
        csv=lambda: formats.as_csv(*found.rows(dataset.names, full=True)),
        latex=lambda: formats.as_latex(*found.rows(dataset.names)),
    )
    if found.reused and sys.stderr.isatty():
        print(f"{count(found.reused, 'cell')} came from {cache}.", file=sys.stderr)
    if plot is not None:
        with output.working("Finding the flat limits"):
            found.plot(plot)
    for cell in found.failed:
        where = ", ".join(f"{name} = {label}" for name, label in cell.labels.items())
        print(f"kernlim: {where}: {cell.error}", file=sys.stderr)
    raise typer.Exit(3 if found.failed else 0)
