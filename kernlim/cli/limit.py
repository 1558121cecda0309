from typing import Annotated

from kernlim.cli import options, output
from kernlim.cli.groups import At, Model, Table
from kernlim.cli.options import option

_FORMATS = ("table", "json", "csv", "latex")


def command(
    *,
    data: options.Data,
    kernel: options.Kernel = "gaussian",
    p: options.P = None,
    lam: options.Lam = None,
    alpha: options.Alpha = None,
    c: options.C = None,
    model: Model,
    test_points: At,
    quantity: Annotated[
        list[str] | None,
        option(
            "--quantity",
            "NAME",
            "May be repeated: predict, polynomial; for square loss coefficients, det, eigenvalues; "
            "for the others objective.",
        ),
    ] = None,
    terms: Annotated[
        int | None, option("--terms", "N", "Nonzero terms in σ; by default two, for the rate.")
    ] = None,
    digits: Annotated[
        int | None, option("--digits", "N", "Certified digits, in place of exact fractions.")
    ] = None,
    format: Annotated[str | None, options.format_option(_FORMATS)] = None,
    out: options.Out = None,
    unlimited: options.Unlimited = False,
    reading: Annotated[
        str | None,
        option(
            "--reading",
            "HOW",
            "exact, float64 or simplest. Without it, ambiguous points are refused.",
            options.TABLE_PANEL,
        ),
    ] = None,
    table: Table,
) -> None:
    """Find the exact limit as σ → ∞, on any points."""
    result = output.Output(format, _FORMATS, out, data, test_points.at)
    dataset = table.dataset(data, model.loss)
    points = test_points.read(table, dataset)

    from kernlim.numerics.limits.flat import flat_limit
    from kernlim.workflows import formats
    from kernlim.workflows.limits import compute_limit

    with output.working("Computing"):
        limit = flat_limit(
            dataset.points,
            dataset.targets,
            kernel,
            p=p,
            lam=lam,
            alpha=alpha,
            C=c,
            **vars(model),
            digits=digits,
            reading=reading,
            unlimited=unlimited,
        )
        report = compute_limit(limit, quantity or [], points, terms)
    result.write(
        table=lambda: report.as_table(dataset.names),
        json=report.to_json,
        csv=lambda: formats.as_csv(*report.as_rows()),
        latex=lambda: formats.as_latex(*report.as_rows()),
    )
