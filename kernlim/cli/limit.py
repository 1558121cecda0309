from typing import Annotated

from kernlim.cli import options, output
from kernlim.cli.options import option
from kernlim.workflows.files import check_destination

_FORMATS = ("table", "json", "csv", "latex")


def command(
    data: options.Data,
    kernel: options.Kernel = "gaussian",
    p: options.P = None,
    lam: options.Lam = None,
    alpha: options.Alpha = None,
    c: options.C = None,
    amplitude: options.Amplitude = "1",
    loss: options.Loss = "square",
    tube: options.Tube = None,
    delta: options.Delta = None,
    bias: options.Bias = False,
    at: options.At = None,
    point: options.Point = None,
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
    format: Annotated[str | None, option("--format", "F", f"{', '.join(_FORMATS)}.")] = None,
    out: options.Out = None,
    unlimited: options.Unlimited = False,
    reading: Annotated[
        str | None,
        option(
            "--reading",
            "HOW",
            "exact, float64 or simplest. Without it, ambiguous points are refused.",
            "Reading the table",
        ),
    ] = None,
    target: options.Target = None,
    columns: options.Columns = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
) -> None:
    """Find the exact limit as σ → ∞, on any points."""
    from kernlim.workflows import formats
    from kernlim.workflows.tables import read_dataset

    chosen = output.choose_format(format, _FORMATS, out)
    if out is not None:
        check_destination(out, data, at)
    table = options.table_options(target, columns, header, decimal, sheet)
    dataset = read_dataset(data, table, labels=options.has_labels(loss))
    points = options.read_test_points(at, point, dataset, table)

    from kernlim.numerics.limits.flat import flat_limit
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
            amplitude=amplitude,
            loss=loss,
            tube=tube,
            delta=delta,
            bias=bias,
            digits=digits,
            reading=reading,
            unlimited=unlimited,
        )
        report = compute_limit(limit, quantity or [], points, terms)
    if chosen == "json":
        output.emit(formats.as_json(report.to_json()), out)
    elif chosen == "table":
        output.emit(report.as_table(dataset.names), out)
    else:
        view = formats.as_csv if chosen == "csv" else formats.as_latex
        output.emit(view(*report.as_rows()), out)
