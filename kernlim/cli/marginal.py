from pathlib import Path
from typing import Annotated

from kernlim.cli import options, output
from kernlim.cli.groups import Table
from kernlim.cli.options import option
from kernlim.core.bounds import DEFAULT_DIGITS, check_digits

_FORMATS = ("table", "json", "latex")


def command(
    *,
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
    format: Annotated[str | None, options.format_option(_FORMATS)] = None,
    out: options.Out = None,
    unlimited: options.Unlimited = False,
    reading: options.Reading = "exact",
    table: Table,
) -> None:
    """Compute a sparse machine's W(Z), β, b and ∇W, with proved digits."""
    check_digits(digits)
    result = output.Output(format, _FORMATS, out, data, vectors, direction)
    dataset = table.dataset(data, "hinge")
    move = table.points(direction, dataset) if direction else None

    from kernlim.numerics.certified.marginal.function import Marginal
    from kernlim.workflows.marginal import MarginalReport

    marginal = Marginal(
        dataset.points,
        dataset.targets,
        table.points(vectors, dataset),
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
    result.write(
        table=lambda: report.as_text(dataset.names),
        json=report.to_json,
        latex=lambda: report.as_text(dataset.names, latex=True),
    )
