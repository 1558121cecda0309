from typing import Annotated

from kernlim.cli import options, output
from kernlim.cli.groups import At, Model, Table
from kernlim.cli.options import option
from kernlim.core.bounds import DEFAULT_DIGITS, check_digits
from kernlim.core.quantities import read_quantity

_FORMATS = ("table", "json", "csv", "latex")


def command(
    *,
    data: options.Data,
    kernel: options.Kernel = "gaussian",
    sigma: options.Sigma = None,
    gamma: options.Gamma = None,
    epsilon: options.Epsilon = None,
    lam: options.Lam = None,
    alpha: options.Alpha = None,
    c: options.C = None,
    p: options.P = None,
    model: Model,
    test_points: At,
    quantity: options.Quantities = None,
    digits: options.Digits = DEFAULT_DIGITS,
    engine: Annotated[str, option("--engine", "NAME", "arb proves; mpmath does not.")] = "arb",
    cross_check: Annotated[
        bool, option("--cross-check", None, "Run both engines; fail if they disagree.")
    ] = False,
    format: Annotated[str | None, options.format_option(_FORMATS)] = None,
    out: options.Out = None,
    unlimited: options.Unlimited = False,
    reading: options.Reading = "exact",
    table: Table,
) -> None:
    """Compute reference values with proved digits, at any width."""
    check_digits(digits)
    names = [read_quantity(name).name for name in quantity or ["predict"]]
    result = output.Output(format, _FORMATS, out, data, test_points.at)
    dataset = table.dataset(data, model.loss)
    points = test_points.read(table, dataset)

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
        **vars(model),
        reading=reading,
        engine=engine,
        cross_check=cross_check,
        unlimited=unlimited,
    )
    with output.working("Computing"):
        reference = compute_reference(fit, names, points, digits)
    result.write(
        table=lambda: views.as_table(reference, dataset.names),
        json=reference.to_json,
        csv=lambda: views.as_csv(reference, dataset.names),
        latex=lambda: views.as_latex(reference, dataset.names),
    )
