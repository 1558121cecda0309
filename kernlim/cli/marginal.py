from pathlib import Path
from typing import Annotated

from kernlim.cli import options, output
from kernlim.cli.options import option
from kernlim.core.bounds import DEFAULT_DIGITS, check_digits
from kernlim.workflows.files import check_destination

_FORMATS = ("table", "json", "latex")


def command(
    data: options.Data,
    vectors: Annotated[Path, option("--vectors", "FILE", "A table of the vectors Z.")],
    kernel: options.Kernel = "gaussian",
    sigma: options.Sigma = None,
    gamma: options.Gamma = None,
    epsilon: options.Epsilon = None,
    machine: Annotated[
        str, option("--machine", "NAME", "slmc (large margin) or kfd (Fisher).", "Model")
    ] = "slmc",
    c: Annotated[str | None, option("--C", "C", "The cost of the hinge loss.", "Model")] = None,
    mu: Annotated[
        str | None, option("--mu", "M", "Fisher's regularization; by default 1/(2NC).", "Model")
    ] = None,
    direction: Annotated[
        Path | None, option("--direction", "FILE", "Also the derivative along this move of Z.")
    ] = None,
    digits: options.Digits = DEFAULT_DIGITS,
    format: Annotated[str | None, option("--format", "F", f"{', '.join(_FORMATS)}.")] = None,
    out: options.Out = None,
    unlimited: options.Unlimited = False,
    reading: options.Reading = "exact",
    target: options.Target = None,
    columns: options.Columns = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
) -> None:
    """Compute a sparse machine's W(Z), β, b and ∇W, with proved digits."""
    from kernlim.workflows import formats
    from kernlim.workflows.tables import read_dataset, read_points_like

    check_digits(digits)
    chosen = output.choose_format(format, _FORMATS, out)
    if out is not None:
        check_destination(out, data, vectors, direction)
    table = options.table_options(target, columns, header, decimal, sheet)
    dataset = read_dataset(data, table, labels=True)
    move = read_points_like(direction, dataset, table) if direction else None

    from kernlim.numerics.certified.marginal.function import Marginal
    from kernlim.workflows.marginal import MarginalReport

    marginal = Marginal(
        dataset.points,
        dataset.targets,
        read_points_like(vectors, dataset, table),
        kernel,
        sigma=sigma,
        gamma=gamma,
        epsilon=epsilon,
        machine=machine,
        C=c,
        mu=mu,
        reading=reading,
        unlimited=unlimited,
    )
    with output.working("Computing"):
        report = MarginalReport.compute(marginal, digits, move)
    if chosen == "json":
        output.emit(formats.as_json(report.to_json()), out)
    else:
        output.emit(report.as_text(dataset.names, latex=chosen == "latex"), out)
