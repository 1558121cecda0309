import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from kernlim.cli import options, output, workers
from kernlim.cli.options import option
from kernlim.core.bounds import DEFAULT_DIGITS
from kernlim.core.data import count
from kernlim.core.errors import InputError
from kernlim.core.quantities import QUANTITIES, read_quantity
from kernlim.workflows.files import check_destination
from kernlim.workflows.plots import check_plot

_FORMATS = ("table", "json", "csv", "latex")


def _grid(name: str, help: str) -> Any:
    return option(name, "GRID", help, "Grid (1,2,5 or FROM:TO or FROM:TO:COUNT; may be repeated)")


def command(
    data: options.Data,
    sigma: Annotated[list[str], _grid("--sigma", "The widths σ.")],
    lam: Annotated[list[str] | None, _grid("--lam", "The ridges λ. 0 interpolates.")] = None,
    alpha: Annotated[list[str] | None, _grid("--alpha", "Or α = nλ.")] = None,
    c: Annotated[list[str] | None, _grid("--C", "Or C = 1/(2nλ).")] = None,
    p: Annotated[list[str] | None, _grid("--p", "Multiply the ridge by σ^(−2p).")] = None,
    kernel: options.Kernel = "gaussian",
    amplitude: options.Amplitude = "1",
    loss: options.Loss = "square",
    tube: options.Tube = None,
    delta: options.Delta = None,
    bias: options.Bias = False,
    at: options.At = None,
    point: options.Point = None,
    quantity: Annotated[
        list[str] | None,
        option("--quantity", "NAME", f"May be repeated: {', '.join(QUANTITIES)}."),
    ] = None,
    digits: options.Digits = DEFAULT_DIGITS,
    cache: Annotated[Path, option("--cache", "DIR", "Where finished cells are kept.")] = Path(
        ".kernlim-cache"
    ),
    no_cache: Annotated[bool, option("--no-cache", None, "Keep and reuse nothing.")] = False,
    plot: Annotated[
        Path | None, option("--plot", "FILE", "Draw the approach to the flat limit.")
    ] = None,
    format: Annotated[str | None, option("--format", "F", f"{', '.join(_FORMATS)}.")] = None,
    out: options.Out = None,
    unlimited: options.Unlimited = False,
    jobs: workers.Jobs = 1,
    scheduler: workers.Scheduler = None,
    reading: options.Reading = "exact",
    target: options.Target = None,
    columns: options.Columns = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
) -> None:
    """Compute reference values over a grid of widths and ridges. Run it again to resume."""
    from kernlim.workflows import formats
    from kernlim.workflows.tables import read_dataset

    names = [read_quantity(name).name for name in quantity or ["predict"]]
    chosen = output.choose_format(format, _FORMATS, out)
    if out is not None:
        check_destination(out, data, at)
    if plot is not None:
        check_plot(plot, data, at)
        if "predict" not in names:
            raise InputError("The plot shows predictions; add --quantity predict.")
    table = options.table_options(target, columns, header, decimal, sheet)
    dataset = read_dataset(data, table, labels=options.has_labels(loss))
    points = options.read_test_points(at, point, dataset, table)

    from kernlim.workflows.sweeping.run import sweep

    result = sweep(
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
        amplitude=amplitude,
        loss=loss,
        tube=tube,
        delta=delta,
        bias=bias,
        reading=reading,
        cache=None if no_cache else cache,
        jobs=jobs,
        scheduler=scheduler,
        unlimited=unlimited,
        progress=partial(output.tracked, message="Sweeping"),
    )
    if chosen == "json":
        output.emit(formats.as_json(result.to_json()), out)
    elif chosen == "csv":
        output.emit(formats.as_csv(*result.rows(dataset.names, full=True)), out)
    elif chosen == "latex":
        output.emit(formats.as_latex(*result.rows(dataset.names)), out)
    else:
        output.emit(result.table(dataset.names), out)
    if result.reused and sys.stderr.isatty():
        print(f"{count(result.reused, 'cell')} came from {cache}.", file=sys.stderr)
    if plot is not None:
        with output.working("Finding the flat limits"):
            result.plot(plot)
    for cell in result.failed:
        where = ", ".join(f"{name} = {label}" for name, label in cell.labels.items())
        print(f"kernlim: {where}: {cell.error}", file=sys.stderr)
    raise typer.Exit(3 if result.failed else 0)
