from typing import Annotated

from kernlim.cli import options, output
from kernlim.cli.options import option
from kernlim.core.bounds import DEFAULT_DIGITS, check_digits
from kernlim.core.quantities import QUANTITIES, read_quantity
from kernlim.workflows.files import check_destination

_FORMATS = ("table", "json", "csv", "latex")


def command(
    data: options.Data,
    kernel: options.Kernel = "gaussian",
    sigma: options.Sigma = None,
    gamma: options.Gamma = None,
    epsilon: options.Epsilon = None,
    lam: options.Lam = None,
    alpha: options.Alpha = None,
    c: options.C = None,
    p: options.P = None,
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
    engine: Annotated[str, option("--engine", "NAME", "arb proves; mpmath does not.")] = "arb",
    cross_check: Annotated[
        bool, option("--cross-check", None, "Run both engines; fail if they disagree.")
    ] = False,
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
    """Compute reference values with proved digits, at any width."""
    from kernlim.workflows import formats
    from kernlim.workflows.tables import read_dataset

    check_digits(digits)
    names = [read_quantity(name).name for name in quantity or ["predict"]]
    chosen = output.choose_format(format, _FORMATS, out)
    if out is not None:
        check_destination(out, data, at)
    table = options.table_options(target, columns, header, decimal, sheet)
    dataset = read_dataset(data, table, labels=options.has_labels(loss))
    points = options.read_test_points(at, point, dataset, table)

    from kernlim.numerics.certified.tikhonov import Tikhonov
    from kernlim.workflows import reference_views as views
    from kernlim.workflows.reference import compute_reference

    fit = Tikhonov(
        dataset.points,
        dataset.targets,
        kernel,
        sigma=sigma,
        gamma=gamma,
        epsilon=epsilon,
        lam=lam,
        alpha=alpha,
        C=c,
        p=p,
        amplitude=amplitude,
        loss=loss,
        tube=tube,
        delta=delta,
        bias=bias,
        reading=reading,
        engine=engine,
        cross_check=cross_check,
        unlimited=unlimited,
    )
    with output.working("Computing"):
        reference = compute_reference(fit, names, points, digits)
    if chosen == "json":
        output.emit(formats.as_json(reference.to_json()), out)
    else:
        view = {"table": views.as_table, "csv": views.as_csv, "latex": views.as_latex}[chosen]
        output.emit(view(reference, dataset.names), out)
